//! A report as JUnit XML.

use std::{collections::BTreeMap, time::Duration};

use quick_junit::{NonSuccessKind, SerializeError, TestCase, TestCaseStatus, TestSuite};

use crate::terminal::{escaped, plain_findings};
use crate::{CheckResult, Outcome, Report, Verdict, digest};

/// The suite that stands for the run as a whole.
const RUN_SUITE: &str = "hubcheck";

/// One suite for each first part of a check's id, after one that holds the verdict.
pub fn render(report: &Report) -> Result<String, SerializeError> {
    let mut suites = BTreeMap::new();
    for check in &report.checks {
        let area = digest::area(check);
        let suite = suites.entry(area).or_insert_with(|| TestSuite::new(text(area)));
        let mut case = check_case(report, check);
        case.set_classname(text(area));
        suite.add_test_case(case);
    }
    let any_failure = suites.values().any(|suite| suite.failures > 0);
    let mut xml = quick_junit::Report::new(RUN_SUITE);
    xml.set_time(Duration::from_millis(report.duration_ms))
        .add_test_suite(run_suite(report, any_failure))
        .add_test_suites(suites.into_values());
    xml.to_string()
}

/// Its one case is an error whenever the checks' own cases would not show what went wrong.
fn run_suite(report: &Report, any_failure: bool) -> TestSuite {
    let stale = digest::stale_entries(report);
    let trouble = match (&report.problem, report.verdict) {
        (Some(problem), _) => Some(&*problem.message),
        (None, Verdict::Inconclusive) => Some("inconclusive: checks were blocked, or none ran"),
        (None, Verdict::Fails) if !any_failure => Some("the run fails"),
        (None, Verdict::Fails | Verdict::Conforms) => stale.as_deref(),
    };
    let mut status = match trouble {
        Some(_) => TestCaseStatus::non_success(NonSuccessKind::Error),
        None => TestCaseStatus::success(),
    };
    if let Some(why) = trouble {
        status.set_message(text(why)).set_description(text(why));
    }
    let mut case = TestCase::new("the run reaches a verdict", status);
    case.set_classname(RUN_SUITE);
    let mut suite = TestSuite::new(RUN_SUITE);
    suite.add_test_case(case).add_properties([
        ("verdict", &*report.verdict.to_string()),
        ("scope", &digest::scope(report)),
        ("target", &text(digest::subject(report))),
        ("reached", &digest::reach_summary(report)),
        ("seed", &report.seed.to_string()),
        ("tool_version", &text(&report.tool_version)),
    ]);
    suite
}

fn check_case(report: &Report, check: &CheckResult) -> TestCase {
    let mut status = match check.outcome {
        outcome if digest::is_fatal(report, outcome) => {
            TestCaseStatus::non_success(NonSuccessKind::Failure)
        }
        Outcome::Blocked if check.leaves_doubt() && report.verdict != Verdict::Conforms => {
            TestCaseStatus::non_success(NonSuccessKind::Error)
        }
        Outcome::Passed | Outcome::Warned => TestCaseStatus::success(),
        _ => TestCaseStatus::skipped(),
    };
    let details = plain_findings(check);
    let passes = matches!(status, TestCaseStatus::Success { .. });
    status
        .set_type(check.outcome.to_string())
        .set_message(text(&format!("{}: {}", check.outcome, headline(check))))
        .set_description(&*details);
    let mut case = TestCase::new(text(&check.id), status);
    case.set_time(Duration::from_millis(check.duration_ms));
    if passes && !details.is_empty() {
        case.set_system_out(details);
    }
    case
}

fn headline(check: &CheckResult) -> String {
    let gravest = check.findings.iter().min_by_key(|finding| finding.level);
    match (&check.message, gravest) {
        (Some(message), _) => message.clone(),
        (None, Some(it)) => format!("{}: expected {}; got {}", it.rule, it.expected, it.actual),
        (None, None) => check.title.clone(),
    }
}

/// XML 1.0 cannot hold most control characters, even as references.
fn text(raw: &str) -> String {
    escaped(raw).to_string()
}
