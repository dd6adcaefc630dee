//! Turning a file into the clean text that the parsers take.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytes;

/// The text of a file, which is UTF-8 unless a byte-order mark says otherwise.
pub fn read_text(path: &Path) -> io::Result<String> {
    decode(File::open(path)?)
}

pub(crate) fn decode(bytes: impl Read) -> io::Result<String> {
    io::read_to_string(DecodeReaderBytes::new(bytes))
}
