//! `hubcheck run`: judge a hub.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use hubcheck_conformance::{Contract, catalogue_with, load_fixtures};
use hubcheck_vectors::Golden;

use crate::gating::Conditions;
use crate::judging::{Job, Judging};

#[derive(clap::Args)]
#[command(mut_arg("shard", |it| it.conflicts_with("Conditions")))]
pub struct Args {
    #[command(flatten)]
    judging: Judging,
    /// Replay the fixture files in this folder instead of the checks
    #[arg(long, value_name = "DIR", help_heading = "Selection")]
    fixtures: Option<PathBuf>,
    /// Take the generated cases, schemas, routes and reason codes from this folder
    #[arg(long, value_name = "DIR", help_heading = "Selection")]
    vectors: Option<PathBuf>,
    #[command(flatten)]
    conditions: Conditions,
}

pub async fn execute(args: Args) -> anyhow::Result<ExitCode> {
    let mut options = args.judging.options();
    let mut command = vec!["run".to_owned()];
    let vectors = match &args.vectors {
        Some(folder) => {
            command.extend(["--vectors".to_owned(), folder.display().to_string()]);
            Arc::new(Golden::read(folder)?)
        }
        None => Golden::embedded(),
    };
    options.contract = Arc::new(Contract::of(vectors.clone()));
    let checks = match &args.fixtures {
        Some(folder) => {
            command.extend(["--fixtures".to_owned(), folder.display().to_string()]);
            load_fixtures(folder)?
        }
        None => catalogue_with(&vectors),
    };
    let gate = args.conditions.gate_if_asked(&[])?;
    // On a worker thread, the run hears of each check's end without a system call.
    let job = Job { gate, ..Job::new(command, options, checks) };
    tokio::spawn(async move { args.judging.execute(job).await }).await?
}
