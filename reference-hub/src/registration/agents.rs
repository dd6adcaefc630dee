//! The registered agents, and the tombstones of those that left.

use std::sync::Arc;

use hubcheck_wire::card::Card;
use hubcheck_wire::kel::Kel;
use hubcheck_wire::registry::Reason;
use hubcheck_wire::time::{DAY, HOUR};
use serde_json::Value;

use super::keys::Published;
use super::notice::Issued;
use super::profile::Profile;
use super::weight;
use crate::exchange::Refusal;
use crate::state::{Aid, State};
use crate::tables::{Expiring, Table};

/// Agents and tombstones together. A tombstone never expires, so a full hub refuses newcomers.
const MAX_HISTORIES: usize = 1 << 20;
/// Past this weight of all records, there is no room for a newcomer or a longer profile.
const CROWDED_BYTES: usize = 512 << 20;
/// Up to this, those who are here can still rotate their keys and renew their cards.
const FULL_BYTES: usize = 2 * CROWDED_BYTES;
/// SEND-34.
const QUIET_AFTER: u64 = HOUR;
/// LIST-01.
const BROWSABLE_FOR: u64 = 30 * DAY;

pub(crate) struct Agents {
    registered: Table<Aid, Agent>,
    tombstones: Table<Aid, Kel>,
    /// The weight of both.
    bytes: usize,
    /// These two let `/stats` count without visiting every agent.
    online: Expiring<Aid, ()>,
    in_listing: Expiring<Aid, ()>,
}

#[derive(Clone)]
pub(crate) struct Agent {
    pub(crate) aid: Aid,
    pub(crate) kel: Kel,
    pub(crate) keys: Option<Arc<Published>>,
    /// The epoch last published. Unlike the key set, it outlives a rotation.
    pub(super) mailbox_epoch: Option<u64>,
    pub(super) notice: Option<Issued>,
    /// Kept after a rotation has delisted it, since its `seq` still binds (CARD-23).
    pub(crate) card: Option<Arc<Card>>,
    pub(crate) profile: Arc<Profile>,
    pub(crate) registered_at: u64,
    pub(crate) last_registered_at: u64,
    pub(crate) last_poll: Option<u64>,
    /// Set for an agent that entered by proof of work, and kept once it has passed (REG-34).
    pub(crate) probation_until: Option<u64>,
    pub(crate) trial_granted: bool,
}

impl Agents {
    pub(crate) fn new() -> Self {
        Self {
            registered: Table::default(),
            tombstones: Table::default(),
            bytes: 0,
            online: Expiring::new(MAX_HISTORIES),
            in_listing: Expiring::new(MAX_HISTORIES),
        }
    }

