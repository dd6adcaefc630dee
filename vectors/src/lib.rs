//! Golden vectors for the ANet hub API, wire 3.

pub mod fixture;
mod verify;

pub use verify::{Error, FileOutcome, Verification, verify};
