//! The order of directory entries, the stream of this hub's cards, and the cards of peers.

use std::collections::{BTreeMap, BTreeSet};

use hubcheck_wire::card::Card;
use hubcheck_wire::directory;
use hubcheck_wire::hash::sha256;
use hubcheck_wire::kel::Kel;
use itertools::Itertools;

use super::agents::{Agent, Profile, PublishedKeys};
use crate::ids::Aid;
use crate::tables::Feed;

/// DIR-20: the fewest entries among which a reader's interest has to hide.
const CROWD: usize = 32;

#[derive(Default)]
pub(crate) struct Directory {
    /// The registered agents that have a key set (DIR-04).
    pub(crate) by_hash: BTreeMap<[u8; 32], Aid>,
    /// Their hashes, and those of peers' listed agents.
    counted: BTreeSet<[u8; 32]>,
    /// Worked out when it is first needed after `counted` has changed.
    max_bits: Option<u64>,
    /// The latest event of each agent that has ever published a card (FSYNC-03 to FSYNC-05).
    pub(crate) card_stream: Feed<(Aid, CardEvent)>,
    stream_positions: BTreeMap<Aid, u64>,
    pub(crate) peer_cards: BTreeMap<Aid, PeerCard>,
}

#[derive(PartialEq)]
pub(crate) enum CardEvent {
    /// The card and the key set are the agent's present ones, and have this digest.
    Published([u8; 32]),
    Withdrawn {
        reason: &'static str,
        at: u64,
    },
}

/// What a peer has said about one of its agents.
pub(crate) struct PeerCard {
    pub(crate) peer: Aid,
    pub(crate) kel: Kel,
    pub(crate) card: Card,
    pub(crate) profile: Profile,
    pub(crate) keys: Option<PublishedKeys>,
    /// The URL of the agent's hub (FSYNC-12).
    pub(crate) home: String,
    pub(crate) notice: Option<String>,
    pub(crate) verified_at: u64,
    /// The card's `seq` and the history still bind (FSYNC-13).
    pub(crate) is_withdrawn: bool,
}

impl Directory {
    /// DIR-20: the longest prefix at which every bucket holds a crowd.
    pub(crate) fn max_bits(&mut self) -> u64 {
        let all_hold_a_crowd = |&bits: &u32| {
            let prefix = |hash: &[u8; 32]| u16::from_be_bytes([hash[0], hash[1]]) >> (16 - bits);
            let sizes = self.counted.iter().map(prefix).dedup_with_count();
            sizes.filter(|&(size, _)| size >= CROWD).count() == 1 << bits
        };
        *self.max_bits.get_or_insert_with(|| (1..=16).take_while(all_hold_a_crowd).count() as u64)
    }

    pub(super) fn update(&mut self, aid: &Aid, agent: Option<&Agent>, is_remote: bool, now: u64) {
        let (hash, has_entry) = (directory::hash(aid), agent.is_some_and(|it| it.keys.is_some()));
        match has_entry {
            true => self.by_hash.insert(hash, aid.clone()),
            false => self.by_hash.remove(&hash),
        };
        let has_changed = match has_entry || is_remote {
            true => self.counted.insert(hash),
            false => self.counted.remove(&hash),
        };
        self.max_bits.take_if(|_| has_changed);
        self.announce(aid, CardEvent::of(agent, now));
    }

    /// Moves the agent to the end of the stream if peers now have something else to hear.
    fn announce(&mut self, aid: &Aid, event: CardEvent) {
        let position = self.stream_positions.get(aid).copied();
        let is_news = match position.and_then(|position| self.card_stream.get(position)) {
            Some((_, told @ CardEvent::Published(_))) => *told != event,
            _ => matches!(event, CardEvent::Published(_)),
        };
        if is_news {
            position.inspect(|&position| self.card_stream.remove(position));
            self.stream_positions.insert(aid.clone(), self.card_stream.push((aid.clone(), event)));
        }
    }
}

impl CardEvent {
    fn of(agent: Option<&Agent>, now: u64) -> Self {
        let reason = match agent {
            None => "deregistered",
            Some(agent) if !agent.profile.federates() => "visibility-narrowed",
            Some(agent) => match (agent.listed_card(), &agent.keys) {
                (Some(card), Some(keys)) => {
                    let parts = [card.json.get(), &keys.text];
                    return Self::Published(sha256(&parts.map(str::as_bytes)));
                }
                _ if agent.card.is_none() => "card-withdrawn",
                _ => "card-no-longer-verifies",
            },
        };
        Self::Withdrawn { reason, at: now }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_emptiest_bucket_decides() {
        let hash = |at: u8| std::array::from_fn(|byte| if byte == 0 { at / 32 * 64 } else { at });
        let with = |n| Directory { counted: (0..n).map(hash).collect(), ..Directory::default() };
        assert_eq!([64, 95, 96, 127, 128].map(|n| with(n).max_bits()), [0, 0, 1, 1, 2]);
    }
}
