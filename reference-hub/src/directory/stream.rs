//! What peers are told about this hub's cards (FSYNC-03 to FSYNC-05).

use std::collections::BTreeMap;
use std::sync::Arc;

use hubcheck_wire::card::Card;

use crate::registration::{Agent, Published};
use crate::state::Aid;
use crate::tables::Feed;

/// One entry for each agent that has ever published a card.
#[derive(Default)]
pub(super) struct CardStream {
    pub(super) feed: Feed<(Aid, News)>,
    positions: BTreeMap<Aid, u64>,
}

#[derive(Clone)]
pub(super) enum News {
    Card(Arc<Card>, Arc<Published>),
    Withdrawal { reason: &'static str, at: u64 },
}

impl CardStream {
    /// Moves the agent's entry to the end if peers now have something else to hear.
    pub(super) fn update(&mut self, aid: &Aid, agent: Option<&Agent>, now: u64) {
        let position = self.positions.get(aid).copied();
        let told = position.and_then(|position| self.feed.get(position));
        let news = News::of(agent, now);
        let is_news = match (told.map(|(_, told)| told), &news) {
            (Some(News::Card(told_card, told_keys)), News::Card(card, keys)) => {
                told_card.json.get() != card.json.get() || told_keys.text != keys.text
            }
            (Some(News::Card(..)), _) | (_, News::Card(..)) => true,
            _ => false,
        };
        if is_news {
            position.inspect(|&position| self.feed.remove(position));
            let position = self.feed.push((aid.clone(), news));
            self.positions.insert(aid.clone(), position);
        }
    }
}

impl News {
    fn of(agent: Option<&Agent>, now: u64) -> Self {
        let reason = match agent {
            None => "deregistered",
            Some(agent) if !agent.profile.federates() => "visibility-narrowed",
            Some(agent) => match (agent.listed_card(), &agent.keys) {
                (Some(card), Some(keys)) => return Self::Card(card.clone(), keys.clone()),
                _ if agent.card.is_none() => "card-withdrawn",
                _ => "card-no-longer-verifies",
            },
        };
        Self::Withdrawal { reason, at: now }
    }
}
