//! `hubcheck sim`: many agents on many hubs, under faults.

use std::num::{NonZeroU64, NonZeroUsize};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use clap::builder::RangedU64ValueParser;
use hubcheck_simulator::{Campaign, MOST_HUBS, Outcome, Scenario, Size};
use indicatif::ProgressBar;

use crate::arguments::{output_file, random_seed};
use crate::outputs::Outputs;
use crate::{fleet, target};

const MOST_AGENTS: usize = 1_000_000;
const MOST_STEPS: usize = 10_000_000;

#[derive(clap::Args)]
#[command(mut_arg("read_only", |it| it.hide(true)))]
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

    #[command(flatten)]
    target: target::Args,
    #[command(flatten)]
    fleet: fleet::Args,
    #[command(flatten)]
    outputs: Outputs,
}

pub async fn execute(args: Args) -> anyhow::Result<ExitCode> {
    let cores = || std::thread::available_parallelism().ok();
    let fleet = match args.fleet.open(&args.target).await? {
        Ok(fleet) => fleet,
        Err(status) => return Ok(status),
    };
    let campaign = Campaign {
        fleet,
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
    let Outcome { mut report, failures } =
        fleet::conduct(campaign, move |campaign| campaign.run(&|| ticking.inc(1))).await?;
    bar.finish_and_clear();

    let mut saved = Ok(());
    for (place, failure) in failures.iter().enumerate() {
        let seed = failure.schedule.seed();
        let rerun = if place == 0 {
            let named = || format!("hubcheck-schedule-{seed}.json").into();
            let file = args.save.clone().unwrap_or_else(named);
            saved = std::fs::write(&file, failure.schedule.to_json())
                .with_context(|| format!("cannot write {}", file.display()));
            args.replay_command(&file)
        } else {
            args.seed_command(seed)
        };
        let check = report.checks.iter_mut().find(|check| check.id == failure.check);
        check.into_iter().for_each(|check| check.rerun = rerun.clone());
    }
    args.outputs.publish(&report, &args.outputs.text(&report))?;
    saved.map(|()| report.verdict.exit_code().into())
}

fn up_to(most: usize) -> RangedU64ValueParser<usize> {
    (1..=most as u64).into()
}

impl Args {
    fn replay_command(&self, file: &Path) -> Option<String> {
        self.command(vec!["replay".to_owned(), file.to_str()?.to_owned()])
    }

    /// For a failure that the saved schedule may not have.
    fn seed_command(&self, seed: u64) -> Option<String> {
        let Self { hubs, agents, steps, .. } = self;
        let scenario = self.scenario.map(|it| format!(" --scenario {it}")).unwrap_or_default();
        let size = format!("--hubs {hubs} --agents {agents} --steps {steps}{scenario}");
        let line = format!("sim --seed {seed} --seeds 1 {size}");
        self.command(line.split(' ').map(str::to_owned).collect())
    }

    /// A shell command with `start`, on the hubs of this run.
    fn command(&self, start: Vec<String>) -> Option<String> {
        let words = [start, self.target.words(), self.fleet.words()].concat();
        let words = ["hubcheck"].into_iter().chain(words.iter().map(String::as_str));
        shlex::try_join(words.chain(self.strict.then_some("--strict"))).ok()
    }
}
