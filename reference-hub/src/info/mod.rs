//! What a hub says about itself.

use bytes::Bytes;
use http::header::CACHE_CONTROL;
use http::{HeaderValue, Response};
use hubcheck_wire::b64;
use hubcheck_wire::registry::WIRE_VERSION;
use serde_json::{Value, json};

use crate::Hub;
use crate::exchange::{gate, json_reply, reply};
use crate::federation::pinned_kels;

const VERSION: &str = concat!("hubcheck ", env!("CARGO_PKG_VERSION"));
const HOME_PAGE: &str = include_str!("home.html");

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
    body["dir_max_bits"] = 0.into();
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

/// `GET /stats` (META-02, META-03). This hub has no peers and takes no reviews.
pub(crate) fn stats(hub: &Hub) -> Response<Bytes> {
    let state = hub.lock();
    json_reply(&json!({
        "agents": state.agents.in_listing(),
        "federated_agents": 0,
        "online_nodes": state.agents.online(),
        "tasks_completed": 0,
        "reviews": 0,
        "avg_rating": 0,
        "modules": ["federation"],
        "version": VERSION,
    }))
}

/// `GET /` (META-06).
pub(crate) fn home(hub: &Hub) -> Response<Bytes> {
    let url = hub.public_url().unwrap_or("this address");
    let page = HOME_PAGE
        .replace("{aid}", hub.aid())
        .replace("{url}", &element_text(url));
    with_caching(reply("text/html; charset=utf-8", page), "no-cache")
}

/// The hub's `aid` and `kel`.
pub(crate) fn own_history(hub: &Hub) -> Value {
    history(hub.aid(), &hub.identity().kel_bytes())
}

fn history(aid: &str, kel: &[u8]) -> Value {
    json!({"aid": aid, "kel": b64::encode(kel)})
}

fn with_caching(mut response: Response<Bytes>, policy: &'static str) -> Response<Bytes> {
    response
        .headers_mut()
        .insert(CACHE_CONTROL, HeaderValue::from_static(policy));
    response
}

fn element_text(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;")
}