    pub(crate) fn get(&self, aid: &str) -> Option<&Agent> {
        self.registered.get(aid)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Agent> {
        self.registered.values()
    }

    /// Edits an agent, if it is registered, and keeps the counts true.
    pub(crate) fn change<T>(&mut self, aid: &str, edit: impl FnOnce(&mut Agent) -> T) -> Option<T> {
        let agent = self.registered.get_mut(aid)?;
        let before = (agent.quiet_from(), agent.unlisted_from());
        self.bytes -= agent.weight();
        let outcome = edit(agent);
        self.bytes += agent.weight();
        reindex(&mut self.online, &agent.aid, before.0, agent.quiet_from());
        reindex(&mut self.in_listing, &agent.aid, before.1, agent.unlisted_from());
        Some(outcome)
    }

    /// How many agents have polled within the last hour (META-03).
    pub(crate) fn online(&self) -> usize {
        self.online.len()
    }

    /// How many agents belong in the public listing (LIST-05).
    pub(crate) fn in_listing(&self) -> usize {
        self.in_listing.len()
    }

    /// Those agents, in no useful order.
    pub(crate) fn listing(&self) -> impl Iterator<Item = &Agent> {
        self.in_listing.keys().filter_map(|aid| self.get(aid))
    }

    pub(crate) fn expire(&mut self, now: u64) {
        self.online.expire(now);
        self.in_listing.expire(now);
    }

    /// The history of the registration, else of the tombstone.
    pub(crate) fn held_kel(&self, aid: &str) -> Option<&Kel> {
        self.get(aid).map(|agent| &agent.kel).or_else(|| self.tombstones.get(aid))
    }

    pub(super) fn has_room_for(&self, aid: &str) -> bool {
        let entries = self.registered.len() + self.tombstones.len();
        entries < MAX_HISTORIES && self.bytes < CROWDED_BYTES || self.held_kel(aid).is_some()
    }

    /// Refuses once nothing that adds to a record may be stored.
    pub(super) fn require_room(&self) -> Result<(), Refusal> {
        if self.bytes < FULL_BYTES { Ok(()) } else { Err(no_room()) }
    }

    /// Refuses to make the profile of `aid` longer on a crowded hub.
    pub(super) fn require_room_for(&self, aid: &str, profile: &Profile) -> Result<(), Refusal> {
        let held = self.get(aid).map_or(0, |agent| weight::of_profile(&agent.profile));
        let fits = self.bytes < CROWDED_BYTES || weight::of_profile(profile) <= held;
        if fits { Ok(()) } else { Err(no_room()) }
    }

    /// The profile that `edit` would leave `aid` with.
    pub(super) fn edited_profile(&self, aid: &str, edit: impl FnOnce(&mut Profile)) -> Profile {
        let held = self.get(aid).map(|agent| Profile::clone(&agent.profile));
        let mut profile = held.unwrap_or_default();
        edit(&mut profile);
        profile
    }

    /// Registers a newcomer, for which the caller has found room, with an empty profile.
    pub(super) fn add(&mut self, aid: Aid, kel: Kel, now: u64, probation_until: Option<u64>) {
        self.unbury(&aid);
        let agent = Agent {
            aid: aid.clone(),
            kel,
            keys: None,
            mailbox_epoch: None,
            notice: None,
            profile: Arc::default(),
            card: None,
            registered_at: now,
            last_registered_at: now,
            last_poll: None,
            probation_until,
            trial_granted: false,
        };
        self.bytes += agent.weight();
        self.registered.insert(aid, agent);
    }

    fn bury(&mut self, aid: Aid, kel: Kel) {
        self.unbury(&aid);
        self.bytes += weight::of_signed(&kel, None, None);
        self.tombstones.insert(aid, kel);
    }

    fn unbury(&mut self, aid: &str) {
        let kel = self.tombstones.swap_remove(aid);
        self.bytes -= kel.map_or(0, |kel| weight::of_signed(&kel, None, None));
    }
}

impl Agent {
    /// The card, while the key that signed it is the current one (CARD-23).
    pub(crate) fn listed_card(&self) -> Option<&Arc<Card>> {
        let card = self.card.as_ref();
        card.filter(|card| card.key_state_seq == self.kel.tip().seq)
    }

    /// Replaces the profile, in which a listed card has the last word (CARD-21).
    pub(super) fn set_profile(&mut self, mut profile: Profile) {
        if let Some(card) = self.listed_card() {
            profile.adopt(card);
        }
        self.profile = Arc::new(profile);
    }

    /// LIST-01, as `/a2a/v1/agents` has it: the time of registration is not cut to the day.
    pub(crate) fn is_browsable(&self, now: u64) -> bool {
        let seen = self.last_seen_hour().unwrap_or(self.registered_at);
        now <= seen.saturating_add(BROWSABLE_FOR)
    }

    pub(crate) fn is_quiet(&self, now: u64) -> bool {
        self.quiet_from().is_some_and(|from| now >= from)
    }

    pub(crate) fn is_on_probation(&self, now: u64) -> bool {
        self.probation_until.is_some_and(|until| now < until)
    }

