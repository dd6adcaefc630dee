//! What every rendering says of a report: its root causes, its counts and its subject.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::time::Duration;

use crate::terminal::escaped;
use crate::{CheckResult, Finding, Level, Outcome, Reach, Report, TargetKind};

/// The outcomes that need explaining, the gravest first.
pub const TROUBLES: [Outcome; 5] =
    [Outcome::Failed, Outcome::Blocked, Outcome::Warned, Outcome::KnownFailure, Outcome::Skipped];

/// Findings with one rule, expectation and actual result.
pub struct RootCause<'a> {
    /// The first of them.
    pub finding: &'a Finding,
    /// The command that runs the first one's check.
    pub rerun: Option<&'a str>,
    /// The ids of the checks that met it.
    pub checks: BTreeSet<&'a str>,
}

/// The root causes of the findings that weigh as much as `outcome`, by rule.
pub fn root_causes(report: &Report, outcome: Outcome) -> Vec<RootCause<'_>> {
    let mut causes = BTreeMap::new();
    for check in &report.checks {
        let findings = check.findings.iter();
        for finding in findings.filter(|finding| weight(check, finding) == outcome) {
            let key = (&finding.rule, &finding.expected, &finding.actual);
            let cause = causes.entry(key).or_insert_with(|| RootCause {
                finding,
                rerun: check.rerun.as_deref(),
                checks: BTreeSet::new(),
            });
            cause.checks.insert(&check.id);
        }
    }
    causes.into_values().collect()
}

/// The checks whose `outcome` no finding explains, under the message that does.
pub fn remarks(report: &Report, outcome: Outcome) -> BTreeMap<&str, BTreeSet<&str>> {
    let problem = report.problem.as_ref().map(|problem| &*problem.message);
    let mut groups = BTreeMap::<_, BTreeSet<_>>::new();
    let checks = report.checks_with(outcome);
    let excused = |it: &CheckResult| outcome == Outcome::KnownFailure && it.known_failure.is_some();
    for check in checks.filter(|it| !outcome.ran() || it.findings.is_empty() || excused(it)) {
        let why = match check.message.as_deref() {
            None => "no cause was recorded",
            why if why == problem => "see the run's problem",
            Some(why) => why,
        };
        groups.entry(why).or_default().insert(check.id.as_str());
    }
    groups
}

/// Gives the hub's log as the first of some checks that has one saw it.
pub fn hub_logs<'a>(report: &'a Report) -> impl Fn(&BTreeSet<&str>) -> Option<&'a str> {
    let checks = report.checks.iter();
    let logs = checks.filter_map(|check| Some((&*check.id, check.hub_log.as_deref()?)));
    let logs = BTreeMap::from_iter(logs);
    move |checks| checks.iter().find_map(|&id| logs.get(id).copied())
}

/// A `should` finding stays a warning in a check that failed for another cause.
pub fn weight(check: &CheckResult, finding: &Finding) -> Outcome {
    match (check.outcome, finding.level) {
        (Outcome::KnownFailure, _) => Outcome::KnownFailure,
        (_, Level::Must) => Outcome::Failed,
        (_, Level::Should) => Outcome::Warned,
    }
}

/// Whether `outcome` fails the hub in this run.
pub fn is_fatal(report: &Report, outcome: Outcome) -> bool {
    outcome == Outcome::Failed || (outcome == Outcome::Warned && report.strict)
}

/// The first few of `checks`, each through `show`, and how many more there are.
pub fn some_names(checks: &BTreeSet<&str>, show: impl Fn(&str) -> String) -> String {
    const NAMED_CHECKS: usize = 5;
    let named: Vec<_> = checks.iter().copied().take(NAMED_CHECKS).map(show).collect();
    match checks.len() - named.len() {
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    }
}

/// The four kinds of thing that a run can reach, each under its plural name.
pub fn reaches(report: &Report) -> [(&'static str, &BTreeMap<String, Reach>); 4] {
    let coverage = &report.coverage;
    [
        ("rules", &coverage.rules),
        ("routes", &coverage.routes),
        ("reason codes", &coverage.reasons),
        ("x402 reasons", &coverage.payment_reasons),
    ]
}

/// How many of `items` were exercised.
pub fn reached(items: &BTreeMap<String, Reach>) -> usize {
    let reaches = items.values();
    reaches.filter(|&&reach| reach != Reach::Unreached).count()
}

/// As in `3 of 4 rules, 2 of 3 routes`.
pub fn reach_summary(report: &Report) -> String {
    let parts = reaches(report).into_iter();
    let parts = parts.map(|(kind, items)| format!("{} of {} {kind}", reached(items), items.len()));
    parts.collect::<Vec<_>>().join(", ")
}

/// What always stands beside the verdict, as in `partial scope, strict`.
pub fn scope(report: &Report) -> String {
    let strict = if report.strict { ", strict" } else { "" };
    let shard = report.shard.as_ref();
    let shard = shard.map_or(String::new(), |shard| format!(", shard {}", shard.part));
    format!("{} scope{shard}{strict}", report.scope)
}

/// Whom the verdict is about.
pub fn subject(report: &Report) -> &str {
    match (report.target.kind, &report.target.url) {
        (TargetKind::Embedded, _) => "the embedded reference hub",
        (_, Some(url)) => url,
        (_, None) => "a hub without a URL",
    }
}

/// A span in seconds, as in `1.2 s`.
pub fn seconds(milliseconds: u64) -> String {
    format!("{:.1} s", Duration::from_millis(milliseconds).as_secs_f64())
}

/// The first part of a check's id.
pub fn area(check: &CheckResult) -> &str {
    check.id.split_once('/').map_or(&check.id, |(area, _)| area)
}

/// As in `1 check` and `2 checks`.
pub fn counted(count: impl Display, noun: &str) -> String {
    let count = count.to_string();
    let plural = if count == "1" { "" } else { "s" };
    format!("{count} {noun}{plural}")
}

/// The first `longest` characters of the [`escaped`] text.
pub fn clipped(text: &str, longest: usize) -> String {
    let text = escaped(text).to_string();
    let mut characters = text.chars();
    let mut kept: String = characters.by_ref().take(longest).collect();
    kept.extend(characters.next().map(|_| '…'));
    kept
}

/// The pieces of a sentence of the catalogue, and whether each stood between backticks.
pub fn spans(sentence: &str) -> impl Iterator<Item = (&str, bool)> {
    sentence.split('`').zip([false, true].into_iter().cycle())
}

/// Says which known failures are stale, since they fail a command whose verdict may be good.
pub fn stale_entries(report: &Report) -> Option<String> {
    let stale: BTreeSet<_> = report.stale_entries().map(|check| &*check.id).collect();
    let names = some_names(&stale, str::to_owned);
    (!stale.is_empty()).then(|| format!("Stale entries among the known failures: {names}"))
}
