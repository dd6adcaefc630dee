//! The standard streams and the signals of the process.

use std::fmt::Display;
use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use anyhow::Context;
use clap::builder::Styles;
use hubcheck_reports::Verdict;
use hubcheck_reports::terminal::escaped;

/// Writes a command's result to standard output, in colour where that is wanted.
pub fn print(text: impl Display) -> anyhow::Result<()> {
    match anstream::stdout().write_all(text.to_string().as_bytes()) {
        // A reader such as `head` that has seen enough must not change the exit status.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}

/// Writes one line for the user to standard error.
pub fn note(line: impl Display) {
    anstream::eprintln!("{line}");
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

/// Starts to listen for Ctrl-C, and for the SIGTERM with which a CI job or a container is ended.
/// The future completes at the next of them.
#[cfg(unix)]
pub fn stop_request() -> anyhow::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};

    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

/// Starts to listen for Ctrl-C. The future completes at the next one.
#[cfg(windows)]
pub fn stop_request() -> anyhow::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move {
        interrupt.recv().await;
    })
}
