//! Which peer a remote recipient lives at, and its mailbox key (FWD-12 to FWD-18, FWD-23).

use hubcheck_wire::access::{Cap, CapBody};
use hubcheck_wire::cid;
use hubcheck_wire::keyset::Mailbox;
use hubcheck_wire::time::DAY;
use url::Url;

use super::lookup::look_up;
use crate::Hub;
use crate::relay::VerifiedCap;
use crate::state::State;
use crate::state::peers::{PeerAddress, RefusedCap, Switch};

/// FWD-13.
const LOOKUP_KEPT: u64 = DAY;

/// The home of a session send's recipient (FWD-13). `hint` is the sender's guess, or empty.
pub(crate) async fn find_home(hub: &Hub, recipient: &str, hint: &str) -> Option<PeerAddress> {
    cid::is_aid(recipient).then_some(())?;
    let named = named_home(&hub.lock(), recipient, hint);
    match named.or_else(|| Some(found_earlier(&hub.lock(), recipient)?.0)) {
        Some(home) => Some(home),
        None => Some(find_afresh(hub, recipient, None).await?.0),
    }
}

/// Verifies the capability of an owner who is not registered here, and finds its home (FWD-17).
pub(crate) async fn verify_remote_cap(
    hub: &Hub,
    cap: &Cap,
    body: &CapBody,
    hint: &str,
) -> Option<(VerifiedCap, PeerAddress)> {
    (cid::is_aid(&body.owner) && body.is_in_window(hub.clock().now_ms())).then_some(())?;
    let (named, known) = {
        let state = &*hub.lock();
        let named = named_home(state, &body.owner, hint);
        let keys = state.remote_card(&body.owner).and_then(|card| card.keys.as_ref());
        let from_card = named.clone().zip(keys.map(|keys| keys.set.mailbox));
        (named, [found_earlier(state, &body.owner), from_card])
    };
    let verify = |(home, key)| Some((VerifiedCap::under(hub, cap, body.clone(), key).ok()?, home));
    // FWD-18: a key that was learned earlier is never the last word.
    let (verified, found) = match known.into_iter().flatten().find_map(verify) {
        Some(verified) => verified,
        None => verify(find_afresh(hub, &body.owner, named.clone()).await?)?,
    };
    let home = named.unwrap_or(found);
    let was_refused = hub.lock().federation.refused_caps.get(&refused_cap(&home, body)).is_some();
    (!was_refused).then_some((verified, home))
}

pub(super) fn refused_cap(home: &PeerAddress, cap: &CapBody) -> RefusedCap {
    (home.aid.clone(), cap.owner.as_str().into(), cap.epoch, cap.id)
}

/// The peer that the sender's hint names, else the one that the agent's card does.
fn named_home(state: &State, aid: &str, hint: &str) -> Option<PeerAddress> {
    // Parsing lowers the case of scheme and host.
    let parse = |url: &str| Url::parse(url.trim_end_matches('/')).ok();
    state.federation.peer(hint, Switch::Delivery).or_else(|| {
        let home = Some(parse(&state.remote_card(aid)?.home)?);
        let peers = state.federation.peers(Switch::Delivery);
        peers.into_iter().find(|peer| parse(&peer.endpoint) == home)
    })
}

fn found_earlier(state: &State, aid: &str) -> Option<(PeerAddress, Mailbox)> {
    let (home, key) = state.federation.homes.get(aid)?;
    Some((state.federation.peer(home, Switch::Delivery)?, *key))
}

/// Asks every peer's directory, unless `only` names one, and keeps what it finds.
async fn find_afresh(
    hub: &Hub,
    aid: &str,
    only: Option<PeerAddress>,
) -> Option<(PeerAddress, Mailbox)> {
    let peers = only.map_or_else(|| hub.lock().federation.peers(Switch::Delivery), |it| vec![it]);
    let (home, key) = look_up(hub, &peers, aid).await?;
    let state = &mut *hub.lock();
    let deadline = state.now.saturating_add(LOOKUP_KEPT);
    state.federation.homes.insert(aid.into(), (home.aid.clone(), key), deadline);
    Some((home, key))
}
