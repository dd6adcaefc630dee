//! A hub that the runner has started, and can stop and start again on the same folder and ports.

use std::net::Ipv4Addr;
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::Duration;

use hubcheck_client::operator::{OperatorError, Peer};
use parking_lot::Mutex;
use serde_json::json;
use tempfile::TempDir;
use tokio::net::TcpStream;

use super::output::Output;
use super::process::Process;
use super::{command, not_started, program};
use crate::TargetFile;
use crate::settings::TOKEN_VARIABLE;

/// Tells a hub that starts again what its test clock reads.
const CLOCK_VARIABLE: &str = "HUBCHECK_NOW_MS";
/// How long a port may stay open after its hub's process has ended.
const CLOSED_WITHIN: Duration = Duration::from_secs(5);
const POLL_INTERVAL: Duration = Duration::from_millis(2);

/// Dropping it ends the hub, and removes its folder and its log.
pub(crate) struct Started {
    file: Arc<TargetFile>,
    words: Vec<String>,
    port: u16,
    process: Mutex<Option<Process>>,
    data: Option<TempDir>,
    log: Output,
}

impl Started {
    /// Runs `words`, which make a hub listen on `port` and keep its state in `data`.
    pub(super) fn new(
        file: Arc<TargetFile>,
        words: Vec<String>,
        port: u16,
        data: TempDir,
        peers: &[Peer],
    ) -> Result<Self, OperatorError> {
        let log = Output::new().map_err(not_started)?;
        let hub = Self { file, words, port, process: Mutex::default(), data: Some(data), log };
        hub.write_peers(peers)?;
        hub.start(None).map(|()| hub)
    }

    pub fn is_durable(&self) -> bool {
        self.file.start.as_ref().is_some_and(|start| start.durable)
    }

    /// Writes the table that the next start reads. False if the hub has no such file.
    pub fn write_peers(&self, peers: &[Peer]) -> Result<bool, OperatorError> {
        let name = self.file.start.as_ref().and_then(|start| start.peers_file.as_ref());
        let Some(file) = self.data.as_ref().zip(name).map(|(data, name)| data.path().join(name))
        else {
            return Ok(false);
        };
        let table = json!({
            "delivery": "allowlist", "discovery": "allowlist", "witness": "off", "peers": peers,
        });
        file.parent().map_or(Ok(()), std::fs::create_dir_all).map_err(not_started)?;
        std::fs::write(file, table.to_string()).map(|()| true).map_err(not_started)
    }

    /// `now_ms` is the time of a test clock that has been moved.
    pub fn start(&self, now_ms: Option<u64>) -> Result<(), OperatorError> {
        let mut command = command(&self.file, &self.words);
        match now_ms {
            Some(now_ms) => command.env(CLOCK_VARIABLE, now_ms.to_string()),
            None => command.env_remove(CLOCK_VARIABLE),
        };
        let spawn = || {
            command.stdout(self.log.writer()?).stderr(self.log.writer()?);
            Process::spawn(command)
        };
        let program = program(&self.words);
        let unusable = |error| not_started(format!("`{program}` cannot be run: {error}"));
        *self.process.lock() = Some(spawn().map_err(unusable)?);
        Ok(())
    }

    /// Signals the hub at once, and waits until it is gone.
    pub async fn stop(&self, crash: bool) -> Result<(), OperatorError> {
        let process = self.process.lock().take();
        if let Some(process) = process {
            let ended = tokio::task::spawn_blocking(process.stop(crash)).await;
            ended.map_err(|error| OperatorError::Failed(error.to_string()))?;
        }
        // A hub that the signal missed would answer in place of the new one, and pass.
        let closed = async {
            while TcpStream::connect((Ipv4Addr::LOCALHOST, self.port)).await.is_ok() {
                tokio::time::sleep(POLL_INTERVAL).await;
            }
        };
        tokio::time::timeout(CLOSED_WITHIN, closed).await.map_err(|_| {
            OperatorError::Failed(format!(
                "port {} is still open after `{}` has ended; a hub that runs outside its process \
                 group, as in a container, needs commands.restart in place of `durable = true`",
                self.port,
                program(&self.words)
            ))
        })
    }

    /// `None` while it runs.
    pub fn exit_status(&self) -> Option<ExitStatus> {
        self.process.lock().as_mut()?.exit_status()
    }

    /// The last lines of its standard output and error, over all its starts.
    pub fn log(&self) -> Option<String> {
        let log = self.log.end().ok().filter(|log| !log.is_empty())?;
        Some(log.replace(self.file.env.get(TOKEN_VARIABLE)?, "[hidden]"))
    }
}

impl Drop for Started {
    /// Waits for the hub on another thread. A runtime does not end before that thread has.
    fn drop(&mut self) {
        let process_then_data = (self.process.get_mut().take(), self.data.take());
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn_blocking(move || drop(process_then_data));
        }
    }
}
