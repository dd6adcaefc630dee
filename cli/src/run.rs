//! `hubcheck run`: judge a hub.

use std::path::PathBuf;
use std::process::ExitCode;
<<<<<<< HEAD
use std::time::Duration;

use hubcheck_conformance::{Area, Check, Options, Target, catalogue, load_fixtures};
use hubcheck_reports::{CheckResult, Outcome, Report, Verdict, terminal};
use indicatif::{ProgressBar, ProgressStyle};
use tokio::sync::Notify;

use crate::gating::Bookkeeping;
use crate::outputs::Outputs;
use crate::{console, target};

const PROGRESS_LINE: &str = "{bar:30} {pos}/{len} {elapsed} {wide_msg}";
const PROGRESS_TICK: Duration = Duration::from_millis(200);

#[derive(clap::Args)]
pub struct Args {
    /// Repeat the run that printed this seed [default: random]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Fail the hub for a broken `should` rule too
    #[arg(long)]
    strict: bool,
    /// How many checks run at once
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,

    #[command(flatten)]
    hub: target::Args,

    /// Run only the checks whose id, folder or rule matches; may be repeated
    #[arg(long, value_name = "GLOB", help_heading = "Selection")]
    only: Vec<String>,
    /// Leave out the checks whose id, folder or rule matches; may be repeated
    #[arg(long, value_name = "GLOB", help_heading = "Selection")]
    skip: Vec<String>,
    /// An area of the API that the hub lacks, such as relay; may be repeated
    #[arg(
        long,
        value_name = "AREA",
        value_delimiter = ',',
        help_heading = "Selection"
    )]
    without: Vec<Area>,
    /// Also run the slow checks, such as those of the full default sizes
    #[arg(long, help_heading = "Selection")]
    slow: bool,
=======

use hubcheck_conformance::{catalogue, load_fixtures};

use crate::judging::{Job, Judging};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    judging: Judging,
>>>>>>> 347ef60 (Fuzz strict decoding, and replay what it finds)
    /// Replay the fixture files in this folder instead of the checks
    #[arg(long, value_name = "DIR", help_heading = "Selection")]
    fixtures: Option<PathBuf>,
}

pub async fn execute(args: Args) -> anyhow::Result<ExitCode> {
    let options = args.judging.options();
    let mut command = vec!["run".to_owned()];
    let checks = match &args.fixtures {
        Some(folder) => {
            command.extend(["--fixtures".to_owned(), folder.display().to_string()]);
            load_fixtures(folder)?
        }
        None => catalogue(),
    };
<<<<<<< HEAD
    let (checks, mut ledger) = args.bookkeeping.select(&options, &all)?;
    let target = match args.hub.open().await? {
        Ok(target) => target,
        Err(status) => return Ok(status),
    };
    let Some(mut report) = judge(target, &options, &checks).await? else {
        return Ok(give_up(
            "interrupted again; the run's agents may still be registered",
        ));
    };
    ledger.enter(&mut report);
    for check in report
        .checks
        .iter_mut()
        .filter(|check| check.outcome != Outcome::Passed)
    {
        check.rerun = args.rerun_command(options.seed, &check.id);
    }
    console::print(terminal::render(&report))?;
    args.outputs.save(&report)?;
    ledger.close(&report)
}

impl Args {
    fn options(&self) -> Options {
        let defaults = Options::default();
        Options {
            // Short enough to type, and for any JSON reader to keep exact.
            seed: self
                .seed
                .or(self.bookkeeping.default_seed())
                .unwrap_or_else(|| rand::random::<u32>().into()),
            only: self.only.clone(),
            skip: self.skip.clone(),
            without: self.without.clone(),
            read_only: self.hub.read_only,
            strict: self.strict,
            slow: self.slow,
            jobs: self.jobs.map_or(defaults.jobs, NonZeroUsize::get),
            ..defaults
        }
    }

    /// A shell command that runs one check as this run did.
    fn rerun_command(&self, seed: u64, check: &str) -> Option<String> {
        let switches = [("--strict", self.strict), ("--slow", self.slow)];
        let areas = self
            .without
            .iter()
            .map(|area| ("--without", Some(area.to_string())));
        let settings = areas.chain([
            (
                "--fixtures",
                self.fixtures
                    .as_ref()
                    .map(|folder| folder.display().to_string()),
            ),
            ("--seed", Some(seed.to_string())),
            ("--only", Some(globset::escape(check))),
        ]);
        let settings: Vec<_> = settings
            .filter_map(|(flag, value)| Some((flag, value?)))
            .collect();
        let hub = self.hub.words();
        let words = (["hubcheck", "run"]
            .into_iter()
            .chain(hub.iter().map(String::as_str)))
        .chain(
            switches
                .into_iter()
                .filter_map(|(flag, on)| on.then_some(flag)),
        )
        .chain(settings.iter().flat_map(|(flag, value)| [*flag, value]));
        shlex::try_join(words).ok()
    }
}

/// Runs the checks under a progress bar, which shows only on a terminal. A first request to stop
/// lets the run tidy up and report; a second abandons it, and gives `None`.
async fn judge(
    target: Target,
    options: &Options,
    checks: &[Check],
) -> anyhow::Result<Option<Report>> {
    let bar = ProgressBar::new(checks.len().try_into()?)
        .with_style(ProgressStyle::with_template(PROGRESS_LINE)?);
    bar.enable_steady_tick(PROGRESS_TICK);
    let advance = |ended: &CheckResult| {
        bar.set_message(terminal::escaped(&ended.id).to_string());
        bar.inc(1);
    };
    let (first_stop, interruption) = (console::stop_request()?, Notify::new());
    let second_stop = async {
        first_stop.await;
        let second_stop = console::stop_request()?;
        bar.finish_and_clear();
        console::note("Stopping and tidying up; press Ctrl-C again to quit at once.");
        interruption.notify_one();
        second_stop.await;
        anyhow::Ok(())
    };
    let run = hubcheck_conformance::run(target, options, checks, &advance, interruption.notified());
    let report = tokio::select! {
        report = run => Some(report),
        stopped = second_stop => stopped.map(|()| None)?,
    };
    bar.finish_and_clear();
    Ok(report)
}

fn give_up(why: &str) -> ExitCode {
    console::error(why);
    Verdict::Inconclusive.exit_code().into()
=======
    args.judging
        .execute(Job::new(command, options, checks))
        .await
>>>>>>> 347ef60 (Fuzz strict decoding, and replay what it finds)
}
