//! The hubcheck report model and its renderers.

mod digest;
mod exchange;
mod file;
mod junit;
mod markdown;
mod model;
mod simulation;
mod story;
pub mod terminal;
mod verdict;

pub use exchange::{Body, Encoding, Exchange, Message};
pub use file::{FileError, Form};
pub use model::{
    CheckResult, Coverage, FORMAT, Finding, Level, Outcome, Reach, Reached, Report, Scope, Target,
    TargetKind,
};
pub use simulation::{Call, Exhibit, HubSketch, Invariant, Scene, Series, Simulation};
pub use verdict::{Problem, Verdict};
