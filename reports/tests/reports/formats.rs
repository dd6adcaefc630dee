//! JUnit, Markdown and the schema.

use hubcheck_reports::{Level::*, Outcome::*, *};
use quick_junit::{NonSuccessKind, TestCaseStatus};
use rstest::rstest;

use crate::samples::*;

fn junit(report: &Report) -> quick_junit::Report {
    quick_junit::Report::deserialize_from_str(&report.render(Form::Junit).unwrap()).unwrap()
}

#[test]
fn junit_of_every_outcome() {
    insta::assert_snapshot!(mixed().render(Form::Junit).unwrap());
}

#[rstest]
#[case::nothing_selected(vec![], None)]
#[case::all_skipped(vec![not_run("a", Skipped, "needs a clock")], None)]
#[case::unreachable(vec![], Some(problem(Verdict::Inconclusive)))]
#[case::another_wire(vec![], Some(problem(Verdict::Fails)))]
#[case::stale(vec![CheckResult { known_failure: Some("old".into()), ..check("a", Passed) }], None)]
#[case::interrupted(vec![check("a", Passed)], Some(problem(Verdict::Inconclusive)))]
fn trouble_with_the_run_is_a_junit_error(
    #[case] checks: Vec<CheckResult>,
    #[case] problem: Option<Problem>,
) {
    assert_eq!(junit(&report(checks, problem)).errors, 1);
}

#[test]
fn a_warning_is_a_junit_failure_only_in_a_strict_run() {
    let findings = [finding("AUTH-22", Should, "200")];
    let mut report = report(vec![broken("auth/floor", Warned, &findings)], None);
    let lenient = junit(&report);
    assert_eq!((lenient.failures, lenient.errors), (0, 0));

    (report.strict, report.verdict) = (true, Verdict::Fails);
    assert!(matches!(
        junit(&report).test_suites[2].test_cases[0].status,
        TestCaseStatus::NonSuccess { kind: NonSuccessKind::Failure, .. }
    ));
}

#[test]
fn text_from_a_hub_stays_text_in_junit() {
    let xml = hostile().render(Form::Junit).unwrap();
    assert!(!xml.contains(INVISIBLE) && !xml.contains("<script"));
    let report = hostile();
    let cases = report.checks.len() + report.causes().len() + Promise::ALL.len() + 1;
    assert_eq!(junit(&report).tests, cases);
}

#[test]
fn markdown_of_every_outcome() {
    insta::assert_snapshot!(mixed().render(Form::Markdown).unwrap());
}

#[test]
fn text_from_a_hub_cannot_leave_its_code_span() {
    let findings = [finding("AUTH-19", Must, "`` @all\n# <b>`")];
    let page = report(vec![broken("a", Failed, &findings)], None).render(Form::Markdown);
    assert!(page.unwrap().contains("  - actual: ``` `` @all\\n# <b>` ```\n"));
    assert!(!hostile().render(Form::Markdown).unwrap().contains(INVISIBLE));
}

#[test]
fn markdown_fits_in_a_comment() {
    let checks = (0..100).flat_map(|number| {
        [(Failed, Must), (Warned, Should), (KnownFailure, Must)].map(|(outcome, level)| {
            let long = format!("{outcome}{number}{}", "😀".repeat(1000));
            let rules = vec![long.clone()];
            CheckResult { rules, ..broken(&long, outcome, &[finding(&long, level, &long)]) }
        })
    });
    let page = report(checks.collect(), None).render(Form::Markdown).unwrap();
    assert!(page.len() < 65_536, "{}", page.len());
    assert!(page.contains("- 100 more in the HTML and JSON reports"));
}

#[test]
fn the_published_schema_is_current() {
    assert!(
        include_str!("../../report.schema.json").lines().eq(Report::schema().lines()),
        "run: cargo run -- report schema > reports/report.schema.json"
    );
}

#[test]
fn the_schema_admits_reports_and_refuses_others() {
    let schema = serde_json::from_str(&Report::schema()).unwrap();
    let (mut compiler, mut schemas) = (boon::Compiler::new(), boon::Schemas::new());
    compiler.add_resource("urn:report", schema).unwrap();
    let schema = compiler.compile("urn:report", &mut schemas).unwrap();
    for report in [mixed(), hostile()] {
        let json = serde_json::from_str(&report.render(Form::Json).unwrap()).unwrap();
        schemas.validate(&json, schema).unwrap();
        for member in
            ["/format", "/verdict", "/causes/0/outcome", "/checks/0/outcome", "/coverage/routes/a"]
        {
            let mut wrong = json.clone();
            *wrong.pointer_mut(member).unwrap() = "other".into();
            assert!(schemas.validate(&wrong, schema).is_err(), "{member}");
        }
    }
}
