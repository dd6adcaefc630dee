//! Rates and latencies of an ANet hub's main operations, with every answer verified.
//!
//! A [`Bench`] measures an [`Operation`] in rounds. A round's requests are made and signed before
//! its clock starts, and their answers are verified after it stops, so that the [`Figures`] are the
//! hub's and not those of the client's cryptography.

mod bench;
mod drive;
mod figures;
mod lane;
mod operation;

pub use bench::{Bench, Halt};
pub use drive::{Driver, Round, Tasks};
pub use figures::Figures;
pub use operation::Operation;
