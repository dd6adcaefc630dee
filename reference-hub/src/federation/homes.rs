//! Which peer a remote recipient lives at, and its mailbox key (FWD-12 to FWD-18, FWD-23).

use hubcheck_wire::access::{Cap, CapBody};
use hubcheck_wire::cid;
use hubcheck_wire::keyset::Mailbox;
use hubcheck_wire::time::{CLOCK_SKEW, DAY};
use url::Url;

use super::lookup::look_up;
use super::{Link, Switch};
use crate::Hub;
use crate::relay::{Denial, Permit};
use crate::state::{Aid, CapId, State};
use crate::tables::Expiring;

/// Past this, in either table, the entry that would end first is forgotten.
const MAX_REMEMBERED: usize = 1 << 18;
/// FWD-13 (3).
const RESOLUTION_LIFE: u64 = DAY;

/// What the origin has learned from lookups and from homes.
pub(crate) struct Homes {
    resolved: Expiring<Aid, Resolution>,
    /// Capabilities that a home has refused, until they expire.
    refused: Expiring<RefusedCap, ()>,
}

/// Where an agent lives, and the key that signs its capabilities.
#[derive(Clone)]
pub(super) struct Resolution {
    pub(super) home: Aid,
    pub(super) mailbox: Mailbox,
}

/// The home, owner, epoch and id. A new epoch may use an id again (REVK-08).
type RefusedCap = (Aid, Aid, u64, CapId);

/// The home of a session send's recipient (FWD-13). `hint` is `X-ANet-Home`, or empty.
pub(crate) async fn find_home(hub: &Hub, recipient: &str, hint: &str) -> Option<Link> {
    if !cid::is_aid(recipient) {
        return None;
    }
    let known = {
        let state = &*hub.lock();
        named_home(state, recipient, hint).or_else(|| Some(held(state, recipient)?.0))
    };
    match known {
        Some(home) => Some(home),
        None => Some(resolve(hub, recipient, None).await?.0),
    }
}

/// Verifies the capability of an owner who is not registered here, and finds its home (FWD-17).
pub(crate) async fn remote_permit(
    hub: &Hub,
    cap: &Cap,
    body: &CapBody,
    hint: &str,
) -> Result<(Permit, Link), Denial> {
    if !cid::is_aid(&body.owner) || !body.is_in_window(hub.clock().now_ms()) {
        return Err(Denial::Lapsed);
    }
    let (named, known) = {
        let state = &*hub.lock();
        let named = named_home(state, &body.owner, hint);
        let keys = state.remote_card(&body.owner).and_then(|card| card.keys.as_ref());
        let from_card = named.clone().zip(keys.map(|keys| keys.set.mailbox));
        (named, [held(state, &body.owner), from_card])
    };
    let verify = |(home, mailbox)| {
        let permit =
            Permit::verify_under(hub, cap, body.clone(), body.owner.as_str().into(), mailbox);
        Some((permit.ok()?, home))
    };
    // FWD-18: a key that was learned earlier is never the last word.
    let verified = match known.into_iter().flatten().find_map(verify) {
        Some(verified) => Some(verified),
        None => resolve(hub, &body.owner, named.as_ref()).await.and_then(verify),
    };
    let (permit, found) = verified.ok_or(Denial::Lapsed)?;
    let home = named.unwrap_or(found);
    let refused = &hub.lock().federation.homes.refused;
    match refused.get(&refused_cap(&home, body)) {
        Some(()) => Err(Denial::Lapsed),
        None => Ok((permit, home)),
    }
}

/// FWD-13 (1) and (2).
fn named_home(state: &State, aid: &str, hint: &str) -> Option<Link> {
    // Parsing lowers the case of scheme and host.
    let parse = |url: &str| Url::parse(url.trim_end_matches('/')).ok();
    state.federation.peer(hint, Switch::Delivery).or_else(|| {
        let home = Some(parse(&state.remote_card(aid)?.home)?);
        let peers = state.federation.peers(Switch::Delivery);
        peers.into_iter().find(|peer| parse(&peer.endpoint) == home)
    })
}

/// FWD-13 (3).
fn held(state: &State, aid: &str) -> Option<(Link, Mailbox)> {
    let Resolution { home, mailbox } = state.federation.homes.resolved.get(aid)?;
    Some((state.federation.peer(home, Switch::Delivery)?, *mailbox))
}

/// FWD-13 (4), asking every peer unless `only` names one.
async fn resolve(hub: &Hub, aid: &str, only: Option<&Link>) -> Option<(Link, Mailbox)> {
    let peers = match only {
        Some(peer) => vec![peer.clone()],
        None => hub.lock().federation.peers(Switch::Delivery),
    };
    let resolution = look_up(hub, &peers, aid).await?;
    let home = peers.into_iter().find(|peer| peer.aid == resolution.home)?;
    let mailbox = resolution.mailbox;
    let state = &mut *hub.lock();
    let end = state.now.saturating_add(RESOLUTION_LIFE);
    state.federation.homes.resolved.insert(aid.into(), resolution, end);
    Some((home, mailbox))
}

fn refused_cap(home: &Link, cap: &CapBody) -> RefusedCap {
    (home.aid.clone(), cap.owner.as_str().into(), cap.epoch, cap.id)
}

impl Homes {
    pub(super) fn new() -> Self {
        Self { resolved: Expiring::new(MAX_REMEMBERED), refused: Expiring::new(MAX_REMEMBERED) }
    }

    pub(crate) fn expire(&mut self, now: u64) {
        self.resolved.expire(now);
        self.refused.expire(now);
    }

    /// FWD-18: the next send to `aid` looks it up again.
    pub(super) fn forget(&mut self, aid: &str) {
        self.resolved.remove(aid);
    }

    /// FWD-23.
    pub(super) fn note_refusal(&mut self, home: &Link, cap: &CapBody) {
        let end = cap.exp.saturating_add(CLOCK_SKEW + 1);
        self.refused.insert(refused_cap(home, cap), (), end);
    }
}
