//! `hubcheck run`: judge a hub.

use std::path::PathBuf;
use std::process::ExitCode;

use hubcheck_conformance::{catalogue, load_fixtures};

use crate::judging::{Job, Judging};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    judging: Judging,
    /// Replay the fixture files in this folder instead of the checks
    #[arg(long, value_name = "DIR", help_heading = "Selection")]
    fixtures: Option<PathBuf>,
}

pub async fn execute(args: Args) -> anyhow::Result<ExitCode> {
    let options = args.judging.options();
    let mut command = vec!["run".to_owned()];
    let checks = match &args.fixtures {
        Some(folder) => {
            command.extend(["--fixtures".to_owned(), folder.display().to_string()]);
            load_fixtures(folder)?
        }
        None => catalogue(),
    };
    args.judging
        .execute(Job::new(command, options, checks))
        .await
}
