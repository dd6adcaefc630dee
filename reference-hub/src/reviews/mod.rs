//! Anonymous reviews, and the reputation that follows from them.

mod reputation;
mod sync;
mod table;
mod upload;

pub(crate) use self::reputation::{Rating, public, reputation};
pub(crate) use self::sync::{ReviewEntry, serve_reviews};
pub(crate) use self::table::Reviews;
pub(crate) use self::upload::upload;
