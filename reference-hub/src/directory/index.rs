//! The orders in which agents are served, and the cards learned from peers.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use hubcheck_wire::card::Card;
use hubcheck_wire::directory;
use hubcheck_wire::kel::Kel;

use super::census::Census;
use super::stream::CardStream;
use crate::registration::{Published, weight};
use crate::state::{Aid, State};

pub(crate) struct Directory {
    /// The registered agents that have a key set (DIR-04).
    pub(super) by_hash: BTreeMap<[u8; 32], Aid>,
    /// The agents, local or learned, that have a listed card and a key set.
    pub(super) with_cards: BTreeSet<Aid>,
    /// Those of them that are not registered here.
    pub(super) remote: BTreeSet<Aid>,
    pub(super) learned: BTreeMap<Aid, Arc<Learned>>,
    /// Their weight.
    pub(super) learned_bytes: usize,
    pub(super) stream: CardStream,
    /// Keys the nonces of boxes.
    pub(super) secret: [u8; 32],
    census: Census,
}

/// What a peer has said about one of its agents.
#[derive(Clone)]
pub(crate) struct Learned {
    pub(crate) peer: Aid,
    pub(crate) kel: Kel,
    pub(crate) card: Card,
    pub(crate) keys: Option<Arc<Published>>,
    /// The URL of the agent's hub (FSYNC-12).
    pub(crate) home: String,
    pub(super) notice: Option<String>,
    pub(super) verified_at: u64,
    /// The card's `seq` and the history still bind (FSYNC-13).
    pub(super) is_withdrawn: bool,
}

impl Learned {
    pub(super) fn weight(&self) -> usize {
        let texts = self.home.len() + self.notice.as_ref().map_or(0, String::len);
        weight::of_signed(&self.kel, self.keys.as_deref(), Some(&self.card)) + texts
    }
}

impl Directory {
    pub(crate) fn new(secret: [u8; 32]) -> Self {
        Self {
            by_hash: BTreeMap::new(),
            with_cards: BTreeSet::new(),
            remote: BTreeSet::new(),
            learned: BTreeMap::new(),
            learned_bytes: 0,
            stream: CardStream::default(),
            secret,
            census: Census::default(),
        }
    }

    /// DIR-20.
    pub(crate) fn max_bits(&self) -> u64 {
        self.census.max_bits()
    }

    /// How many agents of peers are in the listings (META-02).
    pub(crate) fn federated_agents(&self) -> usize {
        self.remote.len()
    }
}

impl State {
    /// A peer's card of an agent that is not registered here, unless it has been withdrawn.
    pub(crate) fn remote_card(&self, aid: &str) -> Option<&Arc<Learned>> {
        let learned = self.directory.learned.get(aid);
        learned.filter(|learned| !learned.is_withdrawn && self.agents.get(aid).is_none())
    }

    /// The longest history held of an agent that is registered, departed or a peer's (REV-09).
    pub(crate) fn known_kel(&self, aid: &str) -> Option<&Kel> {
        let learned = self.directory.learned.get(aid).map(|learned| &learned.kel);
        let held = learned.into_iter().chain(self.agents.held_kel(aid));
        held.max_by_key(|kel| kel.events().len())
    }

    /// Brings every index and both streams in line with what is now held of an agent. Call it
    /// after a change to its registration, history, key set, card or visibility.
    pub(crate) fn republish(&mut self, aid: &Aid) {
        let agent = self.agents.get(aid);
        let remote = self.remote_card(aid);
        let has_entry = agent.is_some_and(|agent| agent.keys.is_some());
        let has_card = has_entry && agent.is_some_and(|agent| agent.listed_card().is_some());
        let is_remote = remote.is_some_and(|learned| learned.keys.is_some());
        let federates = remote.is_some() || agent.is_some_and(|agent| agent.profile.federates());

        let (hash, index) = (directory::hash(aid), &mut self.directory);
        if has_entry {
            index.by_hash.insert(hash, aid.clone());
        } else {
            index.by_hash.remove(&hash);
        }
        include(&mut index.with_cards, aid, has_card || is_remote);
        include(&mut index.remote, aid, is_remote);
        index.census.set(hash, has_entry || is_remote);
        index.stream.update(aid, agent, self.now);
        self.reviews.share(aid, federates);
    }
}

fn include(set: &mut BTreeSet<Aid>, aid: &Aid, belongs: bool) {
    if belongs {
        set.insert(aid.clone());
    } else {
        set.remove(aid);
    }
}
