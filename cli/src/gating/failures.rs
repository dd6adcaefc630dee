//! `--only-failed`: running again what an earlier run found wrong.

use std::collections::BTreeSet;

use anyhow::ensure;
use hubcheck_conformance::{Check, Options};
use hubcheck_reports::{CheckResult, Outcome, Report};

/// The checks that did not pass in a saved report.
#[derive(Clone)]
pub struct Failures {
    pub seed: u64,
    ids: BTreeSet<String>,
}

impl Failures {
    /// Reads the report while the command line is parsed, and so before any output is emptied.
    pub fn read(file: &str) -> anyhow::Result<Self> {
        let report = Report::read(file)?;
        let is_unsettled = |check: &CheckResult| {
            matches!(check.outcome, Outcome::Failed | Outcome::Warned) || check.leaves_doubt()
        };
        let ids = report.checks.into_iter().filter(is_unsettled).map(|check| check.id);
        let failures = Self { seed: report.seed, ids: ids.collect() };
        ensure!(!failures.ids.is_empty(), "no check failed there; leave out --only-failed");
        Ok(failures)
    }

    /// Those of them that `options` leave. A slow one needs no `--slow`.
    pub fn select(&self, options: &Options, all: &[Check]) -> anyhow::Result<Vec<Check>> {
        let mut checks = Options { slow: true, ..options.clone() }.select(all)?;
        checks.retain(|check| self.ids.contains(&check.id));
        ensure!(!checks.is_empty(), "this command selects none of the checks of --only-failed");
        Ok(checks)
    }
}
