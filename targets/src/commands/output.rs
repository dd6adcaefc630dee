//! What a program writes, kept in a temporary file.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

use tempfile::NamedTempFile;

/// How much of the end is shown.
const SHOWN_BYTES: u64 = 4_096;

pub(super) struct Output(NamedTempFile);

impl Output {
    pub fn new() -> io::Result<Self> {
        NamedTempFile::with_prefix("hubcheck-log-").map(Self)
    }

    /// Writes after all that earlier writers have written.
    pub fn writer(&self) -> io::Result<File> {
        self.0.as_file().try_clone()
    }

    /// The last lines.
    pub fn end(&self) -> io::Result<String> {
        let mut file = File::open(self.0.path())?;
        let start = file.metadata()?.len().saturating_sub(SHOWN_BYTES);
        file.seek(SeekFrom::Start(start))?;
        let mut bytes = Vec::new();
        file.take(SHOWN_BYTES).read_to_end(&mut bytes)?;
        let text = String::from_utf8_lossy(&bytes);
        let whole_lines = text.split_once('\n').filter(|_| start > 0);
        Ok(whole_lines.map_or(&*text, |it| it.1).trim_end().to_owned())
    }
}
