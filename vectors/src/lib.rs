//! Golden vectors for the ANet hub API, wire 3.

mod built_in;
mod diff;
pub mod fixture;
mod folder;
mod generate;
mod golden;
pub mod index;
mod overlay;
mod place;
mod snapshot;
mod source;
mod text;
mod validator;
mod verify;
mod wording;

pub use built_in::changes_since;
pub use diff::{Diff, Impact, RegistryChange};
pub use folder::{FolderError, drift, write};
pub use generate::{Files, Mistake, generate, uncovered};
pub use golden::{Golden, Schema, Schemas};
pub use overlay::{Overlaid, overlay};
pub use source::{SourceError, read_registry};
pub use text::read_text;
pub use verify::{Error, FileOutcome, Verification, verify};
pub use wording::with_figures;
