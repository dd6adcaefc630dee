//! `hubcheck report gate`, `diff` and `merge`.

use std::path::PathBuf;
use std::process::ExitCode;

use hubcheck_conformance::Omission;
use hubcheck_reports::{ChangeKind, Decision, Diff, Report, merge};

use super::conditions::{Conditions, retired_checks};
use crate::console;
use crate::outputs::{Outputs, all_of};

const GATE_STATUSES: &str = "\
Exit status:
  0  every condition is met
  1  a condition is not met
  2  wrong usage, or a report that the gate refuses to judge
  3  the run was inconclusive";

const DIFF_STATUSES: &str = "\
Exit status:
  0  no check regressed
  1  a check regressed
  2  a report cannot be read";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Decide whether a report is good enough to release on
    #[command(after_help = GATE_STATUSES)]
    Gate {
        /// The JSON report
        report: PathBuf,
        #[command(flatten)]
        release: Release,
    },
    /// List the checks whose outcome differs between two reports
    #[command(after_help = DIFF_STATUSES)]
    Diff {
        /// The older JSON report
        before: PathBuf,
        /// The newer JSON report
        after: PathBuf,
    },
    /// Join the reports of `run --shard` into the report of the whole run
    #[command(after_help = crate::EXIT_STATUSES)]
    Merge {
        /// The JSON report of every shard
        #[arg(required = true)]
        shards: Vec<PathBuf>,
        #[command(flatten)]
        release: Release,
    },
}

// The gate that a saved report is held to, and where the result goes.
#[derive(clap::Args)]
pub struct Release {
    #[command(flatten)]
    conditions: Conditions,
    /// Accept a hub whose /stats lists no such module: federation
    #[arg(long, value_name = "AREA", value_delimiter = ',', help_heading = "Gate")]
    without: Vec<Omission>,
    #[command(flatten)]
    outputs: Outputs,
}

impl Command {
    pub fn execute(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Gate { report, release } => release.gate(Report::read(report)?),
            Self::Diff { before, after } => {
                let (before, after) = (Report::read(before)?, Report::read(after)?);
                let diff = Diff::between(&before, &after).retiring(&retired_checks(&before));
                console::print(&diff)?;
                let regressed = diff.of_kind(ChangeKind::Regressed).next().is_some();
                Ok(u8::from(regressed).into())
            }
            Self::Merge { shards, release } => {
                let named = |file: &PathBuf| Ok((file.display().to_string(), Report::read(file)?));
                let report = merge(shards.iter().map(named).collect::<anyhow::Result<_>>()?)?;
                release.conclude(report)
            }
        }
    }
}

impl Release {
    /// Prints only the gate's result, since the run has printed the rest.
    fn gate(&self, mut report: Report) -> anyhow::Result<ExitCode> {
        let judged = self.conditions.gate(&self.without)?.judge(&report);
        let decision = judged.as_ref().map_or_else(Decision::from, Decision::clone);
        let text = judged.as_ref().map(ToString::to_string).unwrap_or_default();
        let status = decision.verdict().exit_code();
        report.gate = Some(decision);
        all_of([self.outputs.publish(&report, &text), judged.map(drop).map_err(Into::into)])?;
        Ok(status.into())
    }

    /// Ends as `run` does.
    fn conclude(&self, mut report: Report) -> anyhow::Result<ExitCode> {
        let gate = self.conditions.gate_if_asked(&self.without)?;
        let admitted = super::hold(&mut report, gate.as_ref());
        all_of([self.outputs.publish(&report, &self.outputs.text(&report)), admitted])?;
        Ok(super::exit_status(&report))
    }
}
