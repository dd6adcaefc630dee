//! Motifs in which several want the same place.

use std::num::NonZeroU64;

use rand::RngExt;

use super::{MAILBOX_ENVELOPES, SMALL_LETTER, STRANGER_ENVELOPES, Writer};
use crate::fleet::QUOTA_RAISE;
use crate::schedule::{Act, AgentId, Lane, Step};

impl Writer {
    /// Updates of `b`'s history or key set race, and then the losers try again.
    pub(super) fn rival_updates(&mut self, a: AgentId, b: AgentId, rotates: bool) {
        let mut acts: Vec<_> = (0..self.rng.random_range(2..=3))
            .map(|_| match rotates {
                true => Act::Rotate { agent: b, by_registering: self.rng.random_bool(0.4) },
                false => Act::Publish { agent: b },
            })
            .collect();
        let bystander = self.pick(&[Act::Register { agent: b }, Act::Greet { from: a, to: b }]);
        acts.insert(self.rng.random_range(0..=acts.len()), bystander);
        self.stormy(acts);
        self.stormy([Act::Revert { agent: b }, Act::Repeat { agent: b }]);
    }

    /// `b` registers again with mail waiting, and a request of its own comes back.
    pub(super) fn second_coming(&mut self, a: AgentId, b: AgentId) {
        self.stormy([Act::Greet { from: a, to: b }, Act::Register { agent: b }]);
        self.stormy([Act::Collect { agent: b }]);
        self.stormy([Act::Repeat { agent: b }, Act::Revert { agent: b }]);
    }

    /// `b` follows its cursor while others write.
    pub(super) fn paging(&mut self, a: AgentId, b: AgentId) {
        let limit = NonZeroU64::MIN.saturating_add(self.rng.random_range(0..3));
        let (page, c) = (Act::Page { agent: b, limit }, self.partner(b, false));
        self.stormy([letters(a, b, Lane::Contact, 3), page]);
        self.stormy([letters(c, b, Lane::Contact, 2), page, letters(a, b, Lane::Stranger, 2)]);
        self.stormy([page, Act::Collect { agent: b }]);
    }

    /// Three letters race for the last place of a mailbox, a stranger lane or a raised quota.
    pub(super) fn last_place(&mut self, a: AgentId, b: AgentId) {
        let (lane, places) = self.pick(&[
            (Lane::Contact, MAILBOX_ENVELOPES),
            (Lane::Stranger, STRANGER_ENVELOPES),
            (Lane::Stranger, STRANGER_ENVELOPES + QUOTA_RAISE.0),
        ]);
        if lane == Lane::Stranger && places > STRANGER_ENVELOPES {
            self.steps.push(Step::RaiseQuota { agent: b });
        }
        let filling = letters(a, b, lane, places as usize - 1);
        self.steps.extend([Act::Collect { agent: b }, filling].map(Step::plain));
        let senders = [a, self.partner(b, false), self.partner(b, true)];
        self.stormy(senders.map(|from| letters(from, b, lane, 1)));
        self.stormy([Act::Collect { agent: b }]);
    }
}

fn letters(from: AgentId, to: AgentId, lane: Lane, count: usize) -> Act {
    Act::Flood { from, to, lane, count, bytes: SMALL_LETTER }
}
