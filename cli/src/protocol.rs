//! `hubcheck protocol`: the protocol reference as a folder of Markdown pages.

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use hubcheck_conformance::PROTOCOL_FOLDER;
use hubcheck_protocol::{NOTICE, Reference};
use hubcheck_reports::replace_file;
use hubcheck_reports::terminal::escaped;

use crate::arguments::output_folder;
use crate::console;

#[derive(clap::Args)]
pub struct Args {
    /// The folder to write; the links in a report lead into the default one
    #[arg(long, value_name = "DIR", value_parser = output_folder, default_value = PROTOCOL_FOLDER)]
    out: PathBuf,
}

pub fn execute(Args { out }: Args) -> anyhow::Result<ExitCode> {
    let files = Reference::generate().files();
    for path in files.keys().map(|name| out.join(name)) {
        let is_free = fs::read(&path).map_or(true, |old| old.starts_with(NOTICE.as_bytes()));
        ensure!(is_free, "{} is no page of the reference; give another --out", path.display());
    }
    for (name, text) in &files {
        let path = out.join(name);
        let written = fs::create_dir_all(&out).and_then(|()| replace_file(&path, text));
        written.with_context(|| format!("cannot write {}", path.display()))?;
    }
    let first = out.join("README.md").display().to_string();
    console::print(format!("Wrote {} pages; begin with {}.\n", files.len(), escaped(&first)))?;
    Ok(ExitCode::SUCCESS)
}
