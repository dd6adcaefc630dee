use hubcheck_reports::Outcome::{Blocked, Failed, KnownFailure, Passed, Skipped, Warned};
use hubcheck_reports::*;
use rstest::rstest;

use crate::samples::{check, report};

/// A partial report in which `a` has passed, and `relay/b` is there if it has an outcome.
fn with(outcome: Option<Outcome>) -> Report {
    let second = outcome.map(|outcome| check("relay/b", outcome));
    report([check("a", Passed)].into_iter().chain(second).collect(), None)
}

fn floor(text: &str) -> Gate {
    Gate { floors: vec![text.parse().unwrap()], ..Gate::default() }
}

fn since(baseline: Report) -> Gate {
    Gate { baseline: Some(baseline), ..Gate::default() }
}

fn verdict(gate: &Gate, report: &Report) -> Result<Verdict, Refusal> {
    gate.judge(report).map(|decision| decision.verdict())
}

#[rstest]
#[case(Some(Passed), Some(Skipped), ChangeKind::Regressed, Verdict::Fails)]
#[case(Some(Passed), None, ChangeKind::Regressed, Verdict::Fails)]
#[case(Some(Passed), Some(Warned), ChangeKind::Regressed, Verdict::Fails)]
#[case(Some(Passed), Some(KnownFailure), ChangeKind::Regressed, Verdict::Fails)]
#[case(Some(Passed), Some(Blocked), ChangeKind::Regressed, Verdict::Inconclusive)]
#[case(Some(Warned), Some(Skipped), ChangeKind::Regressed, Verdict::Fails)]
#[case(Some(Skipped), Some(Failed), ChangeKind::Regressed, Verdict::Fails)]
#[case(Some(Failed), Some(Passed), ChangeKind::Improved, Verdict::Conforms)]
#[case(Some(Failed), Some(KnownFailure), ChangeKind::Changed, Verdict::Conforms)]
#[case(None, Some(Skipped), ChangeKind::New, Verdict::Conforms)]
#[case(None, Some(Failed), ChangeKind::New, Verdict::Fails)]
fn changes_from_a_baseline(
    #[case] before: Option<Outcome>,
    #[case] after: Option<Outcome>,
    #[case] kind: ChangeKind,
    #[case] expected: Verdict,
) {
    let (before, after) = (with(before), with(after));
    let diff = Diff::between(&before, &after);
    assert_eq!(diff.changes.iter().map(Change::kind).collect::<Vec<_>>(), [kind]);
    assert_eq!(verdict(&since(before), &after), Ok(expected));
}

#[test]
fn a_new_check_is_listed_as_text() {
    let newer = report(vec![check("a", Passed), check("b\nGate: failed", Passed)], None);
    let text = since(with(None)).judge(&newer).unwrap().to_string();
    assert!(text.contains(r"new       b\nGate: failed: absent -> passed"), "{text}");
}

#[rstest]
#[case("75", Verdict::Conforms)]
#[case("76%", Verdict::Fails)]
#[case("Routes=66", Verdict::Conforms)]
#[case("routes=67", Verdict::Fails)]
#[case("reasons=100", Verdict::Conforms)]
fn a_floor_is_never_met_by_rounding(#[case] text: &str, #[case] expected: Verdict) {
    assert_eq!(verdict(&floor(text), &with(None)), Ok(expected));
}

#[rstest]
fn a_floor_that_means_nothing_is_refused(#[values("0", "101", "0.8", "", "lines=5")] text: &str) {
    assert!(text.parse::<Floor>().is_err());
}

#[rstest]
#[case("relay", Some(Passed), Verdict::Conforms)]
#[case("relay", Some(Skipped), Verdict::Fails)]
#[case("AUTH-*", Some(KnownFailure), Verdict::Fails)]
#[case("relay", None, Verdict::Fails)]
fn required_checks_must_pass(
    #[case] glob: &str,
    #[case] outcome: Option<Outcome>,
    #[case] expected: Verdict,
) {
    let gate = Gate { required: vec![glob.parse().unwrap()], ..floor("1") };
    assert_eq!(verdict(&gate, &with(outcome)), Ok(expected));
}

