//! A hub's process, which ends with its owner.

use std::io;
use std::process::{Child, Command, ExitStatus};

/// A running hub with whatever it has started. Dropping it ends them, and blocks until then.
pub(super) struct Process {
    hub: Child,
    #[cfg(unix)]
    watchdog: Option<Child>,
    /// `None` once it is empty, since its number may then become another's.
    #[cfg(unix)]
    group: Option<rustix::process::Pid>,
}

impl Process {
    /// `None` while it runs.
    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        self.hub.try_wait().ok()?
    }
}

#[cfg(unix)]
mod unix {
    use std::os::unix::process::CommandExt;
    use std::process::Stdio;
    use std::time::{Duration, Instant};

    use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};

    use super::*;

    /// How long a hub has between SIGTERM and SIGKILL.
    const GRACE: Duration = Duration::from_secs(5);
    const POLL_INTERVAL: Duration = Duration::from_millis(2);
    /// Ends its own process group when its input closes, as it does if this process is killed.
    const WATCHDOG: &str = "read -r _; kill 0";

    impl Process {
        /// In a group of its own, the hub outlives a Ctrl-C until the run has tidied up, and
        /// whatever it starts ends with it.
        pub fn spawn(mut command: Command) -> io::Result<Self> {
            let hub = command.process_group(0).spawn()?;
            let group = Pid::from_child(&hub);
            let watchdog = Command::new("sh")
                .args(["-c", WATCHDOG])
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .process_group(group.as_raw_pid())
                .spawn();
            Ok(Self { hub, watchdog: watchdog.ok(), group: Some(group) })
        }

        /// Signals at once. What it returns blocks until the hub has ended.
        pub fn stop(mut self, crash: bool) -> impl FnOnce() {
            self.signal(if crash { Signal::KILL } else { Signal::TERM });
            // A wrapper may end long before the hub that it started has saved its state.
            move || self.kill_once(|process| crash || process.has_wholly_ended())
        }

        /// It fails only if there is nothing left to stop.
        fn signal(&self, signal: Signal) {
            let _ = self.group.map(|group| kill_process_group(group, signal));
        }

        fn has_wholly_ended(&mut self) -> bool {
            // A child stays in the group until it is reaped.
            let _ = (self.hub.try_wait(), self.watchdog.as_mut().map(Child::try_wait));
            self.group.take_if(|group| test_kill_process_group(*group).is_err());
            self.group.is_none()
        }

        /// Kills what is left once the hub `has_ended`, or its grace is over.
        fn kill_once(&mut self, has_ended: impl Fn(&mut Self) -> bool) {
            let asked = Instant::now();
            while !has_ended(self) && asked.elapsed() < GRACE {
                std::thread::sleep(POLL_INTERVAL);
            }
            self.signal(Signal::KILL);
            self.group = None;
            let _ = (self.hub.wait(), self.watchdog.as_mut().map(Child::wait));
        }
    }

    impl Drop for Process {
        /// The watchdog is reaped last, so the group's number is not yet anyone else's.
        fn drop(&mut self) {
            self.signal(Signal::TERM);
            self.kill_once(|process| !matches!(process.hub.try_wait(), Ok(None)));
        }
    }
}

#[cfg(not(unix))]
impl Process {
    pub fn spawn(mut command: Command) -> io::Result<Self> {
        Ok(Self { hub: command.spawn()? })
    }

    /// There is no gentle way, so every stop is a crash.
    pub fn stop(mut self, _crash: bool) -> impl FnOnce() {
        let _ = self.hub.kill();
        move || drop(self)
    }
}

#[cfg(not(unix))]
impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.hub.kill().and_then(|()| self.hub.wait());
    }
}
