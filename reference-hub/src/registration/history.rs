//! Accepting a key history against the one held, and serving it.

use hubcheck_wire::kel::{Kel, Relation};
use hubcheck_wire::registry::{Bucket, Reason};
use hubcheck_wire::{b64, cid, json};
use serde::Deserialize;
use serde_json::json;

use crate::exchange::{Answer, Call, Refusal, ensure, ensure_form, json_reply};
use crate::ids::Aid;
use crate::state::State;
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
    hub.lock().agents.held_kel(&aid).ok_or(Reason::UnknownAid)?;
    let kel = verify(&aid, &request.kel)?;

    let mut state = hub.lock();
    // A reset may have come between the two locks.
    state.agents.held_kel(&aid).ok_or(Reason::UnknownAid)?;
    let grows = check_against_held(hub, &state, &kel)?;
    if grows {
        state.extend_history(&aid, kel.clone());
    }
    let (seq, head) = (kel.tip().seq, kel.head());
    Ok(json_reply(&json!({"aid": aid, "seq": seq, "head": head, "unchanged": !grows})))
}

/// `GET /agents/{aid}/kel` (PUSH-20).
pub(crate) fn agent_kel(hub: &Hub, call: &Call<'_>) -> Answer {
    let aid = &*call.path_aid;
    if aid == hub.aid() {
        let mut body = info::own_history(hub);
        body["registered"] = true.into();
        return Ok(json_reply(&body));
    }
    let state = hub.lock();
    let kel = state.agents.held_kel(aid).ok_or(Reason::UnknownAid)?;
    let registered = state.agents.get(aid).is_some();
    Ok(json_reply(&json!({"aid": aid, "kel": b64::encode(kel.bytes()), "registered": registered})))
}

/// REG-06 and PUSH-03.
pub(super) fn require_aid_and_kel(aid: &str, kel: &str) -> Result<Aid, Refusal> {
    ensure_form(cid::is_aid(aid), "aid is missing or not a complete AID")?;
    ensure_form(!kel.is_empty(), "kel is missing")?;
    Ok(aid.into())
}

/// REG-10 and PUSH-05. It verifies every event, so call it without the lock.
pub(super) fn verify(aid: &str, text: &str) -> Result<Kel, Refusal> {
    let kel = b64::decode(text).and_then(|bytes| Kel::decode_for(aid, &bytes));
    kel.map_err(|defect| Refusal::naming(Reason::KelInvalid, defect))
}

/// KEL-21 to KEL-25. Says whether `kel` has events that are not held yet.
pub(super) fn check_against_held(hub: &Hub, state: &State, kel: &Kel) -> Result<bool, Refusal> {
    let held = state.agents.held_kel(kel.aid());
    match held.map_or(Relation::Extension, |held| kel.relation_to(held)) {
        Relation::Fork => Err(Reason::KelFork.into()),
        Relation::Rollback => Err(Reason::KelRollback.into()),
        Relation::Equal => Ok(false),
        Relation::Extension => {
            ensure(kel.is_timely(held, hub.aid(), state.now), Reason::KelTsOutOfWindow)?;
            Ok(true)
        }
    }
}

impl State {
    /// Replaces a held history with a longer one (PUSH-12 to PUSH-14).
    pub(super) fn extend_history(&mut self, aid: &Aid, kel: Kel) {
        let Some(agent) = self.agents.registered.get_mut(aid) else {
            self.agents.tombstones.insert(aid.clone(), kel);
            return;
        };
        (agent.kel, agent.keys, agent.last_notice) = (kel, None, Default::default());
        if agent.kel.is_deactivated() {
            self.deregister(aid);
        } else {
            self.end_sessions(aid);
            self.republish(aid);
        }
    }
}
