//! The hubcheck report model and its renderers.

mod exchange;
mod file;
mod model;
mod simulation;
mod story;
pub mod terminal;
mod verdict;

pub use exchange::{Body, Encoding, Exchange, Message};
pub use file::FileError;
pub use model::{
    CheckResult, Coverage, FORMAT, Finding, Level, Outcome, Reach, Reached, Report, Scope, Target,
    TargetKind,
};
pub use simulation::{Call, Exhibit, HubSketch, Invariant, Scene, Series, Simulation};
pub use verdict::{Problem, Verdict};
