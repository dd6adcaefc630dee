//! A hub's process, which ends with its owner.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::process::{Child, Command, ExitStatus};

use parking_lot::Mutex;
use tempfile::{NamedTempFile, TempDir};

/// How much of the end of a log is shown.
const LOG_BYTES: u64 = 4_096;

/// A running hub with its data folder and its log. Dropping it ends all three.
pub(super) struct Process {
    running: Mutex<Option<Running>>,
    log: NamedTempFile,
}

struct Running {
    hub: Child,
    #[cfg(unix)]
    watchdog: Option<Child>,
    /// Removed once the hub has ended.
    _data: TempDir,
}

impl Process {
    pub fn spawn(mut command: Command, data: TempDir) -> io::Result<Self> {
        let log = NamedTempFile::with_prefix("hubcheck-log-")?;
        command.stdout(log.as_file().try_clone()?).stderr(log.as_file().try_clone()?);
        let running = Mutex::new(Some(Running::spawn(command, data)?));
        Ok(Self { running, log })
    }

    /// `None` while it runs.
    pub fn exit_status(&self) -> Option<ExitStatus> {
        self.running.lock().as_mut()?.hub.try_wait().ok()?
    }

    /// The last lines of its standard output and error.
    pub fn log(&self) -> io::Result<String> {
        let mut file = File::open(self.log.path())?;
        let start = file.metadata()?.len().saturating_sub(LOG_BYTES);
        file.seek(SeekFrom::Start(start))?;
        let mut bytes = Vec::new();
        file.take(LOG_BYTES).read_to_end(&mut bytes)?;
        let text = String::from_utf8_lossy(&bytes);
        let whole_lines = text.split_once('\n').filter(|_| start > 0);
        Ok(whole_lines.map_or(&*text, |it| it.1).trim_end().to_owned())
    }
}

impl Drop for Process {
    /// Waits for the hub on another thread. A runtime does not end before that thread has.
    fn drop(&mut self) {
        let running = self.running.get_mut().take();
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn_blocking(move || drop(running));
        }
    }
}

#[cfg(unix)]
mod unix {
    use std::os::unix::process::CommandExt;
    use std::process::Stdio;
    use std::time::{Duration, Instant};

    use rustix::process::{Pid, Signal, kill_process_group};

    use super::*;

    /// How long a hub has between SIGTERM and SIGKILL.
    const GRACE: Duration = Duration::from_secs(5);
    const POLL_INTERVAL: Duration = Duration::from_millis(5);
    /// Ends its own process group when its input closes, as it does if this process is killed.
    const WATCHDOG: &str = "read -r _; kill 0";

    impl Running {
        /// In a group of its own, the hub outlives a Ctrl-C until the run has tidied up, and
        /// whatever it starts ends with it.
        pub(super) fn spawn(mut command: Command, data: TempDir) -> io::Result<Self> {
            let hub = command.process_group(0).spawn()?;
            let watchdog = Command::new("sh")
                .args(["-c", WATCHDOG])
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .process_group(Pid::from_child(&hub).as_raw_pid())
                .spawn();
            Ok(Self { hub, watchdog: watchdog.ok(), _data: data })
        }
    }

    impl Drop for Running {
        /// Each step fails only if there is nothing left to stop.
        fn drop(&mut self) {
            let (group, asked) = (Pid::from_child(&self.hub), Instant::now());
            let _ = kill_process_group(group, Signal::TERM);
            while matches!(self.hub.try_wait(), Ok(None)) && asked.elapsed() < GRACE {
                std::thread::sleep(POLL_INTERVAL);
            }
            // The watchdog is reaped last, so the group's number is not yet anyone else's.
            let _ = kill_process_group(group, Signal::KILL);
            let _ = self.hub.wait();
            let _ = self.watchdog.as_mut().map(Child::wait);
        }
    }
}

#[cfg(not(unix))]
impl Running {
    fn spawn(mut command: Command, data: TempDir) -> io::Result<Self> {
        let hub = command.spawn()?;
        Ok(Self { hub, _data: data })
    }
}

#[cfg(not(unix))]
impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.hub.kill().and_then(|()| self.hub.wait());
    }
}
