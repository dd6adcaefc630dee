//! The sender's side of mail: sealing, sending and asking.

use std::collections::BTreeMap;

use futures_util::future::join_all;
use hubcheck_client::{Parcel, Reply, Request};
use hubcheck_wire::access::{CapBody, Capability, Class};
use hubcheck_wire::hash::sha256;
use hubcheck_wire::registry::{Reason, Route, constant};
use hubcheck_wire::seal::{self, Grant, Message};
use hubcheck_wire::time::DAY;
use hubcheck_wire::{b64, dack, header};
use serde_json::{Value, json};

use super::actor::{Actor, Outgoing, Tracked};
use super::{Halt, Played, World};
use crate::history::{Account, Answer, Event, Letter, LetterId, Status};
use crate::schedule::{AgentId, HubId, Lane};

const GREETING_BYTES: usize = 24;
const CAPABILITY_LIFE: u64 = constant::CAPABILITY_LIFETIME_MS - DAY;
/// How many letters an agent keeps asking about.
const MOST_TRACKED: usize = 16;
/// A flood on a hub that someone may rely on.
const POLITE_FLOOD: (usize, usize) = (3, 1_000);

impl World {
    /// Gives the answer, if there is one.
    pub(super) async fn greet(&self, from: AgentId, to: AgentId) -> Played<Option<Reply>> {
        let sender = self.actor(from);
        let capability = grant(sender, Class::Contact);
        sender.memory.borrow_mut().granted.entry(to).or_default().push(capability.id);
        let grant = Grant::new(capability, sender.agent.hub().aid());
        self.post(from, to, None, Some(grant), GREETING_BYTES).await
    }

    pub(super) async fn write(&self, from: AgentId, to: AgentId, bytes: usize) -> Played {
        let held = self.actor(from).memory.borrow().held.get(&to).cloned();
        match held {
            Some(capability) => {
                self.post(from, to, Some((&capability, Lane::Contact)), None, bytes).await
            }
            None => self.greet(from, to).await,
        }
        .map(drop)
    }

    /// The recipient has published the capability of a flood, so none has to be handed over.
    pub(super) async fn flood(
        &self,
        from: AgentId,
        to: AgentId,
        lane: Lane,
        count: usize,
        bytes: usize,
    ) -> Played {
        let recipient = self.actor(to);
        let (count, bytes) = match self.hubs[recipient.hub()].is_precious() {
            true => (count.min(POLITE_FLOOD.0), bytes.min(POLITE_FLOOD.1)),
            false => (count, bytes),
        };
        let class = if lane == Lane::Contact { Class::Contact } else { Class::Stranger };
        let capability = (lane != Lane::FirstContact).then(|| grant(recipient, class));
        let credential = capability.as_ref().map(|capability| (capability, lane));
        let letters = (0..count).map(|_| self.post(from, to, credential, None, bytes));
        join_all(letters).await.into_iter().try_for_each(|sent| sent.map(drop))
    }

    pub(super) async fn send_again(&self, agent: AgentId) -> Played {
        let unanswered = std::mem::take(&mut self.actor(agent).memory.borrow_mut().unanswered);
        for (letter, outgoing) in unanswered {
            self.send(self.actor(agent), letter, outgoing).await?;
        }
        Ok(())
    }

    pub(super) async fn ask(&self, agent: AgentId) -> Played {
        let actor = self.actor(agent);
        let mut by_home = BTreeMap::<HubId, Vec<_>>::new();
        for (&letter, tracked) in &actor.memory.borrow().unconfirmed {
            by_home.entry(tracked.home).or_default().push((letter, tracked.clone()));
        }
        // After a move, some homes are out of its hub's reach, which then answers `unknown`.
        by_home
            .retain(|home, _| *home == actor.hub() || self.hubs[actor.hub()].peers.contains(home));
        for (home, letters) in by_home {
            let via_hub = self.hubs[home].direct.aid();
            let item = |(_, it): &(_, Tracked)| {
                let handle = b64::encode(it.ack_key.handle());
                json!({"rid": it.rid, "handle": handle, "via_hub": via_hub})
            };
            let query = json!({"items": letters.iter().map(item).collect::<Vec<_>>()});
            let (via, request) = (actor.hub(), Request::to(Route::RelayStatus).json(query));
            let reply = self.call(agent, via, request).await.ok();
            for (index, (letter, tracked)) in letters.into_iter().enumerate() {
                let status = reply.as_ref().and_then(|it| status_in(&it["items"][index], &tracked));
                if status.is_some_and(|status| status != Status::Queued) {
                    actor.memory.borrow_mut().unconfirmed.remove(&letter);
                }
                let now = self.hubs[home].now();
                self.record_from(reply.as_ref(), Event::Asked { letter, via, status, now });
            }
        }
        Ok(())
    }

