//! `hubcheck bench`: rates and latencies of a hub's main operations.

use std::pin::pin;
use std::process::ExitCode;
use std::time::{Duration, SystemTime};

use anyhow::ensure;
use clap::value_parser;
use hubcheck_bench::{Bench, Operation, Results, TaskDriver, Unmeasured};
use hubcheck_client::Entropy;
use hubcheck_conformance::connect_afresh;
use hubcheck_reports::Verdict;
use hubcheck_reports::terminal::escaped;
use hubcheck_targets::Target;
use hubcheck_targets::settings::time_limit;

use crate::outputs::{Destination, Printer, origin};
use crate::{console, stopping, target};

const INTERRUPTED: &str = "interrupted";

pub const EXIT_STATUSES: &str = "\
Exit status:
  0  every answer was right
  1  an answer was wrong
  2  wrong usage or input file
  3  unreachable, interrupted, or nothing could be measured";

#[derive(clap::Args)]
#[command(mut_arg("read_only", |it| it.hide(true)), mut_arg("identities", |it| it.hide(true)))]
pub struct Args {
    /// How long to spend on each operation
    #[arg(long, value_name = "DURATION", default_value = "2s", value_parser = time_limit)]
    duration: Duration,
    /// How many requests are in flight at once
    #[arg(long, value_name = "N", default_value_t = 16, value_parser = value_parser!(u16).range(1..=1_000))]
    connections: u16,
    /// Measure only this operation, such as poll; may be repeated
    #[arg(long, value_name = "OPERATION", value_delimiter = ',')]
    only: Vec<Operation>,
    /// Save the figures as JSON; - is standard output
    #[arg(long, value_name = "FILE", value_parser = Destination::parse)]
    json: Option<Destination>,
    #[command(flatten)]
    hub: target::Args,
}

pub async fn execute(args: Args) -> anyhow::Result<ExitCode> {
    ensure!(!args.hub.read_only, "a load stores mail; leave out --read-only");
    let target = match args.hub.open().await? {
        Ok(target) => target,
        Err(status) => return Ok(status),
    };
    ensure!(
        target.disposable,
        "a load would harm a hub that people rely on; pass --control or --disposable"
    );
    let stop = stopping::request()?;
    let verdict =
        target::leaving_as_found(target.operator.clone(), args.measure(&target, stop)).await?;
    Ok(verdict.exit_code().into())
}

impl Args {
    async fn set_up(&self, target: &Target) -> Result<Bench, Verdict> {
        let hub = connect_afresh(target).await.map_err(|it| give_up(it.message, it.verdict))?;
        let entropy = Entropy::derived_from(&[&rand::random::<[u8; 32]>()]);
        let bench = Bench::set_up(hub, target.operator.clone(), self.connections.into(), entropy);
        bench.await.map_err(|why| give_up(why, Verdict::Inconclusive))
    }

    async fn measure(
        &self,
        target: &Target,
        stop: impl Future<Output = ()>,
    ) -> anyhow::Result<Verdict> {
        let mut stop = pin!(async {
            stop.await;
            stopping::announce();
        });
        let bench = tokio::select! {
            bench = self.set_up(target) => bench,
            () = &mut stop => Err(give_up(INTERRUPTED, Verdict::Inconclusive)),
        };
        let bench = match bench {
            Ok(bench) => bench,
            Err(verdict) => return Ok(verdict),
        };
        let started_at = origin::timestamp(SystemTime::now());
        let [version, commit] = origin::build_of(target.transport.clone(), &target.url).await;
        let mut results = Results {
            kind: target.kind,
            url: target.url.clone(),
            version,
            commit,
            started_at,
            options: origin::options(&[]),
            connections: bench.connections(),
            operations: Vec::new(),
        };
        let (mut printer, mut driver) = (Printer::beside(&self.json), TaskDriver);
        printer.print(results.heading());
        let is_wanted = |it: &Operation| self.only.is_empty() || self.only.contains(it);
        for operation in Operation::ALL.into_iter().filter(is_wanted) {
            tokio::select! {
                outcome = bench.measure(operation, self.duration, &mut driver) => {
                    printer.print(results.add(operation, outcome));
                }
                () = &mut stop => {
                    let interrupted = Unmeasured::Unanswered(INTERRUPTED.to_owned());
                    printer.print(results.add(operation, Err(interrupted)));
                    break;
                }
            }
        }
        if let Err(error) = bench.dismiss().await {
            console::note(format_args!("Agents were left: {}", escaped(&error.to_string())));
        }
        if let Some(file) = &self.json {
            file.write(&results.to_json())?;
        }
        printer.finish()?;
        Ok(results.verdict())
    }
}

fn give_up(why: impl std::fmt::Display, verdict: Verdict) -> Verdict {
    console::error(why);
    verdict
}
