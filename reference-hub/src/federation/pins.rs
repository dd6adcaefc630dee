//! Pinning a peer's key history (PEER-13 to PEER-16). No timer runs: a pin is renewed when used.

use std::time::Duration;

use futures_util::future::join_all;
use hubcheck_client::Request;
use hubcheck_wire::kel::{Kel, Relation};
use hubcheck_wire::registry::Route;
use hubcheck_wire::time::MINUTE;
use tokio::time::timeout;

use super::{Link, Switch, call_peer};
use crate::Hub;

/// PEER-13.
const RENEWAL: u64 = 10 * MINUTE;
/// The pause after a fetch for an unknown key state (PEER-13), or a worthless answer (PEER-14).
const PAUSE: u64 = MINUTE;
/// PEER-14.
const FETCH_TIME: Duration = Duration::from_secs(10);
const FETCH_BYTES: usize = 1 << 20;
/// How long a silent peer may hold up `GET /hub/kels`.
const LISTING_TIME: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(super) struct Pin {
    kel: Option<Kel>,
    fetched_at: Option<u64>,
    paused_at: Option<u64>,
}

/// The peer's pinned history, fetched first if it is missing or old, or ends before `seq`.
///
/// It may still end before `seq`.
pub(crate) async fn peer_kel(hub: &Hub, peer: &Link, seq: u64) -> Option<Kel> {
    let held = {
        let state = &mut *hub.lock();
        let pin = &state.federation.entry(&peer.aid)?.pin;
        if !pin.is_due(seq, state.now) {
            return pin.kel.clone();
        }
        pin.kel.clone()
    };
    let request = Request::to(Route::HubIdentity).answer_up_to(FETCH_BYTES);
    let answer = call_peer(hub, peer, request, FETCH_TIME).await;
    let answer = answer.filter(|answer| answer.is_ok());
    let proven = answer.as_ref().and_then(|answer| {
        let kel = Kel::decode_for(&peer.aid, &answer.binary("/kel").ok()?).ok()?;
        let is_timely = kel.is_timely(None, hub.aid(), hub.clock().now_ms());
        (answer["aid"] == *peer.aid && kel.is_hub() && is_timely).then_some(kel)
    });

    let state = &mut *hub.lock();
    let pin = &mut state.federation.entry(&peer.aid)?.pin;
    pin.fetched_at = Some(state.now);
    if held.is_some_and(|held| seq > held.tip().seq) || (answer.is_some() && proven.is_none()) {
        pin.paused_at = Some(state.now);
    }
    proven.into_iter().for_each(|kel| pin.grow_to(kel));
    pin.kel.clone()
}

/// The peers' histories by AID, without those that cannot be pinned (PEER-16).
pub(crate) async fn pinned_kels(hub: &Hub) -> Vec<Kel> {
    let mut peers = hub.lock().federation.peers(Switch::Either);
    peers.sort_by(|one, other| one.aid.cmp(&other.aid));
    let renew = |peer| timeout(LISTING_TIME, peer_kel(hub, peer, 0));
    join_all(peers.iter().map(renew)).await;
    let federation = &mut hub.lock().federation;
    let pinned = |peer: &Link| federation.entry(&peer.aid)?.pin.kel.clone();
    peers.iter().filter_map(pinned).collect()
}

impl Pin {
    /// Makes the next use fetch the history again.
    pub(super) fn forget_fetches(&mut self) {
        (self.fetched_at, self.paused_at) = (None, None);
    }

    fn is_due(&self, seq: u64, now: u64) -> bool {
        // An operator may have set the clock back.
        let within = |span, then: Option<u64>| then.is_some_and(|then| then.abs_diff(now) < span);
        let reaches = self.kel.as_ref().is_some_and(|kel| seq <= kel.tip().seq);
        let suffices = reaches && within(RENEWAL, self.fetched_at);
        !suffices && !within(PAUSE, self.paused_at)
    }

    /// PEER-15.
    fn grow_to(&mut self, kel: Kel) {
        let extends = |held| kel.relation_to(held) == Relation::Extension;
        if self.kel.as_ref().is_none_or(extends) {
            self.kel = Some(kel);
        }
    }
}
