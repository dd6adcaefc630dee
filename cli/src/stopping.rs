//! The one way in which every command is stopped.
//!
//! A first signal asks the command to tidy up and report. A later one abandons it.

use std::sync::{LazyLock, OnceLock};
use std::time::{Duration, Instant};

use anyhow::Context;
use tokio::sync::watch;

use self::system::Signals;
use crate::console;

/// Signals this close together are one request: `timeout` signals the process and its group.
const ECHO: Duration = Duration::from_millis(250);

static URGENCY: LazyLock<watch::Sender<Urgency>> = LazyLock::new(watch::Sender::default);

#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
enum Urgency {
    #[default]
    None,
    Requested,
    Insisted,
}

#[derive(Clone, Copy, PartialEq)]
enum Signal {
    /// Ctrl-C, or the SIGTERM with which a CI job or a container is ended.
    Stop,
    /// The terminal has closed, so nobody is waiting.
    HangUp,
}

/// Takes over the signals for good. The future completes once one has come, however long ago.
pub fn request() -> anyhow::Result<impl Future<Output = ()>> {
    static LISTENING: OnceLock<std::io::Result<()>> = OnceLock::new();
    let listen = || Signals::listen().map(|signals| drop(tokio::spawn(count(signals))));
    LISTENING.get_or_init(listen).as_ref().context("cannot listen for signals")?;
    Ok(reaches(Urgency::Requested))
}

pub fn is_requested() -> bool {
    *URGENCY.borrow() >= Urgency::Requested
}

/// Completes when the user will not wait for the tidying.
pub async fn insistence() {
    reaches(Urgency::Insisted).await;
}

/// Tells the user why the command goes on for a moment.
pub fn announce() {
    console::note("Stopping and tidying up; press Ctrl-C again to quit at once.");
}

async fn reaches(urgency: Urgency) {
    // The sender is static, so the channel never closes.
    let _ = URGENCY.subscribe().wait_for(|&now| now >= urgency).await;
}

async fn count(mut signals: Signals) {
    signals.next().await;
    let first = Instant::now();
    URGENCY.send_replace(Urgency::Requested);
    while !insists(signals.next().await, first.elapsed()) {}
    URGENCY.send_replace(Urgency::Insisted);
}

fn insists(signal: Signal, since_first: Duration) -> bool {
    signal == Signal::Stop && since_first > ECHO
}

#[cfg(unix)]
mod system {
    use tokio::signal::unix::{self, SignalKind, signal};

    use super::Signal;

    pub struct Signals {
        interrupt: unix::Signal,
        terminate: unix::Signal,
        hang_up: Option<unix::Signal>,
    }

    impl Signals {
        pub fn listen() -> std::io::Result<Self> {
            Ok(Self {
                interrupt: signal(SignalKind::interrupt())?,
                terminate: signal(SignalKind::terminate())?,
                hang_up: (!is_under_nohup()).then(|| signal(SignalKind::hangup())).transpose()?,
            })
        }

        pub async fn next(&mut self) -> Signal {
            tokio::select! {
                _ = self.interrupt.recv() => Signal::Stop,
                _ = self.terminate.recv() => Signal::Stop,
                Some(()) = async { self.hang_up.as_mut()?.recv().await } => Signal::HangUp,
            }
        }
    }

    /// Listening would undo `nohup`. Only Linux tells without `unsafe`; SIGHUP is the lowest bit.
    fn is_under_nohup() -> bool {
        let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
        let ignored = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
        ignored
            .is_some_and(|mask| u128::from_str_radix(mask.trim(), 16).is_ok_and(|it| it & 1 == 1))
    }
}

#[cfg(windows)]
mod system {
    use tokio::signal::windows::{CtrlC, CtrlClose, ctrl_c, ctrl_close};

    use super::Signal;

    pub struct Signals(CtrlC, CtrlClose);

    impl Signals {
        pub fn listen() -> std::io::Result<Self> {
            Ok(Self(ctrl_c()?, ctrl_close()?))
        }

        pub async fn next(&mut self) -> Signal {
            tokio::select! {
                _ = self.0.recv() => Signal::Stop,
                _ = self.1.recv() => Signal::HangUp,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neither_an_echo_nor_a_closed_terminal_insists() {
        assert!(!insists(Signal::Stop, Duration::from_millis(5)));
        assert!(!insists(Signal::HangUp, Duration::from_secs(5)));
        assert!(insists(Signal::Stop, Duration::from_secs(1)));
    }
}
