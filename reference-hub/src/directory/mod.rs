//! The public view of agents: sealed buckets, listings and cards.

mod a2a;
mod bucket;
mod cards;
mod census;
mod index;
mod listing;
mod stream;
mod sync;

use hubcheck_wire::time::SECOND;
use jiff::Timestamp;
use serde_json::Value;

pub(crate) use self::a2a::a2a_agents;
pub(crate) use self::bucket::{Boxed, LARGEST_BOX, Query, bucket, local_entries, page};
pub(crate) use self::cards::{CardOffer, card, jwks};
pub(crate) use self::index::Directory;
pub(crate) use self::listing::{Filter, Listed, agent, agents, graph, listed};
pub(crate) use self::sync::{CardEntry, serve_cards};

fn rfc3339(ms: u64) -> String {
    let seconds = i64::try_from(ms / SECOND).unwrap_or(i64::MAX);
    Timestamp::from_second(seconds).unwrap_or(Timestamp::MAX).to_string()
}

/// The object less its `null` members, which stand for absent ones.
fn without_nulls(mut object: Value) -> Value {
    if let Some(members) = object.as_object_mut() {
        members.retain(|_, value| !value.is_null());
    }
    object
}
