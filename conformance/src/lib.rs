//! The rule catalogue, checks and scheduler that judge an ANet hub.
//!
//! A [`Rule`] is data. A [`Check`] is a short story that proves some rules on a [`Trial`].
//! [`run`] places each check on the [`Target`] as far as the target allows, and reports.

mod absence;
mod api_part;
mod area;
mod check;
mod checks;
mod contract;
mod coverage;
mod fixtures;
mod fuzz;
mod header_values;
mod options;
mod preflight;
mod rules;
mod schedule;
mod trial;
mod universal;
mod wire_one;

pub use absence::count_opened;
pub use api_part::{ApiPart, Omission};
pub use area::Area;
pub use check::Check;
pub use checks::exploring::{SavedCell, SavedCells};
pub use checks::{catalogue, catalogue_with};
pub use contract::Contract;
pub use fixtures::{FixtureError, load_fixtures};
pub use fuzz::{Campaign, FuzzLog, SavedCase};
pub use hubcheck_targets::Target;
pub use options::{Options, SelectionError};
pub use preflight::connect_afresh;
pub use rules::{Basis, PROTOCOL_FOLDER, Rule};
pub use schedule::{Progress, covers_catalogue, run};
pub use trial::{Answer, Judge, Lease, Step, Stop, Trial};
