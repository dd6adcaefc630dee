use std::fs;

use crate::support::{FEW_CHECKS, exits, hubcheck};

const OUTPUTS: [&str; 3] = ["--html=html", "--junit=junit", "--markdown=markdown"];

#[rstest::rstest]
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

#[test]
fn no_file_is_overwritten_by_another_form_of_the_same_report() {
    let folder = tempfile::tempdir().unwrap();
    let refusal = |arguments| exits(2, hubcheck(arguments).current_dir(&folder));
    assert!(refusal(&["run", FEW_CHECKS, "--json=a", "--html=a"]).contains("named twice"));
    assert!(refusal(&["report", "render", "a", "--html=./a"]).contains("the report itself"));
    hubcheck_reports::Report::read(folder.path().join("a")).unwrap();
}
