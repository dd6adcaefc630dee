//! Accepting a key history against the one held, and serving it.

use hubcheck_wire::kel::{Kel, Relation};
use hubcheck_wire::registry::{Bucket, Reason};
use hubcheck_wire::{b64, cid, json};
use serde::Deserialize;
use serde_json::json;

use crate::exchange::{Answer, Call, Refusal, json_reply};
use crate::state::{Aid, State};
use crate::{Hub, info};

#[derive(Default, Deserialize)]
#[serde(default)]
struct PushRequest {
    aid: String,
    kel: String,
}

/// `POST /agents/kel:push`, in the order PUSH-01 to PUSH-07.
pub(crate) async fn push_kel(hub: &Hub, call: &mut Call<'_>) -> Answer {
    hub.lock().charge(Bucket::KelPush, call.client)?;
    let request: PushRequest = json::decode(&call.read_body().await?)?;
    let aid = require_aid_and_kel(&request.aid, &request.kel)?;
    hub.lock().agents.held_kel(&aid).ok_or_else(Refusal::unknown_aid)?;
    let kel = replay(&aid, &request.kel)?;

    let mut state = hub.lock();
    // A reset may have come between the two locks.
    state.agents.held_kel(&aid).ok_or_else(Refusal::unknown_aid)?;
    let grows = check_against_held(hub, &state, &kel)?;
    if grows {
        state.agents.require_room()?;
        state.extend_history(&aid, kel.clone());
    }
    drop(state);
    Ok(json_reply(
        &json!({"aid": aid, "seq": kel.tip().seq, "head": kel.head(), "unchanged": !grows}),
    ))
}

/// `GET /agents/{aid}/kel` (PUSH-20).
pub(crate) fn agent_kel(hub: &Hub, call: &Call<'_>) -> Answer {
    let aid = call.subject();
    if aid == hub.aid() {
        let mut body = info::own_history(hub);
        body["registered"] = true.into();
        return Ok(json_reply(&body));
    }
    let state = hub.lock();
    let kel = state.agents.held_kel(aid).ok_or_else(Refusal::unknown_aid)?.clone();
    let registered = state.agents.get(aid).is_some();
    drop(state);
    Ok(json_reply(&json!({"aid": aid, "kel": b64::encode(kel.bytes()), "registered": registered})))
}

/// REG-06 and PUSH-03.
pub(super) fn require_aid_and_kel(aid: &str, kel: &str) -> Result<Aid, Refusal> {
    if !cid::is_aid(aid) {
        return Err(Refusal::bad_request("aid is missing or not a complete AID"));
    }
    if kel.is_empty() {
        return Err(Refusal::bad_request("kel is missing"));
    }
    Ok(aid.into())
}

/// REG-10 and PUSH-05. It verifies every event, so call it without the lock.
pub(super) fn replay(aid: &str, text: &str) -> Result<Kel, Refusal> {
    let kel = b64::decode(text).and_then(|bytes| Kel::decode_for(aid, &bytes));
    kel.map_err(|fault| {
        let sentence = format!("The key history is invalid: {fault}; send the agent's own, whole.");
        Refusal::new(Reason::KelInvalid, sentence)
    })
}

/// KEL-21 to KEL-25. Says whether `kel` has events that are not held yet.
pub(super) fn check_against_held(hub: &Hub, state: &State, kel: &Kel) -> Result<bool, Refusal> {
    let held = state.agents.held_kel(kel.aid());
    let refuse = |reason, sentence| Err(Refusal::new(reason, sentence));
    match held.map_or(Relation::Extension, |held| kel.relation_to(held)) {
        Relation::Fork => refuse(
            Reason::KelFork,
            "The key history differs from the one held; fetch that one and extend it.",
        ),
        Relation::Rollback => refuse(
            Reason::KelRollback,
            "The key history is shorter than the one held; send the latest.",
        ),
        Relation::Equal => Ok(false),
        Relation::Extension if kel.is_timely(held, hub.aid(), state.now) => Ok(true),
        Relation::Extension => refuse(
            Reason::KelTsOutOfWindow,
            "A new key event is dated too far from the hub's clock; make it again, dated now.",
        ),
    }
}
