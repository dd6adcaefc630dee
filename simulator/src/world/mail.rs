//! The recipient's side of mail: collecting, paging, confirming and revoking.

use hubcheck_client::{Mail, Reply};
use hubcheck_wire::b64;
use hubcheck_wire::hash::sha256;
use hubcheck_wire::keyset::{KeySet, SignedKeySet};
use hubcheck_wire::seal::{self, Grant, Keyring, Opened};
use serde_json::{Value, json};

use super::actor::Actor;
use super::{MOST_PAGES, Played, World};
use crate::history::{Answer, Event, Page, Row};
use crate::schedule::AgentId;

/// How many of its latest grants to one holder an owner revokes.
const MOST_REVOKED: usize = 100;

impl World {
    pub(super) async fn collect(&self, agent: AgentId) -> Played {
        let actor = self.actor(agent);
        let mailbox = actor.account;
        self.touch_mailbox(mailbox);
        let poll = self.call(agent, mailbox.hub, actor.agent.poll(json!({}))).await;
        let Some(poll) = poll.ok().filter(Reply::is_ok) else {
            return Ok(());
        };
        let (mail, rows) = self.read(&poll)?;
        self.record_from(Some(&poll), Event::Polled { mailbox, rows: rows.clone() });
        if mail.is_empty() {
            return Ok(());
        }
        let items: Value =
            mail.iter().zip(&rows).map(|(mail, row)| self.open(actor, mail, row)).collect();
        let answer = Answer::of(&self.call(agent, mailbox.hub, actor.agent.ack(items)).await);
        self.record(Event::Acked { mailbox, rows, answer });
        Ok(())
    }

    pub(super) async fn page(&self, agent: AgentId, limit: u64) -> Played {
        let actor = self.actor(agent);
        let mailbox = actor.account;
        self.touch_mailbox(mailbox);
        for _ in 0..MOST_PAGES {
            let after_id = actor.memory.borrow().cursor;
            let request = actor.agent.poll(json!({"after_id": after_id, "limit": limit}));
            let Ok(poll) = self.call(agent, mailbox.hub, request).await.and_then(Reply::ok) else {
                break;
            };
            let (rows, more) = (self.read(&poll)?.1, poll["more"] == true);
            actor.memory.borrow_mut().cursor =
                rows.iter().map(|row| row.id).fold(after_id, u64::max);
            let page = Page { after_id, rows, more };
            self.record_from(Some(&poll), Event::Paged { mailbox, page });
            if !more {
                break;
            }
        }
        Ok(())
    }

    pub(super) async fn revoke(&self, owner: AgentId, holder: AgentId) -> Played {
        let actor = self.actor(owner);
        let mut ids = actor.memory.borrow_mut().granted.remove(&holder).unwrap_or_default();
        let ids = ids.split_off(ids.len().saturating_sub(MOST_REVOKED));
        if !ids.is_empty() {
            let hub = actor.hub();
            let answer = Answer::of(&self.call(owner, hub, actor.agent.revocation(&ids)).await);
            ids.into_iter()
                .for_each(|capability| self.record(Event::Revoked { hub, capability, answer }));
        }
        Ok(())
    }

    /// A poll's entries, and which letter each one is byte for byte.
    pub(super) fn read(&self, poll: &Reply) -> Played<(Vec<Mail>, Vec<Row>)> {
        let (mail, fingerprints) = (Mail::of(poll)?, self.fingerprints.borrow());
        let rows = mail.iter().enumerate().map(|(index, mail)| {
            let letter = fingerprints.get(&sha256(&[&mail.envelope])).copied();
            Ok(Row {
                id: mail.id,
                letter,
                accepted_at: poll.uint(&format!("/messages/{index}/accepted_at"))?,
            })
        });
        let rows = rows.collect::<Played<_>>()?;
        Ok((mail, rows))
    }

    /// Opens a letter, keeps the capability in it, and returns the item that acknowledges it.
    fn open(&self, reader: &Actor, mail: &Mail, row: &Row) -> Value {
        let keyring =
            Keyring::new(reader.agent.aid(), std::slice::from_ref(reader.agent.encryption_key()));
        let (Ok(opened), Some(letter)) = (seal::open(&mail.envelope, &keyring), row.letter) else {
            return json!({"id": mail.id});
        };
        let from = self.history.borrow().letters[letter].from;
        if let Some(grant) = grant_in(&opened, self.hubs[reader.hub()].now()) {
            reader.memory.borrow_mut().held.insert(from, grant.capability);
        }
        let dack = reader.entropy.with(|rng| opened.ack_key.processed(rng));
        let handle = b64::encode(opened.ack_key.handle());
        json!({"id": mail.id, "handle": handle, "dack": b64::encode(dack)})
    }
}

fn grant_in(opened: &Opened, now: u64) -> Option<Grant> {
    let message = &opened.message;
    let signed = SignedKeySet::decode(&message.credentials.as_ref()?.keys).ok()?;
    Grant::accept(message.grant.as_ref()?, message, KeySet::decode(&signed.set).ok().as_ref(), now)
        .ok()
}
