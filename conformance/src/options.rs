//! What the user asked of a run.

use std::collections::BTreeSet;
use std::sync::Arc;

use globset::{Glob, GlobMatcher};
use hubcheck_reports::check_names;
use hubcheck_wire::registry::Route;

use crate::{Check, Contract, FuzzLog, Omission, SavedCells};

/// The settings of one run.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Each check's randomness derives from this and its id, and so does the order of checks.
    pub seed: u64,
    /// Globs over check ids or rule ids; empty means every check.
    pub only: Vec<String>,
    /// Globs over check ids or rule ids to leave out.
    pub skip: Vec<String>,
    /// What the hub is allowed to lack.
    pub without: Vec<Omission>,
    /// Routes that the hub lacks all the same. A run adds those that it finds.
    pub absent: BTreeSet<Route>,
    /// The words of the command line, which advice repeats with a change.
    pub invocation: Vec<String>,
    /// Run only what stores nothing at the hub.
    pub read_only: bool,
    /// A broken `should` fails the run.
    pub strict: bool,
    /// Also run slow checks, and wait for rate buckets however long it takes.
    pub slow: bool,
    /// How many checks run at once; by default more, the farther away the hub is.
    pub jobs: Option<usize>,
    /// The routes, reason codes and schemas that every exchange is held to.
    pub contract: Arc<Contract>,
    /// Block a check whose story differs from what it declares. For hubcheck's own tests.
    pub audit: bool,
    /// Where the fuzzer counts its cases and keeps its findings.
    pub fuzz_log: FuzzLog,
    /// Where broken cells of the table are kept. With it, they are also shrunk.
    pub saved_cells: Option<SavedCells>,
}

/// A pattern that cannot select anything.
#[derive(Debug, thiserror::Error)]
pub enum SelectionError {
    /// It is not a glob.
    #[error(transparent)]
    Syntax(#[from] globset::Error),
    /// It is probably a typing error, and ignoring it would pass checks that never ran.
    #[error("`{0}` matches no check or rule; `hubcheck list` shows them")]
    NoMatch(String),
}

impl Options {
    /// The checks that `only`, `skip` and `slow` leave.
    pub fn select(&self, checks: &[Check]) -> Result<Vec<Check>, SelectionError> {
        let (only, skip) = (patterns(&self.only, checks)?, patterns(&self.skip, checks)?);
        let wanted = |check: &&Check| {
            (only.is_empty() || only.iter().any(|glob| matches(glob, check)))
                && !skip.iter().any(|glob| matches(glob, check))
                && (self.slow || !check.is_slow() || self.only.contains(&check.id))
        };
        Ok(checks.iter().filter(wanted).cloned().collect())
    }
}

fn patterns(texts: &[String], checks: &[Check]) -> Result<Vec<GlobMatcher>, SelectionError> {
    let compile = |text: &String| {
        let glob = Glob::new(text)?.compile_matcher();
        let useful = checks.iter().any(|check| matches(&glob, check));
        useful.then_some(glob).ok_or_else(|| SelectionError::NoMatch(text.clone()))
    };
    texts.iter().map(compile).collect()
}

/// A glob selects a check by its id, a folder of its id, one of its rules, or that rule's stem.
fn matches(glob: &GlobMatcher, check: &Check) -> bool {
    check_names(&check.id, check.rules.iter().copied()).any(|name| glob.is_match(name))
}
