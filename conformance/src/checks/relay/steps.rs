//! Steps that the stories about envelopes and mailboxes share.

use std::fmt::Display;

use hubcheck_client::{Mail, Reply};
use hubcheck_wire::access::{Cap, CapBody, Capability};
use hubcheck_wire::b64;
use hubcheck_wire::envelope::Envelope;
use hubcheck_wire::registry::Limit;
use hubcheck_wire::session::SessionKey;
use hubcheck_wire::time::{MINUTE, SECOND};
use serde_json::Value;

pub use super::reading::*;
use crate::checks::prelude::*;

/// `Retry-After` where a hub cannot compute the wait.
pub const USUAL_WAIT_SECONDS: u64 = 60;
/// How long a hub may take to delete what is over age (BOX-08).
pub const SWEEP_INTERVAL: u64 = 10 * MINUTE;
/// How far the runner's reading of a running clock may be off, latency included.
const CLOCK_DOUBT: u64 = 20 * SECOND;
/// From this length on, a byte string's head has the same size up to 4 GiB.
const LONG_CIPHERTEXT_BYTES: usize = 1 << 16;

/// An open session.
pub struct Session {
    pub key: SessionKey,
    t: Trial,
}

impl Session {
    /// Opens a new session.
    pub async fn open(t: &Trial, agent: &Agent) -> Step<Self> {
        Ok(Self { key: agent.open_session().await?, t: t.clone() })
    }

    /// A session that has just carried a valid envelope, which leaves the mailbox empty again.
    /// A shared agent may open few, so its latest serves unless another check has ended it.
    pub async fn proven(t: &Trial, agent: &Agent) -> Step<Self> {
        let mut session = Self { key: agent.session().await?, t: t.clone() };
        let mut reply = t.send(session.write_to(agent)).await?;
        if reply.is(Reason::SessionInvalid) {
            session = Self::open(t, agent).await?;
            reply = t.send(session.write_to(agent)).await?;
        }
        reply.ok()?;
        agent.collect().await?;
        Ok(session)
    }

    /// The same session with another id or key.
    pub fn with_key(&self, key: SessionKey) -> Self {
        Self { key, t: self.t.clone() }
    }

    /// The request that sends `parcel` now.
    pub fn carry(&self, parcel: &Parcel) -> Request {
        parcel.send_in(&self.key, self.t.now(), None)
    }

    /// The request that sends `envelope` now.
    pub fn send(&self, envelope: &Envelope) -> Request {
        self.carry(&Parcel::first_contact(envelope))
    }

    /// The request that sends `recipient` a new envelope now.
    pub fn write_to(&self, recipient: &Agent) -> Request {
        self.send(&recipient.envelope())
    }
}

/// An envelope in a mailbox, with a confirmation that its owner could give.
pub struct Waiting {
    pub id: u64,
    pub rid: String,
    pub handle: String,
    pub dack: String,
    pub parcel: Parcel,
}

impl Waiting {
    /// Sends `owner` a new envelope.
    pub async fn in_mailbox_of(t: &Trial, owner: &Agent) -> Step<Self> {
        Self::holding(t, owner, letter(owner, Class::Contact)).await
    }

    /// Sends `parcel` under its capability, and finds it in the mailbox.
    pub async fn holding(t: &Trial, owner: &Agent, parcel: Parcel) -> Step<Self> {
        let rid = t.call(parcel.send()).await?.text("/rid")?.to_owned();
        let page = t.call(owner.poll(json!({}))).await?;
        let mail = Mail::of(&page)?.into_iter().find(|mail| mail.envelope == parcel.body);
        let id = mail.ok_or_else(|| page.lacks("the envelope that was just queued"))?.id;
        Ok(Self { id, rid, handle: random_text(t, 16), dack: random_text(t, 80), parcel })
    }

    /// The item that acknowledges it without a confirmation.
    pub fn bare(&self) -> Value {
        json!({"id": self.id})
    }

    /// The item that acknowledges it with its confirmation.
    pub fn confirmed(&self) -> Value {
        json!({"id": self.id, "handle": self.handle, "dack": self.dack})
    }

    /// The item that asks about it.
    pub fn query(&self) -> Value {
        json!({"rid": self.rid, "handle": self.handle})
    }

    /// Asserts its state, and that the confirmation comes with `done` alone.
    pub async fn is(&self, rule: &Judge, state: &str) -> Step {
        let reply = rule.accepts(status_query(json!([self.query()]))).await?;
        if !reply.is_ok() {
            return Ok(());
        }
        let answer = &reply["items"][0];
        rule.equal("state", &answer["state"], state)?;
        rule.equal("dack", &answer["dack"], (state == "done").then_some(&self.dack))
    }
}

/// `POST /relay/status` with `items`.
pub fn status_query(items: Value) -> Request {
    Request::to(Route::RelayStatus).json(json!({"items": items}))
}

/// A status item that no hub knows.
pub fn idle_query(t: &Trial) -> Value {
    json!({"rid": random_text(t, 16), "handle": random_text(t, 16)})
}

/// `bytes` random bytes in base64url.
pub fn random_text(t: &Trial, bytes: usize) -> String {
    b64::encode(t.entropy().bytes(bytes))
}

