//! Steps that change an agent's entry, a quota or the time. No fault hits the agent's own calls.

use hubcheck_client::operator::{Action, ActionKind};
use hubcheck_wire::registry::Limit;
use hubcheck_wire::time::{DAY, MINUTE};
use serde_json::json;

use super::actor::Actor;
use super::{Played, World};
use crate::fleet::Member;
use crate::schedule::{AgentId, HubId};

/// Longer than a hub may cache a peer's bucket (FDIR-07).
pub(super) const CACHE_LIFE: u64 = 11 * MINUTE;
/// Clocks stay close enough for signed calls between hubs, however late they arrive.
const MOST_SKEW: u64 = MINUTE;

impl World {
    /// An agent that comes back after a day first renews its keys, as a real one does.
    pub(super) async fn wake(&mut self, agent: AgentId) -> Played {
        let actor = self.actor(agent);
        if self.hubs[actor.hub()].now().saturating_sub(actor.published_at) > DAY {
            self.actor_mut(agent).agent.renew_keys().await?;
            self.republished(agent).await?;
        }
        Ok(())
    }

    pub(super) async fn rotate(&mut self, agent: AgentId) -> Played {
        self.actor_mut(agent).agent.rotate().await?;
        self.republished(agent).await?;
        self.advertise_again(agent).await
    }

    pub(super) async fn advertise(&mut self, agent: AgentId) -> Played {
        if self.able([self.actor(agent).hub()], ActionKind::Admit, "cards and reviews") {
            self.wake(agent).await?;
            self.news.borrow_mut().insert(self.actor(agent).hub());
            let actor = self.actor_mut(agent);
            let seq = *actor.card.insert(actor.card.unwrap_or_default() + 1);
            actor.agent.publish_card(actor.agent.card(seq)).await?;
        }
        Ok(())
    }

    pub(super) async fn raise_quota(&mut self, agent: AgentId) -> Played {
        let actor = self.actor(agent);
        if self.able([actor.hub()], ActionKind::SetQuota, "raised quotas") {
            let hub = &self.hubs[actor.hub()];
            let (stranger_envelopes, stranger_bytes) = hub.stranger_lane(true);
            hub.operate(Action::SetQuota {
                aid: actor.agent.aid().to_owned(),
                first_contacts_per_minute: hub.limits.get(Limit::FirstContactsPerMinute),
                stranger_envelopes,
                stranger_bytes,
            })
            .await?;
            self.actor_mut(agent).quota_raised = true;
        }
        Ok(())
    }

    pub(super) async fn skew(&mut self, hub: HubId, ms: u64) -> Played {
        let ms = ms.min(MOST_SKEW - self.skews[hub]);
        if self.able([hub], ActionKind::AdvanceClock, "clock skew") {
            self.skews[hub] += ms;
            self.network.count("clock skew");
            self.hubs[hub].operate(Action::AdvanceClock { ms }).await?;
        }
        Ok(())
    }

    /// Each hub then pulls its peers' streams. An embedded one whose peers have no news is spared
    /// that until the calm, or a jump would cost more with every hub.
    pub(super) async fn jump(&self, ms: u64) -> Played {
        if !self.can_jump() {
            return Ok(());
        }
        let (news, mut jumps) = (self.news.take(), Vec::new());
        let has_news = |peer: &HubId| news.contains(peer) || self.hubs[*peer].embedded.is_none();
        for hub in &self.hubs {
            // Embedded clocks move before any hub pulls, whose signature would else be too early.
            hub.embedded.iter().for_each(|core| core.clock().advance(ms));
            if hub.embedded.is_none() {
                jumps.push(hub.operate(Action::AdvanceClock { ms }));
            } else if self.is_calm || hub.peers.iter().any(has_news) {
                jumps.push(hub.operate(Action::AdvanceClock { ms: 0 }));
            }
        }
        // All at once: one hub that waited for a stalled peer would leave the rest behind.
        futures_util::future::try_join_all(jumps).await.map(drop)
    }

    /// Time brings trial credit to agents that were not admitted, and epochs that count every
    /// account of a hub that was not emptied; the history would explain neither.
    pub(super) fn can_jump(&self) -> bool {
        let what = "jumps in time, expiry and epochs";
        let all = || 0..self.hubs.len();
        self.able(all(), ActionKind::AdvanceClock, what)
            && self.able(all(), ActionKind::Admit, what)
            && self.able(
                all().filter(|&hub| !self.hubs[hub].began_empty()),
                ActionKind::Reset,
                what,
            )
    }

    /// Whether no peer can still have an earlier directory entry of `actor`, or the lack of one.
    pub(super) fn is_known_abroad(&self, actor: &Actor) -> bool {
        self.hubs[actor.hub()].now().saturating_sub(actor.published_at) >= CACHE_LIFE
            || !actor.entry_has_changed && self.hubs.iter().all(Member::began_empty)
    }

    pub(super) async fn republished(&mut self, agent: AgentId) -> Played {
        let actor = self.actor_mut(agent);
        let poll = actor.agent.call(actor.agent.poll(json!({"limit": 1}))).await?;
        actor.note_publication(&poll);
        actor.entry_has_changed = true;
        Ok(())
    }

    /// A new key or a new home delists the card.
    pub(super) async fn advertise_again(&mut self, agent: AgentId) -> Played {
        if self.actor(agent).card.is_some() { self.advertise(agent).await } else { Ok(()) }
    }
}
