//! The routes, reason codes, labels and numbers of the hub API, generated from `registry.json`.
//!
//! [`Registry`] is the whole file as data, members and CBOR objects included.

mod figures;
mod limits;
mod members;
mod model;
mod objects;
#[cfg(test)]
mod property;
mod routing;
#[cfg(test)]
mod tests;

use std::fmt;

use crate::hash::sha256;
use crate::hex;

pub use limits::Limits;
pub use members::{Basis, Body, Field, Kind, Presence, TextFormat};
pub use model::{
    Action, BodyCap, BucketEntry, Code, Endpoint, FORMAT, Figure, Header, HubApi, LeftOut,
    ReasonEntry, Reasons, Registry, RegistryError, RelayAuth, Status,
};
pub use objects::{Key, Keyspace, Object, Tag};
pub use routing::match_template;

include!(concat!(env!("OUT_DIR"), "/registry.rs"));

/// The text of `registry.json`.
pub const SOURCE: &str = include_str!("../../registry.json");

/// The SHA-256 of [`SOURCE`] in hex, by which a report names the registry it was judged against.
pub fn digest() -> String {
    hex::encode(sha256(&[SOURCE.as_bytes()]))
}

impl Reason {
    /// The reason with exactly this code.
    pub fn from_code(code: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|known| known.code() == code)
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.code())
    }
}
