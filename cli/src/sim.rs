//! `hubcheck sim`: many agents on many hubs, under faults.

use std::num::{NonZeroU64, NonZeroUsize};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use clap::builder::RangedU64ValueParser;
use hubcheck_simulator::{Campaign, Fleet, LiveHub, MOST_HUBS, Outcome, Scenario, Size};
use hubcheck_targets::Access;
use hubcheck_targets::settings::time_limit;
use indicatif::ProgressBar;
use tokio::runtime::Runtime;
use tokio::sync::{oneshot, watch};

use crate::arguments::{output_file, random_seed};
use crate::outputs::{Outputs, origin};
use crate::{stopping, target};

const MOST_AGENTS: usize = 1_000_000;
const MOST_STEPS: usize = 10_000_000;

#[derive(clap::Args)]
pub struct Args {
    /// How many hubs, live ones included
    #[arg(long, value_name = "N", default_value_t = Size::default().hubs)]
    #[arg(value_parser = up_to(MOST_HUBS))]
    hubs: usize,
    /// How many agents over all hubs
    #[arg(long, value_name = "N", default_value_t = Size::default().agents)]
    #[arg(value_parser = up_to(MOST_AGENTS))]
    agents: usize,
    /// How many steps before the faults stop
    #[arg(long, value_name = "N", default_value_t = Size::default().steps)]
    #[arg(value_parser = up_to(MOST_STEPS))]
    steps: usize,
    /// The first seed [default: random]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// How many seeds, from the first on
    #[arg(long, value_name = "N", default_value = "4")]
    seeds: NonZeroU64,
    /// mix, federation, settlement or mailbox [default: seeds take turns]
    #[arg(long, value_name = "NAME")]
    scenario: Option<Scenario>,
    /// How many seeds run at once [default: one for each core]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Fail for a broken `should` invariant too
    #[arg(long)]
    strict: bool,
    /// Where a shrunk failure is saved [default: hubcheck-schedule-SEED.json]
    #[arg(long, value_name = "FILE", value_parser = output_file)]
    save: Option<PathBuf>,

    /// A live hub's base URL; may be repeated
    #[arg(long, value_name = "URL", help_heading = "Live hubs")]
    hub: Vec<String>,
    /// The control API of each --hub, in their order; the run empties those hubs
    #[arg(long, value_name = "URL", help_heading = "Live hubs")]
    control: Vec<String>,
    /// Believe a control API that cannot show which hub it belongs to
    #[arg(long, requires = "control", help_heading = "Live hubs")]
    disposable: bool,
    /// How long one exchange with a live hub may take [default: 60s]
    #[arg(long, value_name = "DURATION", value_parser = time_limit, help_heading = "Live hubs")]
    timeout: Option<Duration>,

    #[command(flatten)]
    outputs: Outputs,
}

pub async fn execute(args: Args) -> anyhow::Result<ExitCode> {
    let cores = || std::thread::available_parallelism().ok();
    let campaign = Campaign {
        fleet: fleet(&args)?,
        seed: args.seed.unwrap_or_else(random_seed),
        seeds: args.seeds.get(),
        scenario: args.scenario,
        size: Size { hubs: args.hubs, agents: args.agents, steps: args.steps },
        jobs: args.jobs.or_else(cores).map_or(1, NonZeroUsize::get),
        strict: args.strict,
        ..Campaign::default()
    };
    let first_hub = campaign.fleet.live.first().cloned();
    let bar = ProgressBar::new(campaign.seed_count());
    let ticking = bar.clone();
    let Outcome { mut report, failure } =
        conduct(campaign, move |campaign| campaign.run(&|| ticking.inc(1))).await?;
    bar.finish_and_clear();

    let mut saved = Ok(());
    if let Some(schedule) = failure {
        let named = || format!("hubcheck-schedule-{}.json", schedule.seed()).into();
        let file = args.save.clone().unwrap_or_else(named);
        saved = std::fs::write(&file, schedule.to_json())
            .with_context(|| format!("cannot write {}", file.display()));
        let broken = report.checks.iter_mut().filter(|check| !check.findings.is_empty());
        broken.for_each(|check| check.rerun = args.replay_command(&file));
    }
    origin::stamp_simulation(&mut report, first_hub).await;
    args.outputs.publish(&report, &args.outputs.text(&report))?;
    saved.map(|()| report.verdict.exit_code().into())
}

fn up_to(most: usize) -> RangedU64ValueParser<usize> {
    (1..=most as u64).into()
}

/// The live hubs, the first of which have control APIs.
fn fleet(args: &Args) -> anyhow::Result<Fleet> {
    ensure!(
        args.control.len() <= args.hub.len(),
        "each --control belongs to a hub's URL, and there are more of them"
    );
    let mut live = Vec::new();
    for (index, url) in args.hub.iter().enumerate() {
        let (url, control) = (Some(url.clone()), args.control.get(index).cloned());
        let Args { disposable, timeout, .. } = *args;
        let hub =
            Access { url, control, disposable, timeout, ..Access::default() }.running_hub()?;
        live.push(LiveHub { url: hub.url, operator: hub.operator, transport: hub.transport });
    }
    Ok(Fleet { live, front: None })
}

/// Times `work` on a thread of its own, lets a signal end it early, and resets the live hubs.
pub async fn conduct(
    campaign: Campaign,
    work: impl FnOnce(&Campaign) -> Outcome + Send + 'static,
) -> anyhow::Result<Outcome> {
    let (stopper, stop) = watch::channel(false);
    let nonce = if campaign.fleet.live.is_empty() { 0 } else { rand::random() };
    let (campaign, started) = (Campaign { stop, nonce, ..campaign }, Instant::now());
    let stop_request = stopping::request()?;
    tokio::spawn(async move {
        stop_request.await;
        stopping::announce();
        stopper.send_replace(true);
    });
    let operators: Vec<_> =
        campaign.fleet.live.iter().filter_map(|it| it.operator.clone()).collect();
    let mut outcome =
        target::leaving_as_found(operators, detached(move || work(&campaign))).await?;
    outcome.report.duration_ms = started.elapsed().as_millis().try_into()?;
    Ok(outcome)
}

/// Unlike a blocking task, this thread and its runtime do not hold up the end of the process.
async fn detached(work: impl FnOnce() -> Outcome + Send + 'static) -> anyhow::Result<Outcome> {
    let (sender, receiver) = oneshot::channel();
    std::thread::Builder::new().spawn(move || {
        let outcome = Runtime::new().map(|runtime| {
            let _entered = runtime.enter();
            work()
        });
        drop(sender.send(outcome));
    })?;
    Ok(receiver.await.context("a fault in hubcheck: the simulation panicked")??)
}

impl Args {
    fn replay_command(&self, file: &Path) -> Option<String> {
        let controls = self.control.iter().take(1).flat_map(|url| ["--control", url]);
        let start = ["hubcheck", "replay", file.to_str()?].into_iter();
        let words = start.chain(self.hub.first().map(String::as_str)).chain(controls);
        let words = words.chain(self.disposable.then_some("--disposable"));
        shlex::try_join(words.chain(self.strict.then_some("--strict"))).ok()
    }
}
