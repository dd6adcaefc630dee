//! Calling a peer (PEER-17 to PEER-19).

use std::time::Duration;

use hubcheck_common::AnswerLimit;
use hubcheck_wire::registry::{Limit, Reason, Route, WIRE_VERSION};
use hubcheck_wire::relayauth::SignedRequest;
use hubcheck_wire::time::{HOUR, MINUTE, SECOND};
use hubcheck_wire::{b64, decimal, header};
use tokio::time::timeout;

use super::{PeerRequest, PeerResponse};
use crate::Hub;
use crate::exchange::Refusal;
use crate::state::peers::PeerAddress;

/// PEER-18: how far ahead of its clock the hub will sign.
const FURTHEST_AHEAD: u64 = 4 * MINUTE;
/// PEER-18.
const RESENT_WHEN_REPLAYED: [Route; 4] =
    [Route::FedForward, Route::FedStatus, Route::FedSettle, Route::FedClear];

impl Hub {
    /// How long the hub waits for a peer, by the limit that holds that time.
    pub(crate) fn patience(&self, limit: Limit) -> Duration {
        Duration::from_millis(self.limit(limit))
    }
}

/// The peer's answer, whatever its status. The request is signed if its route is a signed one.
///
/// `None` is no answer within `patience`, after which the request may still have had its effect.
pub(crate) async fn call_peer(
    hub: &Hub,
    peer: &PeerAddress,
    request: PeerRequest,
    patience: Duration,
) -> Option<PeerResponse> {
    let call = async {
        let first = exchange(hub, peer, &request, 0).await?;
        if request.route.action().is_none() {
            return Some(first);
        }
        let floor = match stated_floor(&first) {
            Some(floor) if floor > hub.clock().now_ms().saturating_add(FURTHEST_AHEAD) => {
                return None;
            }
            Some(floor) => floor,
            None if first.is(Reason::Replayed) && RESENT_WHEN_REPLAYED.contains(&request.route) => {
                0
            }
            None => return Some(first),
        };
        exchange(hub, peer, &request, floor).await
    };
    timeout(patience, call).await.ok()?
}

/// The refusal for a home that gave no answer, or one outside the contract (FWD-26 to FWD-28).
pub(crate) fn home_unreachable(
    answer: Option<&PeerResponse>,
    default_wait_seconds: u64,
) -> Refusal {
    Refusal::from(Reason::HomeUnreachable).retry_in(stated_wait(answer, default_wait_seconds))
}

/// FWD-28: the peer's `Retry-After` in milliseconds, an hour at most.
pub(super) fn stated_wait(answer: Option<&PeerResponse>, default_seconds: u64) -> u64 {
    let seconds = answer.and_then(PeerResponse::retry_after_seconds).unwrap_or(default_seconds);
    seconds.saturating_mul(SECOND).min(HOUR)
}

/// One exchange. A signature is dated after `floor`, and later than any before for this peer.
async fn exchange(
    hub: &Hub,
    peer: &PeerAddress,
    request: &PeerRequest,
    floor: u64,
) -> Option<PeerResponse> {
    let PeerRequest { route, query, headers, body, answer_bytes } = request;
    let (method, target) = (route.method(), &format!("{}{query}", route.path()));
    let mut outgoing = http::Request::builder()
        .method(method)
        .uri(format!("{}{target}", peer.endpoint))
        .extension(AnswerLimit(*answer_bytes))
        .header(header::WIRE, WIRE_VERSION);
    for (name, value) in headers {
        outgoing = outgoing.header(*name, value);
    }
    if let Some(action) = route.action() {
        let ts = next_signing_time(hub, peer, floor)?;
        let signed =
            SignedRequest { action, signer: hub.aid(), hub: &peer.aid, ts, method, target, body };
        let signature = hub.identity().key().sign(signed.preimage().as_bytes());
        outgoing = outgoing
            .header(header::AID, hub.aid())
            .header(header::TS, ts)
            .header(header::SEQ, hub.identity().seq())
            .header(header::SIG, b64::encode(signature));
    }
    let response = hub.federation().transport.send(outgoing.body(body.clone()).ok()?).await.ok()?;
    let status = response.status();
    // PEER-19: only an error may lack the version, since a proxy may have written it.
    let speaks_our_wire = match response.headers().get(header::WIRE) {
        Some(version) => *version == WIRE_VERSION.to_string(),
        None => status.is_client_error() || status.is_server_error(),
    };
    speaks_our_wire.then_some(PeerResponse(response))
}

fn next_signing_time(hub: &Hub, peer: &PeerAddress, floor: u64) -> Option<u64> {
    let state = &mut *hub.lock();
    let signed_at = &mut state.federation.record(&peer.aid)?.signed_at;
    *signed_at = state.now.max(floor.max(*signed_at).saturating_add(1));
    Some(*signed_at)
}

fn stated_floor(answer: &PeerResponse) -> Option<u64> {
    let floor = answer.header(header::TS_FLOOR);
    decimal::parse(floor.filter(|_| answer.status() == Reason::TsStale.status())?)
}
