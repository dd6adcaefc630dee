//! What changed between two reports.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display, Formatter};

use crate::digest::reach_summary;
use crate::terminal::escaped;
use crate::{Outcome, Report};

/// The checks whose outcome differs between an older report and a newer one.
#[derive(Debug)]
pub struct Diff<'a> {
    /// By kind, and then by check id.
    pub changes: Vec<Change<'a>>,
    reports: [&'a Report; 2],
}

/// One check whose outcome differs. An outcome is `None` in a report that lacks the check.
#[derive(Debug, PartialEq, Eq)]
pub struct Change<'a> {
    /// The check's id.
    pub id: &'a str,
    /// In the older report.
    pub before: Option<Outcome>,
    /// In the newer report.
    pub after: Option<Outcome>,
    /// Whether hubcheck no longer has the check.
    pub retired: bool,
}

/// What a change means for the hub.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ChangeKind {
    /// The check vouches for less than it did, or has begun to fail.
    Regressed,
    /// It vouches for more.
    Improved,
    /// It vouched for nothing, and still does.
    Changed,
    /// hubcheck no longer has it, which says nothing of the hub.
    Retired,
    /// The older report lacks it.
    New,
}

impl<'a> Diff<'a> {
    /// Compares the checks by id.
    pub fn between(older: &'a Report, newer: &'a Report) -> Self {
        let mut outcomes = BTreeMap::<_, (_, _)>::new();
        for check in &older.checks {
            outcomes.entry(&*check.id).or_default().0 = Some(check.outcome);
        }
        for check in &newer.checks {
            outcomes.entry(&*check.id).or_default().1 = Some(check.outcome);
        }
        let mut changes: Vec<_> = outcomes
            .into_iter()
            .map(|(id, (before, after))| Change { id, before, after, retired: false })
            .filter(|change| change.before != change.after)
            .collect();
        changes.sort_by_key(Change::kind);
        let reports = [older, newer];
        Self { changes, reports }
    }

    /// Puts the absence of these checks down to hubcheck, and not to the hub.
    pub fn retiring(mut self, retired: &BTreeSet<String>) -> Self {
        for change in &mut self.changes {
            change.retired = change.after.is_none() && retired.contains(change.id);
        }
        self.changes.sort_by_key(|change| (change.kind(), change.id));
        self
    }

    /// The changes of one kind.
    pub fn of_kind(&self, kind: ChangeKind) -> impl Iterator<Item = &Change<'a>> {
        self.changes.iter().filter(move |it| it.kind() == kind)
    }
}

impl Change<'_> {
    /// What the change means.
    pub fn kind(&self) -> ChangeKind {
        // A warned check has still shown that the `must` rules hold.
        let worth = |outcome| match outcome {
            Some(Outcome::Passed) => 2,
            Some(Outcome::Warned) => 1,
            _ => 0,
        };
        let (before, after) = (worth(self.before), worth(self.after));
        if self.before.is_none() {
            ChangeKind::New
        } else if self.retired {
            ChangeKind::Retired
        } else if after < before || self.after == Some(Outcome::Failed) {
            ChangeKind::Regressed
        } else if after > before {
            ChangeKind::Improved
        } else {
            ChangeKind::Changed
        }
    }
}

impl Display for Diff<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        use ChangeKind::{Changed, Improved, New, Regressed, Retired};

        for change in &self.changes {
            writeln!(f, "{change}")?;
        }
        let counts = [Regressed, Improved, Changed, New, Retired]
            .map(|kind| format!("{} {kind}", self.of_kind(kind).count()));
        writeln!(f, "Checks: {}", counts.join(", "))?;
        for (name, report) in ["Before:", "After: "].into_iter().zip(self.reports) {
            let (verdict, scope) = (report.verdict, report.scope);
            let reached = reach_summary(report);
            writeln!(f, "{name} {verdict} ({scope} scope), {reached}")?;
        }
        Ok(())
    }
}

impl Display for Change<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let name = |outcome: Option<Outcome>| outcome.map_or("absent".into(), |it| it.to_string());
        let (id, before, after) = (escaped(self.id), name(self.before), name(self.after));
        let after = if self.retired { "no longer a check of hubcheck".into() } else { after };
        write!(f, "{:<9} {id}: {before} -> {after}", self.kind())
    }
}

impl Display for ChangeKind {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Regressed => "regressed",
            Self::Improved => "improved",
            Self::Changed => "changed",
            Self::Retired => "retired",
            Self::New => "new",
        })
    }
}
