//! A file or standard output, and the stream that is left for people to read.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;
use hubcheck_reports::replace_file;

use crate::arguments::output_file;
use crate::console;

/// Where one format of a result goes.
#[derive(Clone, PartialEq, Eq)]
pub enum Destination {
    File(PathBuf),
    StandardOutput,
}

/// Prints a command's text. A failure is kept for the end, so that it costs no saved result.
pub struct Printer {
    to_standard_error: bool,
    printed: anyhow::Result<()>,
}

impl Destination {
    pub fn parse(text: &str) -> anyhow::Result<Self> {
        if is_standard_output(text.as_ref()) {
            return Ok(Self::StandardOutput);
        }
        output_file(text).map(Self::File)
    }

    pub fn write(&self, content: &str) -> anyhow::Result<()> {
        match self {
            Self::File(file) => replace_file(file, content)
                .with_context(|| format!("cannot write {}", file.display())),
            Self::StandardOutput => {
                send(io::stdout(), content).context("cannot write to standard output")
            }
        }
    }
}

impl Printer {
    /// Prints to standard output, unless one of `results` goes there.
    pub fn beside<'a>(results: impl IntoIterator<Item = &'a Destination>) -> Self {
        let to_standard_error = results.into_iter().any(|it| *it == Destination::StandardOutput);
        Self { to_standard_error, printed: Ok(()) }
    }

    pub fn print(&mut self, text: impl Display) {
        if self.printed.is_ok() {
            self.printed = match self.to_standard_error {
                true => send(anstream::stderr(), &text.to_string()).map_err(Into::into),
                false => console::print(text),
            };
        }
    }

    pub fn finish(self) -> anyhow::Result<()> {
        self.printed
    }
}

pub(super) fn is_standard_output(name: &Path) -> bool {
    name == "-" || name == "/dev/stdout"
}

fn send(mut stream: impl Write, text: &str) -> io::Result<()> {
    match stream.write_all(text.as_bytes()).and_then(|()| stream.flush()) {
        // A reader such as `head` that has seen enough must not change the exit status.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        sent => sent,
    }
}
