//! The sender's side of mail: finding, sealing, sending and asking.

use std::collections::BTreeMap;

use futures_util::future::join_all;
use hubcheck_client::{Parcel, Reply, Request};
use hubcheck_wire::access::{CapBody, Capability, Class};
use hubcheck_wire::directory::{self, Entry, MOST_CLIENT_BITS, Prefix};
use hubcheck_wire::hash::sha256;
use hubcheck_wire::keyset::{KeySet, SignedKeySet};
use hubcheck_wire::registry::{Reason, Route, constant};
use hubcheck_wire::seal::{self, Grant, Message};
use hubcheck_wire::time::DAY;
use hubcheck_wire::{b64, dack, header};
use serde_json::{Value, json};

use super::actor::{Actor, Address, Outgoing, Tracked};
use super::changes::CACHE_LIFE;
use super::{Halt, MOST_PAGES, Played, World};
use crate::history::{Account, Answer, Event, Letter, LetterId, Status};
use crate::schedule::{AgentId, HubId, Lane};

const GREETING_BYTES: usize = 24;
const CAPABILITY_LIFE: u64 = constant::CAPABILITY_LIFETIME_MS - DAY;
/// How many letters an agent keeps asking about.
const MOST_TRACKED: usize = 16;
/// A flood on a hub that someone may rely on.
const POLITE_FLOOD: (usize, usize) = (3, 1_000);

impl World {
    pub(super) async fn look_up(&self, from: AgentId, to: AgentId) -> Played {
        let (seeker, subject) = (self.actor(from), self.actor(to));
        let hash = directory::hash(subject.agent.aid());
        let known_bits = &self.bucket_bits[seeker.hub()];
        let first_page = || {
            let prefix = Prefix::of(&hash, known_bits.get());
            json!({"prefix": b64::encode(prefix.bytes()), "bits": prefix.bits()})
        };
        let mut query = first_page();
        let (mut address, mut partial) = (None, false);
        for _ in 0..MOST_PAGES {
            let request = Request::to(Route::DirectoryBucket).json(query.clone());
            let Ok(page) = self.call(seeker.hub(), request).await else {
                return Ok(());
            };
            if let Some(bits) = page["max_bits"].as_u64() {
                known_bits.set(bits.min(MOST_CLIENT_BITS));
            }
            // A directory that has shrunk serves only wider buckets (DIR-15).
            if page.is(Reason::BucketTooNarrow) && Some(known_bits.get()) < query["bits"].as_u64() {
                query = first_page();
                continue;
            }
            if !page.is_ok() {
                return Ok(());
            }
            address = address.or_else(|| address_in(&page, subject, &b64::encode(hash)));
            partial |= page["partial"] == true;
            query["cursor"] = page["next"].clone();
            if query["cursor"].is_null() {
                break;
            }
        }
        let (asked, home) = (seeker.hub(), subject.hub());
        let settled = self.hubs[home].now().saturating_sub(subject.published_at) >= CACHE_LIFE;
        if asked == home || settled && self.hubs[asked].peers.contains(&home) {
            self.record(Event::LookedUp {
                subject: subject.account,
                asked,
                found: address.is_some(),
                partial,
            });
        }
        seeker.memory.borrow_mut().addresses.extend(address.map(|address| (to, address)));
        Ok(())
    }

    /// Whether the greeting was accepted.
    pub(super) async fn greet(&self, from: AgentId, to: AgentId) -> Played<bool> {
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
            let reply = self.call(actor.hub(), Request::to(Route::RelayStatus).json(query)).await;
            for (index, (letter, tracked)) in letters.into_iter().enumerate() {
                let status =
                    reply.as_ref().ok().and_then(|it| status_in(&it["items"][index], &tracked));
                if status.is_some_and(|status| status != Status::Queued) {
                    actor.memory.borrow_mut().unconfirmed.remove(&letter);
                }
                self.record(Event::Asked { letter, status, now: self.hubs[home].now() });
            }
        }
        Ok(())
    }

    /// Seals and sends one letter, and tells whether it was accepted.
    async fn post(
        &self,
        from: AgentId,
        to: AgentId,
        credential: Option<(&Capability, Lane)>,
        grant: Option<Grant>,
        bytes: usize,
    ) -> Played<bool> {
        let sender = self.actor(from);
        let Some(address) = sender.address_of(to) else {
            return Ok(false);
        };
        let no_notice =
            || Halt("the hub issues no witness notice to seal a message with".to_owned());
        let credentials = sender.credentials.clone().ok_or_else(no_notice)?;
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

    async fn send(&self, sender: &Actor, letter: LetterId, outgoing: Outgoing) -> Played<bool> {
        let (home, parcel) = (self.hubs[outgoing.to.hub].direct.aid(), &outgoing.parcel);
        let request = if outgoing.in_session {
            parcel.send_in(
                &sender.agent.session().await?,
                self.hubs[sender.hub()].now(),
                Some(home),
            )
        } else {
            parcel.send().header(header::HOME, home)
        };
        self.touch_mailbox(outgoing.to);
        let outcome = self.call(sender.hub(), request).await;
        let (answer, told) =
            (Answer::of(&outcome), outcome.as_ref().map_or(&Value::Null, Reply::json));
        let (duplicate, forwarded) = (told["status"] == "duplicate", told["via_hub"].is_string());
        self.record(Event::Sent { letter, answer, duplicate, forwarded });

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
        Ok(answer == Answer::Accepted)
    }
}

fn grant(owner: &Actor, class: Class) -> Capability {
    let exp = owner.agent.hub().clock().now_ms().saturating_add(CAPABILITY_LIFE);
    owner.agent.grant_with(class, |body| CapBody { exp, ..body }.to_map().encode())
}

/// The subject's present address, if the page holds a box of it that opens.
fn address_in(page: &Reply, subject: &Actor, hash: &str) -> Option<Address> {
    let mut boxes = page["entries"].as_array()?.iter().filter(|entry| entry["h"] == hash);
    boxes.find_map(|entry| {
        let entry =
            Entry::open(subject.agent.aid(), &b64::decode(entry["box"].as_str()?).ok()?).ok()?;
        let set = KeySet::decode(&SignedKeySet::decode(&entry.keys).ok()?.set).ok()?;
        let key = set.keys.last()?.public[..].try_into().ok()?;
        (entry.home == subject.agent.hub().aid())
            .then_some(Address { account: subject.account, key })
    })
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
