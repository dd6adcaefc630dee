//! Delivery status across hubs (FSTAT-01 to FSTAT-06).

use hubcheck_wire::registry::{Bucket, Limit, Route};
use hubcheck_wire::{b64, json};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{PeerRequest, PeerResponse, authenticate_peer, call_peer, home_unreachable};
use crate::Hub;
use crate::exchange::{Answer, Call, Refusal};
use crate::relay::{DeliveryStatus, StatusQuery};
use crate::state::peers::PeerAddress;
use crate::tables::BucketOwner;

const DEFAULT_WAIT_SECONDS: u64 = 10;

#[derive(Default, Deserialize)]
#[serde(default)]
struct StatusRequest {
    items: Vec<RequestItem>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RequestItem {
    rid: String,
    handle: String,
}

#[derive(Deserialize)]
struct StatusAnswer {
    items: Vec<AnswerItem>,
}

#[derive(Deserialize)]
struct AnswerItem {
    state: String,
    dack: Option<String>,
}

/// `POST /fed/v3/relay-status`.
pub(crate) async fn relay_status(hub: &Hub, call: &mut Call<'_>) -> Answer {
    let request = authenticate_peer(hub, call).await?;
    let bucket =
        hub.lock().bucket(Bucket::FedStatus, BucketOwner::Signer(request.peer.aid.clone()));
    hub.lock().take_token(&bucket)?;
    let StatusRequest { items } = json::decode(&request.body)?;
    let query = StatusQuery::parse(items.iter().map(|item| (&*item.rid, &*item.handle)))?;
    Ok(DeliveryStatus::reply(&query.answer_locally(hub)))
}

/// What the home says of each envelope (FSTAT-05).
pub(crate) async fn ask_status(
    hub: &Hub,
    home: &PeerAddress,
    query: &StatusQuery,
) -> Result<Vec<DeliveryStatus>, Refusal> {
    let item = |(rid, handle): &_| json!({"rid": b64::encode(rid), "handle": b64::encode(handle)});
    let items: Value = query.items.iter().map(item).collect();
    let request = PeerRequest::json(Route::FedStatus, &json!({"items": items}));
    let answer = call_peer(hub, home, request, hub.patience(Limit::StatusTimeoutMs)).await;
    answer
        .as_ref()
        .and_then(read_states)
        .filter(|states| states.len() == query.items.len())
        .ok_or_else(|| home_unreachable(answer.as_ref(), DEFAULT_WAIT_SECONDS))
}

fn read_states(answer: &PeerResponse) -> Option<Vec<DeliveryStatus>> {
    let StatusAnswer { items } = answer.decode()?;
    let read = |item: &AnswerItem| match (&*item.state, &item.dack) {
        ("queued", None) => Some(DeliveryStatus::Queued),
        ("done", Some(dack)) => b64::decode_array(dack).ok().map(DeliveryStatus::Done),
        ("unknown", None) => Some(DeliveryStatus::Unknown),
        _ => None,
    };
    items.iter().map(read).collect()
}
