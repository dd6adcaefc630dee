//! The peer table and the two switches (PEER-01, PEER-02), and what has been learned from peers.

use std::sync::{Arc, Weak};

use hubcheck_common::operator::Peer;
use hubcheck_wire::kel::Kel;
use hubcheck_wire::keyset::Mailbox;
use hubcheck_wire::registry::constant::SIGNATURE_SKEW_MS;
use tokio::sync::Mutex;

use crate::config::FederationConfig;
use crate::ids::{Aid, CapId};
use crate::tables::Expiring;

#[derive(Default)]
pub(crate) struct Federation {
    pub(super) delivery: bool,
    pub(super) discovery: bool,
    /// In the operator's order, which breaks ties (FWD-15).
    pub(super) records: Vec<PeerRecord>,
    /// The size of each peer's request body, for as long as its handler holds it (PEER-10).
    pub(crate) held_bodies: Vec<Weak<u64>>,
    /// Remote agents that a lookup has found: the home, and the key that signs capabilities.
    pub(crate) homes: Expiring<Aid, (Aid, Mailbox)>,
    /// Capabilities that a home has refused, until they expire (FWD-23).
    pub(crate) refused_caps: Expiring<RefusedCap, ()>,
}

/// The home, owner, epoch and id. A new epoch may use an id again (REVK-08).
pub(crate) type RefusedCap = (Aid, Aid, u64, CapId);

/// Cheap to clone.
#[derive(Clone, Default)]
pub(crate) struct PeerAddress {
    pub(crate) aid: Aid,
    /// The base URL, without a trailing slash.
    pub(crate) endpoint: Arc<str>,
}

/// What has to be on for a route to be served or called.
#[derive(Clone, Copy)]
pub(crate) enum Switch {
    Delivery,
    Discovery,
    Either,
}

#[derive(Default)]
pub(crate) struct PeerRecord {
    pub(super) address: PeerAddress,
    /// The pinned key history (PEER-13).
    pub(crate) kel: Option<Kel>,
    pub(crate) fetched_at: Option<u64>,
    /// When the hub last began a pause in fetching that history.
    pub(crate) paused_at: Option<u64>,
    /// The latest time at which this hub has signed for the peer (PEER-17).
    pub(crate) signed_at: u64,
    /// The `max_bits` that the peer last stated (FDIR-06).
    pub(crate) max_bits: Option<u64>,
    pub(crate) cursors: Arc<Mutex<Cursors>>,
}

/// How far one peer's streams have been read.
#[derive(Default)]
pub(crate) struct Cursors {
    pub(crate) cards: u64,
    pub(crate) reviews: u64,
    /// The rounds since the cards were last read from the start.
    pub(crate) rounds: u64,
}

impl Federation {
    pub(super) fn new(config: &FederationConfig) -> Self {
        let &FederationConfig { delivery, discovery, .. } = config;
        let mut federation = Self { delivery, discovery, ..Self::default() };
        config.peers.iter().for_each(|peer| federation.list(peer));
        federation
    }

    /// The operator's action: lists a peer, and turns both switches on.
    pub(crate) fn add(&mut self, peer: &Peer) -> Result<(), String> {
        FederationConfig::check_peer(peer)?;
        let most = FederationConfig::MOST_PEERS;
        if self.records.len() >= most && self.record(&peer.aid).is_none() {
            return Err(format!("the peer table is full; it holds {most} hubs"));
        }
        self.list(peer);
        (self.delivery, self.discovery) = (true, true);
        Ok(())
    }

    /// Starts each peer's signing times afresh, after the operator has set the clock far back.
    pub(crate) fn rewind_to(&mut self, now: u64) {
        let latest = now.saturating_add(SIGNATURE_SKEW_MS);
        self.records.iter_mut().filter(|it| it.signed_at > latest).for_each(|it| it.signed_at = 0);
    }

    /// Every peer in the table's order, or none while the switch is off.
    pub(crate) fn peers(&self, switch: Switch) -> Vec<PeerAddress> {
        let is_on = match switch {
            Switch::Delivery => self.delivery,
            Switch::Discovery => self.discovery,
            Switch::Either => self.delivery || self.discovery,
        };
        self.records.iter().filter(|_| is_on).map(|record| record.address.clone()).collect()
    }

    /// The peer with this AID, while the switch is on.
    pub(crate) fn peer(&self, aid: &str, switch: Switch) -> Option<PeerAddress> {
        self.peers(switch).into_iter().find(|peer| *peer.aid == *aid)
    }

    pub(crate) fn record(&mut self, aid: &str) -> Option<&mut PeerRecord> {
        self.records.iter_mut().find(|record| *record.address.aid == *aid)
    }

    pub(super) fn expire(&mut self, now: u64) {
        self.held_bodies.retain(|size| size.strong_count() > 0);
        self.homes.expire(now);
        self.refused_caps.expire(now);
    }

    /// A peer that is listed again moves to the new endpoint, and keeps its pin (PEER-15).
    fn list(&mut self, Peer { aid, endpoint }: &Peer) {
        let endpoint = endpoint.trim_end_matches('/').into();
        let address = PeerAddress { aid: aid.as_str().into(), endpoint };
        match self.record(aid) {
            Some(held) => (held.address, held.fetched_at, held.paused_at) = (address, None, None),
            None => self.records.push(PeerRecord { address, ..PeerRecord::default() }),
        }
    }
}
