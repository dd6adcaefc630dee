//! `hubcheck report render`: a saved report in other formats.

use std::path::PathBuf;
use std::process::ExitCode;

use hubcheck_reports::Report;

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
    let text = if args.outputs.is_empty() { args.outputs.text(&report) } else { String::new() };
    args.outputs.publish(&report, &text)?;
    Ok(ExitCode::SUCCESS)
}
