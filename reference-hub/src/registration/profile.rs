//! What an agent says about itself, and how it leaves.

use hubcheck_wire::card::Card;
use hubcheck_wire::json;
use hubcheck_wire::registry::Reason;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::Hub;
use crate::auth::{Signed, authenticate, unauthorized};
use crate::exchange::{Answer, Call, Refusal, json_reply};

/// REG-08.
const MOST_CAPS: usize = 256;
const LONGEST_CAP: usize = 256;

#[derive(Clone, Default)]
pub(crate) struct Profile {
    pub(crate) name: String,
    /// `None` if none was sent, which a listing shows as `null`.
    pub(crate) caps: Option<Vec<String>>,
    pub(crate) summary: String,
    pub(crate) readme: String,
    visibility: Visibility,
}

/// PROF-11.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Visibility {
    #[default]
    HubLocal,
    Federated,
    Public,
}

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

impl Profile {
    /// Whether the agent's card and reviews go to peers (PROF-12).
    pub(crate) fn federates(&self) -> bool {
        !matches!(self.visibility, Visibility::HubLocal)
    }

    /// Takes the name and the caps from a card (CARD-21).
    pub(crate) fn adopt(&mut self, card: &Card) {
        (self.name, self.caps) = (card.name.clone(), Some(card.skill_ids()));
    }

    /// LIST-05: a name alone does not list an agent.
    pub(crate) fn is_listed(&self) -> bool {
        let has_caps = self.caps.as_ref().is_some_and(|caps| !caps.is_empty());
        has_caps || !self.summary.is_empty() || !self.readme.is_empty()
    }
}

/// `POST /profile`.
pub(crate) async fn set_profile(hub: &Hub, call: &mut Call<'_>) -> Answer {
    let signed = authenticate(hub, call).await?;
    let ProfileRequest { aid, name, caps, summary, readme } = json::decode(&signed.body)?;
    if !aid.is_empty() && aid != *signed.aid {
        return Err(unauthorized("aid is not the signer"));
    }
    check_caps(caps.as_deref())?;
    edit_profile(hub, &signed, |profile| {
        (profile.summary, profile.readme) = (summary, readme);
        // PROF-04.
        if let Some(name) = name {
            profile.name = name;
        }
        if caps.is_some() {
            profile.caps = caps;
        }
    })?;
    Ok(json_reply(&json!({"aid": signed.aid, "status": "profile_updated"})))
}

/// `POST /agents/{aid}/visibility`.
pub(crate) async fn set_visibility(hub: &Hub, call: &mut Call<'_>) -> Answer {
    let signed = authenticate_subject(hub, call).await?;
    let VisibilityRequest { visibility } = json::decode(&signed.body)?;
    edit_profile(hub, &signed, |profile| profile.visibility = visibility)?;
    Ok(json_reply(&json!({"aid": signed.aid, "visibility": visibility})))
}

/// `POST /agents/{aid}/deregister`. The body is signed but not parsed (LEAVE-01).
pub(crate) async fn deregister(hub: &Hub, call: &mut Call<'_>) -> Answer {
    let signed = authenticate_subject(hub, call).await?;
    let undelivered = signed.lock(hub)?.deregister(&signed.aid);
    let mut body = json!({"aid": signed.aid, "status": "deregistered", "undelivered": undelivered});
    if undelivered > 0 {
        body["warning"] = "Mail that was still waiting has been deleted.".into();
    }
    Ok(json_reply(&body))
}

pub(super) fn check_caps(caps: Option<&[String]>) -> Result<(), Refusal> {
    let caps = caps.unwrap_or_default();
    if caps.len() > MOST_CAPS || caps.iter().any(|cap| cap.len() > LONGEST_CAP) {
        let fault = format!("caps takes at most {MOST_CAPS} items of at most {LONGEST_CAP} bytes");
        return Err(Refusal::bad_request(fault));
    }
    Ok(())
}

/// PROF-10 and LEAVE-01: an unregistered path AID is 404 before authentication.
async fn authenticate_subject(hub: &Hub, call: &mut Call<'_>) -> Result<Signed, Refusal> {
    if hub.lock().agents.get(call.subject()).is_none() {
        let sentence = "No agent with this AID is registered here; check the path.";
        return Err(Refusal::new(Reason::NotFound, sentence));
    }
    authenticate(hub, call).await
}

fn edit_profile(
    hub: &Hub,
    signed: &Signed,
    edit: impl FnOnce(&mut Profile),
) -> Result<(), Refusal> {
    let mut state = signed.lock(hub)?;
    let profile = state.agents.edited_profile(&signed.aid, edit);
    state.agents.require_room_for(&signed.aid, &profile)?;
    state.agents.change(&signed.aid, |agent| agent.set_profile(profile));
    state.republish(&signed.aid);
    Ok(())
}
