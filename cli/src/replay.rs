//! `hubcheck replay`: try a saved finding again.

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, bail};
use hubcheck_conformance::SavedCase;
use serde::Deserialize;

use crate::judging::{Job, Judging};

#[derive(clap::Args)]
pub struct Args {
    /// A finding that the fuzzer saved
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
    let text = fs::read_to_string(&args.file).with_context(|| format!("cannot read {file}"))?;
    let json = text.trim_start_matches('\u{feff}');
    let malformed = || format!("{file} is not a saved finding");
    let Versioned { format } = serde_json::from_str(json).with_context(malformed)?;
    match format.as_str() {
        SavedCase::FORMAT => {
            fuzz_case(serde_json::from_str(json).with_context(malformed)?, &args).await
        }
        _ => bail!(
            "{file} has the format {format:?}; this hubcheck replays {:?}",
            SavedCase::FORMAT
        ),
    }
}

async fn fuzz_case(case: SavedCase, args: &Args) -> anyhow::Result<ExitCode> {
    let command = vec!["replay".to_owned(), args.file.display().to_string()];
    let options = args.judging.options();
    let checks = vec![case.check()];
    args.judging
        .execute(Job::new(command, options, checks))
        .await
}
