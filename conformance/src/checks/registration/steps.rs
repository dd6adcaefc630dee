//! Steps that several stories of this area share.

use hubcheck_client::operator::{Action, Admission};
use hubcheck_client::{Challenge, Mail, Reply, Signer};
use hubcheck_wire::keyset::KeySet;
use hubcheck_wire::registry::Limit;
use hubcheck_wire::{b64, header};

use crate::checks::prelude::*;

/// An HPKE suite that the API does not define.
pub(super) const UNKNOWN_SUITE: u8 = 200;

/// `POST /register` with nothing but the history and any proof.
pub(super) fn plain(agent: &Agent) -> Request {
    agent.registration(json!({}))
}

/// `POST /register` with `check_only`.
pub(super) fn enquiry(agent: &Agent) -> Request {
    agent.registration(json!({"check_only": true}))
}

/// `POST /register` with a key set.
pub(super) fn with_keys(agent: &Agent, set: &KeySet, prev_seq: u64) -> Request {
    agent.registration(json!({"enc_keys": agent.signed_keys(set), "prev_seq": prev_seq}))
}

/// `POST /agents/{aid}/keys` with any text as the key set.
pub(super) fn publication(agent: &Agent, keys: &str, prev_seq: u64) -> Request {
    agent.signed(Route::PublishKeys).json(json!({"keys": keys, "prev_seq": prev_seq}))
}

/// `GET /agents/{aid}/keys`.
pub(super) fn keys_of(aid: &str) -> Request {
    Request::about(Route::AgentKeys, aid)
}

/// The same request with no signature.
pub(super) fn unsigned(request: &Request) -> Request {
    Request::new(request.method.clone(), &request.target).json_text(request.body.clone())
}

/// The agent's signer, after `change`.
pub(super) fn altered_signer(agent: &Agent, change: impl FnOnce(&mut Signer)) -> Signer {
    let mut signer = agent.signer();
    change(&mut signer);
    signer
}

/// Signs in the agent's name with a key that its history has not revealed.
pub(super) fn impostor(agent: &Agent) -> Signer {
    altered_signer(agent, |signer| signer.key = agent.identity.key_at(signer.seq + 1))
}

/// Signs with the agent's key for an action that is no route's of this area.
pub(super) fn for_polling(agent: &Agent) -> Signer {
    altered_signer(agent, |signer| signer.action = Some("poll".to_owned()))
}

/// The owner's `request` in each way that lacks the owner's consent.
pub(super) fn not_signed_by(
    owner: &Agent,
    other: &Agent,
    request: &Request,
) -> [(&'static str, Request); 4] {
    [
        ("unsigned", unsigned(request)),
        ("another key", request.clone().signed_by(impostor(owner))),
        ("another action", request.clone().signed_by(for_polling(owner))),
        ("another agent", request.clone().signed_by(other.signer())),
    ]
}

/// `request` with headers that name `agent` and sign nothing.
pub(super) fn naming(agent: &Agent, request: Request) -> Request {
    request.header(header::AID, agent.aid()).header(header::SEQ, 0).header(header::SIG, "none")
}

/// Standard base64 in a spelling that base64url never has.
pub(super) fn padded(bytes: &[u8]) -> String {
    let text = b64::encode_standard(bytes);
    if text == b64::encode(bytes) { text + "=" } else { text }
}

/// A `pow` member of the right shape that proves nothing.
pub(super) fn worthless_proof() -> serde_json::Value {
    proof_sized(32, 1)
}

/// A `pow` member with a seed and a nonce of these lengths.
pub(super) fn proof_sized(seed: usize, nonce: usize) -> serde_json::Value {
    json!({"seed": b64::encode(vec![0; seed]), "nonce": b64::encode(vec![0; nonce])})
}

/// `request`, padded with white space, passes at `cap` bytes and is too large at one more.
pub(super) async fn has_body_cap(t: &Trial, rule: &Judge, request: Request, cap: usize) -> Step {
    let filled_to = |bytes| {
        let mut body = request.body.to_vec();
        body.resize(bytes, b' ');
        request.clone().body(body)
    };
    if t.limit(Limit::EnvelopeBytes) < cap as u64 {
        return Err(Stop::skipped("the envelope limit lowers this cap (JSON-23); raise it"));
    }
    rule.answered(&t.send_oversized(filled_to(cap)).await?, &[Answer::Ok])?;
    rule.answered(&t.send_oversized(filled_to(cap + 1)).await?, &[Reason::TooLarge.into()])
}

/// The hub's present challenge.
pub(super) async fn challenge(t: &Trial) -> Step<Challenge> {
    let refusal = t.send(plain(&t.stranger())).await?;
    Stop::excusing(&refusal).map_or_else(|| Ok(Challenge::of(&refusal)?), Err)
}

/// A stranger that has solved `challenge`.
pub(super) async fn proven(t: &Trial, challenge: &Challenge) -> Agent {
    let mut agent = t.stranger();
    agent.prove(challenge).await;
    agent
}

/// Sends a stranger's registration that should fail, and leaves the hub again if it does not.
pub(super) async fn knock(t: &Trial, stranger: &Agent, request: Request) -> Step<Reply> {
    let reply = t.send(request).await?;
    if reply.is_ok() && reply["status"] == "registered" {
        t.send(stranger.departure()).await?;
    }
    Ok(reply)
}

/// Puts the agent on the admission list.
pub(super) async fn admit(t: &Trial, agent: &Agent) -> Step {
    t.operate(Action::Admit { aid: agent.aid().to_owned(), grant: 0 }).await
}

/// Opens or closes the hub.
pub(super) async fn set_mode(t: &Trial, mode: Admission) -> Step {
    t.operate(Action::SetAdmission { mode }).await
}

/// Puts an envelope into the agent's mailbox, and returns what then waits there.
pub(super) async fn fill_mailbox(t: &Trial, agent: &Agent) -> Step<Vec<Mail>> {
    t.call(Parcel::under(&agent.grant(Class::Contact), &agent.envelope()).send()).await?;
    Ok(agent.mail().await?)
}

/// The agent's mailbox still holds exactly `before`.
pub(super) async fn keeps_mail(rule: &Judge, agent: &Agent, before: &[Mail]) -> Step {
    let after = rule.completes(agent.mail().await)?;
    rule.holds(after == before, "the same mail as before", format!("{} envelopes", after.len()))
}

/// The hub serves the key set that [`Agent::key_set`] names.
pub(super) async fn serves_keys(rule: &Judge, agent: &Agent) -> Step<Reply> {
    let reply = rule.accepts(keys_of(agent.aid())).await?;
    rule.equal("keys", &reply["keys"], agent.signed_keys(agent.key_set()))?;
    Ok(reply)
}

/// The hub has no record of the agent.
pub(super) async fn is_unknown(rule: &Judge, agent: &Agent) -> Step {
    rule.refuses(Request::about(Route::AgentKel, agent.aid()), Reason::UnknownAid).await.map(drop)
}

/// `check_only` is answered with this status.
pub(super) async fn enquires(rule: &Judge, agent: &Agent, status: &str) -> Step<Reply> {
    let reply = rule.accepts(enquiry(agent)).await?;
    rule.equal("status", &reply["status"], status)?;
    Ok(reply)
}

/// A registration's answer has neither `probation_until` nor `trial`.
pub(super) fn has_no_probation(rule: &Judge, reply: &Reply) -> Step {
    rule.equal("probation_until", &reply["probation_until"], ())?;
    rule.equal("trial", &reply["trial"], ())
}
