//! Reading the files that a command is given.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, ensure};
use encoding_rs_io::DecodeReaderBytes;

/// Many times what a full peer table or a bundle of certificates takes.
const LARGEST_FILE: u64 = 1 << 20;

/// The text of a small `file`, which is UTF-8 unless a byte order mark says otherwise.
pub fn read(file: &Path) -> anyhow::Result<String> {
    read_up_to(file, LARGEST_FILE)
}

/// Like [`read`], for a file of up to `largest` bytes.
pub fn read_up_to(file: &Path, largest: u64) -> anyhow::Result<String> {
    let mut text = Vec::new();
    DecodeReaderBytes::new(File::open(file)?).take(largest + 1).read_to_end(&mut text)?;
    ensure!(text.len() as u64 <= largest, "it is larger than {largest} bytes");
    String::from_utf8(text).context("it is not UTF-8")
}

/// Like [`read`], for a file that holds a JSON object.
pub fn read_json(file: &Path) -> anyhow::Result<String> {
    let text = read(file)?;
    ensure!(text.trim_start().starts_with('{'), "it is not a JSON object");
    Ok(text)
}
