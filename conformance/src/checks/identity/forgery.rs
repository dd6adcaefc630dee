//! Key histories with exactly one fault, and ids and signatures that fit it.

use hubcheck_client::Agent;
use hubcheck_wire::cbor::{Item, Map};
use hubcheck_wire::identity::Identity;
use hubcheck_wire::kel::{self, KeyEvent, SignedEvent};
use hubcheck_wire::sign::SigningKey;

/// The keys of a KeyEvent map.
pub(super) mod event {
    pub const TAG: u64 = 0;
    pub const AID: u64 = 1;
    pub const SEQ: u64 = 2;
    pub const PREV: u64 = 3;
    pub const KIND: u64 = 4;
    pub const KEYS: u64 = 5;
    pub const NEXT: u64 = 6;
    pub const KT: u64 = 7;
    pub const TS: u64 = 8;
    pub const WITNESSES: u64 = 9;
    pub const RETIRED: u64 = 10;
    pub const TOAD: u64 = 11;
    pub const EMERGENCY: u64 = 12;
    pub const UNDEFINED: u64 = 64;
}

/// The keys of a SignedEvent map.
pub(super) mod signed {
    pub const EVENT: u64 = 1;
    pub const SIG: u64 = 2;
    pub const ID: u64 = 3;
}

/// An agent's history and a valid next event, to be broken in one place.
pub(super) struct Draft {
    pub identity: Identity,
    pub next: KeyEvent,
    pub hub: String,
}

impl Draft {
    pub fn of(agent: &Agent) -> Self {
        let (identity, hub) = (agent.identity.clone(), agent.hub());
        let next = identity.next_rotation(Some(hub.aid()), hub.clock().now_ms());
        Self { identity, next, hub: hub.aid().to_owned() }
    }

    /// The next event as a valid rotation.
    pub fn rot(&self) -> Map {
        self.next.to_map()
    }

    /// The next event as a valid deactivation.
    pub fn dip(&self) -> Map {
        let bare = self.rot().without(event::NEXT).without(event::WITNESSES).without(event::TOAD);
        bare.with(event::KIND, "dip")
    }

    /// The key that the next event reveals.
    pub fn key(&self) -> SigningKey {
        self.identity.key_at(self.next.seq)
    }

    /// The time of the last event so far.
    pub fn last_ts(&self) -> u64 {
        self.identity.events().last().map_or(0, |last| last.event.ts)
    }

    /// The valid rotation as a SignedEvent.
    pub fn signed_rot(&self) -> Map {
        SignedEvent::sign_bytes(&self.rot().encode(), &self.key())
    }

    /// The history with a rotation in which `key` is set to `value`.
    pub fn rot_with(&self, key: u64, value: impl Into<Item>) -> Vec<u8> {
        self.then(&self.rot().with(key, value).encode())
    }

    /// The history with a deactivation in which `key` is set to `value`.
    pub fn dip_with(&self, key: u64, value: impl Into<Item>) -> Vec<u8> {
        self.then(&self.dip().with(key, value).encode())
    }

    /// The history with the valid rotation, in whose SignedEvent `key` is set to `value`.
    pub fn signed_with(&self, key: u64, value: impl Into<Item>) -> Vec<u8> {
        self.followed_by([self.signed_rot().with(key, value)])
    }

    /// The history with any bytes as its next event.
    pub fn then(&self, event: &[u8]) -> Vec<u8> {
        self.then_by(event, &self.key())
    }

    /// Like [`Draft::then`], signed by another key.
    pub fn then_by(&self, event: &[u8], key: &SigningKey) -> Vec<u8> {
        self.followed_by([SignedEvent::sign_bytes(event, key)])
    }

    /// The history with any further SignedEvent maps.
    pub fn followed_by(&self, more: impl IntoIterator<Item = Map>) -> Vec<u8> {
        kel::encode(self.identity.events().iter().map(SignedEvent::to_map).chain(more))
    }
}

/// The same map with its keys in descending order, which is not deterministic CBOR.
pub(in crate::checks) fn loosely_encoded(map: &Map) -> Vec<u8> {
    let mut entries: Vec<_> = map.entries().collect();
    entries.reverse();
    map_of(&entries)
}

/// The same map with its last entry written twice.
pub(super) fn with_repeated_key(map: &Map) -> Vec<u8> {
    let entries: Vec<_> = map.entries().chain(map.entries().last()).collect();
    map_of(&entries)
}

fn map_of(entries: &[(&[u8], &[u8])]) -> Vec<u8> {
    let mut bytes = Item::map_head(entries.len()).encode();
    bytes.extend(entries.iter().flat_map(|&(key, value)| [key, value].concat()));
    bytes
}
