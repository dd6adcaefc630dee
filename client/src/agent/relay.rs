//! Sessions, sending, and reading the mailbox.

use hubcheck_wire::b64;
use hubcheck_wire::envelope::Envelope;
use hubcheck_wire::hpke::KemKey;
use hubcheck_wire::registry::Route;
use hubcheck_wire::session::SessionKey;
use hubcheck_wire::time::MINUTE;
use serde_json::{Value, json};

use super::Agent;
use crate::{Error, Parcel, Reply, Request};

/// More pages than a full default mailbox has, so a hub that never empties cannot hold the agent.
const MOST_PAGES: usize = 64;

/// One entry of a poll.
#[derive(Clone, Debug, PartialEq)]
pub struct Mail {
    /// The id that acknowledges it.
    pub id: u64,
    /// The envelope's bytes.
    pub envelope: Vec<u8>,
}

impl Mail {
    /// The entries of a poll's answer.
    pub fn of(reply: &Reply) -> Result<Vec<Self>, Error> {
        let entry = |index| {
            let id = reply.uint(&format!("/messages/{index}/id"))?;
            Ok(Self { id, envelope: reply.binary(&format!("/messages/{index}/envelope"))? })
        };
        (0..reply.list("/messages")?.len()).map(entry).collect()
    }
}

#[derive(Clone)]
pub(super) struct OpenSession {
    key: SessionKey,
    exp: u64,
    key_state: u64,
}

impl Agent {
    /// `POST /relay/session` for a one-time key.
    pub fn session_request(&self, one_time: &KemKey) -> Request {
        self.signed(Route::RelaySession).json(json!({"epk": b64::encode(one_time.public())}))
    }

    /// Opens a new session, which later first contacts use.
    pub async fn open_session(&self) -> Result<SessionKey, Error> {
        let one_time = self.entropy.with(KemKey::generate);
        let reply = self.call(self.session_request(&one_time)).await?;
        let (sid, enc, ct) = (reply.array("/sid")?, reply.array("/enc")?, reply.binary("/ct")?);
        let key = SessionKey::open(self.hub.aid(), sid, &one_time, &enc, &ct)
            .map_err(|_| reply.lacks("a session key that opens"))?;
        let (exp, key_state) = (reply.uint("/exp")?, self.identity.seq());
        *self.session.lock() = Some(OpenSession { key: key.clone(), exp, key_state });
        Ok(key)
    }

    /// Drops the session, as after a restart of the hub.
    pub fn forget_session(&self) {
        *self.session.lock() = None;
    }

    /// The latest session, or a new one if that has ended or is about to.
    pub async fn session(&self) -> Result<SessionKey, Error> {
        let latest = self.session.lock().clone().filter(|session| {
            session.key_state == self.identity.seq()
                && session.exp.saturating_sub(self.now()) > MINUTE
        });
        match latest {
            Some(session) => Ok(session.key),
            None => self.open_session().await,
        }
    }

    /// The request that sends `envelope` in the agent's session.
    pub async fn first_contact(&self, envelope: &Envelope) -> Result<Request, Error> {
        let session = self.session().await?;
        Ok(Parcel::first_contact(envelope).send_in(&session, self.now(), None))
    }

    /// `POST /relay/poll` with `body`.
    pub fn poll(&self, body: Value) -> Request {
        self.signed(Route::RelayPoll).json(body)
    }

    /// `POST /relay/ack` with `items`.
    pub fn ack(&self, items: Value) -> Request {
        self.signed(Route::RelayAck).json(json!({"items": items}))
    }

    /// `POST /mailbox/revoke` for these capability ids.
    pub fn revocation(&self, ids: &[[u8; 16]]) -> Request {
        let ids: Vec<_> = ids.iter().map(b64::encode).collect();
        self.signed(Route::MailboxRevoke).json(json!({"cap_ids": ids}))
    }

    /// The first page of the mailbox.
    pub async fn mail(&self) -> Result<Vec<Mail>, Error> {
        Mail::of(&self.call(self.poll(json!({}))).await?)
    }

    /// Acknowledges everything that waits, without confirmations, and returns it.
    pub async fn collect(&self) -> Result<Vec<Mail>, Error> {
        let mut collected = Vec::new();
        for _ in 0..MOST_PAGES {
            let reply = self.call(self.poll(json!({}))).await?;
            let page = Mail::of(&reply)?;
            if !page.is_empty() {
                self.call(self.ack(page.iter().map(|mail| json!({"id": mail.id})).collect()))
                    .await?;
            }
            collected.extend(page);
            if reply["more"] != true {
                break;
            }
        }
        Ok(collected)
    }
}
