//! Everything that a hub remembers.

use std::net::IpAddr;
use std::sync::Arc;

use hubcheck_wire::registry::{Bucket, Limits};
use rand::RngExt;
use rand_chacha::ChaCha20Rng;

use crate::HubConfig;
use crate::auth::Replay;
use crate::directory::Directory;
use crate::exchange::Refusal;
use crate::federation::Federation;
use crate::money::Money;
use crate::registration::{Agents, Door};
use crate::relay::Relay;
use crate::reviews::Reviews;
use crate::tables::{Buckets, Holder, Meter};

/// An agent's or a hub's identifier, shared between the tables that name it.
pub(crate) type Aid = Arc<str>;
/// A capability's id, unique only for one owner.
pub(crate) type CapId = [u8; 16];

/// Whoever holds the lock on this sees only what is alive at `now`.
pub(crate) struct State {
    pub(crate) now: u64,
    pub(crate) rng: ChaCha20Rng,
    pub(crate) limits: Limits,
    pub(crate) fail_next: bool,
    pub(crate) buckets: Buckets,
    pub(crate) replay: Replay,
    pub(crate) money: Money,
    pub(crate) door: Door,
    pub(crate) agents: Agents,
    pub(crate) directory: Directory,
    pub(crate) reviews: Reviews,
    pub(crate) relay: Relay,
    pub(crate) federation: Federation,
}

impl State {
    pub(crate) fn new(now: u64, config: &HubConfig, mut rng: ChaCha20Rng) -> Self {
        Self {
            now,
            limits: config.limits.clone(),
            fail_next: false,
            buckets: Buckets::new(),
            replay: Replay::starting_at(now),
            money: Money::new(now),
            door: Door::new(config.admission, rng.random()),
            agents: Agents::new(),
            directory: Directory::new(rng.random()),
            reviews: Reviews::new(rng.random()),
            relay: Relay::new(),
            federation: Federation::new(&config.federation),
            rng,
        }
    }

    /// Drops what has fallen due. Each entry is dropped once, so this adds a constant to the cost
    /// of having made it.
    pub(crate) fn advance_to(&mut self, now: u64) {
        self.now = now;
        self.buckets.expire(now);
        self.replay.expire(now);
        self.money.expire(now);
        self.door.expire(now);
        self.agents.expire(now);
        self.relay.expire(now);
        self.federation.homes.expire(now);
    }

    pub(crate) fn meter(&self, bucket: Bucket, holder: Holder) -> Meter {
        Meter::new(bucket, holder, &self.limits)
    }

    /// Takes the token that a request costs its client address (AUTH-07).
    pub(crate) fn charge(&mut self, bucket: Bucket, client: IpAddr) -> Result<(), Refusal> {
        self.buckets.take(&self.meter(bucket, Holder::client(client)), 1, self.now)
    }
}
