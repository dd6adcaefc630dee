//! Delivery status across hubs (FSTAT-01 to FSTAT-06).

use hubcheck_client::{Reply, Request};
use hubcheck_wire::registry::{Bucket, Limit, Route};
use hubcheck_wire::{b64, json};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Link, authenticate_peer, call_peer, home_unreachable};
use crate::Hub;
use crate::exchange::{Answer, Call, Refusal};
use crate::relay::{Progress, StatusQuery};
use crate::tables::Holder;

const DEFAULT_WAIT_SECONDS: u64 = 10;
/// Several times what 64 confirmations take.
const ANSWER_BYTES: usize = 64 << 10;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Asked {
    items: Vec<AskedItem>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct AskedItem {
    rid: String,
    handle: String,
}

#[derive(Deserialize)]
struct Told {
    items: Vec<ToldItem>,
}

#[derive(Deserialize)]
struct ToldItem {
    state: String,
    dack: Option<String>,
}

/// `POST /fed/v3/relay-status`.
pub(crate) async fn relay_status(hub: &Hub, call: &mut Call<'_>) -> Answer {
    let request = authenticate_peer(hub, call).await?;
    {
        let state = &mut *hub.lock();
        let meter = state.meter(Bucket::FedStatus, Holder::Signer(request.peer.aid.clone()));
        state.buckets.take(&meter, 1, state.now)?;
    }
    let Asked { items } = json::decode(&request.body)?;
    let query = StatusQuery::parse(items.iter().map(|item| (&*item.rid, &*item.handle)))?;
    Ok(Progress::reply(&query.answer_locally(hub)))
}

/// What the home says of each envelope (FSTAT-05).
pub(crate) async fn ask_status(
    hub: &Hub,
    home: &Link,
    query: &StatusQuery,
) -> Result<Vec<Progress>, Refusal> {
    let item = |(rid, handle): &_| json!({"rid": b64::encode(rid), "handle": b64::encode(handle)});
    let items: Value = query.items.iter().map(item).collect();
    let request =
        Request::to(Route::FedStatus).json(json!({"items": items})).answer_up_to(ANSWER_BYTES);
    let answer = call_peer(hub, home, request, hub.patience(Limit::StatusTimeoutMs)).await;
    answer
        .as_ref()
        .and_then(read_states)
        .filter(|states| states.len() == query.items.len())
        .ok_or_else(|| home_unreachable(answer.as_ref(), DEFAULT_WAIT_SECONDS))
}

fn read_states(answer: &Reply) -> Option<Vec<Progress>> {
    let Told { items } = json::decode(answer.is_ok().then(|| answer.body())?).ok()?;
    let read = |item: &ToldItem| match (&*item.state, &item.dack) {
        ("queued", None) => Some(Progress::Queued),
        ("done", Some(dack)) => b64::decode_array(dack).ok().map(Progress::Done),
        ("unknown", None) => Some(Progress::Unknown),
        _ => None,
    };
    items.iter().map(read).collect()
}
