//! The hubcheck report model and its renderers.

mod diff;
mod digest;
mod exchange;
mod file;
mod gate;
mod html;
mod junit;
mod known;
mod markdown;
mod model;
mod shard;
mod simulation;
mod story;
pub mod terminal;
mod verdict;

pub use diff::{Change, ChangeKind, Diff};
pub use digest::counted;
pub use exchange::{Body, Encoding, Exchange, Message};
pub use file::{FileError, Form};
pub use gate::{Decision, Floor, Gate, Refusal};
pub use known::{KnownFailures, KnownFailuresError};
pub use model::{
    CheckResult, Coverage, FORMAT, Finding, Level, Outcome, Reach, Reached, Report, Scope, Stumble,
    Target, TargetKind, check_names,
};
pub use shard::{MergeError, Part, Shard, merge};
pub use simulation::{Call, Exhibit, HubSketch, Invariant, Scene, Series, Simulation};
pub use verdict::{Problem, Verdict};
