//! The table of operations and disturbances, which follows from the ids of a run's checks.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

use crate::{CheckResult, Level, Outcome, Report};

/// By operation, as in `relay/letter`, and then by disturbance. A pair that has no meaning is absent.
#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Exploration<'a>(pub BTreeMap<String, BTreeMap<&'a str, CellState>>);

/// What became of one operation under one disturbance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum CellState {
    /// The hub came through it.
    Tried,
    /// The hub broke one of the cell's own rules.
    Broken,
    /// The target does not allow it, or another fault was in the way.
    OutOfReach,
}

impl Report {
    /// Empty if the run had no such check.
    pub fn exploration(&self) -> Exploration<'_> {
        let mut table = Exploration::default();
        for check in &self.checks {
            if let [area, "explore", operation, disturbance] =
                Vec::from_iter(check.id.split('/'))[..]
            {
                let row = table.0.entry(format!("{area}/{operation}")).or_default();
                row.insert(disturbance, CellState::of(check));
            }
        }
        table
    }
}

impl Exploration<'_> {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn disturbances(&self) -> BTreeSet<&str> {
        self.0.values().flat_map(BTreeMap::keys).copied().collect()
    }

    /// How many cells are in each state.
    pub(crate) fn summary(&self) -> String {
        let cells = || self.0.values().flat_map(BTreeMap::values);
        let counts = CellState::ALL
            .map(|state| format!("{} {state}", cells().filter(|&&cell| cell == state).count()));
        counts.join(", ")
    }

    /// The id of the check in a cell.
    pub(crate) fn check_id(operation: &str, disturbance: &str) -> String {
        format!("{}/{disturbance}", operation.replacen('/', "/explore/", 1))
    }
}

impl CellState {
    pub(crate) const ALL: [Self; 3] = [Self::Tried, Self::Broken, Self::OutOfReach];

    fn of(check: &CheckResult) -> Self {
        let mut musts = check.findings.iter().filter(|finding| finding.level == Level::Must);
        match check.outcome {
            _ if musts.any(|it| it.promise.is_some() || check.rules.contains(&it.rule)) => {
                Self::Broken
            }
            Outcome::Passed | Outcome::Warned if check.unjudged.is_empty() => Self::Tried,
            _ => Self::OutOfReach,
        }
    }

    pub(crate) fn mark(self) -> &'static str {
        match self {
            Self::Tried => "●",
            Self::Broken => "×",
            Self::OutOfReach => "○",
        }
    }
}

impl fmt::Display for CellState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Tried => "tried",
            Self::Broken => "broken",
            Self::OutOfReach => "out of reach",
        })
    }
}
