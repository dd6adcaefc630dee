//! Measures each speed target beside its baseline, and prints a table. See `docs/performance.md`.

mod commands;
mod crowd;
mod files;
mod hub;
mod peers;
mod process;
mod proof;
mod row;
mod worker;

use std::process::ExitCode;

use clap::{Parser, ValueEnum};
use mimalloc::MiMalloc;

use crate::row::Row;

/// Needs Linux, a quiet machine with two cores, and a release build of `hubcheck`.
#[derive(Parser)]
struct Args {
    /// What to measure [default: everything]
    groups: Vec<Group>,
    /// Passed by `cargo bench`.
    #[arg(long = "bench", hide = true)]
    _bench: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Group {
    /// Polls and sends on one core
    Hub,
    /// Each operation among 100,000 agents
    Crowd,
    /// The memory that the largest envelope takes
    Envelope,
    /// Proof of work
    Proof,
    /// Replaying vectors; needs `hurl`
    Replay,
    /// Fuzzing; needs `schemathesis`
    Fuzz,
    /// The simulator
    Sim,
    /// The default embedded run
    Run,
    /// Working on reports and generating vectors
    Files,
}

/// As in `hubcheck`, so that a baseline has the same allocator as the figure beside it.
#[global_allocator]
static ALLOCATOR: MiMalloc = MiMalloc;

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let Args { groups, .. } = Args::parse();
    let mut status = ExitCode::SUCCESS;
    println!("{}", row::HEAD);
    for group in if groups.is_empty() { Group::value_variants() } else { &groups } {
        match group.measure().await {
            Ok(rows) => rows.iter().for_each(|row| println!("{row}")),
            Err(error) => {
                eprintln!("not measured: {error:#}");
                status = ExitCode::FAILURE;
            }
        }
    }
    status
}

impl Group {
    async fn measure(self) -> anyhow::Result<Vec<Row>> {
        match self {
            Self::Hub => hub::rates().await,
            Self::Crowd => crowd::costs().await,
            Self::Envelope => hub::envelope().await,
            Self::Proof => proof::rates().await,
            Self::Replay => peers::replay(),
            Self::Fuzz => peers::fuzz(),
            Self::Sim => commands::sim(),
            Self::Run => commands::run(),
            Self::Files => files::times(),
        }
    }
}
