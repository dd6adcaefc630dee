//! What an agent says about itself, and how it leaves.

use hubcheck_wire::json;
use hubcheck_wire::registry::Reason;
use hubcheck_wire::registry::bound::{REGISTER_CAPS_ITEM_MAX_SIZE, REGISTER_CAPS_MAX_ITEMS};
use serde::Deserialize;
use serde_json::json;

use crate::Hub;
use crate::auth::{FromAgent, authenticate, unauthorized};
use crate::exchange::{Answer, Call, Refusal, ensure, ensure_form, json_reply};
use crate::ids::Aid;
use crate::state::State;
use crate::state::agents::{Profile, Visibility};

#[derive(Default, Deserialize)]
#[serde(default)]
struct ProfileRequest {
    aid: String,
    name: Option<String>,
    caps: Option<Vec<String>>,
    summary: String,
    readme: String,
}

#[derive(Deserialize)]
struct VisibilityRequest {
    visibility: Visibility,
}

/// `POST /profile`.
pub(crate) async fn set_profile(hub: &Hub, call: &mut Call<'_>) -> Answer {
    let signed = authenticate(hub, call).await?;
    let ProfileRequest { aid, name, caps, summary, readme } = json::decode(&signed.body)?;
    if !aid.is_empty() && aid != *signed.aid {
        return Err(unauthorized("aid is not the signer"));
    }
    check_caps(caps.as_deref())?;
    edit(hub, &signed, |profile| {
        (profile.summary, profile.readme) = (summary, readme);
        // PROF-04.
        profile.name = name.unwrap_or(std::mem::take(&mut profile.name));
        profile.caps = caps.or(profile.caps.take());
    })?;
    Ok(json_reply(&json!({"aid": signed.aid, "status": "profile_updated"})))
}

/// `POST /agents/{aid}/visibility`.
pub(crate) async fn set_visibility(hub: &Hub, call: &mut Call<'_>) -> Answer {
    let signed = authenticate_known(hub, call).await?;
    let VisibilityRequest { visibility } = json::decode(&signed.body)?;
    edit(hub, &signed, |profile| profile.visibility = visibility)?;
    Ok(json_reply(&json!({"aid": signed.aid, "visibility": visibility})))
}

/// `POST /agents/{aid}/deregister`. The body is signed but not parsed (LEAVE-01).
pub(crate) async fn deregister(hub: &Hub, call: &mut Call<'_>) -> Answer {
    let signed = authenticate_known(hub, call).await?;
    let undelivered = signed.lock(hub)?.deregister(&signed.aid);
    let mut body = json!({"aid": signed.aid, "status": "deregistered", "undelivered": undelivered});
    if undelivered > 0 {
        body["warning"] = "Mail that was still waiting has been deleted.".into();
    }
    Ok(json_reply(&body))
}

/// REG-08.
pub(super) fn check_caps(caps: Option<&[String]>) -> Result<(), Refusal> {
    let (most, longest) = (REGISTER_CAPS_MAX_ITEMS, REGISTER_CAPS_ITEM_MAX_SIZE);
    let fit = |caps: &[String]| caps.len() <= most && caps.iter().all(|cap| cap.len() <= longest);
    ensure_form(caps.is_none_or(fit), format_args!("caps takes {most} items of {longest} bytes"))
}

/// PROF-10 and LEAVE-01: an unregistered path AID is `not_found` before authentication.
async fn authenticate_known(hub: &Hub, call: &mut Call<'_>) -> Result<FromAgent, Refusal> {
    ensure(hub.lock().agents.get(&call.path_aid).is_some(), Reason::NotFound)?;
    authenticate(hub, call).await
}

fn edit(hub: &Hub, signed: &FromAgent, edit: impl FnOnce(&mut Profile)) -> Result<(), Refusal> {
    let mut state = signed.lock(hub)?;
    state.signer(&signed.aid)?.edit_profile(edit);
    state.republish(&signed.aid);
    Ok(())
}

impl State {
    /// LEAVE-03 and LEAVE-04. Says how many envelopes were dropped.
    pub(crate) fn deregister(&mut self, aid: &Aid) -> usize {
        let Some(agent) = self.agents.registered.swap_remove(aid) else {
            return 0;
        };
        self.agents.tombstones.insert(agent.aid, agent.kel);
        self.republish(aid);
        self.end_sessions(aid);
        self.relay.revocations.clear(aid);
        self.relay.mailboxes.clear(aid)
    }
}
