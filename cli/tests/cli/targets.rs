//! Target files, started hubs and kept identities.

use std::fs;
use std::path::Path;
use std::process::Command;

use hubcheck_reports::{Outcome, TargetKind};
use tempfile::{TempDir, tempdir};

use crate::support::{FEW_CHECKS, Served, TOKEN, TOKEN_VARIABLE, exits, hubcheck, reports};

const BINARY: &str = env!("CARGO_BIN_EXE_hubcheck");

fn folder_with(lines: &str) -> TempDir {
    let folder = tempdir().unwrap();
    let text = format!("\u{feff}format = 'hubcheck-target/1'\r\n{lines}");
    fs::write(folder.path().join("hubcheck.toml"), text).unwrap();
    folder
}

fn run_in(folder: &TempDir, arguments: &[&str]) -> Command {
    let mut command = hubcheck(&["run", "--target"]);
    command.arg(folder.path().join("hubcheck.toml")).args(arguments);
    command.env(TOKEN_VARIABLE, TOKEN);
    command
}

#[test]
fn the_starter_file_starts_and_operates_hubs() {
    let folder = tempdir().unwrap();
    let init = || hubcheck(&["init", "--profile=started"]);
    exits(0, init().current_dir(&folder));
    assert!(exits(2, init().current_dir(&folder)).contains("cannot create"));

    let checks = [
        "--only=relay/mailbox/count-is-limited",
        "--only=payments/credit/grant-adds-to-the-balance",
        "--only=registration/admission/mode-changes-at-once",
        "--only=federation/bucket/query-is-checked",
        "--only=relay/restart/ids-go-on-rising",
    ];
    let mut run = run_in(&folder, &checks);
    let (text, report) = reports(0, run.env("PATH", Path::new(BINARY).parent().unwrap()));
    assert_eq!(report.target.kind, TargetKind::Started);
    assert_eq!(report.checks_with(Outcome::Passed).count(), checks.len(), "{text}");
}

#[test]
fn a_failure_of_a_started_hub_shows_its_log() {
    // The hub is open, and the file says that it is closed.
    let folder = folder_with(&format!(
        "admission = 'closed'\nstart.command = ['{BINARY}', 'serve', '--listen=127.0.0.1:{{port}}']"
    ));
    let only = "--only=registration/admission/closed-refuses-strangers";
    let (text, _) = reports(1, &mut run_in(&folder, &[only]));
    assert!(text.contains("hub log") && text.contains("listening on"), "{text}");
}

#[test]
fn a_hub_that_does_not_start_is_inconclusive_and_says_why() {
    let folder = folder_with(&format!(
        "admission = 'open'\nstart.command = ['{BINARY}', 'serve', '--port={{port}}']"
    ));
    let text = exits(3, &mut run_in(&folder, &[]));
    assert!(text.contains("did not start") && text.contains("'--port'"), "{text}");
}

/// The hub never gets ready. It and its child hold a pipe open for as long as either lives.
#[cfg(unix)]
#[rstest::rstest]
fn a_started_hub_ends_with_the_run(#[values("INT", "KILL")] signal: &str) {
    use std::io::Read;

    let folder = folder_with(
        "admission = 'open'\n\
         start.command = ['sh', '-c', 'exec >pipe; sleep 0.2; sleep 600 & echo; wait', '{port}']",
    );
    let pipe = folder.path().join("pipe");
    assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let mut run = run_in(&folder, &[]).env("TMPDIR", folder.path()).spawn().unwrap();
    let mut pipe = fs::File::open(pipe).unwrap();
    pipe.read_exact(&mut [0]).unwrap();
    exits(0, Command::new("sh").args(["-c", &format!("kill -{signal} {}", run.id())]));
    assert!(!run.wait().unwrap().success());
    assert_eq!(pipe.read(&mut [0]).unwrap(), 0);
}

#[test]
fn commands_do_not_make_a_hub_disposable() {
    let hub = Served::start(TOKEN, &["--admission=closed"]);
    let control = format!("'{BINARY}', 'control', '{}'", hub.control);
    let folder = folder_with(&format!(
        "url = '{}'\nadmission = 'closed'\n[commands]\n\
         admit = [{control}, 'admit', 'aid={{aid}}']\n\
         grant = [{control}, 'grant', 'aid={{aid}}', 'amount={{amount}}']",
        hub.url
    ));
    let granting = "--only=payments/credit/grant-adds-to-the-balance";
    let (text, report) = reports(0, &mut run_in(&folder, &[FEW_CHECKS, granting]));
    let mut skipped = report.checks_with(Outcome::Skipped);
    assert!(skipped.any(|it| granting.ends_with(&it.id)), "{text}");
    exits(0, &mut run_in(&folder, &[granting, "--disposable"]));
    assert!(exits(2, &mut run_in(&folder, &[&hub.url])).contains("names its own hub"));
}

#[test]
fn agents_that_are_admitted_once_serve_every_run() {
    let hub = Served::start(TOKEN, &["--admission=closed"]);
    let folder = folder_with(&format!("url = '{}'\nidentities = 'agents.key'", hub.url));
    let run = |status| exits(status, &mut run_in(&folder, &[FEW_CHECKS]));
    assert!(run(2).contains("does not exist"));

    let list = || hubcheck(&["identities", "agents.key"]).current_dir(&folder).output().unwrap();
    let aids = String::from_utf8(list().stdout).unwrap();
    assert_eq!(list().stdout, aids.as_bytes());
    assert!(run(3).contains("has not admitted"));
    for aid in aids.lines() {
        let mut admit = hubcheck(&["control", &hub.control, "admit", &format!("aid={aid}")]);
        exits(0, admit.env(TOKEN_VARIABLE, TOKEN));
    }
    run(0);
    run(0);
}

/// As upstream's `admit --window` does.
#[cfg(unix)]
#[test]
fn no_check_opens_a_second_window_on_one_hub() {
    let open = format!(
        "test ! -e {{dir}}/window && {BINARY} control http://127.0.0.1:{{control_port}} \
         open_window duration_ms={{duration_ms}} places={{places}} && touch {{dir}}/window"
    );
    let control = format!("'{BINARY}', 'control', 'http://127.0.0.1:{{control_port}}'");
    let folder = folder_with(&format!(
        "admission = 'closed'\nlimits.pow_bits = 4\n\
         start.command = ['{BINARY}', 'serve', '--listen=127.0.0.1:{{port}}', '--admission=closed', \
           '--control=127.0.0.1:{{control_port}}', '--limit=pow_bits=4']\n\
         commands.open_window = ['sh', '-c', '{open}']\n\
         commands.admit = [{control}, 'admit', 'aid={{aid}}']\n\
         commands.set_admission = [{control}, 'set_admission', 'mode={{mode}}']"
    ));
    let (text, report) =
        reports(0, &mut run_in(&folder, &["--only=*window*", "--skip=reviews", "--strict"]));
    let passed = report.checks_with(Outcome::Passed);
    assert!(passed.filter(|it| it.id.starts_with("registration/window")).count() >= 4, "{text}");
}

#[test]
fn a_secret_in_the_place_of_a_name_is_not_repeated() {
    for line in ["Key = { env = 'Bearer secret' }", "'Key: secret' = ''", "Key = \"a\\nsecret\""] {
        let folder = folder_with(&format!(
            "admission = 'open'\nstart.command = ['{{port}}']\n[headers]\n{line}"
        ));
        let text = exits(2, &mut run_in(&folder, &[]));
        assert!(text.contains("header") && !text.contains("secret"), "{text}");
    }
}
