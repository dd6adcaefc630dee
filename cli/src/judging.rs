//! What the commands that judge a hub have in common: the target, the selection and the report.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use hubcheck_conformance::{Check, FuzzLog, Omission, Options, SavedCells, Target};
use hubcheck_reports::{CheckResult, Gate, Outcome, Report, terminal};
use indicatif::{HumanCount, ProgressBar, ProgressState, ProgressStyle};

use crate::arguments::{output_folder, random_seed};
use crate::findings::save_findings;
use crate::gating::{self, Bookkeeping};
use crate::outputs::{self, Outputs};
use crate::{half_built, stopping, target};

const PROGRESS_LINE: &str = "{bar:30} {pos}/{len} {elapsed} {cases} {wide_msg}";
const PROGRESS_TICK: Duration = Duration::from_millis(200);

#[derive(clap::Args)]
pub struct Judging {
    /// Repeat the run that printed this seed [default: random]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Save the fuzzer's findings and broken cells for `replay` in this folder [default for `fuzz`: hubcheck-findings]
    #[arg(long, value_name = "DIR", value_parser = output_folder)]
    pub findings: Option<PathBuf>,
    /// Fail the hub for a broken `should` rule too
    #[arg(long)]
    strict: bool,
    /// How many checks run at once [default: 8, or 48 on a distant hub]
    #[arg(long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,

    #[command(flatten)]
    pub hub: target::Args,

    /// Run only the checks whose id, folder or rule matches; may be repeated
    #[arg(long, value_name = "GLOB", help_heading = "Selection")]
    only: Vec<String>,
    /// Leave out the checks whose id, folder or rule matches; may be repeated
    #[arg(long, value_name = "GLOB", help_heading = "Selection")]
    skip: Vec<String>,
    /// What the hub lacks: an area (relay), a part (cards) or a route ('GET /graph'); may be repeated
    #[arg(long, value_name = "PART", value_delimiter = ',', help_heading = "Selection")]
    without: Vec<Omission>,
    /// Also run the slow checks, such as those of the full default sizes
    #[arg(long, help_heading = "Selection")]
    slow: bool,

    #[command(flatten)]
    pub outputs: Outputs,
    #[command(flatten)]
    bookkeeping: Bookkeeping,
}

/// What one command has a hub judged by.
pub struct Job {
    /// The subcommand and its own arguments, with which a rerun command begins.
    pub command: Vec<String>,
    pub options: Options,
    /// The checks that the selection options choose from.
    pub checks: Vec<Check>,
    /// The gate that the report is held to.
    pub gate: Option<Gate>,
    /// The lines that follow the report.
    pub epilogue: fn(&FuzzLog, &Report) -> String,
}

impl Job {
    /// A job with nothing to say after the report.
    pub fn new(command: Vec<String>, options: Options, checks: Vec<Check>) -> Self {
        Self { command, options, checks, gate: None, epilogue: |_, _| String::new() }
    }
}

impl Judging {
    pub async fn execute(&self, job: Job) -> anyhow::Result<ExitCode> {
        let Job { command, options, checks, gate, epilogue } = job;
        let (checks, mut ledger) = self.bookkeeping.select(&options, &checks)?;
        let target = match self.hub.open().await? {
            Ok(target) => target,
            Err(status) => return Ok(status),
        };
        gate.iter().try_for_each(|gate| gate.admit_run(target.kind))?;
        let mut report = judge(target, &options, &checks).await?;
        half_built::count_opened(&mut report, &options, &checks).await?;
        outputs::origin::stamp(&mut report, &options.without);
        ledger.enter(&mut report);
        for check in report.checks.iter_mut().filter(|check| check.outcome != Outcome::Passed) {
            check.rerun = self.rerun_command(&command, options.seed, &check.id);
        }
        let admitted = gating::hold(&mut report, gate.as_ref());
        let found = self.findings.as_ref().map(|folder| save_findings(&options, folder));
        let found = found.transpose().map(Option::unwrap_or_default);
        let listed = ledger.close();
        let text = self.outputs.text(&report) + &epilogue(&options.fuzz_log, &report);
        let text =
            text + found.as_deref().unwrap_or_default() + listed.as_deref().unwrap_or_default();
        let published = self.outputs.publish(&report, &text);
        outputs::all_of([published, found.map(drop), listed.map(drop), admitted])?;
        Ok(gating::exit_status(&report))
    }

    pub fn options(&self) -> Options {
        let defaults = Options::default();
        Options {
            seed: self.seed.or(self.bookkeeping.default_seed()).unwrap_or_else(random_seed),
            only: self.only.clone(),
            skip: self.skip.clone(),
            without: self.without.clone(),
            invocation: [vec!["hubcheck".to_owned()], outputs::command_line::settings()].concat(),
            read_only: self.hub.read_only,
            strict: self.strict,
            slow: self.slow,
            jobs: self.jobs.map(NonZeroUsize::get),
            saved_cells: Some(SavedCells::default()),
            ..defaults
        }
    }

    /// A shell command that runs one check as this run did.
    fn rerun_command(&self, command: &[String], seed: u64, check: &str) -> Option<String> {
        let switches = [("--strict", self.strict), ("--slow", self.slow)];
        let switches = switches.into_iter().filter_map(|(flag, on)| on.then_some(flag));
        let areas = self.without.iter().map(|area| ("--without", area.to_string()));
        let settings: Vec<_> = areas
            .chain([("--seed", seed.to_string()), ("--only", globset::escape(check))])
            .collect();
        let start = [command, &self.hub.words()].concat();
        let words = ["hubcheck"]
            .into_iter()
            .chain(start.iter().map(String::as_str))
            .chain(switches)
            .chain(settings.iter().flat_map(|(flag, value)| [*flag, value]));
        shlex::try_join(words).ok()
    }
}

/// Runs the checks under a progress bar, which shows only on a terminal. A request to stop lets the
/// run tidy up and report.
async fn judge(target: Target, options: &Options, checks: &[Check]) -> anyhow::Result<Report> {
    let log = options.fuzz_log.clone();
    let cases = move |_: &ProgressState, line: &mut dyn std::fmt::Write| {
        let _ = write!(line, "{} fuzz cases", HumanCount(log.cases().values().sum()));
    };
    let bar = ProgressBar::new(checks.len().try_into()?)
        .with_style(ProgressStyle::with_template(PROGRESS_LINE)?.with_key("cases", cases));
    bar.enable_steady_tick(PROGRESS_TICK);
    let advance = |ended: &CheckResult| {
        bar.set_message(terminal::escaped(&ended.id).to_string());
        bar.inc(1);
    };
    let stop = stopping::request()?;
    let interruption = async {
        stop.await;
        bar.finish_and_clear();
        stopping::announce();
    };
    let report = hubcheck_conformance::run(target, options, checks, &advance, interruption).await;
    bar.finish_and_clear();
    Ok(report)
}
