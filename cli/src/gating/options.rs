//! The options of `run` that a pipeline adds.

use std::collections::BTreeSet;
use std::path::PathBuf;

use hubcheck_conformance::{Check, Options, covers_catalogue};
use hubcheck_reports::{KnownFailures, Part, Report, Scope, Shard};

use super::failures::Failures;
use crate::arguments::output_file;

/// Shards must share a seed, so theirs cannot default to a random one.
const SHARD_SEED: u64 = 0;

#[derive(clap::Args)]
#[command(next_help_heading = "Pipeline")]
pub struct Bookkeeping {
    /// Expect the checks in this file to fail; an entry that passes is an error
    #[arg(long, value_name = "FILE")]
    known_failures: Option<PathBuf>,
    /// List this run's failures in this file, keeping the reasons that it already holds
    #[arg(long, value_name = "FILE", value_parser = output_file, conflicts_with = "shard")]
    write_known_failures: Option<PathBuf>,
    /// Run one of N parts, for `hubcheck report merge`; the seed then defaults to 0
    #[arg(long, value_name = "I/N")]
    shard: Option<Part>,
    /// Run only the checks that failed, warned or were blocked in this JSON report, with its seed;
    /// --json may name the same file
    #[arg(long, value_name = "FILE", value_parser = Failures::read, help_heading = "Selection")]
    only_failed: Option<Failures>,
}

/// What is left to do for the pipeline once the checks have run.
#[derive(Default)]
pub struct Ledger {
    shard: Option<Shard>,
    expected: KnownFailures,
    rewritten: Option<(PathBuf, KnownFailures)>,
}

impl Bookkeeping {
    /// The seed of a run that names none, where it cannot be random.
    pub fn default_seed(&self) -> Option<u64> {
        self.only_failed.as_ref().map(|it| it.seed).or(self.shard.map(|_| SHARD_SEED))
    }

    /// Picks this run's checks from `all`. A faulty file shows now rather than after the run.
    pub fn select(&self, options: &Options, all: &[Check]) -> anyhow::Result<(Vec<Check>, Ledger)> {
        let every_id = ids(all);
        let read = |file: Option<&PathBuf>| {
            let list = file.map(|file| KnownFailures::read(file, &every_id));
            list.transpose().map(Option::unwrap_or_default)
        };
        let mut ledger =
            Ledger { expected: read(self.known_failures.as_ref())?, ..Ledger::default() };
        if let Some(file) = &self.write_known_failures {
            let has_content = file.metadata().is_ok_and(|it| it.is_file() && it.len() > 0);
            let earlier = has_content.then_some(file).or(self.known_failures.as_ref());
            ledger.rewritten = Some((file.clone(), read(earlier)?));
        }
        let mut checks = match &self.only_failed {
            Some(failures) => failures.select(options, all)?,
            None => options.select(all)?,
        };
        if let Some(part) = self.shard {
            let whole = covers_catalogue(&checks);
            let scope = if whole { Scope::Full } else { Scope::Partial };
            let without: BTreeSet<_> = options.without.iter().map(ToString::to_string).collect();
            let settings = serde_json::json!([without, options.read_only, options.slow]);
            let shard = Shard::new(part, &ids(&checks), &settings.to_string(), scope);
            ledger.shard = Some(shard);
            checks.retain(|check| part.holds(&check.id));
        }
        Ok((checks, ledger))
    }
}

impl Ledger {
    /// Enters the shard and the known failures in a fresh report.
    pub fn enter(&mut self, report: &mut Report) {
        if let Some((_, list)) = &mut self.rewritten {
            list.update(report);
        }
        report.shard = self.shard.take();
        self.expected.apply(report);
    }

    /// Writes the list of known failures if that was asked for, and gives a line to print.
    pub fn close(self) -> anyhow::Result<String> {
        let Some((file, list)) = self.rewritten else {
            return Ok(String::new());
        };
        list.write(&file)?;
        Ok(format!("The known failures are in {file:?}.\n"))
    }
}

fn ids(checks: &[Check]) -> BTreeSet<&str> {
    checks.iter().map(|check| &*check.id).collect()
}
