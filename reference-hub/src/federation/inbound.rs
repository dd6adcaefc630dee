//! The checks that all seven `/fed/v3` routes share (PEER-04 to PEER-12).

use std::sync::{Arc, Weak};

use bytes::Bytes;
use hubcheck_wire::header;
use hubcheck_wire::registry::{Bucket, Limit, Reason, Route};
use hubcheck_wire::time::SECOND;

use super::peer_kel;
use crate::Hub;
use crate::auth::{Credentials, unauthorized};
use crate::exchange::{Call, Refusal};
use crate::state::peers::{PeerAddress, Switch};
use crate::state::replay::ReplayRule;
use crate::tables::BucketOwner;

/// A request that a peer hub has signed, whose signing time is now used up.
pub(crate) struct FromPeer {
    pub(crate) peer: PeerAddress,
    pub(crate) body: Bytes,
    /// Counts against the budget for as long as it lives.
    _size: Arc<u64>,
}

/// Checks the peer, the headers, the pinned key, the route's bucket, the body's size, the signature
/// and replay. The bucket is only looked at; the route's handler takes the token.
pub(crate) async fn authenticate_peer(hub: &Hub, call: &mut Call<'_>) -> Result<FromPeer, Refusal> {
    let peer = named_peer(hub, call)?;
    let credentials = Credentials::of(call)?;
    credentials.check_time(hub)?;
    let kel = peer_kel(hub, &peer, credentials.seq).await;
    let kel = kel
        .filter(|kel| credentials.seq <= kel.tip().seq)
        .ok_or_else(|| unauthorized("the peer's /hub/identity does not prove the signing key"))?;
    if let Some(bucket) = bucket_of(call.route) {
        let state = hub.lock();
        state.require_token(&state.bucket(bucket, BucketOwner::Signer(peer.aid.clone())))?;
    }
    let _size = reserve_body(hub, call)?;
    let body = call.read_body().await?;
    // The pin may have grown during the upload.
    let kel = peer_kel(hub, &peer, credentials.seq).await.unwrap_or(kel);
    credentials.verify(hub, call, &body, &kel)?;
    hub.lock().replay.admit(&peer.aid, credentials.ts, ReplayRule::PEER)?;
    Ok(FromPeer { peer, body, _size })
}

/// PEER-04.
fn named_peer(hub: &Hub, call: &Call<'_>) -> Result<PeerAddress, Refusal> {
    let aid = call.header(header::AID).filter(|aid| !aid.is_empty());
    let aid = aid.ok_or_else(|| unauthorized("it does not name one signer"))?;
    let switch = match call.route {
        Route::FedForward | Route::FedBucket | Route::FedStatus => Switch::Delivery,
        Route::FedCards | Route::FedReviews => Switch::Discovery,
        _ => Switch::Either,
    };
    Ok(hub.lock().federation.peer(aid, switch).ok_or(Reason::NotPeer)?)
}

/// PEER-09.
fn bucket_of(route: Route) -> Option<Bucket> {
    match route {
        Route::FedForward => Some(Bucket::Source),
        Route::FedStatus => Some(Bucket::FedStatus),
        _ => None,
    }
}

/// PEER-10. A body of unknown length counts as the largest that the route takes.
fn reserve_body(hub: &Hub, call: &Call<'_>) -> Result<Arc<u64>, Refusal> {
    let cap = call.body_cap as u64;
    let bytes = match call.body.size_hint().exact() {
        // It will be refused unread.
        Some(declared) if declared > cap => 0,
        declared => declared.unwrap_or(cap),
    };
    let (state, size) = (&mut *hub.lock(), Arc::new(bytes));
    let held = state.federation.held_bodies.iter().filter_map(Weak::upgrade);
    let total = held.fold(bytes, |total, size| total.saturating_add(*size));
    if bytes > 0 && total > state.limits.get(Limit::BodyBudgetBytes) {
        return Err(Refusal::from(Reason::SourceRate).retry_in(SECOND));
    }
    state.federation.held_bodies.push(Arc::downgrade(&size));
    Ok(size)
}
