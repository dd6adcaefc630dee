//! The options that name the hubs of a simulation, and running one on them.

use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Context, ensure};
use clap::builder::RangedU64ValueParser;
use hubcheck_simulator::{Campaign, Fleet, LiveHub, MOST_HUBS, Outcome};
use tokio::runtime::Runtime;
use tokio::sync::{oneshot, watch};

use crate::outputs::origin;
use crate::{stopping, target};

/// What a simulation takes beside the options for one hub.
#[derive(clap::Args)]
#[group(id = "fleet")]
#[command(next_help_heading = "Several hubs")]
pub struct Args {
    /// One more hub's base URL. The nth URL, --target, --control and --identities go together
    #[arg(long = "hub", value_name = "URL")]
    urls: Vec<String>,
    /// Keep N places for embedded hubs; a target file with [start] takes all the others
    #[arg(long, value_name = "N", default_value_t = 0)]
    #[arg(value_parser = RangedU64ValueParser::<usize>::from(0..MOST_HUBS as u64))]
    embedded: usize,
}

impl Args {
    pub fn is_empty(&self) -> bool {
        self.urls.is_empty() && self.embedded == 0
    }

    /// As [`target::Args::open`], for every hub that is named.
    pub async fn open(&self, hubs: &target::Args) -> anyhow::Result<Result<Fleet, ExitCode>> {
        ensure!(!hubs.read_only, "a simulation registers agents; leave out --read-only");
        Ok(hubs.open_all(&self.urls).await?.map(|targets| Fleet {
            live: targets.into_iter().map(LiveHub::from).collect(),
            embedded: self.embedded,
            front: None,
        }))
    }

    /// The arguments that give these options again.
    pub fn words(&self) -> Vec<String> {
        let urls = self.urls.iter().map(|url| ("--hub", url.clone()));
        let embedded = (self.embedded > 0).then(|| ("--embedded", self.embedded.to_string()));
        urls.chain(embedded).flat_map(|(flag, value)| [flag.to_owned(), value]).collect()
    }
}

/// Times `work` on a thread of its own, lets a signal end it early, and resets the live hubs.
pub async fn conduct(
    campaign: Campaign,
    work: impl FnOnce(&Campaign) -> Outcome + Send + 'static,
) -> anyhow::Result<Outcome> {
    let (stopper, stop) = watch::channel(false);
    let live = campaign.fleet.live.clone();
    let nonces = if live.is_empty() { campaign.nonces } else { rand::random };
    let (campaign, started) = (Campaign { stop, nonces, ..campaign }, Instant::now());
    let stop_request = stopping::request()?;
    tokio::spawn(async move {
        stop_request.await;
        stopping::announce();
        stopper.send_replace(true);
    });
    let changed = live.iter().map(|hub| &hub.target);
    let changed = changed.filter(|target| target.disposable && target.factory.is_none());
    let operators: Vec<_> = changed.filter_map(|target| target.operator.clone()).collect();
    let mut outcome =
        target::leaving_as_found(operators, detached(move || work(&campaign))).await?;
    outcome.report.duration_ms = started.elapsed().as_millis().try_into()?;
    origin::stamp_simulation(&mut outcome.report, live.first().map(|hub| &hub.target)).await;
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
