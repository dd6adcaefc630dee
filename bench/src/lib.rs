//! Rates and latencies of an ANet hub's main operations, with every answer verified.
//!
//! A [`Bench`] measures an [`Operation`] in rounds. A round's requests are made and signed before
//! its clock starts, and their answers are verified after it stops, so that the [`Figures`] are the
//! hub's and not those of the client's cryptography.

mod bench;
mod drive;
mod figures;
mod operation;
mod pair;
mod raw;
mod results;

pub use bench::{Bench, Unmeasured};
pub use drive::{Driver, Round, TaskDriver};
pub use figures::Figures;
pub use operation::Operation;
pub use raw::{Framing, RawConnection, RawDriver, RawTransport};
pub use results::Results;
