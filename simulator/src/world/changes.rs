//! Steps that change who is where and what time it is. No fault hits the agent's own calls.

use hubcheck_client::operator::{Action, ActionKind};
use hubcheck_client::{Agent, Entropy, Reply};
use hubcheck_wire::notice::Notice;
use hubcheck_wire::registry::Limit;
use hubcheck_wire::seal::Credentials;
use hubcheck_wire::time::{DAY, MINUTE};
use serde_json::json;

use super::actor::Actor;
use super::{Played, World};
use crate::history::{Account, Event};
use crate::schedule::{AgentId, HubId, Schedule};

const STARTING_CREDITS: u64 = 1_000;
/// Longer than a hub may cache a peer's bucket (FDIR-07).
pub(super) const CACHE_LIFE: u64 = 11 * MINUTE;
/// Clocks stay close enough for signed calls between hubs, however late they arrive.
const MOST_SKEW: u64 = MINUTE;

impl World {
    pub(super) async fn populate(&mut self, schedule: &Schedule) -> Played {
        let base: [u8; 32] = self.entropy.array();
        for (&agent, &hub) in &schedule.homes {
            // An agent's keys do not depend on who else there is, so a shrunk run keeps them.
            let entropy = Entropy::derived_from(&[&base, &(agent as u64).to_be_bytes()]);
            let newcomer = Agent::new(&self.hubs[hub].direct, entropy.fork());
            self.actors.insert(agent, Actor::new(newcomer, Account { agent, hub }, entropy));
            self.join(agent).await?;
        }
        if self.hubs.iter().any(|hub| hub.peers.is_empty()) {
            self.able(0..self.hubs.len(), ActionKind::AddPeer, "federation");
        }
        self.jump(CACHE_LIFE).await
    }

    /// Leaves no agent behind on a hub that someone may rely on.
    pub(super) async fn dismiss(&self) {
        let guests = self.actors.values().filter(|actor| self.hubs[actor.hub()].is_precious());
        futures_util::future::join_all(guests.map(|actor| actor.agent.leave())).await;
    }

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

    pub(super) async fn relocate(&mut self, agent: AgentId, hub: HubId) -> Played {
        let old = self.actor(agent).account;
        let unvisited = hub != old.hub && !self.actor(agent).past_homes.contains(&hub);
        if !unvisited || !self.able([old.hub, hub], ActionKind::Admit, "moves between hubs") {
            return Ok(());
        }
        // The last look at the account, in a step of its own.
        self.touch(old);
        self.audit().await?;
        self.begin_step();
        self.actor(agent).agent.leave().await?;
        self.record(Event::Left { account: old });

        let (connection, now) = (self.hubs[hub].direct.clone(), self.hubs[hub].now());
        let actor = self.actor_mut(agent);
        let mut identity = actor.agent.identity.clone();
        identity.rotate(Some(connection.aid()), now);
        actor.agent = Agent::with_identity(&connection, identity, actor.entropy.fork());
        actor.past_homes.insert(old.hub);
        (actor.account.hub, actor.quota_raised) = (hub, false);
        actor.memory.get_mut().granted.clear();
        self.join(agent).await?;
        self.advertise_again(agent).await
    }

    pub(super) async fn advertise(&mut self, agent: AgentId) -> Played {
        if self.able([self.actor(agent).hub()], ActionKind::Admit, "cards and reviews") {
            self.wake(agent).await?;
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
            self.hubs[hub].operate(Action::AdvanceClock { ms }).await?;
        }
        Ok(())
    }

    pub(super) async fn jump(&self, ms: u64) -> Played {
        if self.can_jump() {
            // All at once: one hub that waited for a stalled peer would leave the rest behind.
            let jumps = self.hubs.iter().map(|hub| hub.operate(Action::AdvanceClock { ms }));
            futures_util::future::try_join_all(jumps).await?;
        }
        Ok(())
    }

    /// Time brings trial credit to agents that were not admitted, and epochs that count every
    /// account of a hub that was not emptied; the history would explain neither.
    pub(super) fn can_jump(&self) -> bool {
        let actions = [ActionKind::AdvanceClock, ActionKind::Admit, ActionKind::Reset];
        actions
            .into_iter()
            .all(|it| self.able(0..self.hubs.len(), it, "jumps in time, expiry and epochs"))
    }

    async fn join(&mut self, agent: AgentId) -> Played {
        let (account, aid) = (self.actor(agent).account, self.actor(agent).agent.aid().to_owned());
        self.hubs[account.hub].preparer.admit(&aid, 0).await?;
        let welcome = self.actor_mut(agent).agent.join().await?;
        self.actor_mut(agent).note_publication(&welcome);
        let hub = &self.hubs[account.hub];
        if !hub.peers.is_empty() {
            // A hub may keep other agents from its peers (FDIR-04).
            self.actor(agent).agent.set_visibility("federated").await?;
        }
        if self.able([account.hub], ActionKind::Grant, "payments") {
            hub.operate(Action::Grant { aid, amount: STARTING_CREDITS }).await?;
            self.record(Event::Granted { account, amount: STARTING_CREDITS });
        }
        Ok(())
    }

    async fn republished(&mut self, agent: AgentId) -> Played {
        let actor = self.actor_mut(agent);
        let poll = actor.agent.call(actor.agent.poll(json!({"limit": 1}))).await?;
        actor.note_publication(&poll);
        Ok(())
    }

    /// A new key or a new home delists the card.
    async fn advertise_again(&mut self, agent: AgentId) -> Played {
        if self.actor(agent).card.is_some() { self.advertise(agent).await } else { Ok(()) }
    }
}

impl Actor {
    /// Takes the witness notice of `reply` for the messages that follow.
    fn note_publication(&mut self, reply: &Reply) {
        let notice = reply.binary("/key_state_notice").ok().and_then(|it| Notice::decode(&it).ok());
        let agent = &self.agent;
        self.credentials = notice.map(|it| Credentials::new(&agent.identity, &it, agent.key_set()));
        self.published_at = agent.hub().clock().now_ms();
    }
}
