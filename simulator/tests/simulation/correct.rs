//! A correct hub passes, after real work.

use hubcheck_reports::{Outcome, terminal};
use hubcheck_simulator::{Campaign, Schedule, Size};
use rstest::rstest;

#[test]
fn the_default_run_judges_every_invariant_and_reaches_the_rare_paths() {
    let report = Campaign { jobs: 2, ..Campaign::default() }.run(&|| {}).report;
    let all_passed = report.checks.iter().all(|check| check.outcome == Outcome::Passed);
    assert!(all_passed && report.problem.is_none(), "{}", terminal::render(&report));
    let paths = report.simulation.unwrap().rare_paths;
    assert!(paths.values().all(|&times| times > 0), "{paths:?}");
}

#[rstest]
#[case(1, 1)]
#[case(7, 3)]
fn odd_sizes_pass(#[case] hubs: usize, #[case] agents: usize) {
    let report = Campaign { size: Size { hubs, agents, steps: 40 }, ..Campaign::default() }
        .run(&|| {})
        .report;
    assert_eq!(report.verdict.exit_code(), 0, "{}", terminal::render(&report));
}

#[rstest]
#[case(r#"{"step":"rotate","agent":1}"#, "agent 1 has no home")]
#[case(r#"{"step":"move","agent":0,"hub":1}"#, "it names hub 1")]
#[case(r#"{"step":"jump","ms":18446744073709551615}"#, "step 1 is too large")]
#[case(r#"{"step":"dance"}"#, "unknown variant `dance`")]
fn a_faulty_schedule_is_refused_with_its_cause(#[case] step: &str, #[case] cause: &str) {
    let start =
        r#"{"format":"hubcheck-schedule/1","seed":0,"hubs":1,"peerings":[],"homes":{"0":0}"#;
    let error =
        Schedule::parse(&format!(r#"{start},"limits":{{}},"steps":[{step}]}}"#)).unwrap_err();
    assert!(error.to_string().contains(cause), "{error}");
}
