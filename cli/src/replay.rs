//! `hubcheck replay`: try a saved finding again.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, bail, ensure};
use hubcheck_conformance::{Check, SavedCase, SavedCell};
use hubcheck_simulator::{Campaign, FORMAT as SCHEDULE_FORMAT, Schedule};
use hubcheck_targets::text_file;
use serde::Deserialize;

use crate::fleet;
use crate::judging::{Job, Judging};

/// Room for a schedule of about a million steps that was not shrunk.
const LARGEST_FILE: u64 = 256 << 20;

#[derive(clap::Args)]
pub struct Args {
    /// A finding that `run` or `fuzz` saved, or a schedule that the simulator saved
    file: PathBuf,
    #[command(flatten)]
    judging: Judging,
    #[command(flatten)]
    fleet: fleet::Args,
}

/// What every saved file begins with.
#[derive(Deserialize)]
#[serde(expecting = "an object with a `format`")]
struct Versioned {
    format: String,
}

pub async fn execute(args: Args) -> anyhow::Result<ExitCode> {
    let file = args.file.display();
    let json = &text_file::read_up_to(&args.file, LARGEST_FILE)
        .with_context(|| format!("cannot read {file}"))?;
    let malformed = || format!("{file} is not a saved finding");
    let Versioned { format } = serde_json::from_str(json).with_context(malformed)?;
    ensure!(
        format == SCHEDULE_FORMAT || args.fleet.is_empty(),
        "--hub and --embedded are for a simulator's schedule, and {file} is none"
    );
    match format.as_str() {
        SavedCase::FORMAT => {
            let case: SavedCase = serde_json::from_str(json).with_context(malformed)?;
            one_check(case.check(), &args).await
        }
        SavedCell::FORMAT => {
            let cell: SavedCell = serde_json::from_str(json).with_context(malformed)?;
            one_check(cell.check().map_err(anyhow::Error::msg).with_context(malformed)?, &args)
                .await
        }
        SCHEDULE_FORMAT => schedule(Schedule::parse(json).with_context(malformed)?, &args).await,
        _ => bail!(
            "{file} has the format {format:?}; this hubcheck replays {SCHEDULE_FORMAT:?}, {:?} and {:?}",
            SavedCase::FORMAT,
            SavedCell::FORMAT
        ),
    }
}

async fn one_check(check: Check, args: &Args) -> anyhow::Result<ExitCode> {
    let command = vec!["replay".to_owned(), args.file.display().to_string()];
    let mut options = args.judging.options();
    options.slow |= check.is_slow();
    args.judging.execute(Job::new(command, options, vec![check])).await
}

/// The user's hubs, if any are named, take the first places.
async fn schedule(schedule: Schedule, args: &Args) -> anyhow::Result<ExitCode> {
    let fleet = match args.fleet.open(&args.judging.hub).await? {
        Ok(fleet) => fleet,
        Err(status) => return Ok(status),
    };
    let campaign = Campaign { fleet, strict: args.judging.options().strict, ..Campaign::default() };
    campaign.admits(&schedule)?;
    let replay = move |campaign: &Campaign| hubcheck_simulator::replay(campaign, &schedule);
    let report = fleet::conduct(campaign, replay).await?.report;
    args.judging.outputs.publish(&report, &args.judging.outputs.text(&report))?;
    Ok(report.verdict.exit_code().into())
}
