//! Reading the small files that configure a command.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::ensure;
use encoding_rs_io::DecodeReaderBytes;

/// Many times what a full peer table or a bundle of certificates takes.
const LARGEST_FILE: u64 = 1 << 20;

/// The text of `file`, which is UTF-8 unless a byte order mark says otherwise.
pub fn read(file: &Path) -> anyhow::Result<String> {
    let text =
        io::read_to_string(DecodeReaderBytes::new(File::open(file)?).take(LARGEST_FILE + 1))?;
    ensure!(text.len() as u64 <= LARGEST_FILE, "it is larger than {LARGEST_FILE} bytes");
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

/// Like [`read`], for a file that holds a JSON object.
pub fn read_json(file: &Path) -> anyhow::Result<String> {
    let text = read(file)?;
    ensure!(text.trim_start().starts_with('{'), "it is not a JSON object");
    Ok(text)
}
