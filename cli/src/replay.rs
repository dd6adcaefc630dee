//! `hubcheck replay`: try a saved finding again.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, bail, ensure};
use hubcheck_conformance::{Check, SavedCase, SavedCell};
use hubcheck_reports::TargetKind;
use hubcheck_simulator::{Campaign, FORMAT as SCHEDULE_FORMAT, Fleet, LiveHub, Schedule};
use hubcheck_targets::text_file;
use serde::Deserialize;

use crate::judging::{Job, Judging};
use crate::{outputs, sim};

/// Room for a schedule of about a million steps that was not shrunk.
const LARGEST_FILE: u64 = 256 << 20;

#[derive(clap::Args)]
pub struct Args {
    /// A finding that `run` or `fuzz` saved, or a schedule that the simulator saved
    file: PathBuf,
    #[command(flatten)]
    judging: Judging,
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

/// The user's hub, if one is named, takes the place of hub 0.
async fn schedule(schedule: Schedule, args: &Args) -> anyhow::Result<ExitCode> {
    let options = args.judging.options();
    ensure!(!options.read_only, "a schedule registers agents; leave out --read-only");
    let target = match args.judging.hub.open().await? {
        Ok(target) => target,
        Err(status) => return Ok(status),
    };
    // The simulator empties a hub that it can operate.
    let operator = target.operator.filter(|_| target.disposable);
    let hub = LiveHub { url: target.url, transport: target.transport, operator };
    let live = Vec::from_iter((target.kind != TargetKind::Embedded).then_some(hub));
    let campaign = Campaign {
        fleet: Fleet { live, front: None },
        strict: options.strict,
        ..Campaign::default()
    };
    campaign.admits(&schedule)?;
    let first_hub = campaign.fleet.live.first().cloned();
    let replay = move |campaign: &Campaign| hubcheck_simulator::replay(campaign, &schedule);
    let mut report = sim::conduct(campaign, replay).await?.report;
    outputs::origin::stamp_simulation(&mut report, first_hub).await;
    args.judging.outputs.publish(&report, &args.judging.outputs.text(&report))?;
    Ok(report.verdict.exit_code().into())
}
