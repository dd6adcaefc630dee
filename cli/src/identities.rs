//! `hubcheck identities`: the AIDs that the operator of a closed hub admits once.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::ensure;
use hubcheck_client::KeptIdentities;

use crate::{console, seed_file};

const FORMAT: &str = "hubcheck-identities/1";

#[derive(clap::Args)]
pub struct Args {
    /// The private file that keeps the agents' seed; it is created if missing
    file: PathBuf,
}

pub fn execute(Args { file }: Args) -> anyhow::Result<ExitCode> {
    if seed_file::create_if_missing(&file, FORMAT)? {
        console::note(
            "The new file is the key to these agents: keep it private. Have the hub's operator \
             admit the AIDs, then pass the file to `hubcheck run URL --identities`.",
        );
    }
    let lines: String = read(&file)?.aids().map(|aid| aid + "\n").collect();
    console::print(lines)?;
    Ok(ExitCode::SUCCESS)
}

/// The identities in a file that exists: new ones would not have been admitted.
pub fn read(file: &Path) -> anyhow::Result<KeptIdentities> {
    let name = file.display();
    ensure!(file.exists(), "{name} does not exist; `hubcheck identities FILE` creates it");
    let seed = seed_file::read(file, FORMAT)?;
    Ok(KeptIdentities { seed: seed.bytes, created_ms: seed.created_ms })
}
