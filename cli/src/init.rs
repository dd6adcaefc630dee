//! `hubcheck init`: a target file to start from.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use clap::ValueEnum;
use hubcheck_reports::terminal::escaped;

use crate::console;

#[derive(clap::Args)]
pub struct Args {
    /// The file to write; it must not exist
    #[arg(default_value = "hubcheck.toml")]
    file: PathBuf,
    /// The kind of hub
    #[arg(long, value_name = "NAME", default_value = "running", ignore_case = true)]
    profile: Starter,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Starter {
    /// A hub that runs already
    Running,
    /// A hub that hubcheck starts; as written, the reference hub
    Started,
    /// Upstream's anet-hub 0.3, written from its documents and never tried
    AnetHub,
}

impl Starter {
    pub fn text(self) -> &'static str {
        match self {
            Self::Running => include_str!("../profiles/running.toml"),
            Self::Started => include_str!("../profiles/started.toml"),
            Self::AnetHub => include_str!("../profiles/anet-hub.toml"),
        }
    }
}

pub fn execute(Args { file, profile }: Args) -> anyhow::Result<ExitCode> {
    let name = file.display().to_string();
    File::create_new(&file)
        .and_then(|mut file| file.write_all(profile.text().as_bytes()))
        .with_context(|| format!("cannot create {name}"))?;
    let command = shlex::try_join(["hubcheck", "run", "--target", &name])?;
    console::note(escaped(&format!("Wrote {name}. Edit it, then: {command}")));
    Ok(ExitCode::SUCCESS)
}

#[cfg(test)]
mod tests {
    use hubcheck_targets::TargetFile;

    use super::*;

    #[test]
    fn every_starter_file_is_valid() {
        for starter in Starter::value_variants() {
            TargetFile::parse(starter.text()).unwrap();
        }
    }
}
