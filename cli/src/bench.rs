//! `hubcheck bench`: rates and latencies of a hub's main operations.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, ensure};
use clap::value_parser;
use hubcheck_bench::{Bench, Figures, Halt, Operation, Tasks};
use hubcheck_client::Entropy;
use hubcheck_conformance::Target;
use hubcheck_reports::terminal::escaped;
use hubcheck_reports::{TargetKind, Verdict};
use indicatif::HumanCount;
use serde_json::{Map, Value, json};

use crate::arguments::{output_file, time_limit};
use crate::{console, target};

const FORMAT: &str = "hubcheck-bench/1";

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
    /// Save the figures as JSON
    #[arg(long, value_name = "FILE", value_parser = output_file)]
    json: Option<PathBuf>,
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
    let verdict = tokio::select! {
        verdict = args.measure(&target) => verdict?,
        () = console::stop_request()? => give_up("interrupted", Verdict::Inconclusive),
    };
    target.reset().await.ok();
    Ok(verdict.exit_code().into())
}

impl Args {
    async fn measure(&self, target: &Target) -> anyhow::Result<Verdict> {
        let hub = match target.connect_afresh().await {
            Ok(hub) => hub,
            Err(problem) => return Ok(give_up(problem.message, problem.verdict)),
        };
        let entropy = Entropy::derived_from(&[&rand::random::<[u8; 32]>()]);
        let bench = Bench::set_up(hub, target.operator.clone(), self.connections.into(), entropy);
        let bench = match bench.await {
            Ok(bench) => bench,
            Err(halt) => return Ok(give_up(halt, Verdict::Inconclusive)),
        };
        let connections = bench.connections();
        let subject = match target.kind {
            TargetKind::Embedded => "The embedded reference hub, on the same cores as the load",
            _ => &target.url,
        };
        console::print(format_args!("{}; {connections} connections\n", escaped(subject)))?;
        console::print(row(["", "requests", "a second", "p50 ms", "p90 ms", "p99 ms", "max ms"]))?;

        let (mut outcomes, mut saved) = (Vec::new(), Map::new());
        for operation in Operation::ALL {
            if self.only.is_empty() || self.only.contains(&operation) {
                let outcome = bench.measure(operation, self.duration, &mut Tasks).await;
                console::print(line(operation, &outcome))?;
                saved.insert(operation.to_string(), record(&outcome));
                outcomes.push(outcome);
            }
        }
        if let Err(error) = bench.dismiss().await {
            console::note(format_args!("Agents were left: {}", escaped(&error.to_string())));
        }
        if let Some(file) = &self.json {
            let target = json!({"kind": target.kind, "url": target.url});
            let document = json!({
                "format": FORMAT,
                "tool_version": env!("CARGO_PKG_VERSION"),
                "target": target,
                "connections": connections,
                "operations": saved,
            });
            std::fs::write(file, format!("{document:#}\n"))
                .with_context(|| format!("cannot write {}", file.display()))?;
        }
        Ok(verdict(&outcomes))
    }
}

fn verdict(outcomes: &[Result<Figures, Halt>]) -> Verdict {
    let halts = || outcomes.iter().filter_map(|outcome| outcome.as_ref().err());
    if halts().any(|halt| matches!(halt, Halt::Wrong(_))) {
        Verdict::Fails
    } else if halts().any(|it| matches!(it, Halt::Unanswered(_)))
        || halts().count() == outcomes.len()
    {
        Verdict::Inconclusive
    } else {
        Verdict::Conforms
    }
}

fn line(operation: Operation, outcome: &Result<Figures, Halt>) -> String {
    match outcome {
        Ok(figures) => {
            let counts =
                [figures.requests, figures.rate as u64].map(|it| HumanCount(it).to_string());
            let latencies = [figures.p50_us, figures.p90_us, figures.p99_us, figures.max_us];
            let [p50, p90, p99, max] =
                latencies.map(|micros| format!("{:.2}", micros as f64 / 1e3));
            row([operation.name(), &counts[0], &counts[1], &p50, &p90, &p99, &max])
        }
        Err(halt) => format!("{operation:16}{}: {}\n", label(halt), escaped(&halt.to_string())),
    }
}

fn row([name, cells @ ..]: [&str; 7]) -> String {
    format!("{name:16}{}\n", cells.map(|cell| format!("{cell:>10}")).concat())
}

fn record(outcome: &Result<Figures, Halt>) -> Value {
    match outcome {
        Ok(figures) => json!({"outcome": "measured", "figures": figures}),
        Err(halt) => json!({"outcome": label(halt), "message": halt.to_string()}),
    }
}

fn label(halt: &Halt) -> &'static str {
    match halt {
        Halt::Skipped(_) => "skipped",
        Halt::Wrong(_) => "failed",
        Halt::Unanswered(_) => "blocked",
    }
}

fn give_up(why: impl std::fmt::Display, verdict: Verdict) -> Verdict {
    console::error(why);
    verdict
}
