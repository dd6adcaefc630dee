//! The `hubcheck` command line.

mod arguments;
mod bench;
mod completions;
mod console;
mod control;
mod explain;
mod findings;
mod fleet;
mod fuzz;
mod gating;
mod half_built;
mod identities;
mod init;
mod judging;
mod list;
mod outputs;
mod protocol;
mod replay;
mod report;
mod run;
mod seed_file;
mod serve;
mod sim;
mod stopping;
mod target;
mod vectors;

use std::process::ExitCode;

use clap::Parser;
use mimalloc::MiMalloc;

/// The exit status for wrong usage or a wrong input file, the same as clap's.
const WRONG_USAGE: u8 = 2;

const EXIT_STATUSES: &str = "\
Exit status:
  0  the hub conforms
  1  the hub broke a `must` rule
  2  wrong usage or input file
  3  inconclusive: unreachable, blocked, interrupted, or nothing ran";

/// Conformance suite and reference hub for the ANet hub API, wire 3.
#[derive(Parser)]
#[command(name = "hubcheck", version, after_help = EXIT_STATUSES)]
enum Command {
    /// Judge a hub
    #[command(after_help = EXIT_STATUSES)]
    Run(Box<run::Args>),
    /// Fuzz a hub's strict decoding at length
    #[command(after_help = EXIT_STATUSES)]
    Fuzz(Box<fuzz::Args>),
    /// Try a saved finding again, signed afresh
    #[command(after_help = EXIT_STATUSES)]
    Replay(Box<replay::Args>),
    /// Run the reference hub
    Serve(serve::Args),
    /// Simulate agents on several hubs, under faults
    #[command(after_help = EXIT_STATUSES)]
    Sim(Box<sim::Args>),
    /// Measure a hub's rates and latencies
    #[command(after_help = bench::EXIT_STATUSES)]
    Bench(Box<bench::Args>),
    /// Write a target file to start from
    Init(init::Args),
    /// Print the AIDs for the operator of a closed hub to admit
    Identities(identities::Args),
    /// Call a hub's control API
    Control(control::Args),
    /// Work on saved reports
    #[command(subcommand)]
    Report(report::Args),
    /// List the checks, or the rules
    List(list::Args),
    /// Describe one rule, check, route, reason code, object, label or promise
    Explain(explain::Args),
    /// Write the protocol reference, from which a hub can be built
    Protocol(protocol::Args),
    /// Work on golden vectors
    #[command(subcommand)]
    Vectors(vectors::Args),
    /// Print a completion script for a shell
    Completions(completions::Args),
}

/// Checks and hubs allocate small pieces on one thread and free them on another, which is slow with
/// the system's allocator.
#[global_allocator]
static ALLOCATOR: MiMalloc = MiMalloc;

#[tokio::main]
async fn main() -> ExitCode {
    let judged = tokio::select! {
        judged = execute(outputs::parse_and_claim()) => judged,
        () = stopping::insistence() => {
            Ok(console::give_up("interrupted again; the hub may keep this run's agents and settings"))
        }
    };
    judged.unwrap_or_else(|error| {
        console::error(format_args!("{error:#}"));
        ExitCode::from(WRONG_USAGE)
    })
}

/// A command returns the status of its judgment; an error means that it was asked wrongly.
async fn execute(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Run(args) => run::execute(*args).await,
        Command::Fuzz(args) => fuzz::execute(*args).await,
        Command::Replay(args) => replay::execute(*args).await,
        Command::Serve(args) => serve::execute(args).await,
        Command::Sim(args) => sim::execute(*args).await,
        Command::Bench(args) => bench::execute(*args).await,
        Command::Init(args) => init::execute(args),
        Command::Identities(args) => identities::execute(args),
        Command::Control(args) => control::execute(args).await,
        Command::Report(args) => report::execute(args),
        Command::List(args) => list::execute(args),
        Command::Explain(args) => explain::execute(args),
        Command::Protocol(args) => protocol::execute(args),
        Command::Vectors(args) => vectors::execute(args),
        Command::Completions(args) => completions::execute(args),
    }
}
