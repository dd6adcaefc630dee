//! `hubcheck vectors`: work on golden vectors.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use hubcheck_reports::terminal::escaped;
use hubcheck_vectors::{Files, Overlaid, drift, generate, overlay, read_text, write};
use hubcheck_wire::registry::{self, Registry};

use crate::console;

/// The registry of a checkout of hubcheck, from its root.
const CHECKOUT_REGISTRY: &str = "wire/registry.json";

#[derive(clap::Subcommand)]
pub enum Args {
    /// Write the vectors, schemas and OpenAPI file that a registry gives
    Generate(Generation),
    /// Show where a folder differs from what a registry gives
    #[command(after_help = CHECK_STATUSES)]
    Check(Generation),
    /// Hold hubcheck's formats against the protocol authors' vector files
    #[command(after_help = VERIFY_STATUSES)]
    Verify {
        /// The folder with files such as vec-access-1.json
        dir: PathBuf,
    },
}

#[derive(clap::Args)]
pub struct Generation {
    /// Ours or ANetCore's [default: wire/registry.json if it exists, else the built-in one]
    #[arg(long, value_name = "FILE")]
    registry: Option<PathBuf>,
    /// The folder of the generated files; other files in it are left alone
    #[arg(long, value_name = "DIR", default_value = "vectors/golden")]
    out: PathBuf,
}

const CHECK_STATUSES: &str = "\
Exit status:
  0  the folder holds what the registry gives
  1  a file differs, is missing or is no longer generated
  2  the registry is faulty, or the folder cannot be read";

const VERIFY_STATUSES: &str = "\
Exit status:
  0  every covered value agrees
  1  a value disagrees, or a known file is absent or unreadable
  2  the folder is missing or holds no known file";

pub fn execute(args: Args) -> anyhow::Result<ExitCode> {
    let sound = match args {
        Args::Generate(generation) => generation.write().map(|()| true)?,
        Args::Check(generation) => generation.check()?,
        Args::Verify { dir } => {
            let verification = hubcheck_vectors::verify(&dir)?;
            console::print(&verification)?;
            verification.is_sound()
        }
    };
    Ok(if sound { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// What a registry gives.
struct Generated {
    source: String,
    files: Files,
    unspecified: Vec<String>,
    uncovered: Vec<String>,
}

impl Generation {
    fn write(&self) -> anyhow::Result<()> {
        let Generated { source, files, unspecified, uncovered } = self.generated()?;
        let changed = write(&self.out, &files)?;
        if !unspecified.is_empty() {
            print([format!(
                "{source} leaves this unspecified; hubcheck's own registry supplies it:"
            )])?;
            print(unspecified.iter().map(|gap| format!("  {gap}")))?;
        }
        if !uncovered.is_empty() {
            let names = uncovered.join(", ");
            print([format!("No byte vectors, because nothing builds them yet: {names}.")])?;
        }
        let (count, folder) = (files.len(), self.out.display());
        print([format!("{folder} holds {count} files from {source}; {changed} changed.")])
    }

    fn check(&self) -> anyhow::Result<bool> {
        let Generated { source, files, .. } = self.generated()?;
        let differences = drift(&self.out, &files)?;
        let folder = self.out.display();
        let summary = match differences.len() {
            0 => format!("{folder} holds the {} files that {source} gives.", files.len()),
            count => format!(
                "{folder} differs from what {source} gives, in {count} of its files; \
                 `hubcheck vectors generate` with the same options rewrites them."
            ),
        };
        print(differences.concat().into_iter().chain([summary]))?;
        Ok(differences.is_empty())
    }

    fn generated(&self) -> anyhow::Result<Generated> {
        let checkout = Some(Path::new(CHECKOUT_REGISTRY)).filter(|path| path.exists());
        let (source, text) = match self.registry.as_deref().or(checkout) {
            Some(path) => {
                let source = path.display().to_string();
                let text = read_text(path).with_context(|| source.clone())?;
                (source, text)
            }
            None => ("the built-in registry".to_owned(), registry::SOURCE.to_owned()),
        };
        let registry = Registry::parse(&text).with_context(|| source.clone())?;
        let Overlaid { registry, unspecified } = overlay(registry);
        let files = generate(&registry).with_context(|| source.clone())?;
        Ok(Generated {
            source,
            files,
            unspecified,
            uncovered: hubcheck_vectors::uncovered(&registry),
        })
    }
}

/// Prints lines that hold text from the user's files.
fn print(lines: impl IntoIterator<Item = String>) -> anyhow::Result<()> {
    let lines = lines.into_iter().map(|line| format!("{}\n", escaped(&line)));
    console::print(lines.collect::<String>())
}
