//! What every rendering says of a report: its counts and its subject.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt::Display;
use std::time::Duration;

use crate::known::NOT_EXCUSED;
use crate::terminal::escaped;
use crate::{
    Cause, CheckResult, Decision, Finding, Level, NOT_DURABLE, Outcome, Promise, Reach, Report,
    Standing, TargetKind, Verdict,
};

/// The outcomes that need explaining, the gravest first.
pub const TROUBLES: [Outcome; 5] =
    [Outcome::Failed, Outcome::Blocked, Outcome::Warned, Outcome::KnownFailure, Outcome::Skipped];

/// The checks with `outcome` of which there is more to say than a cause does, under that remark:
/// why they were skipped, and what the list of known failures makes of them.
pub fn remarks(report: &Report, outcome: Outcome) -> BTreeMap<&str, BTreeSet<&str>> {
    let mut groups = BTreeMap::<_, BTreeSet<_>>::new();
    for check in report.checks_with(outcome) {
        let why = check.message.as_deref().unwrap_or("no reason was recorded");
        let is_known = outcome == Outcome::KnownFailure
            && (check.known_failure.is_some() || check.findings.is_empty());
        if outcome == Outcome::Skipped || is_known || why.starts_with(NOT_EXCUSED) {
            groups.entry(why).or_default().insert(check.id.as_str());
        }
    }
    groups
}

/// The causes that affect each check, the gravest first.
pub fn causes_by_check<'c, 'a>(causes: &'c [Cause<'a>]) -> HashMap<&'a str, Vec<&'c Cause<'a>>> {
    let mut found = HashMap::<_, Vec<_>>::new();
    for cause in causes {
        cause.checks.iter().for_each(|&check| found.entry(check).or_default().push(cause));
    }
    found
}

/// How far a cause reaches, as in `12 checks; breaks mail`.
pub fn extent(cause: &Cause) -> String {
    let promises: Vec<_> = cause.promises.iter().map(Promise::to_string).collect();
    let broken = (!promises.is_empty()).then(|| format!("; breaks {}", promises.join(", ")));
    counted(cause.checks.len(), "check") + &broken.unwrap_or_default()
}

/// Where a finding's rule is written.
pub fn place(finding: &Finding) -> &str {
    finding.place.as_deref().unwrap_or(&finding.source)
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

/// The hub's version and commit, as it gave them.
pub fn build(report: &Report) -> [&str; 2] {
    [&report.target.version, &report.target.commit].map(|it| it.as_deref().unwrap_or("unknown"))
}

/// The run's command line, for people to read.
pub fn arguments(report: &Report) -> Option<String> {
    Some(report.options.as_ref()?.arguments.join(" "))
}

/// The gate's result, if it holds the release back.
pub fn closed_gate(report: &Report) -> Option<&Decision> {
    report.gate.as_ref().filter(|gate| gate.verdict() != Verdict::Conforms)
}

/// A span in seconds, as in `1.2 s`.
pub fn seconds(milliseconds: u64) -> String {
    format!("{:.1} s", Duration::from_millis(milliseconds).as_secs_f64())
}

/// The first part of a check's id.
pub fn area(check: &str) -> &str {
    check.split_once('/').map_or(check, |(area, _)| area)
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

/// How much of a promise the run put to the test, as in `12 of 40 rules tried`.
pub fn tried(report: &Report, promise: Promise) -> String {
    match report.coverage.promises.get(&promise) {
        Some(rules) => format!("{} of {} tried", reached(rules), counted(rules.len(), "rule")),
        None => "not tried".to_owned(),
    }
}

/// Whether the hub conforms with nothing left to doubt. No format shows any other run in green.
pub fn is_clean(report: &Report) -> bool {
    let held = report.promises.values().all(|&standing| standing == Standing::Held);
    report.verdict == Verdict::Conforms && held && closed_gate(report).is_none()
}

/// What the verdict does not vouch for, one sentence each.
pub fn caveats(report: &Report) -> Vec<String> {
    let untested = report.promises.iter().filter(|(_, standing)| **standing == Standing::Untested);
    let untested: Vec<_> = untested.map(|(promise, _)| format!("`{promise}`")).collect();
    // What a passed check has had no tokens for, another may have judged.
    let is_judged = |rule: &String| report.coverage.rules.get(rule) == Some(&Reach::Passed);
    let unjudged = report.checks.iter().flat_map(|check| {
        let rules = check.unjudged.iter();
        rules.filter(move |rule| check.outcome != Outcome::Passed || !is_judged(rule))
    });
    let unjudged = Vec::from_iter(BTreeSet::from_iter(unjudged.map(String::as_str)));
    let mut caveats = Vec::new();
    if !untested.is_empty() {
        let promises = counted(untested.len(), "promise");
        caveats.push(format!("This run left {promises} untested: {}.", untested.join(", ")));
    }
    if report.checks.iter().any(|check| check.message.as_deref() == Some(NOT_DURABLE)) {
        caveats.push(format!("A test of `durability` {NOT_DURABLE}."));
    }
    if !unjudged.is_empty() {
        let rules = unjudged.join(", ");
        caveats.push(format!("Checks ended with these `must` rules unjudged: {rules}."));
    }
    caveats
}

/// A finding's level, with the promise that it breaks: `must; breaks mail`.
pub fn gravity(finding: &Finding) -> String {
    let promise = finding.promise.map(|promise| format!("; breaks {promise}"));
    format!("{}{}", finding.level, promise.unwrap_or_default())
}
