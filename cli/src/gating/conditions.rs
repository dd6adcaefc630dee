//! The options of the release gate, which `run`, `report gate` and `report merge` share.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use anyhow::{Context, ensure};
use globset::Glob;
use hubcheck_conformance::{Omission, catalogue};
use hubcheck_reports::{Expectation, Floor, Gate, Report};
use hubcheck_targets::settings::base_url;

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "Gate")]
pub struct Conditions {
    /// Hold the report to the release gate; each option below implies this
    #[arg(long)]
    gate: bool,
    /// An earlier JSON report: no check may do worse than there, or be left out
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// The least share reached of rules (the default), routes, reasons or x402; may be repeated
    #[arg(long, value_name = "[KIND=]PERCENT", value_delimiter = ',')]
    min_coverage: Vec<Floor>,
    /// The checks whose id, folder or rule matches must have passed; may be repeated
    #[arg(long, value_name = "GLOB")]
    require: Vec<Glob>,
    /// The hub must name this commit; either may be cut to 7 digits
    #[arg(long, value_name = "COMMIT", value_parser = commit)]
    expect_commit: Option<String>,
    /// The report must be on the hub at this base URL
    #[arg(long, value_name = "URL")]
    expect_url: Option<String>,
    /// The run must have begun no longer ago than this, such as 2h
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    max_age: Option<Duration>,
    /// Accept a report on the embedded reference hub
    #[arg(long)]
    allow_embedded: bool,
}

impl Conditions {
    /// The gate, if any of its options was given.
    pub fn gate_if_asked(&self, without: &[Omission]) -> anyhow::Result<Option<Gate>> {
        let asked = *self != Self::default() || !without.is_empty();
        asked.then(|| self.gate(without)).transpose()
    }

    /// The gate for a hub that may lack the areas `without`.
    pub fn gate(&self, without: &[Omission]) -> anyhow::Result<Gate> {
        let baseline = self.baseline.as_ref().map(Report::read).transpose()?;
        let url = self.expect_url.as_deref().map(base_url).transpose();
        let expected = [
            self.expect_commit.clone().map(Expectation::Commit),
            url.context("--expect-url is unusable")?.map(Expectation::Url),
            self.max_age.map(|limit| Expectation::MaxAge { limit, now: SystemTime::now() }),
        ];
        Ok(Gate {
            floors: self.min_coverage.clone(),
            required: self.require.clone(),
            retired: baseline.as_ref().map(retired_checks).unwrap_or_default(),
            baseline,
            expected: expected.into_iter().flatten().collect(),
            without: without.iter().map(ToString::to_string).collect(),
            allow_embedded: self.allow_embedded,
        })
    }
}

/// The checks of an earlier run of the catalogue that this hubcheck no longer has.
pub fn retired_checks(earlier: &Report) -> BTreeSet<String> {
    let mut arguments = earlier.options.iter().flat_map(|options| &options.arguments);
    let has_own_checks = earlier.simulation.is_some()
        || arguments.any(|it| it.starts_with("--fixtures") || it.starts_with("--vectors"));
    if has_own_checks {
        return BTreeSet::new();
    }
    let current: BTreeSet<_> = catalogue().into_iter().map(|check| check.id).collect();
    let ids = earlier.checks.iter().map(|check| &check.id);
    ids.filter(|id| !current.contains(*id)).cloned().collect()
}

fn commit(text: &str) -> anyhow::Result<String> {
    // An unset variable in a script must not quietly drop the condition.
    ensure!(!text.trim().is_empty(), "it is empty");
    Ok(text.trim().to_owned())
}
