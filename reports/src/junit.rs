//! A report as JUnit XML.

use std::{collections::BTreeMap, time::Duration};

use quick_junit::{NonSuccessKind, SerializeError, TestCase, TestCaseStatus, TestSuite};

use crate::terminal::{escaped, plain_cause, plain_evidence};
use crate::{Cause, CheckResult, Decision, Outcome, Report, Standing, Verdict, digest};

/// The suite that stands for the run as a whole.
const RUN_SUITE: &str = "hubcheck";
const GATE_SUITE: &str = "gate";
const CAUSE_SUITE: &str = "causes";
/// How many of a check's causes and findings its case names.
const LISTED: usize = 5;
/// How many characters of a finding a case holds.
const LONGEST_FINDING: usize = 400;

/// One suite for each first part of a check's id, after those of the verdict and the causes. Only
/// a cause's case holds an exchange, so that one fault in every check does not swell the file.
pub fn render(report: &Report) -> Result<String, SerializeError> {
    let causes = report.causes();
    let causes_of = digest::causes_by_check(&causes);
    let mut suites = BTreeMap::new();
    for check in &report.checks {
        let area = digest::area(&check.id);
        let suite = suites.entry(area).or_insert_with(|| TestSuite::new(text(area)));
        let mut case = check_case(report, check, causes_of.get(&*check.id).map_or(&[], |it| it));
        case.set_classname(text(area));
        suite.add_test_case(case);
    }
    let any_failure = suites.values().any(|suite| suite.failures > 0);
    let mut xml = quick_junit::Report::new(RUN_SUITE);
    xml.set_time(Duration::from_millis(report.duration_ms))
        .add_test_suite(run_suite(report, any_failure))
        .add_test_suites(report.gate.as_ref().map(gate_suite))
        .add_test_suites((!causes.is_empty()).then(|| cause_suite(report, &causes)))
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
    let [version, commit] = digest::build(report).map(text);
    let mut suite = TestSuite::new(RUN_SUITE);
    suite.add_test_cases(promise_cases(report)).add_test_case(case).add_properties([
        ("verdict", &*report.verdict.to_string()),
        ("scope", &digest::scope(report)),
        ("target", &text(digest::subject(report))),
        ("hub_version", &version),
        ("hub_commit", &commit),
        ("reached", &digest::reach_summary(report)),
        ("seed", &report.seed.to_string()),
        ("tool_version", &text(&report.tool_version)),
    ]);
    let stated = [
        ("started_at", report.started_at.clone()),
        ("options", digest::arguments(report)),
        ("gate", report.gate.as_ref().map(|gate| gate.word().to_owned())),
    ];
    suite.add_properties(
        stated.into_iter().filter_map(|(name, value)| Some((name.to_owned(), text(&value?)))),
    );
    suite.add_properties(digest::caveats(report).iter().map(|it| ("caveat".to_owned(), text(it))));
    suite
}

/// One case for each condition.
fn gate_suite(gate: &Decision) -> TestSuite {
    let mut suite = TestSuite::new(GATE_SUITE);
    for condition in &gate.conditions {
        let mut status = match condition.verdict {
            Verdict::Conforms => TestCaseStatus::success(),
            Verdict::Fails => TestCaseStatus::non_success(NonSuccessKind::Failure),
            Verdict::Inconclusive => TestCaseStatus::non_success(NonSuccessKind::Error),
        };
        let details: Vec<_> = condition.details.iter().map(|detail| text(detail)).collect();
        status.set_message(text(&condition.summary)).set_description(details.join("\n"));
        let mut case = TestCase::new(text(&condition.summary), status);
        case.set_classname(GATE_SUITE);
        suite.add_test_case(case);
    }
    suite
}

/// A broken promise that the known failures excuse is skipped, as their checks are.
fn promise_cases(report: &Report) -> impl Iterator<Item = TestCase> {
    report.promises.iter().map(|(&promise, &standing)| {
        let mut findings = report.checks_with(Outcome::Failed).flat_map(|check| &check.findings);
        let mut status = match standing {
            Standing::Held => TestCaseStatus::success(),
            Standing::Broken if findings.any(|it| it.promise == Some(promise)) => {
                TestCaseStatus::non_success(NonSuccessKind::Failure)
            }
            Standing::Broken | Standing::Untested => TestCaseStatus::skipped(),
        };
        status.set_message(format!("{standing}: {}", digest::tried(report, promise)));
        let mut case = TestCase::new(format!("promise {promise}: {}", promise.meaning()), status);
        case.set_classname(RUN_SUITE);
        case
    })
}

fn cause_suite(report: &Report, causes: &[Cause]) -> TestSuite {
    let mut suite = TestSuite::new(CAUSE_SUITE);
    for cause in causes {
        let consequences = cause.consequences.iter().take(LISTED);
        let consequences = consequences
            .map(|it| format!("\n{}\n{}", text(&it.title), plain_evidence(&it.evidence)));
        let details = plain_cause(cause) + &consequences.collect::<String>();
        let mut case = case(report, &cause.id, cause.outcome, true, &cause.title, details);
        case.set_classname(CAUSE_SUITE);
        suite.add_test_case(case);
    }
    suite
}

fn check_case(report: &Report, check: &CheckResult, causes: &[&Cause]) -> TestCase {
    let headline = check.message.as_ref().or(causes.first().map(|it| &it.title));
    let causes = causes.iter().take(LISTED);
    let mut lines: Vec<_> =
        causes.map(|it| format!("cause {}: {}", it.id, text(&it.title))).collect();
    // A fault on a busy route is met many times, and must not crowd out the check's own finding.
    let mut findings = Vec::from_iter(&check.findings);
    findings.sort_by_key(|it| (!check.rules.contains(&it.rule), &it.rule));
    findings.dedup_by_key(|it| &it.rule);
    let findings = findings.iter().take(LISTED);
    lines.extend(findings.map(|it| digest::clipped(&it.summary(), LONGEST_FINDING)));
    let rerun = check.rerun.as_ref().filter(|_| !lines.is_empty());
    lines.extend(rerun.map(|command| format!("rerun: {}", text(command))));
    let headline = headline.unwrap_or(&check.title);
    let mut case =
        case(report, &check.id, check.outcome, check.leaves_doubt(), headline, lines.join("\n"));
    case.set_time(Duration::from_millis(check.duration_ms));
    case
}

fn case(
    report: &Report,
    name: &str,
    outcome: Outcome,
    leaves_doubt: bool,
    headline: &str,
    details: String,
) -> TestCase {
    let mut status = match outcome {
        outcome if digest::is_fatal(report, outcome) => {
            TestCaseStatus::non_success(NonSuccessKind::Failure)
        }
        Outcome::Blocked if leaves_doubt && report.verdict != Verdict::Conforms => {
            TestCaseStatus::non_success(NonSuccessKind::Error)
        }
        Outcome::Passed | Outcome::Warned => TestCaseStatus::success(),
        _ => TestCaseStatus::skipped(),
    };
    let passes = matches!(status, TestCaseStatus::Success { .. });
    status
        .set_type(outcome.to_string())
        .set_message(text(&format!("{outcome}: {headline}")))
        .set_description(&*details);
    let mut case = TestCase::new(text(name), status);
    if passes && !details.is_empty() {
        case.set_system_out(details);
    }
    case
}

/// XML 1.0 cannot hold most control characters, even as references.
fn text(raw: &str) -> String {
    escaped(raw).to_string()
}