    /// Seals and sends one letter, and gives the answer if there is one.
    async fn post(
        &self,
        from: AgentId,
        to: AgentId,
        credential: Option<(&Capability, Lane)>,
        grant: Option<Grant>,
        bytes: usize,
    ) -> Played<Option<Reply>> {
        let sender = self.actor(from);
        let Some(address) = sender.address_of(to) else {
            return Ok(None);
        };
        let no_notice =
            || Halt("the hub issues no witness notice to seal a message with".to_owned());
        let credentials = sender.credentials().ok_or_else(no_notice)?;
        let (identity, text) = (&sender.agent.identity, sender.entropy.bytes(bytes));
        let (recipient, now) = (self.actor(to).agent.aid(), self.hubs[sender.hub()].now());
        let sealed = sender.entropy.with(|rng| {
            let mut message = Message::new(identity, credentials, recipient, &text, now, rng);
            message.grant = grant.map(|grant| grant.to_map().encode());
            seal::seal(&message, identity.key(), &seal::Address::new(address.key), rng)
        });
        let sealed =
            sealed.map_err(|fault| Halt(format!("a listed key cannot be sealed to: {fault}")))?;
        let parcel = match credential {
            Some((capability, _)) => Parcel::under(capability, &sealed.envelope),
            None => Parcel::first_contact(&sealed.envelope),
        };
        let letter = self.history.borrow().letters.len();
        self.history.borrow_mut().letters.push(Letter {
            from,
            to: address.account,
            bytes: parcel.body.len() as u64,
            lane: credential.map_or(Lane::FirstContact, |(_, lane)| lane),
            capability: credential.map(|(capability, _)| capability.id),
        });
        self.fingerprints.borrow_mut().insert(sha256(&[&parcel.body]), letter);
        sender.memory.borrow_mut().correspondent = Some(to);
        let in_session = credential.is_none();
        self.send(
            sender,
            letter,
            Outgoing { parcel, to: address.account, in_session, ack_key: sealed.ack_key },
        )
        .await
    }

    async fn send(
        &self,
        sender: &Actor,
        letter: LetterId,
        outgoing: Outgoing,
    ) -> Played<Option<Reply>> {
        let (home, parcel) = (self.hubs[outgoing.to.hub].direct.aid(), &outgoing.parcel);
        let Account { agent: from, hub: via } = sender.account;
        let request = if outgoing.in_session {
            let session = match sender.agent.session().await {
                // The hub may be down just now, or the agent's key retired.
                Err(_) if self.refusals_are_doubtful || self.rekeying.contains(&from) => {
                    sender.memory.borrow_mut().unanswered.insert(letter, outgoing);
                    return Ok(None);
                }
                session => session?,
            };
            parcel.send_in(&session, self.hubs[via].now(), Some(home))
        } else {
            parcel.send().header(header::HOME, home)
        };
        self.touch_mailbox(outgoing.to);
        let outcome = self.call(from, via, request).await;
        let (answer, told) =
            (Answer::of(&outcome), outcome.as_ref().map_or(&Value::Null, Reply::json));
        let (duplicate, forwarded) = (told["status"] == "duplicate", told["via_hub"].is_string());
        let event = Event::Sent { letter, via, answer, duplicate, forwarded };
        self.record_from(outcome.as_ref().ok(), event);

        let (mut memory, Account { agent: to, hub: home }) =
            (sender.memory.borrow_mut(), outgoing.to);
        match answer {
            Answer::Accepted => {
                let rid = told["rid"].as_str().unwrap_or_default().to_owned();
                memory.unconfirmed.insert(letter, Tracked { rid, home, ack_key: outgoing.ack_key });
                if memory.unconfirmed.len() > MOST_TRACKED {
                    memory.unconfirmed.pop_first();
                }
            }
            Answer::Unknown => drop(memory.unanswered.insert(letter, outgoing)),
            Answer::Refused(
                Reason::AccessInvalid | Reason::KidStale | Reason::RecipientUnknown,
            ) => {
                memory.held.remove(&to);
                memory.addresses.remove(&to);
            }
            Answer::Refused(_) => {}
        }
        Ok(outcome.ok())
    }
}

fn grant(owner: &Actor, class: Class) -> Capability {
    let exp = owner.agent.hub().clock().now_ms().saturating_add(CAPABILITY_LIFE);
    owner.agent.grant_with(class, |body| CapBody { exp, ..body }.to_map().encode())
}

fn status_in(item: &Value, tracked: &Tracked) -> Option<Status> {
    Some(match item["state"].as_str()? {
        "queued" => Status::Queued,
        "done" => {
            let dack =
                item["dack"].as_str().and_then(|text| b64::decode(text).ok()).unwrap_or_default();
            Status::Done {
                genuine: dack::verify(&dack, std::slice::from_ref(&tracked.ack_key)).is_some(),
            }
        }
        _ => Status::Unknown,
    })
}
