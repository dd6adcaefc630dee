//! Anonymous reviews, and the reputation that follows from them.

mod reputation;
mod sync;
mod upload;

pub(crate) use self::reputation::{public, reputation};
pub(crate) use self::sync::{ReviewEntry, serve_reviews};
pub(crate) use self::upload::upload;
