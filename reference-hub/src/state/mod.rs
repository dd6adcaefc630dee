//! Everything that a hub remembers. Nothing here knows a handler.
//!
//! `restart` sorts all of it into what a hub has to keep on disk, and what it may lose.

pub(crate) mod admissions;
pub(crate) mod agents;
pub(crate) mod directory;
pub(crate) mod epochs;
pub(crate) mod ledger;
pub(crate) mod mailboxes;
pub(crate) mod money;
pub(crate) mod peers;
pub(crate) mod quotas;
pub(crate) mod relay;
pub(crate) mod replay;
mod restart;
pub(crate) mod reviews;

use std::net::IpAddr;

use hubcheck_wire::identity::Identity;
use hubcheck_wire::kel::Kel;
use hubcheck_wire::registry::{Bucket, Limits};
use rand::RngExt;
use rand_chacha::ChaCha20Rng;

use self::directory::PeerCard;
use crate::config::HubConfig;
use crate::exchange::Refusal;
use crate::ids::Aid;
use crate::tables::{BucketOwner, Buckets, TokenBucket};

/// Whoever holds the lock on this sees only what is alive at `now`.
pub(crate) struct State {
    pub(crate) now: u64,
    pub(crate) rng: ChaCha20Rng,
    pub(crate) secrets: Secrets,
    pub(crate) limits: Limits,
    pub(crate) fail_next: bool,
    pub(crate) buckets: Buckets,
    pub(crate) replay: replay::Replay,
    pub(crate) admissions: admissions::Admissions,
    pub(crate) agents: agents::Agents,
    pub(crate) directory: directory::Directory,
    pub(crate) relay: relay::Relay,
    pub(crate) money: money::Money,
    pub(crate) reviews: reviews::Reviews,
    pub(crate) federation: peers::Federation,
}

/// The keys of the hub's keyed hashes.
pub(crate) struct Secrets {
    pub(crate) pow_seeds: [u8; 32],
    pub(crate) box_nonces: [u8; 32],
    pub(crate) reviewer_tags: [u8; 32],
}

impl State {
    pub(crate) fn new(now: u64, config: &HubConfig, mut rng: ChaCha20Rng) -> Self {
        let [pow_seeds, box_nonces, reviewer_tags] = std::array::from_fn(|_| rng.random());
        Self {
            now,
            rng,
            secrets: Secrets { pow_seeds, box_nonces, reviewer_tags },
            limits: config.limits.clone(),
            fail_next: false,
            buckets: Buckets::default(),
            replay: replay::Replay::starting_at(now),
            admissions: admissions::Admissions::new(config.admission),
            agents: Default::default(),
            directory: Default::default(),
            relay: Default::default(),
            money: Default::default(),
            reviews: Default::default(),
            federation: peers::Federation::new(&config.federation),
        }
    }

    /// Publishes the epochs of the midnights that have passed, and drops what has fallen due.
    pub(crate) fn advance_to(&mut self, now: u64, hub: &Identity) {
        self.now = now;
        self.money.epochs.catch_up(now, hub, &self.money.ledger, &self.agents, &mut self.rng);
        self.buckets.expire(now);
        self.replay.expire(now);
        self.admissions.expire(now);
        self.relay.expire(now);
        self.money.expire(now);
        self.federation.expire(now);
    }

    /// One owner's bucket of a kind, with the figures now in force.
    pub(crate) fn bucket(&self, kind: Bucket, owner: BucketOwner) -> TokenBucket {
        TokenBucket::new(kind, owner, &self.limits)
    }

    /// Refuses if the bucket is empty, but takes nothing from it.
    pub(crate) fn require_token(&self, bucket: &TokenBucket) -> Result<(), Refusal> {
        self.buckets.require(bucket, 1, self.now)
    }

    pub(crate) fn take_token(&mut self, bucket: &TokenBucket) -> Result<(), Refusal> {
        self.buckets.take(bucket, 1, self.now)
    }

    /// Takes the token that a request costs its client address (AUTH-07).
    pub(crate) fn charge(&mut self, kind: Bucket, client: IpAddr) -> Result<(), Refusal> {
        self.take_token(&self.bucket(kind, BucketOwner::client(client)))
    }

    /// A peer's card of an agent that is not registered here, unless it has been withdrawn.
    pub(crate) fn remote_card(&self, aid: &str) -> Option<&PeerCard> {
        let held = self.directory.peer_cards.get(aid);
        held.filter(|held| !held.is_withdrawn && self.agents.get(aid).is_none())
    }

    /// Those of the remote cards that came with a key set, and so are listed; by AID.
    pub(crate) fn listed_remote_cards(&self) -> impl Iterator<Item = &PeerCard> {
        let cards = self.directory.peer_cards.keys().filter_map(|aid| self.remote_card(aid));
        cards.filter(|card| card.keys.is_some())
    }

    /// The longest history held of an agent that is registered, departed or a peer's (REV-09).
    pub(crate) fn known_kel(&self, aid: &str) -> Option<&Kel> {
        let from_peer = self.directory.peer_cards.get(aid).map(|card| &card.kel);
        from_peer.into_iter().chain(self.agents.held_kel(aid)).max_by_key(|kel| kel.events().len())
    }

    /// Brings the directory and both streams in line with what is now held of an agent. Call it
    /// after a change to its registration, history, key set, card or visibility.
    pub(crate) fn republish(&mut self, aid: &Aid) {
        let (agent, remote) = (self.agents.get(aid), self.remote_card(aid));
        let is_listed_remote = remote.is_some_and(|card| card.keys.is_some());
        let federates = remote.is_some() || agent.is_some_and(|agent| agent.profile.federates());
        self.directory.update(aid, agent, is_listed_remote, self.now);
        self.reviews.share(aid, federates);
    }
}
