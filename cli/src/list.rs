//! `hubcheck list`: the catalogue, one entry a line.

use std::process::ExitCode;

use hubcheck_conformance::{Check, Options, Rule, catalogue};

use crate::console;

#[derive(clap::Args)]
pub struct Args {
    /// List only the checks that `run --only GLOB` selects
    #[arg(value_name = "GLOB")]
    only: Vec<String>,
    /// List the rules instead
    #[arg(long, conflicts_with = "only")]
    rules: bool,
}

pub fn execute(args: Args) -> anyhow::Result<ExitCode> {
    let rows: Vec<_> = if args.rules {
        Rule::all().map(|rule| (rule.id.clone(), rule.level(), rule.text.clone())).collect()
    } else {
        let options = Options { only: args.only, slow: true, ..Options::default() };
        let checks = options.select(&catalogue())?;
        checks.iter().map(|check| (check.id.clone(), check.level(), proves(check))).collect()
    };
    let width = rows.iter().map(|(id, ..)| id.len()).max().unwrap_or_default();
    let lines = rows.iter().map(|(id, level, rest)| format!("{id:width$}  {level:6}  {rest}\n"));
    console::print(lines.collect::<String>())?;
    Ok(ExitCode::SUCCESS)
}

fn proves(check: &Check) -> String {
    check.rules.join(" ") + if check.is_slow() { " (slow)" } else { "" }
}
