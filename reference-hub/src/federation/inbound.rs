//! The checks that all seven `/fed/v3` routes share (PEER-04 to PEER-12).

use bytes::Bytes;
use hubcheck_wire::header;
use hubcheck_wire::registry::{Bucket, Limit, Reason, Route};
use hubcheck_wire::time::SECOND;

use super::{Link, Switch, peer_kel};
use crate::Hub;
use crate::auth::{Credentials, Policy, unauthorized};
use crate::exchange::{Call, Refusal};
use crate::tables::{Holder, Share};

/// A request that a peer hub has signed, whose signing time is now used up.
pub(crate) struct FromPeer {
    pub(crate) peer: Link,
    pub(crate) body: Bytes,
    _share: Share,
}

/// Steps 1 to 7. The route's bucket is only looked at; its handler takes the token.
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
        let meter = state.meter(bucket, Holder::Signer(peer.aid.clone()));
        state.buckets.require(&meter, 1, state.now)?;
    }
    let _share = reserve_body(hub, call)?;
    let body = call.read_body().await?;
    // The pin may have grown during the upload.
    let kel = peer_kel(hub, &peer, credentials.seq).await.unwrap_or(kel);
    credentials.verify(hub, call, &body, &kel)?;
    hub.lock().replay.admit(&peer.aid, credentials.ts, Policy::PEER)?;
    Ok(FromPeer { peer, body, _share })
}

/// PEER-04.
fn named_peer(hub: &Hub, call: &Call<'_>) -> Result<Link, Refusal> {
    let aid = call.header(header::AID).text();
    let aid = aid
        .filter(|aid| !aid.is_empty())
        .ok_or_else(|| unauthorized("X-ANet-AID is missing or repeated"))?;
    let peer = hub.lock().federation.peer(aid, Switch::of(call.route));
    peer.ok_or_else(|| {
        Refusal::new(
            Reason::NotPeer,
            "This hub does not federate with the signer on this route; ask its operator.",
        )
    })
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
fn reserve_body(hub: &Hub, call: &Call<'_>) -> Result<Share, Refusal> {
    let cap = call.body_cap as u64;
    let bytes = match call.body.size_hint().exact() {
        // It will be refused unread.
        Some(declared) if declared > cap => 0,
        declared => declared.unwrap_or(cap),
    };
    let state = hub.lock();
    let budget = state.limits.get(Limit::BodyBudgetBytes);
    let mut share = state.federation.held_bytes.share();
    share.grow_to(bytes, budget).then_some(share).ok_or_else(|| {
        let sentence = "This hub is reading all it can from its peers; wait for Retry-After.";
        Refusal::new(Reason::SourceRate, sentence).retry_in(SECOND)
    })
}
