//! The public view of agents: sealed buckets, listings and cards.

mod a2a;
mod bucket;
mod cards;
mod listing;
mod sync;

use hubcheck_wire::b64;
use hubcheck_wire::kel::Kel;
use hubcheck_wire::time::SECOND;
use jiff::Timestamp;
use serde_json::{Value, json};

pub(crate) use self::a2a::a2a_agents;
pub(crate) use self::bucket::{BucketQuery, LARGEST_BOX, SealedEntry, bucket, page};
pub(crate) use self::cards::{CardOffer, card, jwks};
pub(crate) use self::listing::{Filter, Listed, agent, agents, graph, listed};
pub(crate) use self::sync::{CardEntry, serve_cards};
use crate::state::agents::PublishedKeys;

fn rfc3339(ms: u64) -> String {
    let seconds = i64::try_from(ms / SECOND).unwrap_or(i64::MAX);
    Timestamp::from_second(seconds).unwrap_or(Timestamp::MAX).to_string()
}

/// The members by which a reader of either listing can verify an agent and seal to it.
fn key_members(kel: &Kel, keys: &Option<PublishedKeys>, notice: &Option<String>) -> Value {
    let keys = keys.as_ref().map(|keys| &keys.text);
    json!({"kel": b64::encode(kel.bytes()), "keys": keys, "key_state_notice": notice})
}

/// One object with the members of all, less the `null` ones, which stand for absent ones.
fn merged<const N: usize>(objects: [Value; N]) -> Value {
    let members = objects.into_iter().filter_map(|mut it| it.as_object_mut().map(std::mem::take));
    members.flatten().filter(|(_, value)| !value.is_null()).collect()
}
