//! `hubcheck report render`: a saved report in other formats.

use std::fs::canonicalize;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::ensure;
use hubcheck_reports::{Form, Report, terminal};

use crate::console;
use crate::outputs::Outputs;

#[derive(clap::Args)]
pub struct Args {
    /// A report that --json saved
    file: PathBuf,
    #[command(flatten)]
    outputs: Outputs,
}

/// Succeeds whatever the verdict, so that a pipeline can publish the report of a failure.
pub fn execute(args: &Args) -> anyhow::Result<ExitCode> {
    let report = Report::read(&args.file)?;
    for (form, file) in args.outputs.files() {
        let is_source =
            canonicalize(file).is_ok_and(|it| canonicalize(&args.file).ok() == Some(it));
        ensure!(
            form == Form::Json || !is_source,
            "{} is the report itself, which would be lost",
            file.display()
        );
    }
    match args.outputs.files().next() {
        Some(_) => args.outputs.save(&report)?,
        None => console::print(terminal::render(&report))?,
    }
    Ok(ExitCode::SUCCESS)
}
