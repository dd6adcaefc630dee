//! The shipped script and jobs, and the page that describes them.

use std::fs;
use std::path::Path;
use std::process::Command;

use hubcheck_reports::{Outcome, Report};
use rstest::rstest;

use crate::support::{FEW_CHECKS, Served, TOKEN, TOKEN_VARIABLE, exits};

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../pipelines/gate.sh");
const PAGE: &str = include_str!("../../../docs/gating-a-release.md");
const ACTION: &str = include_str!("../../../action.yml");
/// Only a control API lets this check run.
const CLOCK_CHECK: &str = "--only=relay/revoke/lasts-31-days";

fn bash(folder: impl AsRef<Path>) -> Command {
    let binaries = Path::new(env!("CARGO_BIN_EXE_hubcheck")).parent().unwrap();
    let mut bash = Command::new("bash");
    bash.env("PATH", format!("{}:{}", binaries.display(), env!("PATH"))).current_dir(folder);
    bash
}

/// The variables that a job sets, by their own names or as inputs of the action.
fn variables(job: &str) -> impl Iterator<Item = (&str, &str)> {
    let settings = job.lines().filter_map(|line| line.trim().split_once(": "));
    settings.filter_map(|(name, value)| {
        let input = format!(": ${{{{ inputs.{name} }}}}");
        let variable = ACTION.lines().find_map(|line| line.trim().strip_suffix(&input));
        Some((variable.or(name.starts_with("HUBCHECK_").then_some(name))?, value))
    })
}

#[rstest]
#[case::github(include_str!("../../../pipelines/github.yml"))]
#[case::gitlab(include_str!("../../../pipelines/gitlab.yml"))]
fn a_job_passes_a_good_hub_on_the_pages_baseline(#[case] job: &str) {
    let (folder, hub) = (tempfile::tempdir().unwrap(), Served::start(TOKEN, &[]));
    let here = |text: &str| {
        let text = text.replace("http://127.0.0.1:8088", &hub.url);
        text.replace("http://127.0.0.1:8089", &hub.control)
    };
    let recipe = &PAGE[PAGE.find("hub=").unwrap()..];
    let recipe = here(recipe.split_once("\n\n").unwrap().0);
    assert!(recipe.contains(&hub.url), "{recipe}");
    let recipe = format!("{recipe} {FEW_CHECKS} {CLOCK_CHECK}");
    exits(0, bash(&folder).args(["-c", &recipe]).env(TOKEN_VARIABLE, TOKEN));

    let mut script = bash(&folder);
    for (name, value) in variables(job) {
        match name {
            "HUBCHECK_ARGUMENTS" => script.env(name, [value, FEW_CHECKS, CLOCK_CHECK].join("\n")),
            _ => script.env(name, here(value)),
        };
    }
    let text = exits(0, script.arg(SCRIPT).env(TOKEN_VARIABLE, TOKEN));
    assert!(text.contains("0 regressed, 0 new") && text.contains("Gate: passed"), "{text}");
    let [baseline, report] = ["baseline.json", "hubcheck-reports/report.json"]
        .map(|name| Report::read(folder.path().join(name)).unwrap());
    assert_eq!((baseline.seed, baseline.checks_with(Outcome::Skipped).count()), (report.seed, 0));
}

#[test]
fn the_script_gates_and_reads_no_value_as_shell_text() {
    let (folder, hub) = (tempfile::tempdir().unwrap(), Served::start(TOKEN, &[]));
    let script = |url: &str, required: &str| {
        let mut script = bash(&folder);
        script
            .arg(SCRIPT)
            .env("HUBCHECK_URL", url)
            .env("HUBCHECK_REPORTS", "my reports")
            .env("HUBCHECK_ARGUMENTS", "--read-only\r\n\n  --only=WIRE-*")
            .env("HUBCHECK_MIN_COVERAGE", "routes=1")
            .env("HUBCHECK_REQUIRE", required);
        script
    };
    let summary = || fs::read_to_string(folder.path().join("my reports/report.md")).unwrap();
    assert!(exits(0, &mut script(&hub.url, "")).contains("Gate: passed"));
    assert!(exits(1, &mut script(&hub.url, "$(echo a) *")).contains("`$(echo a) *`"));
    assert!(summary().contains("gate failed"));
    assert!(exits(2, &mut script(" ", "")).contains("give the hub's URL"));
    assert_eq!(summary(), "");
}
