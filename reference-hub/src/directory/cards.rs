//! Storing an agent's A2A card, and serving it and its key (CARD-20 to CARD-32).

use std::sync::Arc;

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
use crate::exchange::{Answer, Call, JSON, Refusal, reply, with_caching};
use crate::registration::Agent;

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
        let (status, fault) = match self {
            Self::Keep => ("absent", None),
            Self::Withdraw => {
                agent.card = None;
                ("withdrawn", None)
            }
            Self::Store(Err(fault)) => ("invalid", Some(fault)),
            Self::Store(Ok(card)) => match card.succeeds(agent.card.as_deref()) {
                Err(fault) => ("conflict", Some(fault)),
                Ok(succession) => {
                    agent.card = Some(Arc::new(card));
                    let is_same = succession == Succession::Same;
                    (if is_same { "unchanged" } else { "ok" }, None)
                }
            },
        };
        answer["card_status"] = status.into();
        if let Some(fault) = fault {
            answer["card_error"] = fault.to_string().into();
        }
    }
}

/// `GET /a2a/v1/agents/{aid}/card` (CARD-30).
pub(crate) fn card(hub: &Hub, call: &Call<'_>) -> Answer {
    let state = hub.lock();
    let local = state.agents.get(call.subject());
    let local = local.and_then(Agent::listed_card).map(Arc::as_ref);
    let card = local.or_else(|| state.remote_card(call.subject()).map(|it| &it.card));
    let text = card.map(|card| card.json.get().to_owned()).ok_or_else(|| {
        let sentence = "No card is listed for this AID; find one at /a2a/v1/agents.";
        Refusal::new(Reason::NotFound, sentence)
    })?;
    drop(state);
    Ok(revalidated(call, JSON, text))
}

/// `GET /agents/{aid}/jwks.json` (CARD-31).
pub(crate) fn jwks(hub: &Hub, call: &Call<'_>) -> Answer {
    let kel = (hub.lock().agents.get(call.subject())).map(|agent| agent.kel.clone());
    let text = kel.as_ref().and_then(card::jwks);
    let text = text.ok_or_else(Refusal::unknown_aid)?;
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
    let mut response = Response::default();
    if is_held {
        *response.status_mut() = StatusCode::NOT_MODIFIED;
    } else {
        response = reply(content_type, body);
    }
    let tag = HeaderValue::try_from(tag).ok();
    response.headers_mut().extend(tag.map(|tag| (ETAG, tag)));
    with_caching(response, "max-age=300")
}
