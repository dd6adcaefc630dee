//! What changed between two registries, and whom each change breaks.

mod edits;
mod impact;

use std::fmt;

use hubcheck_wire::registry::Registry;

pub use self::impact::Impact;
use crate::generate::tables::prose;
use crate::place::Place;
use crate::snapshot;

/// Every change between two registries, the breaking ones first.
#[derive(Debug)]
pub struct Diff(pub Vec<RegistryChange>);

/// One change.
#[derive(Debug)]
pub struct RegistryChange {
    /// Its place, and what happened there.
    pub words: String,
    /// Whom it breaks.
    pub impact: Impact,
    /// Whether the checks that were built from the old registry are wrong under the new one.
    pub needs_rebuild: bool,
}

impl Diff {
    /// Compares by name, so the order of entries does not count.
    pub fn between(old: &Registry, new: &Registry) -> Self {
        let (old, new) = (snapshot::tree(old), snapshot::tree(new));
        let change = |edit: edits::Edit| RegistryChange {
            words: edit.to_string(),
            impact: impact::of(&edit),
            needs_rebuild: impact::needs_rebuild(&edit),
        };
        let edits = edits::between(&Place::default(), &old, &new);
        let mut changes: Vec<_> = edits.into_iter().map(change).collect();
        changes.sort_by_key(|change| change.impact);
        Self(changes)
    }

    /// The changes from the built-in registry that this build cannot judge by, in words.
    pub fn beyond_this_build(registry: &Registry) -> Vec<String> {
        let changes = Self::between(Registry::embedded(), registry).0.into_iter();
        changes.filter(|change| change.needs_rebuild).map(|change| change.words).collect()
    }

    /// Whether a change breaks anyone.
    pub fn is_breaking(&self) -> bool {
        self.0.iter().any(|change| change.impact != Impact::Compatible)
    }

    /// The counts, in one sentence.
    pub fn summary(&self) -> String {
        let count = |holds: fn(Impact) -> bool| self.0.iter().filter(|it| holds(it.impact)).count();
        match self.0.len() {
            0 => "No changes.".to_owned(),
            all => format!(
                "{all} change{}: {} for hubs to follow, {} for clients to follow.",
                if all == 1 { "" } else { "s" },
                count(Impact::breaks_hubs),
                count(Impact::breaks_clients),
            ),
        }
    }

    /// A page for a pull request or release notes.
    pub fn markdown(&self) -> String {
        let mut page = format!("# Changes to the registry\n\n{}\n", self.summary());
        if !self.0.is_empty() {
            page += "\n| Effect | Change |\n|---|---|\n";
        }
        for RegistryChange { words, impact, .. } in &self.0 {
            // Code spans are left out, since a backtick of the registry's could end one.
            let words = prose(Some(&words.replace('`', "'")));
            let words = words.replace('*', "\\*").replace('|', "\\|");
            page += &format!("| {impact} | {} |\n", words.replace(char::is_control, " "));
        }
        page
    }
}

impl fmt::Display for RegistryChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{}] {}", self.impact, self.words)
    }
}
