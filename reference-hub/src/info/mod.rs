//! What a hub says about itself.

mod pages;

use bytes::Bytes;
use http::Response;
use hubcheck_wire::b64;
use hubcheck_wire::registry::WIRE_VERSION;
use serde_json::{Value, json};

pub(crate) use self::pages::{home, manual, research};
use crate::Hub;
use crate::exchange::{gate, json_reply, with_caching};
use crate::federation::pinned_kels;

const VERSION: &str = concat!("hubcheck ", env!("CARGO_PKG_VERSION"));

/// `GET /healthz` (META-01).
pub(crate) fn health() -> Response<Bytes> {
    json_reply(&json!({
        "status": "ok", "version": VERSION, "commit": "unknown", "built_at": "unknown",
    }))
}

/// `GET /hub/identity` (PUSH-21).
pub(crate) fn identity(hub: &Hub) -> Response<Bytes> {
    let mut body = own_history(hub);
    body["wire"] = WIRE_VERSION.into();
    body["dir_max_bits"] = hub.lock().directory.max_bits().into();
    let mut response = json_reply(&body);
    gate::allow_any_origin(&mut response);
    response
}

/// `GET /hub/kels` (PUSH-22, PEER-16).
pub(crate) async fn kels(hub: &Hub) -> Response<Bytes> {
    let peers = pinned_kels(hub).await;
    let peers = peers.iter().map(|kel| history(kel.aid(), kel.bytes()));
    let hubs: Value = std::iter::once(own_history(hub)).chain(peers).collect();
    with_caching(json_reply(&json!({"hubs": hubs})), "max-age=300")
}

/// `GET /stats` (META-02, META-03).
pub(crate) fn stats(hub: &Hub) -> Response<Bytes> {
    let state = hub.lock();
    json_reply(&json!({
        "agents": state.agents.in_listing(),
        "federated_agents": state.directory.federated_agents(),
        "online_nodes": state.agents.online(),
        // A receipt is reviewed only once (REV-13).
        "tasks_completed": state.reviews.total.count,
        "reviews": state.reviews.total.count,
        "avg_rating": state.reviews.total.mean_number(),
        "modules": ["federation"],
        "version": VERSION,
    }))
}

/// The hub's `aid` and `kel`.
pub(crate) fn own_history(hub: &Hub) -> Value {
    history(hub.aid(), &hub.identity().kel_bytes())
}

fn history(aid: &str, kel: &[u8]) -> Value {
    json!({"aid": aid, "kel": b64::encode(kel)})
}
