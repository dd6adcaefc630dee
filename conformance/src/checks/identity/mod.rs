//! Key histories, identifiers and witness notices.

mod clock;
mod conflicts;
mod forgery;
mod hub;
mod identifiers;
mod inception;
mod malformed;
mod notices;
mod restart;
mod size;
mod takeover;

use hubcheck_client::Reply;
use hubcheck_wire::identity::Identity;
use hubcheck_wire::kel::Kel;
use hubcheck_wire::{b64, cid};

pub(super) use self::forgery::loosely_encoded;
pub(super) use self::notices::notice_in;
use crate::checks::prelude::*;

pub(super) fn checks() -> Vec<Check> {
    [
        hub::checks(),
        identifiers::checks(),
        malformed::checks(),
        inception::checks(),
        size::checks(),
        conflicts::checks(),
        takeover::checks(),
        clock::checks(),
        notices::checks(),
        restart::checks(),
    ]
    .concat()
}

/// `POST /agents/kel:push` with any bytes as the history of `aid`.
pub(super) fn push_of(aid: &str, kel: &[u8]) -> Request {
    Request::to(Route::KelPush).json(json!({"aid": aid, "kel": b64::encode(kel)}))
}

/// The agent's history with one more rotation, which names its hub and is dated `ts`.
pub(super) fn rotated(agent: &Agent, ts: u64) -> Identity {
    let mut identity = agent.identity.clone();
    identity.rotate(Some(agent.hub().aid()), ts);
    identity
}

/// The agent's history with a deactivation dated `ts`.
pub(super) fn deactivated(agent: &Agent, ts: u64) -> Identity {
    let mut identity = agent.identity.clone();
    identity.deactivate(ts);
    identity
}

/// An unregistered agent that was incepted at `incepted` and named this hub at `named`.
pub(super) fn dated_stranger(t: &Trial, incepted: u64, named: u64) -> Agent {
    let mut identity = Identity::agent(t.entropy().array(), incepted);
    identity.rotate(Some(t.hub().aid()), named);
    Agent::with_identity(t.hub(), identity, t.entropy().fork())
}

/// A well-formed AID that belongs to no one.
pub(super) fn unused_aid(t: &Trial) -> String {
    cid::of(&t.entropy().array::<32>())
}

/// Pushes `candidate`. If the hub takes it, rightly or not, the agent goes on with it, so that it
/// stays fit for other checks.
pub(super) async fn offer(t: &Trial, agent: &mut Agent, candidate: &Identity) -> Step<Reply> {
    let reply = t.send(push_of(agent.aid(), &candidate.kel_bytes())).await?;
    if reply.is_ok() {
        agent.identity = candidate.clone();
        // A deactivated agent is refused, and needs no keys.
        let _refusal = agent.renew_keys().await;
    }
    Ok(reply)
}

/// The answer's `kel` replays to the events of `identity`, however it is framed.
pub(super) fn carries_history(rule: &Judge, reply: &Reply, identity: &Identity) -> Step {
    let rule = rule.on(reply);
    let served = Kel::decode(&rule.completes(reply.binary("/kel"))?);
    let served = rule.verifies("a `kel` that replays", served)?;
    rule.equal("the last event of `kel`", served.head(), identity.kel().head())
}

/// The hub serves the history of `identity`, as a registered agent's or as a tombstone.
pub(super) async fn holds_history(rule: &Judge, identity: &Identity, registered: bool) -> Step {
    let reply = rule.accepts(Request::about(Route::AgentKel, identity.aid())).await?;
    rule.equal("aid", &reply["aid"], identity.aid())?;
    rule.equal("registered", &reply["registered"], registered)?;
    carries_history(rule, &reply, identity)
}
