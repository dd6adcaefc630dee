//! Rival and outdated updates of an agent's key history and key set, and requests played again.
//!
//! An act only makes its offer. Once the step has settled, the agent takes up whichever won.

use hubcheck_client::{Reply, Request};
use hubcheck_wire::b64;
use hubcheck_wire::hash::sha256;
use hubcheck_wire::identity::Identity;
use hubcheck_wire::keyset::{KeySet, SignedKeySet};
use hubcheck_wire::registry::{Reason, Route};
use serde_json::json;

use super::actor::{Actor, Versions};
use super::{Played, World};
use crate::history::{Answer, Direction, Event, Record, Version};
use crate::schedule::AgentId;

impl World {
    /// Offers the next event of the history. Rivals differ in their time.
    pub(super) async fn offer_rotation(&self, agent: AgentId, by_registering: bool) {
        let Some(actor) = self.unless_guest(agent) else { return };
        let (mut identity, hub) = (actor.agent.identity.clone(), actor.agent.hub());
        let rivals = actor.memory.borrow().offered.histories.len() as u64;
        let earliest = identity.next_rotation(None, hub.clock().now_ms()).ts;
        identity.rotate(Some(hub.aid()), earliest + rivals);
        actor.memory.borrow_mut().offered.histories.push(identity.clone());
        let request = if by_registering {
            let members = json!({"kel": b64::encode(identity.kel_bytes())});
            actor.agent.signer().following(&identity).sign(actor.agent.registration(members))
        } else {
            push(&identity)
        };
        self.offer(actor, history(&identity), Direction::Forward, request).await;
    }

    /// Offers a successor of the key set. Rivals differ in their time, and some in their `seq`.
    pub(super) async fn offer_key_set(&self, agent: AgentId) {
        let actor = self.actor(agent);
        let rivals = actor.memory.borrow().offered.key_sets.len() as u64;
        let mut set = actor.agent.next_key_set();
        (set.seq, set.issued_at) = (set.seq + rivals % 2, set.issued_at.saturating_sub(1 + rivals));
        actor.memory.borrow_mut().offered.key_sets.push(set.clone());
        // Signed here, it does not wait for the agent's other requests.
        let request = actor.agent.signer().sign(actor.agent.publication(&set));
        self.offer(actor, keys(&set), Direction::Forward, request).await;
    }

    pub(super) async fn register_again(&self, agent: AgentId) {
        let Some(actor) = self.unless_guest(agent) else { return };
        self.touch(actor.account);
        let (agent, set) = (&actor.agent, actor.agent.key_set());
        let members = json!({"enc_keys": agent.signed_keys(set), "prev_seq": set.seq});
        let request = agent.registration(members);
        self.offer(actor, history(&agent.identity), Direction::Level, request).await;
    }

    /// Offers what the latest winners have replaced or beaten.
    pub(super) async fn revert(&self, agent: AgentId) {
        let actor = self.actor(agent);
        let Versions { histories, key_sets } = actor.memory.borrow().outdated.clone();
        for identity in histories {
            self.offer(actor, history(&identity), Direction::Backward, push(&identity)).await;
        }
        let stored = actor.agent.key_set().seq;
        for set in key_sets {
            // Each is wrong in one way only: by its `seq` (KEYS-11), or else by this (KEYS-10).
            let prev_seq = stored - u64::from(set.seq > stored);
            let body = json!({"keys": actor.agent.signed_keys(&set), "prev_seq": prev_seq});
            let request = actor.agent.signed(Route::PublishKeys).json(body);
            self.offer(actor, keys(&set), Direction::Backward, request).await;
        }
    }

    /// Sends the agent's latest accepted request again, signature and all.
    pub(super) async fn repeat(&self, agent: AgentId) {
        let actor = self.actor(agent);
        let Some(request) = actor.memory.borrow().last_signed.clone() else { return };
        if let Ok(reply) = self.call(agent, actor.hub(), request).await {
            let event = Event::Repeated { account: actor.account, accepted: reply.is_ok() };
            self.record_from(Some(&reply), event);
        }
    }

    /// Reads what the hub holds of the agent, and goes on from there.
    pub(super) async fn take_up_winners(&mut self, agent: AgentId) -> Played {
        let held = self.read_records(self.actor(agent)).await?;
        let actor = self.actor_mut(agent);
        let memory = actor.memory.get_mut();
        let Versions { mut histories, mut key_sets } = std::mem::take(&mut memory.offered);
        let rotated = histories.iter().position(|it| held.contains(&history(it)));
        if let Some(winner) = key_sets.iter().position(|it| held.contains(&keys(it))) {
            key_sets.push(actor.agent.key_set().clone());
            actor.agent.adopt(key_sets.swap_remove(winner));
            memory.outdated.key_sets = key_sets;
        }
        if let Some(winner) = rotated {
            std::mem::swap(&mut actor.agent.identity, &mut histories[winner]);
            memory.outdated.histories = histories;
            actor.agent.renew_keys().await?;
        }
        self.republished(agent).await?;
        self.show_to_peers(agent).await?;
        if rotated.is_some() { self.advertise_again(agent).await } else { Ok(()) }
    }

    /// Records which history and key set the hub serves, beside those that the agent knows of.
    pub(super) async fn read_records(&self, actor: &Actor) -> Played<Vec<(Record, Version)>> {
        let (agent, mut held) = (&actor.agent, Vec::new());
        for (record, before) in [history(&agent.identity), keys(agent.key_set())] {
            let route = if record == Record::History { Route::AgentKel } else { Route::AgentKeys };
            let reply = agent.hub().send(Request::about(route, agent.aid())).await?;
            let now = served(record, &reply)?;
            held.extend(now.map(|version| (record, version)));
            let event = Event::Held { account: actor.account, record, before, now };
            self.record_from(Some(&reply), event);
        }
        Ok(held)
    }

    async fn offer(
        &self,
        actor: &Actor,
        (record, version): (Record, Version),
        direction: Direction,
        request: Request,
    ) {
        let account = actor.account;
        let outcome = self.call(account.agent, account.hub, request).await;
        let answer = match Answer::of(&outcome) {
            Answer::Refused(_) if self.refusals_are_doubtful => Answer::Unknown,
            answer => answer,
        };
        let event = Event::Offered { account, record, version, direction, answer };
        self.record_from(outcome.as_ref().ok(), event);
    }

    /// Registrations and pushes draw on buckets that a guest shares with its whole address.
    fn unless_guest(&self, agent: AgentId) -> Option<&Actor> {
        Some(self.actor(agent)).filter(|actor| !self.hubs[actor.hub()].is_precious())
    }
}

fn push(identity: &Identity) -> Request {
    let body = json!({"aid": identity.aid(), "kel": b64::encode(identity.kel_bytes())});
    Request::to(Route::KelPush).json(body)
}

fn history(identity: &Identity) -> (Record, Version) {
    (Record::History, sha256(&[&identity.kel_bytes()]))
}

fn keys(set: &KeySet) -> (Record, Version) {
    (Record::KeySet, sha256(&[&set.to_map().encode()]))
}

/// `None` if the hub has no such record of a registered agent.
fn served(record: Record, reply: &Reply) -> Played<Option<Version>> {
    if reply.status() == Reason::NotFound.status() || reply["registered"] == false {
        return Ok(None);
    }
    let reply = reply.clone().ok()?;
    let bytes = match record {
        Record::History => reply.binary("/kel")?,
        Record::KeySet => {
            SignedKeySet::decode(&reply.binary("/keys")?).map_err(|_| reply.lacks("a key set"))?.set
        }
    };
    Ok(Some(sha256(&[&bytes])))
}
