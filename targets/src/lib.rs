//! The hub that a command works on: reaching or starting it, preparing it, and putting it back.
//!
//! [`Access`] holds what the user gave, and opens it as a [`Target`]. A [`Preparer`] makes that
//! hub ready as far as its operator can, and [`AsFound`] undoes that. Nothing here judges.

mod access;
mod as_found;
mod commands;
mod file;
mod preparer;
pub mod settings;
mod supervisor;
mod target;
pub mod text_file;
pub mod transcript;

pub use access::Access;
pub use as_found::AsFound;
pub use file::TargetFile;
pub use preparer::{AMPLE, Preparer, ample, ample_rates, is_ample};
pub use target::Target;
