//! A correct hub passes, after real work.

use hubcheck_reports::{Outcome, terminal};
use hubcheck_simulator::{Campaign, FORMAT, Schedule, Size, replay};
use rstest::rstest;
use serde_json::json;

#[test]
fn the_default_run_judges_every_invariant_and_reaches_the_rare_paths() {
    let report = Campaign { jobs: 2, ..Campaign::default() }.run(&|| {}).report;
    let all_passed = report.checks.iter().all(|check| check.outcome == Outcome::Passed);
    assert!(all_passed && report.problem.is_none(), "{}", terminal::render(&report));
    let paths = report.simulation.unwrap().rare_paths;
    assert!(paths.values().all(|&times| times > 0), "{paths:?}");
}

/// Hub 0 holds the payer's ledger. Hub 1 takes the payment (call 0) and asks hub 0 (call 1).
#[rstest]
#[case(0, 0)]
#[case(1, 0)]
#[case(1, 1)]
fn a_settlement_that_a_crash_cut_off_after_the_debit_completes_once(
    #[case] hub: usize,
    #[case] call: usize,
) {
    let payment = json!({
        "step": "acts", "acts": [{"act": "pay", "from": 0, "to": 1, "amount": 5}],
        "crash": {"hub": hub, "call": call, "after_ms": 100},
    });
    let schedule = json!({
        "format": FORMAT, "seed": 0, "hubs": 2, "peerings": [[0, 1]], "homes": {"0": 0, "1": 1},
        "limits": {}, "steps": [payment],
    });
    let report =
        replay(&Campaign::default(), &Schedule::parse(&schedule.to_string()).unwrap()).report;
    assert_eq!(report.verdict.exit_code(), 0, "{}", terminal::render(&report));
    let simulation = report.simulation.unwrap();
    assert_eq!(simulation.rare_paths["lost settlement retried"], 1);
    // After the crash in step 1 the payee has the credit only if its hub had finished.
    let payee = simulation.exhibit.balances.iter().find(|it| it.name == "agent 1 at hub 1");
    let (step, credits) = payee.unwrap().points[1];
    assert_eq!((step == 1, credits), ((hub, call) == (1, 0), 1_005));
}

#[rstest]
#[case(1, 1)]
#[case(7, 3)]
#[case::crowded(2, 64)]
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
#[case(r#"{"step":"restart","hub":1,"crash":true}"#, "it names hub 1")]
#[case(r#"{"step":"acts","acts":[],"crash":{"hub":2,"call":0,"after_ms":0}}"#, "it names hub 2")]
#[case(r#"{"step":"dance"}"#, "unknown variant `dance`")]
fn a_faulty_schedule_is_refused_with_its_cause(#[case] step: &str, #[case] cause: &str) {
    let start =
        r#"{"format":"hubcheck-schedule/1","seed":0,"hubs":1,"peerings":[],"homes":{"0":0}"#;
    let error =
        Schedule::parse(&format!(r#"{start},"limits":{{}},"steps":[{step}]}}"#)).unwrap_err();
    assert!(error.to_string().contains(cause), "{error}");
}
