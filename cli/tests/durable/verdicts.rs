//! What `hubcheck run` says of the hub on disk, with and without its planted bugs.

use std::process::Command;

use hubcheck_reports::{Outcome, Promise, Report, Standing};

use crate::hub_program;
use crate::support::{exits, hubcheck, reports};

const TARGET: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/../reference-hub/examples/durable/target.toml");

/// An empty `bug` is none.
fn run(bug: &str, seed: u64) -> Command {
    let mut command = hubcheck(&["run", "--target", TARGET, "--seed", &seed.to_string()]);
    command.env("PATH", search_path()).env("BUG", bug);
    command
}

fn search_path() -> std::ffi::OsString {
    let usual = std::env::var_os("PATH").unwrap_or_default();
    let examples = hub_program().parent().map(Into::into);
    std::env::join_paths(examples.into_iter().chain(std::env::split_paths(&usual))).unwrap()
}

fn durability(report: &Report) -> Standing {
    report.promises[&Promise::Durability]
}

#[test]
fn the_sound_hub_passes_every_restart() {
    let (text, report) = reports(0, run("", 1).args(["--only=*restart*", "--only=*crash*"]));
    assert_eq!(durability(&report), Standing::Held, "{text}");
    assert_eq!(report.checks_with(Outcome::Passed).count(), report.checks.len(), "{text}");
}

#[test]
fn a_forgotten_revocation_breaks_the_promise() {
    let only = "--only=relay/explore/revocation/restart";
    let (text, report) = reports(1, run("forgets-revocations", 1).arg(only));
    assert_eq!(durability(&report), Standing::Broken, "{text}");
}

#[test]
#[ignore = "fifty whole runs"]
fn the_sound_hub_conforms_for_fifty_seeds() {
    for seed in 1..=50 {
        let (text, report) = reports(0, &mut run("", seed));
        assert_eq!(durability(&report), Standing::Held, "{text}");
        println!("seed {seed}: conforms");
    }
}

#[test]
#[ignore = "a whole run for each bug"]
fn the_default_run_catches_each_bug() {
    let bugs = exits(0, Command::new(hub_program()).arg("bugs"));
    let is_missed = |bug: &&str| {
        let file = tempfile::NamedTempFile::new().unwrap().into_temp_path();
        let status = run(bug, 1).arg("--json").arg(&file).output().unwrap().status;
        let standing = durability(&Report::read(&file).unwrap());
        println!("{bug}: {status}, durability {standing:?}");
        (status.code(), standing) != (Some(1), Standing::Broken)
    };
    let missed = Vec::from_iter(bugs.lines().filter(is_missed));
    assert!(missed.is_empty(), "missed: {missed:?}");
}
