use std::collections::BTreeMap;
use std::fs;

use rstest::rstest;
use serde_json::Value;
use tempfile::TempDir;

use crate::support::{FEW_CHECKS, Served, TOKEN, TOKEN_VARIABLE, exits, hubcheck, typed};

const OUTPUTS: [&str; 3] = ["--html=html", "--junit=junit", "--markdown=markdown"];

#[rstest]
#[case(&["run", FEW_CHECKS])]
#[case(&["sim", "--seed=1", "--seeds=1", "--steps=20"])]
fn a_saved_report_renders_as_it_did_when_it_was_made(#[case] command: &[&str]) {
    let folder = tempfile::tempdir().unwrap();
    let take = || {
        ["html", "junit", "markdown"].map(|name| {
            let text = fs::read_to_string(folder.path().join(name)).unwrap();
            fs::remove_file(folder.path().join(name)).unwrap();
            text
        })
    };
    let mut judge = hubcheck(command);
    let printed = exits(0, judge.arg("--json=json").args(OUTPUTS).current_dir(&folder));
    let made = take();

    let mut render = hubcheck(&["report", "render", "json"]);
    let verdict = exits(0, render.current_dir(&folder));
    assert!(printed.contains(&verdict) && verdict.contains("Verdict: conforms"));
    assert_eq!(exits(0, render.args(OUTPUTS)), "");
    assert_eq!(take(), made);
}

/// A folder that holds the first release's files.
fn released() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/released");
    for file in fs::read_dir(source).unwrap().map(Result::unwrap).filter(|it| it.path().is_file()) {
        fs::copy(file.path(), folder.path().join(file.file_name())).unwrap();
    }
    folder
}

#[rstest]
#[case("run --known-failures missing.toml --json report.json")]
#[case("run  --json report.json")]
#[case("run --strikt --json=report.json")]
#[case("run --seed --json report.json")]
#[case("run --html no-folder/a --json report.json")]
#[case("run --html report.json --json ./report.json")]
#[case("fuzz --cases 0 --json report.json")]
#[case("replay missing --json report.json")]
#[case("sim --hubs 0 --save report.json")]
#[case("bench --read-only --json report.json")]
#[case("report merge --json report.json")]
#[case("report gate missing --junit report.json")]
#[case("report render missing --html report.json")]
fn a_command_that_fails_leaves_no_earlier_report(#[case] line: &str) {
    let folder = released();
    exits(2, &mut typed(line, &folder));
    let text = exits(2, &mut typed("report gate report.json --min-coverage=1", &folder));
    assert!(text.contains("report.json is empty"), "{text}");
}

#[rstest]
#[case("run --baseline report.json --json ./report.json", "also an input")]
#[case("run --known-failures=known-failures.toml --html known-failures.toml", "also an input")]
#[case("run --write-known-failures new --junit new", "also an input")]
#[case("run --target target.toml --json target.toml", "also an input")]
#[case("run --target seeded.toml --json identities.key", "also an input")]
#[case("run --identities identities.key --markdown identities.key", "also an input")]
#[case("run --fixtures . --json bytes.json", "also an input")]
#[case("replay schedule.json --json schedule.json", "also an input")]
#[case("report merge bench.json report.json --json report.json", "also an input")]
#[case("report render report.json --html report.json", "also an input")]
#[case("run --basline report.json --json report.json", "--baseline")]
#[case("report gate --json report.json", "<REPORT>")]
#[case("list --json report.json", "error")]
#[case("run --json - --html -", "named twice")]
fn an_input_is_never_lost(#[case] line: &str, #[case] cause: &str) {
    let folder = released();
    fs::write(folder.path().join("seeded.toml"), "identities = 'identities.key'").unwrap();
    let contents = || {
        let files = fs::read_dir(&folder).unwrap().map(|it| it.unwrap().path());
        BTreeMap::from_iter(files.map(|file| (file.clone(), fs::read(file).unwrap())))
    };
    let before = contents();
    let text = exits(2, &mut typed(line, &folder));
    assert!(text.contains(cause), "{text}");
    assert!(contents() == before);
}

#[cfg(target_os = "linux")]
#[rstest]
fn results_outlive_standard_output_or_take_it_over(
    #[values(
        "run --only=SEND-24",
        "fuzz --cases=1 --only=*/relay-poll",
        "replay schedule.json",
        "report gate clean.json --allow-embedded --baseline=clean.json",
        "sim --seed=1 --seeds=1 --steps=20",
        "bench --only=keys --duration=50ms"
    )]
    line: &str,
) {
    let folder = released();
    exits(0, &mut typed("run --only=SEND-24 --json=clean.json", &folder));
    let format = |json: &[u8]| serde_json::from_slice::<Value>(json).unwrap()["format"].to_string();
    let full = fs::File::options().write(true).open("/dev/full").unwrap();
    let text = exits(2, typed(line, &folder).arg("--json=saved").stdout(full));
    assert!(text.contains("cannot write to standard output"), "{text}");
    assert!(format(&fs::read(folder.path().join("saved")).unwrap()).contains("hubcheck-"));

    let output = typed(line, &folder).args(["--json", "-"]).output().unwrap();
    assert!(output.status.success() && !output.stderr.is_empty());
    assert!(format(&output.stdout).contains("hubcheck-"));

    // No user can make a file whose name is this long.
    let text = exits(2, typed(line, &folder).args(["--json", &"a".repeat(300)]));
    assert!(text.starts_with("error:") && text.contains("cannot be written"), "{text}");
}

#[rstest]
#[case("sim --seed=1 --seeds=1 --steps=5 --agents=2 --hubs=1 --scenario=mailbox --hub")]
#[case("bench --only=keys --duration=50ms")]
fn a_result_says_when_how_and_of_which_build_it_was_made(#[case] line: &str) {
    let hub = Served::start(TOKEN, &[]);
    let mut command = typed(&format!("{line} {} --control {} --json -", hub.url, hub.control), ".");
    let output = command.env(TOKEN_VARIABLE, TOKEN).output().unwrap();
    let result: Value = serde_json::from_slice(&output.stdout).unwrap();
    for member in ["/started_at", "/options/arguments/0", "/target/version", "/target/commit"] {
        assert!(result.pointer(member).is_some_and(Value::is_string), "{member}");
    }
}
