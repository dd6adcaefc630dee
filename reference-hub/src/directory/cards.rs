//! Storing an agent's A2A card, and serving it and its key (CARD-20 to CARD-32).

use bytes::Bytes;
use http::header::{ETAG, IF_NONE_MATCH};
use http::{HeaderValue, Response, StatusCode};
use hubcheck_wire::card::{self, Card, CardFault, Succession};
use hubcheck_wire::hash::sha256;
use hubcheck_wire::hex;
use hubcheck_wire::json::FreeForm;
use hubcheck_wire::kel::Kel;
use hubcheck_wire::registry::Reason;
use serde_json::Value;

use crate::Hub;
use crate::exchange::{Answer, Call, JSON, empty_reply, reply, with_caching};
use crate::state::agents::Agent;

/// What a registration says about the agent's card.
pub(crate) enum CardOffer {
    Keep,
    Withdraw,
    Store(Result<Card, CardFault>),
}

impl CardOffer {
    /// It verifies signatures, so call it without the lock.
    pub(crate) fn examine(member: FreeForm, kel: &Kel, now: u64) -> Self {
        match member {
            FreeForm::Absent => Self::Keep,
            FreeForm::Null => Self::Withdraw,
            FreeForm::Text(text) => Self::Store(Card::verify(text, kel, now)),
        }
    }

    /// A card that is refused leaves the stored one, and does not fail the request (REG-30).
    pub(crate) fn apply(self, agent: &mut Agent, answer: &mut Value) {
        let (status, defect) = match self {
            Self::Keep => ("absent", None),
            Self::Withdraw => {
                agent.card = None;
                ("withdrawn", None)
            }
            Self::Store(Err(defect)) => ("invalid", Some(defect)),
            Self::Store(Ok(card)) => match card.succeeds(agent.card.as_ref()) {
                Err(defect) => ("conflict", Some(defect)),
                Ok(succession) => {
                    agent.card = Some(card);
                    let is_same = succession == Succession::Same;
                    (if is_same { "unchanged" } else { "ok" }, None)
                }
            },
        };
        answer["card_status"] = status.into();
        if let Some(defect) = defect {
            answer["card_error"] = defect.to_string().into();
        }
    }
}

/// `GET /a2a/v1/agents/{aid}/card` (CARD-30).
pub(crate) fn card(hub: &Hub, call: &Call<'_>) -> Answer {
    let state = hub.lock();
    let local = state.agents.get(&call.path_aid).and_then(Agent::listed_card);
    let card = local.or_else(|| state.remote_card(&call.path_aid).map(|it| &it.card));
    let text = card.ok_or(Reason::NotFound)?.json.get().to_owned();
    Ok(revalidated(call, JSON, text))
}

/// `GET /agents/{aid}/jwks.json` (CARD-31).
pub(crate) fn jwks(hub: &Hub, call: &Call<'_>) -> Answer {
    let text = hub.lock().agents.get(&call.path_aid).and_then(|agent| card::jwks(&agent.kel));
    let text = text.ok_or(Reason::UnknownAid)?;
    Ok(revalidated(call, "application/jwk-set+json", text))
}

/// CARD-32.
fn revalidated(call: &Call<'_>, content_type: &'static str, body: String) -> Response<Bytes> {
    let tag = format!("\"{}\"", hex::encode(sha256(&[body.as_bytes()])));
    let lines = call.head.headers.get_all(IF_NONE_MATCH).iter();
    let is_held = lines
        .filter_map(|line| line.to_str().ok())
        .flat_map(|line| line.split(',').map(str::trim))
        .any(|held| held == "*" || held.strip_prefix("W/").unwrap_or(held) == tag);
    let mut response =
        if is_held { empty_reply(StatusCode::NOT_MODIFIED) } else { reply(content_type, body) };
    let tag = HeaderValue::try_from(tag).ok();
    response.headers_mut().extend(tag.map(|tag| (ETAG, tag)));
    with_caching(response, "max-age=300")
}
