//! `hubcheck sim --target`: hubs that commands start and operate, and hubs that are someone's.

use std::process::Command;

use hubcheck_reports::{Outcome, Report, TargetKind};
use tempfile::{TempDir, tempdir};

use crate::support::{Served, TOKEN, TOKEN_VARIABLE, exits, hubcheck, reports, typed};

const BINARY: &str = env!("CARGO_BIN_EXE_hubcheck");
const KEPT_IDENTITY: &str = "'--identity={dir}/identity.json'";

fn folder_with(lines: &str) -> TempDir {
    let folder = tempdir().unwrap();
    let text = format!("format = 'hubcheck-target/1'\n{lines}");
    std::fs::write(folder.path().join("hub.toml"), text).unwrap();
    folder
}

/// Like the `anet-hub` profile: the runner knows of no control API, and cannot move the clock.
fn started_by_commands(further_arguments: &str) -> TempDir {
    let control = format!("'{BINARY}', 'control', 'http://127.0.0.1:{{control_port}}'");
    folder_with(&format!(
        "admission = 'closed'
        [start]
        command = ['{BINARY}', 'serve', '--listen=127.0.0.1:{{port}}', '--admission=closed',
          '--control=127.0.0.1:{{control_port}}', '--federation={{dir}}/federation.json',
          {further_arguments}]
        peers_file = 'federation.json'
        limits.mailbox_envelopes = ['--limit=mailbox_envelopes={{value}}']
        limits.mailbox_bytes = ['--limit=mailbox_bytes={{value}}']
        [commands]
        admit = [{control}, 'admit', 'aid={{aid}}']
        grant = [{control}, 'grant', 'aid={{aid}}', 'amount={{amount}}']
        clear_debt = [{control}, 'clear_debt', 'peer={{peer}}', 'amount={{amount}}']"
    ))
}

fn sim(folder: &TempDir, arguments: &str) -> Command {
    let mut command = typed(&format!("sim --target=hub.toml --seed=0 {arguments}"), folder);
    command.env(TOKEN_VARIABLE, TOKEN);
    command
}

fn times(report: &Report, path: &str) -> u64 {
    report.simulation.as_ref().unwrap().rare_paths[path]
}

fn live_hubs(report: &Report) -> usize {
    let hubs = &report.simulation.as_ref().unwrap().exhibit.hubs;
    hubs.iter().filter(|hub| hub.url.is_some()).count()
}

#[test]
fn three_hubs_with_commands_alone_forward_settle_and_fill_a_mailbox() {
    let folder = started_by_commands(KEPT_IDENTITY);
    let (text, report) = reports(0, &mut sim(&folder, "--agents=6 --steps=25 --strict"));
    assert_eq!((report.target.kind, live_hubs(&report)), (TargetKind::Started, 3));
    for path in ["mail forwarded", "settled across hubs", "mailbox full"] {
        assert!(times(&report, path) > 0, "{text}");
    }
    assert!(text.contains("Left out: jumps in time") && text.contains("Left out: restarts"));
}

#[test]
fn a_hub_whose_aid_changes_at_each_start_federates_with_embedded_ones() {
    let folder = started_by_commands("");
    let (text, report) = reports(0, &mut sim(&folder, "--seeds=1 --steps=20 --embedded=1"));
    assert!(live_hubs(&report) == 2 && text.contains("AID changes at each start"), "{text}");
    assert_eq!(report.simulation.as_ref().unwrap().exhibit.peerings, [(0, 2), (1, 2)]);
    assert!(times(&report, "mail forwarded") > 0, "{text}");
}

#[test]
fn commands_make_no_more_than_a_guest_of_the_run() {
    let hub = Served::start(TOKEN, &["--admission=closed"]);
    let control = format!("'{BINARY}', 'control', '{}'", hub.control);
    let folder = folder_with(&format!(
        "url = '{}'
        admission = 'closed'
        commands.admit = [{control}, 'admit', 'aid={{aid}}']
        commands.grant = [{control}, 'grant', 'aid={{aid}}', 'amount={{amount}}']
        commands.restart = [{control}, 'restart', 'crash={{crash}}']",
        hub.url
    ));
    let (text, report) = reports(0, &mut sim(&folder, "--scenario=settlement --steps=30"));
    assert!(text.contains("Left out: payments") && text.contains("1 seed"), "{text}");
    assert_eq!((times(&report, "hub restarted"), live_hubs(&report)), (0, 1));

    let arguments = "--scenario=settlement --steps=30 --seeds=1 --disposable";
    let (text, report) = reports(0, &mut sim(&folder, arguments));
    let passed: Vec<_> = report.checks_with(Outcome::Passed).map(|check| &*check.id).collect();
    assert!(passed.contains(&"sim/credit-is-conserved"), "{text}");
    assert!(passed.contains(&"sim/restart-loses-nothing"), "{text}");
}

#[test]
fn agents_that_are_admitted_once_serve_every_simulation() {
    let hub = Served::start(TOKEN, &["--admission=closed"]);
    let folder = folder_with(&format!("url = '{}'", hub.url));
    let listed = typed("identities agents.key", &folder).output().unwrap();
    for aid in String::from_utf8(listed.stdout).unwrap().lines() {
        let mut admit = hubcheck(&["control", &hub.control, "admit", &format!("aid={aid}")]);
        exits(0, admit.env(TOKEN_VARIABLE, TOKEN));
    }
    for _ in 0..2 {
        let (text, report) = reports(0, &mut sim(&folder, "--identities=agents.key --steps=12"));
        assert!(times(&report, "confirmation read") > 0, "{text}");
    }
}
