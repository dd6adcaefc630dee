//! The standard streams of the process.

use std::fmt::Display;
use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use anyhow::Context;
use clap::builder::Styles;
use hubcheck_reports::Verdict;
use hubcheck_reports::terminal::escaped;

use crate::stopping;

/// Writes a command's result to standard output, in colour where that is wanted.
pub fn print(text: impl Display) -> anyhow::Result<()> {
    match anstream::stdout().write_all(text.to_string().as_bytes()) {
        // A reader such as `head` that has seen enough must not change the exit status.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        // Nor must a closed terminal, which asks to stop.
        Err(_) if stopping::is_requested() => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}

/// Writes one line for the user to standard error.
pub fn note(line: impl Display) {
    // With the terminal gone there is nobody to tell, and the tidying must go on.
    let _ = writeln!(anstream::stderr(), "{line}");
}

/// Reports an error the way that clap does.
pub fn error(message: impl Display) {
    let style = *Styles::default().get_error();
    note(format_args!("{style}error:{style:#} {}", escaped(&message.to_string())));
}

/// Reports why a command cannot go on, and gives the exit status for that.
pub fn give_up(why: impl Display) -> ExitCode {
    error(why);
    Verdict::Inconclusive.exit_code().into()
}
