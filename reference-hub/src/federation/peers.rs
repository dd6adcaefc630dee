//! The peer table and the two switches (PEER-01, PEER-02).

use std::sync::Arc;

use hubcheck_client::operator::Peer;
use hubcheck_wire::registry::Route;
use hubcheck_wire::time::CLOCK_SKEW;
use tokio::sync::Mutex;

use super::homes::Homes;
use super::pins::Pin;
use super::streams::Cursors;
use crate::FederationConfig;
use crate::state::Aid;
use crate::tables::Budget;

/// What a hub remembers about its peers.
pub(crate) struct Federation {
    delivery: bool,
    discovery: bool,
    /// In the operator's order, which breaks ties (FWD-15).
    entries: Vec<Entry>,
    /// The bytes of peers' bodies that are held at present (PEER-10).
    pub(super) held_bytes: Budget,
    pub(crate) homes: Homes,
}

/// The way to one peer. Cheap to clone.
#[derive(Clone)]
pub(crate) struct Link {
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

pub(super) struct Entry {
    link: Link,
    pub(super) pin: Pin,
    /// The latest time at which this hub has signed for the peer (PEER-17).
    pub(super) signed_at: u64,
    /// The `max_bits` that the peer last stated (FDIR-06).
    pub(super) max_bits: u64,
    pub(super) cursors: Arc<Mutex<Cursors>>,
}

impl Switch {
    pub(super) fn of(route: Route) -> Self {
        match route {
            Route::FedForward | Route::FedBucket | Route::FedStatus => Self::Delivery,
            Route::FedCards | Route::FedReviews => Self::Discovery,
            _ => Self::Either,
        }
    }
}

impl Federation {
    pub(crate) fn new(config: &FederationConfig) -> Self {
        let mut federation = Self {
            delivery: config.delivery,
            discovery: config.discovery,
            entries: Vec::new(),
            held_bytes: Budget::default(),
            homes: Homes::new(),
        };
        config.peers.iter().for_each(|peer| federation.list(peer));
        federation
    }

    /// The operator's action: lists a peer, and turns both switches on.
    pub(crate) fn add(&mut self, peer: &Peer) -> Result<(), String> {
        FederationConfig::check_peer(peer)?;
        let most = FederationConfig::MOST_PEERS;
        if self.entries.len() >= most && self.entry(&peer.aid).is_none() {
            return Err(format!("the peer table is full; it holds {most} hubs"));
        }
        self.list(peer);
        (self.delivery, self.discovery) = (true, true);
        Ok(())
    }

    /// Starts each peer's signing times afresh, after the operator has set the clock far back.
    pub(crate) fn rewind_to(&mut self, now: u64) {
        let ahead = |entry: &&mut Entry| entry.signed_at > now.saturating_add(CLOCK_SKEW);
        let entries = self.entries.iter_mut().filter(ahead);
        entries.for_each(|entry| entry.signed_at = 0);
    }

    /// Every peer in the table's order, or none while the switch is off.
    pub(crate) fn peers(&self, switch: Switch) -> Vec<Link> {
        self.links(switch).cloned().collect()
    }

    /// The peer with this AID, while the switch is on.
    pub(crate) fn peer(&self, aid: &str, switch: Switch) -> Option<Link> {
        self.links(switch).find(|link| *link.aid == *aid).cloned()
    }

    pub(super) fn entry(&mut self, aid: &str) -> Option<&mut Entry> {
        self.entries.iter_mut().find(|it| *it.link.aid == *aid)
    }

    fn links(&self, switch: Switch) -> impl Iterator<Item = &Link> {
        let on = match switch {
            Switch::Delivery => self.delivery,
            Switch::Discovery => self.discovery,
            Switch::Either => self.delivery || self.discovery,
        };
        let entries = self.entries.iter().filter(move |_| on);
        entries.map(|entry| &entry.link)
    }

    /// A peer that is listed again moves to the new endpoint. Its pin only ever grows (PEER-15).
    fn list(&mut self, peer: &Peer) {
        let link = Link {
            aid: peer.aid.as_str().into(),
            endpoint: peer.endpoint.trim_end_matches('/').into(),
        };
        match self.entry(&peer.aid) {
            Some(entry) => {
                entry.link = link;
                entry.pin.forget_fetches();
            }
            None => self.entries.push(Entry {
                link,
                pin: Pin::default(),
                signed_at: 0,
                max_bits: u64::MAX,
                cursors: Arc::default(),
            }),
        }
    }
}
