//! `hubcheck completions`: a completion script for a shell.

use std::process::ExitCode;

use clap::CommandFactory;
use clap_complete::Shell;

use crate::{Command, console};

#[derive(clap::Args)]
pub struct Args {
    /// The shell that will load the script
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub fn execute(args: Args) -> anyhow::Result<ExitCode> {
    let (mut command, mut script) = (Command::command(), Vec::new());
    let name = command.get_name().to_owned();
    clap_complete::generate(args.shell, &mut command, name, &mut script);
    console::print(String::from_utf8(script)?)?;
    Ok(ExitCode::SUCCESS)
}
