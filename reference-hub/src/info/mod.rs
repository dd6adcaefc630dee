//! What a hub says about itself.

mod pages;

use hubcheck_wire::b64;
use hubcheck_wire::registry::WIRE_VERSION;
use serde_json::{Value, json};

pub(crate) use self::pages::{home, manual, research};
use crate::Hub;
use crate::exchange::{Answer, gate, json_reply, with_caching};
use crate::federation::pinned_kels;

const VERSION: &str = concat!("hubcheck ", env!("CARGO_PKG_VERSION"));

/// `GET /healthz` (META-01).
pub(crate) fn health() -> Answer {
    Ok(json_reply(&json!({
        "status": "ok", "version": VERSION, "commit": "unknown", "built_at": "unknown",
    })))
}

/// `GET /hub/identity` (PUSH-21).
pub(crate) fn identity(hub: &Hub) -> Answer {
    let mut body = own_history(hub);
    body["wire"] = WIRE_VERSION.into();
    body["dir_max_bits"] = hub.lock().directory.max_bits().into();
    let mut response = json_reply(&body);
    gate::allow_any_origin(&mut response);
    Ok(response)
}

/// `GET /hub/kels` (PUSH-22, PEER-16).
pub(crate) async fn kels(hub: &Hub) -> Answer {
    let peers = pinned_kels(hub).await;
    let peers = peers.iter().map(|kel| history(kel.aid(), kel.bytes()));
    let hubs: Value = std::iter::once(own_history(hub)).chain(peers).collect();
    Ok(with_caching(json_reply(&json!({"hubs": hubs})), "max-age=300"))
}

/// `GET /stats` (META-02, META-03).
pub(crate) fn stats(hub: &Hub) -> Answer {
    let state = &*hub.lock();
    let online = state.agents.iter().filter(|it| it.last_poll.is_some() && !it.is_quiet(state.now));
    Ok(json_reply(&json!({
        "agents": state.agents.iter().filter(|agent| agent.is_in_listing(state.now)).count(),
        "federated_agents": state.listed_remote_cards().count(),
        "online_nodes": online.count(),
        // A receipt is reviewed only once (REV-13).
        "tasks_completed": state.reviews.total.count,
        "reviews": state.reviews.total.count,
        "avg_rating": state.reviews.total.mean_number(),
        "modules": ["federation"],
        "version": VERSION,
    })))
}

/// The hub's `aid` and `kel`.
pub(crate) fn own_history(hub: &Hub) -> Value {
    history(hub.aid(), &hub.identity().kel_bytes())
}

fn history(aid: &str, kel: &[u8]) -> Value {
    json!({"aid": aid, "kel": b64::encode(kel)})
}
