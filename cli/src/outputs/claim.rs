//! Emptying a command's outputs as it starts, so that no earlier result can pass for its own.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use clap::error::ErrorKind;
use hubcheck_reports::replace_file;
use hubcheck_reports::terminal::escaped;
use hubcheck_targets::text_file;

use super::all_of;
use super::command_line::{self, Argument};
use super::destination::is_standard_output;

/// The options that name a folder whose JSON files are read.
const INPUT_FOLDERS: [&str; 2] = ["fixtures", "vectors"];

/// Parses the command line, and empties the outputs that it names even if it is wrong.
pub fn parse_and_claim<Command: clap::Parser>() -> Command {
    let parsed = Command::try_parse();
    let wants_help = parsed.as_ref().is_err_and(|error| !error.use_stderr());
    let claimed = if wants_help { Ok(()) } else { claim(&Command::command()) };
    let refusal = |error: anyhow::Error| {
        let message = format!("{}\n", escaped(&error.to_string()));
        clap::Error::raw(ErrorKind::ValueValidation, message)
    };
    let accepted = parsed.and_then(|command| claimed.map(|()| command).map_err(refusal));
    accepted.unwrap_or_else(|error| error.exit())
}

fn claim(program: &clap::Command) -> anyhow::Result<()> {
    let (command, arguments) = command_line::read(program);
    let saves = |it: &clap::Arg| it.get_long() == Some("json") && it.get_action().takes_values();
    if !command.get_arguments().any(saves) {
        return Ok(());
    }
    // In `report gate --json report.json`, the file is surely the one that was to be read.
    let lacks_report = matches!(command.get_name(), "gate" | "render")
        && arguments.iter().all(|it| it.option.is_some());
    let (outputs, mut others): (Vec<_>, Vec<_>) =
        arguments.iter().partition(|it| it.is_output() && !(lacks_report && it.is(&["json"])));
    // The report of `--only-failed` has been read by now, and the next may take its place.
    let place = |it: &Argument| it.value.as_deref().map(resolved);
    let next_report = outputs.iter().find(|it| it.is(&["json"])).and_then(|it| place(it));
    others.retain(|it| !(it.is(&["only-failed"]) && place(it) == next_report));
    let (inputs, mut taken) = (Inputs::named_by(&others), BTreeSet::new());
    all_of(outputs.iter().filter_map(|it| it.value.as_deref()).map(|output| {
        let name = output.display();
        if is_standard_output(output) {
            ensure!(taken.insert(None), "standard output is named twice, and holds one format");
            return Ok(());
        }
        // A pipe or a device holds no earlier result, and a pipe's reader would leave at its end.
        if output.metadata().is_ok_and(|it| !it.is_file()) {
            return Ok(());
        }
        let place = resolved(output);
        ensure!(!inputs.include(&place), "{name} is also an input, which would be lost");
        ensure!(taken.insert(Some(place)), "{name} is named twice, and holds one format");
        empty(output).with_context(|| format!("cannot write {name}"))
    }))
}

fn empty(file: &Path) -> std::io::Result<()> {
    if !file.exists() {
        return Ok(());
    }
    // Even a file that cannot be replaced, for its folder's permissions, must lose its old result.
    replace_file(file, "").inspect_err(|_| drop(fs::write(file, "")))
}

/// What a command may read.
struct Inputs {
    files: BTreeSet<PathBuf>,
    folders: Vec<PathBuf>,
}

impl Inputs {
    fn named_by(arguments: &[&Argument]) -> Self {
        let values = |wanted: fn(&Argument) -> bool| {
            arguments.iter().filter(move |it| wanted(it)).filter_map(|it| it.value.as_deref())
        };
        let indirect = values(|it| it.is(&["target"])).filter_map(paths_in_target).flatten();
        Self {
            files: values(|it| it.may_be_path).map(resolved).chain(indirect).collect(),
            folders: (values(|it| it.is(&INPUT_FOLDERS)).filter(|it| it.is_dir()).map(resolved))
                .collect(),
        }
    }

    fn include(&self, file: &Path) -> bool {
        let is_json = file.extension().is_some_and(|it| it == "json");
        self.files.contains(file) || (is_json && self.folders.iter().any(|it| file.starts_with(it)))
    }
}

/// Takes every string for a path, so that a seed or a certificate is safe under a mistyped key too.
fn paths_in_target(file: &Path) -> Option<Vec<PathBuf>> {
    fn strings(value: &toml::Value) -> Vec<&str> {
        match value {
            toml::Value::Array(items) => items.iter().flat_map(strings).collect(),
            toml::Value::Table(members) => members.values().flat_map(strings).collect(),
            other => other.as_str().into_iter().collect(),
        }
    }
    // A pipe can be read only once.
    let text = file.is_file().then(|| text_file::read(file))?.ok()?;
    let (target, folder) = (toml::Value::Table(text.parse().ok()?), file.parent()?);
    Some(strings(&target).into_iter().map(|name| resolved(&folder.join(name))).collect())
}

/// One name for a file, however it is spelt or linked to, and whether or not it exists yet.
fn resolved(file: &Path) -> PathBuf {
    let in_its_folder = || {
        let file = std::path::absolute(file).ok()?;
        Some(file.parent()?.canonicalize().ok()?.join(file.file_name()?))
    };
    file.canonicalize().ok().or_else(in_its_folder).unwrap_or_else(|| file.into())
}
