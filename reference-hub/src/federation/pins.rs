//! Pinning a peer's key history (PEER-13 to PEER-16). No timer runs: a pin is renewed when used.

use std::time::Duration;

use futures_util::future::join_all;
use hubcheck_wire::b64;
use hubcheck_wire::kel::{Kel, Relation};
use hubcheck_wire::registry::Route;
use hubcheck_wire::time::MINUTE;
use tokio::time::timeout;

use super::{PeerRequest, call_peer};
use crate::Hub;
use crate::state::peers::{PeerAddress, PeerRecord, Switch};

/// PEER-13.
const RENEWAL: u64 = 10 * MINUTE;
/// The pause after a fetch for an unknown key state (PEER-13), or a worthless answer (PEER-14).
const PAUSE: u64 = MINUTE;
/// PEER-14.
const FETCH_TIME: Duration = Duration::from_secs(10);
const FETCH_BYTES: usize = 1 << 20;
/// How long a silent peer may hold up `GET /hub/kels`.
const LISTING_TIME: Duration = Duration::from_secs(2);

/// The peer's pinned history, fetched first if it is missing or old, or ends before `seq`.
///
/// It may still end before `seq`.
pub(crate) async fn peer_kel(hub: &Hub, peer: &PeerAddress, seq: u64) -> Option<Kel> {
    let held = {
        let state = &mut *hub.lock();
        let pin = state.federation.record(&peer.aid)?;
        if !is_due(pin, seq, state.now) {
            return pin.kel.clone();
        }
        pin.kel.clone()
    };
    let request = PeerRequest::to(Route::HubIdentity).answer_up_to(FETCH_BYTES);
    let answer = call_peer(hub, peer, request, FETCH_TIME).await;
    let answer = answer.filter(|it| it.success().is_some()).map(|it| it.json());
    let proven = answer.as_ref().and_then(|answer| {
        let kel = Kel::decode_for(&peer.aid, &b64::decode(answer["kel"].as_str()?).ok()?).ok()?;
        let is_timely = kel.is_timely(None, hub.aid(), hub.clock().now_ms());
        (answer["aid"] == *peer.aid && kel.is_hub() && is_timely).then_some(kel)
    });

    let state = &mut *hub.lock();
    let pin = state.federation.record(&peer.aid)?;
    pin.fetched_at = Some(state.now);
    if held.is_some_and(|held| seq > held.tip().seq) || (answer.is_some() && proven.is_none()) {
        pin.paused_at = Some(state.now);
    }
    // PEER-15: a pin only ever grows.
    let grows = |kel: &Kel| pin.kel.iter().all(|held| kel.relation_to(held) == Relation::Extension);
    pin.kel = proven.filter(grows).or(pin.kel.take());
    pin.kel.clone()
}

/// The peers' histories by AID, without those that cannot be pinned (PEER-16).
pub(crate) async fn pinned_kels(hub: &Hub) -> Vec<Kel> {
    let mut peers = hub.lock().federation.peers(Switch::Either);
    peers.sort_by(|one, other| one.aid.cmp(&other.aid));
    let renew = |peer| timeout(LISTING_TIME, peer_kel(hub, peer, 0));
    join_all(peers.iter().map(renew)).await;
    let federation = &mut hub.lock().federation;
    let pinned = |peer: &PeerAddress| federation.record(&peer.aid)?.kel.clone();
    peers.iter().filter_map(pinned).collect()
}

fn is_due(pin: &PeerRecord, seq: u64, now: u64) -> bool {
    // An operator may have set the clock back.
    let within = |span, then: Option<u64>| then.is_some_and(|then| then.abs_diff(now) < span);
    let reaches = pin.kel.as_ref().is_some_and(|kel| seq <= kel.tip().seq);
    let suffices = reaches && within(RENEWAL, pin.fetched_at);
    !suffices && !within(PAUSE, pin.paused_at)
}
