//! `hubcheck report gate`, `diff` and `merge`.

use std::path::PathBuf;
use std::process::ExitCode;

use globset::Glob;
use hubcheck_reports::{ChangeKind, Diff, Floor, Gate, Report, merge, terminal};

use crate::console;
use crate::outputs::Outputs;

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
    Gate(Conditions),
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
        outputs: Outputs,
    },
}

#[derive(clap::Args)]
pub struct Conditions {
    /// The JSON report
    report: PathBuf,
    /// The least share reached of rules (the default), routes, reasons or x402; may be repeated
    #[arg(long, value_name = "[KIND=]PERCENT", value_delimiter = ',')]
    min_coverage: Vec<Floor>,
    /// The checks whose id, folder or rule matches must have passed; may be repeated
    #[arg(long, value_name = "GLOB")]
    require: Vec<Glob>,
    /// An earlier JSON report: no check may do worse than there, or be left out
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Accept a report on the embedded reference hub
    #[arg(long)]
    allow_embedded: bool,
}

impl Command {
    pub fn execute(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Gate(conditions) => conditions.judge(),
            Self::Diff { before, after } => {
                let (before, after) = (Report::read(before)?, Report::read(after)?);
                let diff = Diff::between(&before, &after);
                console::print(&diff)?;
                let regressed = diff.of_kind(ChangeKind::Regressed).next().is_some();
                Ok(u8::from(regressed).into())
            }
            Self::Merge { shards, outputs } => {
                let named = |file: &PathBuf| Ok((file.display().to_string(), Report::read(file)?));
                let report = merge(shards.iter().map(named).collect::<anyhow::Result<_>>()?)?;
                console::print(terminal::render(&report))?;
                outputs.save(&report)?;
                Ok(super::exit_status(&report))
            }
        }
    }
}

impl Conditions {
    fn judge(self) -> anyhow::Result<ExitCode> {
        let gate = Gate {
            floors: self.min_coverage,
            required: self.require,
            baseline: self.baseline.map(Report::read).transpose()?,
            allow_embedded: self.allow_embedded,
        };
        let decision = gate.judge(&Report::read(self.report)?)?;
        console::print(&decision)?;
        Ok(decision.verdict().exit_code().into())
    }
}