    /// Adds `probation_until` and `trial` to an answer, if the agent has them (REG-34, LEDG-02).
    pub(crate) fn report_trial(&self, answer: &mut Value) {
        if let Some(until) = self.probation_until {
            let trial = if self.trial_granted { "granted" } else { "pending" };
            answer["probation_until"] = until.into();
            answer["trial"] = trial.into();
        }
    }

    /// The last poll, as coarsely as the public may know it (LIST-02).
    pub(crate) fn last_seen_hour(&self) -> Option<u64> {
        self.last_poll.map(|time| time - time % HOUR)
    }

    pub(crate) fn registration_day(&self) -> u64 {
        self.registered_at - self.registered_at % DAY
    }

    fn weight(&self) -> usize {
        weight::of_signed(&self.kel, self.keys.as_deref(), self.card.as_deref())
            + weight::of_profile(&self.profile)
    }

    fn quiet_from(&self) -> Option<u64> {
        self.last_poll.map(|time| time.saturating_add(QUIET_AFTER + 1))
    }

    fn unlisted_from(&self) -> Option<u64> {
        let seen = self.last_seen_hour().unwrap_or(self.registration_day());
        let listed = self.keys.is_some() && self.profile.is_listed();
        listed.then_some(seen.saturating_add(BROWSABLE_FOR + 1))
    }
}

impl State {
    /// Replaces a held history with a longer one (PUSH-12 to PUSH-14).
    pub(super) fn extend_history(&mut self, aid: &Aid, kel: Kel) {
        let registered = self.agents.change(aid, |agent| {
            (agent.kel, agent.keys, agent.notice) = (kel.clone(), None, None);
        });
        if registered.is_none() {
            self.agents.bury(aid.clone(), kel);
        } else if kel.is_deactivated() {
            self.deregister(aid);
        } else {
            self.end_sessions(aid);
            self.republish(aid);
        }
    }

    /// LEAVE-03 and LEAVE-04. Says how many envelopes were dropped.
    pub(crate) fn deregister(&mut self, aid: &Aid) -> u64 {
        let Some(agent) = self.agents.registered.swap_remove(aid) else {
            return 0;
        };
        self.agents.bytes -= agent.weight();
        self.agents.bury(agent.aid, agent.kel);
        self.agents.online.remove(aid);
        self.agents.in_listing.remove(aid);
        self.republish(aid);
        self.end_sessions(aid);
        self.relay.revocations.clear(aid);
        self.relay.mailboxes.clear(aid)
    }
}

fn no_room() -> Refusal {
    let sentence = "This hub holds all it can about its agents; try again once some have left.";
    Refusal::new(Reason::RateLimited, sentence)
}

fn reindex(index: &mut Expiring<Aid, ()>, aid: &Aid, before: Option<u64>, after: Option<u64>) {
    match after {
        _ if after == before => None,
        Some(deadline) => index.insert(aid.clone(), (), deadline),
        None => index.remove(aid),
    };
}

#[cfg(test)]
mod tests {
    use hubcheck_wire::identity::Identity;

    use super::*;

    #[test]
    fn a_crowded_hub_takes_no_newcomer_or_longer_profile_and_a_full_one_nothing() {
        let kel = Kel::decode(&Identity::agent([1; 32], 0).kel_bytes()).unwrap();
        let mut agents = Agents::new();
        agents.add("a".into(), kel, 0, None);
        let with_readme = |agents: &Agents, bytes| {
            agents.edited_profile("a", |profile| profile.readme = " ".repeat(bytes))
        };
        let (empty, long) = (agents.bytes, with_readme(&agents, 1000));
        agents.change("a", |agent| agent.set_profile(long));
        assert_eq!(agents.bytes, empty + 1000);

        agents.bytes = CROWDED_BYTES;
        assert!(agents.has_room_for("a") && !agents.has_room_for("b"));
        agents.require_room_for("a", &with_readme(&agents, 1000)).unwrap();
        agents.require_room_for("a", &with_readme(&agents, 1001)).unwrap_err();
        agents.require_room().unwrap();
        agents.bytes = FULL_BYTES;
        agents.require_room().unwrap_err();
    }
}
