//! The hubcheck report model and its renderers.

mod answer;
mod breach;
mod causes;
mod decision;
mod diff;
mod digest;
mod excerpt;
mod exchange;
mod expectation;
mod exploration;
mod file;
mod gate;
mod guidance;
mod html;
mod junit;
mod known;
mod markdown;
mod member;
mod model;
mod promise;
mod shard;
mod simulation;
mod story;
pub mod terminal;
mod verdict;

pub use causes::{Cause, Consequence, Evidence, Spot};
pub use decision::{Condition, Decision};
pub use diff::{Change, ChangeKind, Diff};
pub use digest::counted;
pub use excerpt::{Excerpt, Marked};
pub use exchange::{Body, Encoding, Exchange, Message};
pub use expectation::Expectation;
pub use exploration::{CellState, Exploration};
pub use file::{FileError, Form, replace_file};
pub use gate::{Floor, Gate, NO_FEDERATION, Refusal};
pub use guidance::{AbsentRoutes, Advice, NextPart};
pub use known::{KnownFailures, KnownFailuresError};
pub use model::{
    CheckResult, Coverage, FORMAT, Finding, Level, Outcome, Reach, Reached, Report, RunOptions,
    Scope, Target, TargetKind, WrongAnswer, check_names,
};
pub use promise::{NO_KEY_ROTATION, NOT_DURABLE, Promise, Standing};
pub use shard::{MergeError, Part, Shard, merge};
pub use simulation::{Call, Exhibit, HubSketch, Invariant, Scene, Series, Simulation};
pub use verdict::{Problem, Verdict};