/// Ways to get a base64url value of `bytes` wrong. `bytes` is no multiple of three.
pub fn misspellings(t: &Trial, bytes: usize) -> [(&'static str, String); 4] {
    let valid = random_text(t, bytes);
    [
        ("a byte short", random_text(t, bytes - 1)),
        ("a byte long", random_text(t, bytes + 1)),
        ("padded", format!("{valid}{}", "=".repeat(3 - bytes % 3))),
        ("in the standard alphabet", format!("+/{}", &valid[2..])),
    ]
}

/// `object` with `member` set to `value`.
pub fn with_member(mut object: Value, member: &str, value: impl Into<Value>) -> Value {
    object[member] = value.into();
    object
}

/// A new envelope for `owner` under a new capability, whose bucket is therefore full.
pub fn letter(owner: &Agent, class: Class) -> Parcel {
    Parcel::under(&owner.grant(class), &owner.envelope())
}

/// A contact's [`letter`] that expires at `exp`.
pub fn letter_until(owner: &Agent, exp: u64) -> Parcel {
    Parcel::under(&owner.grant(Class::Contact), &Envelope { exp: Some(exp), ..owner.envelope() })
}

/// A [`letter`] of exactly `bytes`, credential included.
pub fn letter_of_size(owner: &Agent, class: Class, bytes: u64) -> Step<Parcel> {
    let capability = owner.grant(class);
    let holding = |ct| Parcel::under(&capability, &owner.envelope_holding(ct));
    let bytes = usize::try_from(bytes).unwrap_or(usize::MAX);
    let sample = (bytes / 2).min(LONG_CIPHERTEXT_BYTES);
    let parcel = bytes.checked_sub(holding(sample).body.len() - sample).map(holding);
    let parcel = parcel.filter(|parcel| parcel.body.len() == bytes);
    parcel.ok_or_else(|| Stop::skipped(format!("cannot build an envelope of {bytes} bytes")))
}

/// The request that sends `owner` a new envelope under `capability`.
pub fn write_under(capability: &Capability, owner: &Agent) -> Request {
    Parcel::under(capability, &owner.envelope()).send()
}

/// A new capability of `owner` with a chosen id.
pub fn grant_as(owner: &Agent, class: Class, id: [u8; 16]) -> Capability {
    let encode = |body| CapBody { id, ..body }.to_map().encode();
    Capability { id, ..owner.grant_with(class, encode) }
}

/// A well-formed send under a capability whose signature is wrong.
pub fn forgery(owner: &Agent) -> Request {
    let genuine = owner.grant(Class::Contact);
    let cap = Cap::sign(genuine.cap.body.clone(), &genuine.holder);
    write_under(&Capability { cap, ..genuine }, owner)
}

/// Sends a request that has to be answered `queued`.
pub async fn queues(rule: &Judge, request: Request) -> Step<Reply> {
    let reply = rule.accepts(request).await?;
    if reply.is_ok() {
        rule.equal("status", &reply["status"], "queued")?;
    }
    Ok(reply)
}

/// Sends a request that has to be answered `duplicate` with the `rid` of `first`.
pub async fn repeats(rule: &Judge, request: Request, first: &Reply) -> Step {
    let reply = rule.accepts(request).await?;
    if !reply.is_ok() {
        return Ok(());
    }
    rule.equal("status", &reply["status"], "duplicate")?;
    rule.detail().equal("rid", &reply["rid"], first.text("/rid")?)
}

/// Sends a valid request that someone else has tried to block, so its refusal is the harm.
pub async fn is_not_blocked(rule: &Judge, request: Request) -> Step {
    let reply = rule.accepts(request).await?;
    rule.holds(reply.is_ok(), Answer::Ok, reply.summary())
}

/// A figure from upstream's code is promised only by a target that declares it.
pub fn if_declared(t: &Trial, rule: &'static str, limits: &[Limit]) -> Judge {
    let rule = t.rule(rule);
    if limits.iter().all(|&limit| t.declares(limit)) { rule } else { rule.detail() }
}

/// Offers `count` new letters, and returns those that the hub has queued, in order.
pub async fn fill(rule: &Judge, owner: &Agent, class: Class, count: u64) -> Step<Vec<Parcel>> {
    let mut parcels = Vec::new();
    for number in 1..=count {
        let parcel = letter(owner, class);
        let rule = rule.case(format!("envelope {number} of {count}"));
        if queues(&rule, parcel.send()).await?.is_ok() {
            parcels.push(parcel);
        }
    }
    Ok(parcels)
}

/// Each named request has to be refused with `reason`.
pub async fn refuses_each(
    rule: &Judge,
    reason: Reason,
    cases: impl IntoIterator<Item = (impl Display, Request)>,
) -> Step {
    let cases: Vec<_> = cases.into_iter().map(|(name, it)| (rule.case(name), it)).collect();
    in_any_order!(for (rule, request) in cases {
        rule.refuses(request, reason).await?;
    });
    Ok(())
}

/// Moves the clock ahead by days, after which `agent` is still fit for mail.
pub async fn live_through(t: &Trial, agent: &mut Agent, ms: u64) -> Step {
    // A hub may sweep an account that has never polled (LEAVE-08).
    agent.mail().await?;
    t.advance(ms).await?;
    agent.renew_keys().await?;
    Ok(())
}

/// How far from an edge in time a story must stay: nowhere, if the clock is frozen.
pub fn clock_doubt(t: &Trial) -> u64 {
    if t.hub().clock().is_frozen() { 0 } else { CLOCK_DOUBT }
}

/// What tells one refusal from another. Further members may differ, as a request id would.
pub fn wording(reply: &Reply) -> Value {
    json!({"status": reply.status(), "reason": reply["reason"], "error": reply["error"]})
}

/// The same story on a frozen clock, where it tests the exact edges.
pub fn exactly(check: &Check) -> Check {
    let mut twin = check.clone().frozen_clock();
    twin.id.push_str("-exactly");
    twin
}
