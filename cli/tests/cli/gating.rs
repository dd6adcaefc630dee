use std::collections::BTreeMap;
use std::fs;

use hubcheck_reports::{Outcome, Report};
use rstest::rstest;

use crate::support::{FEW_CHECKS, exits, hubcheck, reports};

fn outcomes(report: &Report) -> BTreeMap<&str, Outcome> {
    report.checks.iter().map(|it| (&*it.id, it.outcome)).collect()
}

#[test]
fn merged_shards_equal_the_whole_run_and_only_they_pass_the_gate() {
    let folder = tempfile::tempdir().unwrap();
    let says = |status, line: &str| {
        let words: Vec<_> = line.split(' ').collect();
        exits(status, hubcheck(&words).current_dir(&folder))
    };
    says(0, "run --only=AUTH-1* --seed=0 --json=whole");
    says(0, "run --only=AUTH-1* --shard=1/2 --json=1");
    says(0, "run --only=AUTH-1* --shard=2/2 --json=2");
    says(0, "report merge 2 1 --json=merged");
    let [whole, merged] =
        ["whole", "merged"].map(|it| Report::read(folder.path().join(it)).unwrap());
    assert_eq!(outcomes(&merged), outcomes(&whole));
    assert_eq!(
        (merged.verdict, merged.scope, merged.coverage),
        (whole.verdict, whole.scope, whole.coverage)
    );

    assert!(says(2, "report merge 1").contains("shard 2/2 is missing"));
    assert!(says(2, "report gate merged --baseline=whole").contains("--allow-embedded"));
    assert!(says(2, "report gate 1 --allow-embedded").contains("only shard 1/2"));
    says(0, "report gate merged --allow-embedded --baseline=whole");
    says(1, "report gate merged --allow-embedded --min-coverage=100");
    says(0, "report diff whole merged");
    assert!(says(1, "report diff whole 1").contains("passed -> absent"));
}

#[test]
fn a_stale_known_failure_is_an_error_until_the_list_is_rewritten() {
    let file = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    let run = |option| hubcheck(&["run", FEW_CHECKS, option, file.to_str().unwrap()]);
    let (_, report) = reports(0, &mut run("--write-known-failures"));
    let head = fs::read_to_string(&file).unwrap();
    let id = &report.checks[0].id;
    fs::write(&file, format!("{head}[[failure]]\ncheck = '{id}'\nreason = 'Old'")).unwrap();

    let text = exits(2, &mut run("--known-failures"));
    assert!(text.contains(&format!("`{id}` is listed as a known failure")), "{text}");
    exits(0, &mut run("--write-known-failures"));
    exits(0, &mut run("--known-failures"));
}

#[rstest]
fn completions_know_the_options(#[values("bash", "zsh", "fish", "PowerShell")] shell: &str) {
    let script = exits(0, &mut hubcheck(&["completions", shell]));
    assert!(script.contains("min-coverage"), "{script}");
}

#[rstest]
#[case::piped(&[], false)]
#[case::forced(&["CLICOLOR_FORCE"], true)]
#[case::declined(&["CLICOLOR_FORCE", "NO_COLOR"], false)]
fn without_a_terminal_a_run_is_quiet(#[case] variables: &[&str], #[case] coloured: bool) {
    let mut run = hubcheck(&["run", FEW_CHECKS]);
    run.env_remove("NO_COLOR").env_remove("CLICOLOR_FORCE");
    let output = run.envs(variables.iter().map(|it| (it, "1"))).output().unwrap();
    assert_eq!(output.stdout.contains(&b'\x1b'), coloured);
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
}

#[cfg(unix)]
#[test]
fn the_pipeline_script_gates_and_reads_no_value_as_shell_text() {
    use std::path::Path;

    let folder = tempfile::tempdir().unwrap();
    let served = crate::support::Served::start(crate::support::TOKEN, &[]);
    let binaries = Path::new(env!("CARGO_BIN_EXE_hubcheck")).parent().unwrap();
    let script = |url: &str, required: &str| {
        let mut script = std::process::Command::new("../pipelines/gate.sh");
        script
            .env("PATH", format!("{}:{}", binaries.display(), env!("PATH")))
            .env("HUBCHECK_URL", url)
            .env("HUBCHECK_REPORTS", folder.path().join("my reports"))
            .env("HUBCHECK_ARGUMENTS", "--read-only\r\n\n  --only=WIRE-*")
            .env("HUBCHECK_MIN_COVERAGE", "routes=1")
            .env("HUBCHECK_REQUIRE", required);
        script
    };
    assert!(exits(0, &mut script(&served.url, "")).contains("Gate: passed"));
    assert!(exits(1, &mut script(&served.url, "$(echo a) *")).contains("`$(echo a) *`"));
    assert!(exits(2, &mut script(" ", "")).contains("give the hub's URL"));
}