#[test]
fn a_partial_report_needs_a_bound() {
    let mut report = with(None);
    assert_eq!(verdict(&Gate::default(), &report), Err(Refusal::Unbounded));
    let empty = crate::samples::report(vec![check("a", Skipped)], None);
    assert_eq!(verdict(&since(empty), &report), Err(Refusal::EmptyBaseline));
    report.scope = Scope::Full;
    assert_eq!(verdict(&Gate::default(), &report), Ok(Verdict::Conforms));
}

#[test]
fn a_verdict_that_the_checks_belie_does_not_pass() {
    let report = Report { verdict: Verdict::Conforms, ..with(Some(Failed)) };
    assert_eq!(verdict(&floor("1"), &report), Ok(Verdict::Fails));
}

#[test]
fn a_check_that_hubcheck_has_dropped_is_not_the_hubs_regression() {
    let gate = Gate { retired: ["relay/b".into()].into(), ..since(with(Some(Passed))) };
    let decision = gate.judge(&with(None)).unwrap();
    assert_eq!(decision.verdict(), Verdict::Conforms);
    assert!(decision.to_string().contains("retired   relay/b"), "{decision}");

    let nothing_left = Gate { retired: ["a".into()].into(), ..since(with(None)) };
    assert_eq!(verdict(&nothing_left, &with(None)), Err(Refusal::EmptyBaseline));
}

#[test]
fn a_hub_sheds_federation_only_if_the_user_says_so() {
    let mut alone = with(Some(Skipped));
    alone.checks[1].message = Some(NO_FEDERATION.into());
    let without = vec!["federation".to_owned()];
    assert_eq!(verdict(&floor("1"), &alone), Ok(Verdict::Fails));
    assert_eq!(verdict(&since(with(None)), &alone), Ok(Verdict::Fails));
    assert_eq!(verdict(&since(with(Some(Passed))), &alone), Ok(Verdict::Fails));
    assert_eq!(verdict(&since(alone.clone()), &alone), Ok(Verdict::Conforms));
    let told = Gate { without: without.clone(), ..floor("1") };
    assert_eq!(verdict(&told, &alone), Ok(Verdict::Conforms));
    alone.options = Some(RunOptions { without, ..RunOptions::default() });
    assert_eq!(verdict(&floor("1"), &alone), Ok(Verdict::Conforms));
}

fn meets(expectation: Expectation, report: &Report) -> bool {
    verdict(&Gate { expected: vec![expectation], ..floor("1") }, report) == Ok(Verdict::Conforms)
}

#[rstest]
#[case(Some("1a2b3c4d5e"), "1A2B3C4", true)]
#[case(Some("1a2b3c4"), "1a2b3c4d5e", true)]
#[case(Some("v1"), "v1", true)]
#[case(Some("1a2b3c4-dirty"), "1a2b3c4", false)]
#[case(Some("1a"), "1a2b3c4", false)]
#[case(Some(""), "1a2b3c4", false)]
#[case(None, "1a2b3c4", false)]
fn the_expected_commit(#[case] named: Option<&str>, #[case] wanted: &str, #[case] met: bool) {
    let mut report = with(None);
    report.target.commit = named.map(Into::into);
    assert_eq!(meets(Expectation::Commit(wanted.into()), &report), met);
}

#[rstest]
#[case(Some("2030-01-01T11:00:00.000Z"), true)]
#[case(Some("2030-01-01T12:01:00Z"), true)]
#[case(Some("2030-01-01T10:59:59Z"), false)]
#[case(Some("2030-01-02T12:00:00Z"), false)]
#[case(Some("today"), false)]
#[case(None, false)]
fn the_age_of_a_report(#[case] start: Option<&str>, #[case] met: bool) {
    let now = humantime::parse_rfc3339("2030-01-01T12:00:00Z").unwrap();
    let limit = humantime::parse_duration("1h").unwrap();
    let report = Report { started_at: start.map(Into::into), ..with(None) };
    assert_eq!(meets(Expectation::MaxAge { limit, now }, &report), met);
}

#[rstest]
fn a_gate_keeps_a_hubs_text_as_text(#[values(Form::Junit, Form::Html, Form::Markdown)] form: Form) {
    let mut report = crate::samples::hostile();
    report.gate = Some(floor("1").judge(&report).unwrap());
    let text = report.render(form).unwrap();
    assert!(!text.contains(crate::samples::INVISIBLE));
    assert!(form == Form::Markdown || !text.contains("<script>"));
}
