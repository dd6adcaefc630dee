//! Golden vectors for the ANet hub API, wire 3.

pub mod fixture;
mod folder;
mod generate;
pub mod index;
mod verify;

pub use folder::{FolderError, drift, write};
pub use generate::{Fault, Files, generate, uncovered};
pub use verify::{Error, FileOutcome, Verification, verify};
