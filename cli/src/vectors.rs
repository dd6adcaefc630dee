//! `hubcheck vectors`: work on golden vectors.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, ensure};
use hubcheck_reports::terminal::escaped;
use hubcheck_vectors::{
    Diff, Files, Overlaid, drift, generate, read_registry, read_text, uncovered, write,
};
use hubcheck_wire::registry::{self, Registry};

use crate::console;
use crate::outputs::{Destination, Printer};

/// The registry of a checkout of hubcheck, from its root.
const CHECKOUT_REGISTRY: &str = "wire/registry.json";

#[derive(clap::Subcommand)]
pub enum Args {
    /// Write the vectors, schemas and OpenAPI file that a registry gives
    Generate(Generation),
    /// Show where a folder differs from what a registry gives
    #[command(after_help = CHECK_STATUSES)]
    Check(Generation),
    /// Say what changed between two registries, and whom each change breaks
    #[command(after_help = DIFF_STATUSES)]
    Diff(Comparison),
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

#[derive(clap::Args)]
pub struct Comparison {
    /// The earlier registry, ours or ANetCore's
    old: PathBuf,
    /// The later one
    new: PathBuf,
    /// Also write the changes as Markdown; - is standard output
    #[arg(long, value_name = "FILE", value_parser = Destination::parse)]
    markdown: Option<Destination>,
}

const DIFF_STATUSES: &str = "\
Exit status:
  0  every change is compatible, or there is none
  1  a change is breaking for hubs or for clients
  2  a registry is faulty";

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
        Args::Diff(comparison) => comparison.is_compatible()?,
        Args::Verify { dir } => {
            let verification = hubcheck_vectors::verify(&dir)?;
            console::print(&verification)?;
            verification.is_sound()
        }
    };
    Ok(if sound { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// A registry without a mistake, and what it gives.
struct Generated {
    source: String,
    read: Overlaid,
    files: Files,
}

impl Generated {
    fn from_file(path: &Path) -> anyhow::Result<Self> {
        let source = path.display().to_string();
        Self::from_text(&read_text(path).with_context(|| source.clone())?, source)
    }

    fn from_text(text: &str, source: String) -> anyhow::Result<Self> {
        let read = read_registry(text).with_context(|| source.clone())?;
        let files = generate(&read.registry).with_context(|| source.clone())?;
        Ok(Self { source, read, files })
    }
}

impl Generation {
    fn write(&self) -> anyhow::Result<()> {
        let Generated { source, read, files } = self.generated()?;
        let changed = write(&self.out, &files)?;
        let supplied = "leaves this unspecified; hubcheck's own registry supplies it";
        print_list(&format!("{source} {supplied}"), read.unspecified)?;
        print_list(&format!("Not read from {source}"), read.unread)?;
        print_list("No byte vectors", uncovered_by_cause(&read.registry))?;
        print_list(
            "`run` can judge by these only after a rebuild from this registry; then generate again",
            Diff::beyond_this_build(&read.registry),
        )?;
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
        match self.registry.as_deref().or(checkout) {
            Some(path) => Generated::from_file(path),
            None => Generated::from_text(registry::SOURCE, "the built-in registry".to_owned()),
        }
    }
}

impl Comparison {
    fn is_compatible(&self) -> anyhow::Result<bool> {
        let mut old = Generated::from_file(&self.old)?.read;
        let mut new = Generated::from_file(&self.new)?.read;
        if let Some(Destination::File(page)) = &self.markdown {
            let is_input = |it: &PathBuf| it.canonicalize().ok() == page.canonicalize().ok();
            let cause = "is also an input, which would be lost";
            ensure!(!is_input(&self.old) && !is_input(&self.new), "{} {cause}", page.display());
        }
        let unread = !old.unread.is_empty() || !new.unread.is_empty();
        // What no hub handles can be compared where both files describe it.
        if !old.unread.is_empty() && !new.unread.is_empty() {
            for read in [&mut old, &mut new] {
                read.registry.objects.append(&mut read.left_out_objects);
                read.registry.tags.append(&mut read.left_out_tags);
            }
        }
        let diff = Diff::between(&old.registry, &new.registry);
        let caveat =
            "Not compared: what `vectors generate` lists as not read from ANetCore's file.";
        let changes = diff.0.iter().map(ToString::to_string);
        let mut printer = Printer::beside(&self.markdown);
        printer
            .print(text(changes.chain(unread.then(|| caveat.to_owned())).chain([diff.summary()])));
        self.markdown.iter().try_for_each(|page| page.write(&diff.markdown()))?;
        printer.finish().map(|()| !diff.is_breaking())
    }
}

fn uncovered_by_cause(registry: &Registry) -> Vec<String> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (name, cause) in uncovered(registry) {
        groups.entry(cause).or_default().push(name);
    }
    groups.iter().map(|(cause, names)| format!("{}: {cause}", names.join(", "))).collect()
}

fn print_list(title: &str, items: Vec<String>) -> anyhow::Result<()> {
    let title = (!items.is_empty()).then(|| format!("{title}:"));
    print(title.into_iter().chain(items.iter().map(|item| format!("  {item}"))))
}

fn print(lines: impl IntoIterator<Item = String>) -> anyhow::Result<()> {
    console::print(text(lines))
}

/// Lines that hold text from the user's files, safe for a terminal.
fn text(lines: impl IntoIterator<Item = String>) -> String {
    lines.into_iter().map(|line| format!("{}\n", escaped(&line))).collect()
}
