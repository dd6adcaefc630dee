//! Running `hubcheck` and other programs.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, ensure};
use hubcheck_client::{ControlApi, HttpTransport};
use hubcheck_targets::ample_rates;
use hubcheck_targets::settings::{DEFAULT_TIMEOUT, TOKEN_VARIABLE};

const TOKEN: &str = "a-token-for-measuring";

/// `hubcheck serve` with one worker thread and rate buckets that never empty. It ends when dropped.
pub struct Served {
    process: Child,
    pub url: String,
    pub control: String,
}

pub fn hubcheck(arguments: &[&str]) -> anyhow::Result<Command> {
    // This program is in `target/release/deps`.
    let mut command = Command::new(std::env::current_exe()?.with_file_name("../hubcheck"));
    command.args(arguments).env(TOKEN_VARIABLE, TOKEN);
    Ok(command)
}

pub fn http() -> anyhow::Result<Arc<HttpTransport>> {
    Ok(Arc::new(HttpTransport::new(DEFAULT_TIMEOUT)?))
}

/// The seconds from start to exit of a command that has to succeed, and its output.
pub fn timed(command: &mut Command) -> anyhow::Result<(f64, String)> {
    let started = Instant::now();
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    let seconds = started.elapsed().as_secs_f64();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    ensure!(output.status.success(), "{command:?} failed:\n{text}");
    Ok((seconds, text))
}

/// The most memory that a running process has held.
pub fn peak_bytes(process: &Child) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{}/status", process.id())).ok()?;
    let kibibytes: f64 = status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()?;
    Some(kibibytes * 1024.0)
}

impl Served {
    pub fn start(arguments: &[&str]) -> anyhow::Result<Self> {
        let mut process = hubcheck(&["serve", "--listen=127.0.0.1:0", "--control=127.0.0.1:0"])?
            .args(ample_rates().iter().map(|(limit, value)| format!("--limit={limit}={value}")))
            .args(arguments)
            .env("TOKIO_WORKER_THREADS", "1")
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        let mut lines = BufReader::new(process.stdout.take().context("no output")?).lines();
        let mut address = || {
            let line = lines.next().context("`hubcheck serve` did not start")??;
            anyhow::Ok(line.rsplit(' ').next().unwrap_or_default().to_owned())
        };
        Ok(Self { url: address()?, control: address()?, process })
    }

    pub fn operator(&self) -> anyhow::Result<Arc<ControlApi>> {
        Ok(Arc::new(ControlApi::new(http()?, &self.control, TOKEN.to_owned())))
    }

    pub fn peak_bytes(&self) -> anyhow::Result<f64> {
        peak_bytes(&self.process).context("the hub's peak memory cannot be read")
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).ok();
    }
}
