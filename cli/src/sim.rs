//! `hubcheck sim`: many agents on many hubs, under faults.

use std::num::{NonZeroU64, NonZeroUsize};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use clap::builder::RangedU64ValueParser;
use hubcheck_client::HttpTransport;
use hubcheck_client::operator::Operator;
use hubcheck_reports::terminal;
use hubcheck_simulator::{Campaign, Fleet, LiveHub, MOST_HUBS, Outcome, Scenario, Size};
use indicatif::ProgressBar;
use tokio::sync::watch;

use crate::arguments::{
    DEFAULT_TIMEOUT, base_url, control_api, output_file, random_seed, time_limit,
};
use crate::console;
use crate::outputs::Outputs;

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
    /// How long one exchange with a live hub may take [default: 60s]
    #[arg(long, value_name = "DURATION", value_parser = time_limit, help_heading = "Live hubs")]
    timeout: Option<Duration>,

    #[command(flatten)]
    outputs: Outputs,
}

pub async fn execute(args: Args) -> anyhow::Result<ExitCode> {
    let cores = || std::thread::available_parallelism().ok();
    let campaign = Campaign {
        fleet: fleet(&args.hub, &args.control, args.timeout.unwrap_or(DEFAULT_TIMEOUT))?,
        seed: args.seed.unwrap_or_else(random_seed),
        seeds: args.seeds.get(),
        scenario: args.scenario,
        size: Size { hubs: args.hubs, agents: args.agents, steps: args.steps },
        jobs: args.jobs.or_else(cores).map_or(1, NonZeroUsize::get),
        strict: args.strict,
        ..Campaign::default()
    };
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
    console::print(terminal::render(&report))?;
    args.outputs.save(&report)?;
    saved.map(|()| report.verdict.exit_code().into())
}

fn up_to(most: usize) -> RangedU64ValueParser<usize> {
    (1..=most as u64).into()
}

/// The live hubs at `urls`, the first of which have `controls`.
fn fleet(urls: &[String], controls: &[String], timeout: Duration) -> anyhow::Result<Fleet> {
    ensure!(
        controls.len() <= urls.len(),
        "each --control belongs to a hub's URL, and there are more of them"
    );
    let mut live = Vec::new();
    for (index, url) in urls.iter().enumerate() {
        let url = base_url(url).context("a hub's URL is unusable")?;
        let transport = Arc::new(HttpTransport::new(timeout)?);
        let operator = controls.get(index).map(|control| {
            anyhow::Ok(Arc::new(control_api(control, transport.clone())?) as Arc<dyn Operator>)
        });
        live.push(LiveHub { url, operator: operator.transpose()?, transport });
    }
    Ok(Fleet { live, front: None })
}

/// Times `work` on a thread of its own, and lets Ctrl-C end it early.
pub async fn conduct(
    campaign: Campaign,
    work: impl FnOnce(&Campaign) -> Outcome + Send + 'static,
) -> anyhow::Result<Outcome> {
    let (stopper, stop) = watch::channel(false);
    let nonce = if campaign.fleet.live.is_empty() { 0 } else { rand::random() };
    let (campaign, started) = (Campaign { stop, nonce, ..campaign }, Instant::now());
    let stop_request = console::stop_request()?;
    tokio::spawn(async move {
        stop_request.await;
        stopper.send_replace(true);
    });
    let mut outcome = tokio::task::spawn_blocking(move || work(&campaign)).await?;
    outcome.report.duration_ms = started.elapsed().as_millis().try_into()?;
    Ok(outcome)
}

impl Args {
    fn replay_command(&self, file: &Path) -> Option<String> {
        let controls = self.control.iter().take(1).flat_map(|url| ["--control", url]);
        let start = ["hubcheck", "replay", file.to_str()?].into_iter();
        let words = start.chain(self.hub.first().map(String::as_str)).chain(controls);
        shlex::try_join(words.chain(self.strict.then_some("--strict"))).ok()
    }
}
