use std::collections::BTreeMap;
use std::fs;

use hubcheck_reports::{CheckResult, Outcome, Report};
use rstest::rstest;

use crate::support::{FEW_CHECKS, exits, hubcheck, reports, typed};

fn outcomes(report: &Report) -> BTreeMap<&str, Outcome> {
    report.checks.iter().map(|it| (&*it.id, it.outcome)).collect()
}

#[test]
fn merged_shards_equal_the_whole_run_and_only_they_pass_the_gate() {
    let folder = tempfile::tempdir().unwrap();
    let says = |status, line: &str| exits(status, &mut typed(line, &folder));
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
    let text = says(1, "report merge 1 2 --allow-embedded --min-coverage=100 --markdown=-");
    assert!(text.starts_with("## ❌ hubcheck: gate failed"), "{text}");
    assert_eq!(merged.options.unwrap().arguments, ["run", "--only=AUTH-1*"]);
    says(2, "run --shard=1/2 --min-coverage=1 --allow-embedded");
    says(0, "report diff whole merged");
    assert!(says(1, "report diff whole 1").contains("passed -> absent"));
}

#[test]
fn every_format_shows_the_gates_result_and_the_hubs_build() {
    let folder = tempfile::tempdir().unwrap();
    let says = |status, line: &str| exits(status, &mut typed(line, &folder));
    let read = |name| fs::read_to_string(folder.path().join(name)).unwrap();
    says(0, "run --only=SEND-24 --only=AUTH-19 --json=baseline");
    for line in [
        "run --only=SEND-24 --json=report --allow-embedded --baseline=baseline",
        "report gate report --allow-embedded --baseline=baseline",
    ] {
        let text = says(1, &format!("{line} --junit=xml --html=html --markdown=md"));
        assert!(text.ends_with("Gate: failed\n"), "{text}");
        assert!(read("md").starts_with("## ❌ hubcheck: gate failed"));
        assert!(read("html").contains("<h1>Gate failed") && read("xml").contains("<failure"));
    }
    let Report { target, started_at, .. } = Report::read(folder.path().join("report")).unwrap();
    let (commit, url) = (target.commit.unwrap(), target.url.unwrap());
    for fact in [&target.version.unwrap(), &commit, &started_at.unwrap(), "--only=SEND-24"] {
        assert!(["xml", "html", "md"].iter().all(|name| read(name).contains(fact)), "{fact}");
    }

    let gate = "report gate report --allow-embedded --min-coverage=routes=1";
    says(0, &format!("{gate} --expect-commit={commit} --expect-url={url}/ --max-age=1day"));
    says(1, &format!("{gate} --expect-commit=1234567"));
    says(1, &format!("{gate} --expect-url=http://127.0.0.1:1"));
    says(2, &format!("{gate} --expect-commit="));

    assert!(says(2, "run --only=SEND-24 --allow-embedded --junit=xml").contains("partial"));
    assert!(read("xml").contains("<failure"));
}

#[test]
fn a_baselines_check_that_hubcheck_has_dropped_is_retired() {
    let folder = tempfile::tempdir().unwrap();
    let (_, mut report) = reports(0, &mut hubcheck(&["run", FEW_CHECKS]));
    report.write_json(folder.path().join("report")).unwrap();
    report.checks.push(CheckResult { id: "relay/dropped".into(), ..report.checks[0].clone() });
    report.write_json(folder.path().join("old")).unwrap();
    for line in ["report gate report --allow-embedded --baseline=old", "report diff old report"] {
        assert!(exits(0, &mut typed(line, &folder)).contains("retired   relay/dropped"));
    }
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
