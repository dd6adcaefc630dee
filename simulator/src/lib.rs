//! A deterministic multi-hub simulator for the ANet hub API, wire 3.
//!
//! Record first, judge later. A seed draws a [`Schedule`]; agents play it on a [`Fleet`] of hubs
//! and record a history; named invariants judge that. A violation is shrunk to a few steps.

#![deny(clippy::disallowed_methods, clippy::iter_over_hash_type)]

mod campaign;
mod exhibit;
mod fleet;
mod history;
mod inquest;
mod invariants;
mod narration;
mod network;
mod rare_paths;
mod report;
mod schedule;
mod shrink;
mod trial;
mod workload;
mod world;

pub use campaign::{Campaign, Failure, Outcome, replay};
pub use fleet::{Fleet, Front, LiveHub};
pub use schedule::{FORMAT, MOST_HUBS, Schedule, ScheduleError};
pub use workload::{Scenario, Size};
