//! What a hub of an older wire has to change, as far as reading shows.

use http::Method;
use hubcheck_client::{Connection, Reply, Request};
use hubcheck_wire::header;
use hubcheck_wire::header::spelt;
use hubcheck_wire::registry::{Reason, WIRE_VERSION};

/// Each path was a route of wire 1, and must now be unknown (GONE-01).
const REMOVED: [&str; 4] =
    ["/fed/v1/cards", "/fed/v1/reviews", "/federation/reviews", "/tasks/board"];

/// A GET, the sign that the hub already follows wire 3 there, and what to do if it does not.
type Probe = (&'static str, fn(&Reply) -> bool, &'static str);

const PROBES: [Probe; 5] = [
    (
        "/no-such-route",
        |reply| reply.is(Reason::NotFound),
        "Give every refusal a JSON body with `reason` and `error` (ERR-01)",
    ),
    (
        "/relay/poll",
        |reply| reply.is(Reason::WireTooOld),
        "Refuse writes and relay calls of older clients with `wire_too_old` (WIRE-03)",
    ),
    (
        "/hub/identity",
        |reply| reply["wire"] == WIRE_VERSION && reply["dir_max_bits"].is_u64(),
        "Add `wire` and `dir_max_bits` to the hub's identity (PUSH-21)",
    ),
    (
        "/hub/kels",
        |reply| reply["hubs"].is_array(),
        "Serve the key histories of the hub and its peers (PUSH-22)",
    ),
    (
        "/x402/resource/a/b",
        |reply| reply.is(Reason::GatewayRemoved),
        "Replace the payment gateway by `gateway_removed` (GONE-02)",
    ),
];

const UNSEEN: &str = "Not seen by reading: signatures move to X-ANet-* headers (AUTH-08), \
    /relay/send takes a sealed envelope (GONE-05), and /register has an admission gate (REG-20)";

/// One sentence for each difference. Only GETs are sent, as an older client sends them.
pub(crate) async fn changes(hub: &Connection) -> Vec<String> {
    let get = async |path: &str| {
        let request = Request::new(Method::GET, path).without_header(header::WIRE);
        hub.send(request.once()).await.ok()
    };
    let mut changes = vec![format!(
        "Accept `{}: {WIRE_VERSION}`, and send it with every response (WIRE-01)",
        spelt::WIRE
    )];
    for (path, is_current, change) in PROBES {
        if let Some(reply) = get(path).await.filter(|reply| !is_current(reply)) {
            changes.push(format!("{change}; GET {path} answered {}", reply.status()));
        }
    }
    let mut served = Vec::new();
    for path in REMOVED {
        served.extend(get(path).await.filter(Reply::is_ok).map(|_| path));
    }
    if !served.is_empty() {
        changes.push(format!("Remove {} (GONE-01)", served.join(", ")));
    }
    changes.push(UNSEEN.to_owned());
    changes
}
