//! Golden vectors for the ANet hub API, wire 3.

pub mod fixture;
mod folder;
mod generate;
mod golden;
pub mod index;
mod overlay;
mod text;
mod verify;

pub use folder::{FolderError, drift, write};
pub use generate::{Fault, Files, generate, uncovered};
pub use golden::{Golden, Schema, Schemas};
pub use overlay::{Overlaid, overlay};
pub use text::read_text;
pub use verify::{Error, FileOutcome, Verification, verify};
