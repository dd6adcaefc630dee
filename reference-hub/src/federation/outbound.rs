//! Calling a peer (PEER-17 to PEER-19).

use std::time::Duration;

use hubcheck_client::{Reply, Request};
use hubcheck_wire::registry::{Limit, Reason, Route, WIRE_VERSION};
use hubcheck_wire::time::{HOUR, MINUTE, SECOND};
use hubcheck_wire::{decimal, header};
use tokio::time::timeout;

use super::Link;
use crate::Hub;
use crate::exchange::Refusal;

/// PEER-18: how far ahead of its clock the hub will sign.
const FURTHEST_AHEAD: u64 = 4 * MINUTE;
/// PEER-18.
const RESENT_WHEN_REPLAYED: [Route; 4] =
    [Route::FedForward, Route::FedStatus, Route::FedSettle, Route::FedClear];

impl Hub {
    /// How long the hub waits for a peer, by the limit that holds that time.
    pub(crate) fn patience(&self, limit: Limit) -> Duration {
        Duration::from_millis(self.lock().limits.get(limit))
    }
}

/// The peer's answer, whatever its status. The request is signed if its route is a signed one.
///
/// `None` is no answer within `patience`, after which the request may still have had its effect.
pub(crate) async fn call_peer(
    hub: &Hub,
    peer: &Link,
    request: Request,
    patience: Duration,
) -> Option<Reply> {
    let call = async {
        let Some(route) = request.route().filter(|route| route.action().is_some()) else {
            return exchange(hub, peer, request).await;
        };
        let first = exchange(hub, peer, sign(hub, peer, request.clone(), 0)?).await?;
        let floor = match stated_floor(&first) {
            Some(floor) if floor > hub.clock().now_ms().saturating_add(FURTHEST_AHEAD) => {
                return None;
            }
            Some(floor) => floor,
            None if first.is(Reason::Replayed) && RESENT_WHEN_REPLAYED.contains(&route) => 0,
            None => return Some(first),
        };
        exchange(hub, peer, sign(hub, peer, request, floor)?).await
    };
    timeout(patience, call).await.ok()?
}

/// The refusal for a home that gave no answer, or one outside the contract (FWD-26 to FWD-28).
pub(crate) fn home_unreachable(answer: Option<&Reply>, default_wait_seconds: u64) -> Refusal {
    let sentence = "The recipient's hub gave no usable answer; wait for Retry-After and try again.";
    Refusal::new(Reason::HomeUnreachable, sentence)
        .retry_in(stated_wait(answer, default_wait_seconds))
}

/// FWD-28: the peer's `Retry-After` in milliseconds, an hour at most.
pub(super) fn stated_wait(answer: Option<&Reply>, default_seconds: u64) -> u64 {
    let seconds = answer.and_then(Reply::retry_after).unwrap_or(default_seconds);
    seconds.saturating_mul(SECOND).min(HOUR)
}

/// Signs above `floor`, and later than ever before for this peer.
fn sign(hub: &Hub, peer: &Link, request: Request, floor: u64) -> Option<Request> {
    let ts = {
        let state = &mut *hub.lock();
        let signed_at = &mut state.federation.entry(&peer.aid)?.signed_at;
        *signed_at = state.now.max(floor.max(*signed_at).saturating_add(1));
        *signed_at
    };
    Some(hub.signer_for(&peer.aid).sign_at(request, ts))
}

async fn exchange(hub: &Hub, peer: &Link, request: Request) -> Option<Reply> {
    let outgoing = request.to_http(&peer.endpoint).ok()?;
    let response = hub.federation().transport.send(outgoing).await.ok()?;
    let status = response.status();
    // PEER-19: only an error may lack the version, since a proxy may have written it.
    let speaks_our_wire = match response.headers().get(header::WIRE) {
        Some(version) => *version == WIRE_VERSION.to_string(),
        None => status.is_client_error() || status.is_server_error(),
    };
    speaks_our_wire.then(|| Reply::new(request, response))
}

fn stated_floor(answer: &Reply) -> Option<u64> {
    let floor = answer.header(header::TS_FLOOR);
    decimal::parse(floor.filter(|_| answer.status() == Reason::TsStale.status())?)
}
