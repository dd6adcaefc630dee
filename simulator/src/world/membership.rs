//! Agents that join, move and leave. No fault hits these calls.

use std::collections::BTreeMap;

use futures_util::future::join_all;
use hubcheck_client::operator::{Action, ActionKind};
use hubcheck_client::{Agent, Entropy, Returning};
use hubcheck_wire::registry::Limit;

use super::actor::Actor;
use super::changes::CACHE_LIFE;
use super::{Halt, Played, World};
use crate::history::{Account, Event};
use crate::schedule::{AgentId, HubId, Schedule};

const STARTING_CREDITS: u64 = 1_000;

impl World {
    pub(super) async fn populate(&mut self, schedule: &Schedule) -> Played {
        let base: [u8; 32] = self.entropy.array();
        let mut kept = self.kept_identities().await?;
        for (&agent, &hub) in &schedule.homes {
            // An agent's keys do not depend on who else there is, so a shrunk run keeps them.
            let entropy = Entropy::derived_from(&[&base, &(agent as u64).to_be_bytes()]);
            let connection = self.hubs[hub].for_agent(agent, &self.hubs[hub].direct);
            let newcomer = match kept.get_mut(&hub) {
                Some(kept) => returning(kept.next(), hub).await?,
                None => Agent::new(&connection, entropy.fork()),
            };
            self.actors.insert(agent, Actor::new(newcomer, Account { agent, hub }, entropy));
            self.join(agent).await?;
        }
        self.learn_bucket_widths().await?;
        let room = schedule.limits.get(&Limit::MailboxEnvelopes).copied().unwrap_or(u64::MAX);
        if self.hubs.iter().any(|hub| hub.limits.get(Limit::MailboxEnvelopes) > room) {
            self.leave_out("full mailboxes: the limit `mailbox_envelopes` has to be adjustable");
        }
        self.jump(CACHE_LIFE).await
    }

    /// Leaves no agent behind on a hub that someone may rely on, or that will see it again.
    pub(super) async fn dismiss(&self) {
        let dismiss = async |actor: &Actor| {
            let hub = &self.hubs[actor.hub()];
            if hub.is_precious() || hub.takes_kept_identities() {
                let _ = actor.agent.leave().await;
            }
            if hub.is_precious() && !hub.takes_kept_identities() {
                let aid = actor.agent.aid().to_owned();
                let _ = hub.preparer.perform(Action::RevokeAdmission { aid }).await;
            }
        };
        join_all(self.actors.values().map(dismiss)).await;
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
        self.begin_step(format_args!("agent {agent} registers at hub {hub}"));
        self.actor(agent).agent.leave().await?;
        self.record(Event::Left { account: old });

        let home = &self.hubs[hub];
        let (connection, now) = (home.for_agent(agent, &home.direct), home.now());
        let actor = self.actor_mut(agent);
        let mut identity = actor.agent.identity.clone();
        identity.rotate(Some(connection.aid()), now);
        actor.agent = Agent::with_identity(&connection, identity, actor.entropy.fork());
        actor.past_homes.insert(old.hub);
        (actor.account.hub, actor.quota_raised, actor.entry_has_changed) = (hub, false, true);
        actor.memory.get_mut().forget_home();
        self.join(agent).await?;
        self.advertise_again(agent).await
    }

    /// A hub may keep other agents from its peers (FDIR-04).
    pub(super) async fn show_to_peers(&self, agent: AgentId) -> Played {
        let actor = self.actor(agent);
        if !self.hubs[actor.hub()].peers.is_empty() {
            actor.agent.set_visibility("federated").await?;
        }
        Ok(())
    }

    async fn join(&mut self, agent: AgentId) -> Played {
        let (account, aid) = (self.actor(agent).account, self.actor(agent).agent.aid().to_owned());
        let is_kept = self.hubs[account.hub].takes_kept_identities();
        if !is_kept {
            self.hubs[account.hub].preparer.admit(&aid, 0).await?;
        }
        let welcome = self.actor_mut(agent).agent.join().await?;
        self.actor_mut(agent).note_publication(&welcome);
        self.show_to_peers(agent).await?;
        if self.able([account.hub], ActionKind::Grant, "payments") {
            // A balance outlasts a registration (LEAVE-04).
            let saved = if is_kept { self.actor(agent).balance().await?.1 } else { 0 };
            self.hubs[account.hub].operate(Action::Grant { aid, amount: STARTING_CREDITS }).await?;
            let amount = STARTING_CREDITS.saturating_add_signed(saved);
            self.record(Event::Granted { account, amount });
        }
        Ok(())
    }

    /// For each hub that takes only these, the identities that can register there.
    async fn kept_identities(&self) -> Played<BTreeMap<HubId, std::vec::IntoIter<Returning>>> {
        let mut kept = BTreeMap::new();
        for (hub, member) in self.hubs.iter().enumerate() {
            if let Some(file) = member.target.identities.as_ref()
                && member.takes_kept_identities()
            {
                kept.insert(hub, file.return_to(&member.direct, &self.entropy).await?.into_iter());
            }
        }
        Ok(kept)
    }
}

/// A kept identity with nothing left of an earlier run in its mailbox.
async fn returning(next: Option<Returning>, hub: HubId) -> Played<Agent> {
    let Returning { mut agent, registered } = next.ok_or_else(|| {
        Halt(format!("hub {hub} has more agents than usable --identities; lower --agents"))
    })?;
    if registered {
        agent.leave_for_certain().await?;
    }
    Ok(agent)
}
