//! What users stored with the first release still opens.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use hubcheck_client::operator::HubState;
use serde_json::Value;

use crate::support::{FEW_CHECKS, Served, TOKEN, TOKEN_VARIABLE, exits, hubcheck, reports};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/released");

fn beside_the_files(arguments: &[&str]) -> Command {
    let mut command = hubcheck(arguments);
    command.current_dir(FOLDER);
    command
}

fn text(name: &str) -> String {
    fs::read_to_string(Path::new(FOLDER).join(name)).unwrap()
}

/// The pointer of each member, at any depth.
fn members(json: &str) -> BTreeSet<String> {
    fn below(value: &Value) -> Vec<String> {
        let member = |(name, value)| {
            let deeper = below(value).into_iter().chain([String::new()]);
            deeper.map(move |rest| format!("/{name}{rest}"))
        };
        match value {
            Value::Object(members) => members.iter().flat_map(member).collect(),
            Value::Array(items) => items.iter().flat_map(below).collect(),
            _ => Vec::new(),
        }
    }
    below(&serde_json::from_str(json).unwrap()).into_iter().collect()
}

#[track_caller]
fn assert_keeps_members(released: &str, today: &str) {
    let (released, today) = (members(&text(released)), members(today));
    assert_eq!(Vec::from_iter(released.difference(&today)), [""; 0]);
}

#[test]
fn a_report_renders_whole() {
    let (_, report) = reports(0, &mut beside_the_files(&["report", "render", "report.json"]));
    assert_keeps_members("report.json", &serde_json::to_string(&report).unwrap());
}

#[test]
fn known_failures_still_excuse_and_a_baseline_still_gates() {
    let hub = Served::start(TOKEN, &["--limit=pow_bits=8"]);
    let report = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    let only = "--only=registration/proof/is-asked-for";
    let mut run = beside_the_files(&["run", &hub.url, only, FEW_CHECKS]);
    exits(0, run.arg("--known-failures=known-failures.toml").arg("--json").arg(&report));
    exits(0, beside_the_files(&["report", "gate", "--baseline=report.json"]).arg(&report));
}

#[test]
fn a_target_file_starts_its_hub() {
    let binaries = Path::new(env!("CARGO_BIN_EXE_hubcheck")).parent().unwrap();
    exits(0, beside_the_files(&["run", "--target=target.toml", FEW_CHECKS]).env("PATH", binaries));
}

#[test]
fn seeds_give_the_same_aids() {
    let agents = exits(0, &mut beside_the_files(&["identities", "identities.key"]));
    assert!(agents.starts_with(&text("identities.aids")), "{agents}");
    let hub = ["serve", "--identity=hub-identity.key", "--print-aid"];
    assert_eq!(exits(0, &mut beside_the_files(&hub)), text("hub-identity.aid"));
}

#[test]
fn findings_replay() {
    // The case demands that an unknown member be accepted.
    let text = exits(1, &mut beside_the_files(&["replay", "fuzz-case.json"]));
    assert!(text.contains("JSON-01.a"), "{text}");
    exits(0, &mut beside_the_files(&["replay", "schedule.json"]));
}

#[test]
fn vectors_still_judge_and_keep_their_members() {
    exits(0, &mut beside_the_files(&["run", "--vectors=vectors", "--only=identity/vectors"]));
    assert_keeps_members("bytes.json", &text("../../../vectors/golden/bytes/liability-leaf.json"));
}

#[test]
fn bench_figures_keep_their_members() {
    let file = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    exits(0, hubcheck(&["bench", "--only=keys", "--duration=50ms", "--json"]).arg(&file));
    assert_keeps_members("bench.json", &fs::read_to_string(file).unwrap());
}

#[test]
fn the_control_api_reads_and_serves_its_first_state() {
    let state: HubState = serde_json::from_str(&text("control-state.json")).unwrap();
    assert_eq!(state.actions.len(), 13);
    let hub = Served::start(TOKEN, &[]);
    let today = exits(0, hubcheck(&["control", &hub.control]).env(TOKEN_VARIABLE, TOKEN));
    assert_keeps_members("control-state.json", &today);
}
