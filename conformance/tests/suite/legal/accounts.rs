//! Which habits each run has to meet, and why the other unsettled rules need none.

use std::collections::BTreeSet;

use hubcheck_conformance::{Basis, Rule};
use hubcheck_reports::{Outcome, Report, terminal};
use parking_lot::Mutex;

use crate::support::{assert_outcomes, options};

/// Habits that no rule is about.
pub const MANNERS: &[&str] = &["sentences", "members", "opaque cursors", "header spellings"];

/// Where upstream's code differs from the reference hub, with its caches and its gaps in ids.
pub const BY_CODE: &[&str] = &[
    "ACK-03", "AUTH-04", "AUTH-23", "AUTH-30", "BOX-09", "CAP-24", "CARD-03", "DIR-21", "ENV-19",
    "ERR-08", "FDIR-07", "FWD-18", "JSON-17", "LEDG-09", "META-03", "META-07", "META-08",
    "PEER-07", "PEER-19", "POLL-07", "PROF-04", "PROF-13", "REV-12", "REVK-08", "SEND-21",
    "SEND-23",
];

/// Where the reference hub follows upstream's code, and its documents say otherwise.
pub const BY_DOCUMENTS: &[&str] = &["FDIR-04", "FDIR-07", "FWD-16", "PEER-06", "PEER-19"];

/// The same, for a run that has only a URL.
pub const BY_URL: &[&str] = &["SEND-22", "ERR-08", "POLL-07"];

/// The `should` rules that those habits break. Any other warning is a false alarm.
const WARNINGS: [&str; 18] = [
    "AUTH-04.b",
    "AUTH-23.b",
    "ENV-19.b",
    "ERR-08",
    "FWD-04.b",
    "JSON-17.b",
    "LEDG-09",
    "META-03.b",
    "META-07",
    "PEER-07.b",
    "PROF-04.b",
    "PROF-13.b",
    "REV-12.b",
    "REVK-08.b",
    "SCHEMA-01.b",
    "SEND-01.a",
    "SEND-21.a",
    "SEND-22.c",
];

const WITHOUT_HABIT: [(&str, &str); 3] = [
    ("ENV-15", "every answer is allowed, so no check sends such a value"),
    ("GONE-08", "like upstream's code, the reference hub has only the long paths"),
    ("KEL-26", "like upstream's code, the reference hub takes old events"),
];

/// The habits that have changed what a hub did, by rule or by name.
#[derive(Default)]
pub struct Tally(Mutex<BTreeSet<&'static str>>);

impl Tally {
    pub fn note(&self, habit: &'static str) {
        self.0.lock().insert(habit);
    }

    /// A habit that never showed proves nothing. A narrowed run need not meet them all.
    #[track_caller]
    pub fn assert_shown(&self, lists: &[&[&str]]) {
        let shown = self.0.lock();
        let missed: Vec<_> = lists.concat().into_iter().filter(|it| !shown.contains(it)).collect();
        assert!(missed.is_empty() || !options().only.is_empty(), "never shown: {missed:?}");
    }
}

/// Each check has one of the `allowed` outcomes, and is warned only of what a habit does.
#[track_caller]
pub fn assert_conforms(report: &Report, allowed: &[Outcome]) {
    assert_outcomes(report, allowed);
    let mut findings = report.checks.iter().flat_map(|check| &check.findings);
    assert!(findings.all(|it| WARNINGS.contains(&&*it.rule)), "{}", terminal::render(report));
}

#[test]
fn each_unsettled_rule_has_a_habit_or_a_reason() {
    let unsettled = Rule::all().filter(|rule| rule.basis == Basis::Unsettled);
    let unsettled: BTreeSet<_> = unsettled.filter_map(|rule| rule.id.split('.').next()).collect();
    let habits = [BY_CODE, BY_DOCUMENTS, BY_URL].concat();
    let without_habit = unsettled.into_iter().filter(|id| !habits.contains(id));
    assert_eq!(without_habit.collect::<Vec<_>>(), WITHOUT_HABIT.map(|(id, _reason)| id));
}
