//! `hubcheck report`: work on saved reports.

mod render;

use std::process::ExitCode;

use crate::{console, gating};

#[derive(clap::Subcommand)]
pub enum Args {
    #[command(flatten)]
    Gating(gating::Command),
    /// Print a saved report, or save it in other formats
    Render(render::Args),
    /// Print the JSON Schema of a report
    Schema,
}

pub fn execute(args: Args) -> anyhow::Result<ExitCode> {
    match args {
        Args::Gating(command) => command.execute(),
        Args::Render(args) => render::execute(&args),
        Args::Schema => {
            console::print(hubcheck_reports::Report::schema()).map(|()| ExitCode::SUCCESS)
        }
    }
}
