//! Running the binary.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Output, Stdio};

use hubcheck_reports::Report;

pub const TOKEN_VARIABLE: &str = "HUBCHECK_CONTROL_TOKEN";
pub const TOKEN: &str = "a-token-for-tests";
/// Selects a few quick checks that need registered agents.
pub const FEW_CHECKS: &str = "--only=SEND-24";

/// The binary with these arguments, untouched by the settings of whoever runs the tests.
pub fn hubcheck(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_hubcheck"));
    command.args(arguments).env_remove(TOKEN_VARIABLE).env("NO_COLOR", "1");
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

/// The binary in `folder`, with the words that single spaces part in `line`.
pub fn typed(line: &str, folder: impl AsRef<std::path::Path>) -> Command {
    let mut command = hubcheck(&Vec::from_iter(line.split(' ')));
    command.current_dir(folder);
    command
}

/// Requires the exit status, and gives standard output followed by standard error.
#[track_caller]
pub fn exits(status: i32, command: &mut Command) -> String {
    exited(status, command.output().unwrap())
}

#[track_caller]
pub fn exited(status: i32, output: Output) -> String {
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(status), "{text}");
    text
}

/// Like [`exits`] for a `run`, also giving its JSON report.
#[track_caller]
pub fn reports(status: i32, command: &mut Command) -> (String, Report) {
    let file = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    let text = exits(status, command.arg("--json").arg(&file));
    (text, Report::read(&file).unwrap())
}

/// The most memory that a process has had resident. Only Linux tells.
pub fn peak_kib(process: u32) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()
}

/// `hubcheck serve` with its control API, both on free ports. It ends when dropped.
pub struct Served {
    pub process: Child,
    pub url: String,
    pub control: String,
    pub aid: String,
}

impl Served {
    /// An empty `token` leaves the choice to the hub.
    pub fn start(token: &str, arguments: &[&str]) -> Self {
        Self::spawn(hubcheck(&["serve", "--listen=127.0.0.1:0"]).args(arguments), token)
    }

    /// Adds the control API to a whole `serve` command.
    pub fn spawn(command: &mut Command, token: &str) -> Self {
        let mut process =
            command.arg("--control=127.0.0.1:0").env(TOKEN_VARIABLE, token).spawn().unwrap();
        let mut lines = BufReader::new(process.stdout.take().unwrap()).lines();
        let mut after = |lead| lines.next().unwrap().unwrap().strip_prefix(lead).unwrap().into();
        Self {
            url: after("listening on "),
            control: after("control on "),
            aid: after("aid "),
            process,
        }
    }

    /// `hubcheck run` on this hub, through its control API.
    pub fn run(&self, token: &str, arguments: &[&str]) -> Command {
        let mut command = hubcheck(&["run", &self.url, "--control", &self.control]);
        command.args(arguments).env(TOKEN_VARIABLE, token);
        command
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}
