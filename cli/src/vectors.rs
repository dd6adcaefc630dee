//! `hubcheck vectors`: work on golden vectors.

use std::path::PathBuf;
use std::process::ExitCode;

use crate::console;

#[derive(clap::Subcommand)]
pub enum Args {
    /// Hold hubcheck's formats against the protocol authors' vector files
    #[command(after_help = VERIFY_STATUSES)]
    Verify {
        /// The folder with files such as vec-access-1.json
        dir: PathBuf,
    },
}

const VERIFY_STATUSES: &str = "\
Exit status:
  0  every covered value agrees
  1  a value disagrees, or a known file is absent or unreadable
  2  the folder is missing or holds no known file";

pub fn execute(args: Args) -> anyhow::Result<ExitCode> {
    let Args::Verify { dir } = args;
    let verification = hubcheck_vectors::verify(&dir)?;
    console::print(&verification)?;
    Ok(if verification.is_sound() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}
