//! Finding one agent in the peers' directories (FWD-14, FWD-15).

use std::cmp::Reverse;

use futures_util::future::join_all;
use hubcheck_wire::b64;
use hubcheck_wire::card::Card;
use hubcheck_wire::directory::{self, Entry, Prefix};
use hubcheck_wire::kel::{Kel, Relation};
use hubcheck_wire::keyset::{KeySet, Mailbox, SignedKeySet};
use hubcheck_wire::notice::Notice;
use hubcheck_wire::registry::Limit;
use tokio::time::timeout;

use super::buckets::fetch_bucket;
use super::peer_kel;
use crate::Hub;
use crate::state::peers::PeerAddress;

/// FWD-14: a narrower bucket would tell the peer whom the sender is looking for.
const MOST_BITS: u64 = 10;

/// A directory entry that has verified.
struct Candidate<'a> {
    home: &'a PeerAddress,
    kel: Kel,
    keys: KeySet,
}

/// Where `aid` lives and its mailbox key, going by those of `peers` that answer in time.
pub(super) async fn look_up(
    hub: &Hub,
    peers: &[PeerAddress],
    aid: &str,
) -> Option<(PeerAddress, Mailbox)> {
    let ask = |peer| timeout(hub.patience(Limit::LookupTimeoutMs), candidates_at(hub, peer, aid));
    let answers = join_all(peers.iter().map(ask)).await;
    let candidates: Vec<_> = answers.into_iter().flatten().flatten().collect();
    let rank = |candidate: &&Candidate| Reverse((candidate.kel.tip().seq, candidate.keys.seq));
    let best = candidates.iter().min_by_key(rank)?;
    let forks = |other: &Candidate| other.kel.relation_to(&best.kel) == Relation::Fork;
    (!candidates.iter().any(forks)).then(|| (best.home.clone(), best.keys.mailbox))
}

async fn candidates_at<'a>(hub: &Hub, peer: &'a PeerAddress, aid: &str) -> Vec<Candidate<'a>> {
    let hash = directory::hash(aid);
    let bucket = fetch_bucket(hub, peer, Prefix::of(&hash, MOST_BITS)).await;
    let mut candidates = Vec::new();
    for entry in bucket.iter().flatten().filter(|entry| entry.hash == hash) {
        candidates.extend(verify(hub, peer, aid, &entry.text).await);
    }
    candidates
}

/// FWD-15. Expired encryption keys do not hide an agent: its home answers `kid_stale`.
async fn verify<'a>(
    hub: &Hub,
    home: &'a PeerAddress,
    aid: &str,
    sealed: &str,
) -> Option<Candidate<'a>> {
    let sealed = b64::decode(sealed).ok()?;
    let entry = Entry::open(aid, &sealed).ok().filter(|entry| entry.home == *home.aid)?;
    let kel = Kel::decode_for(aid, &entry.kel).ok()?;
    let keys = SignedKeySet::decode(&entry.keys).ok()?.authenticate(&kel).ok()?;
    if let Some(card) = &entry.card {
        Card::verify(str::from_utf8(card).ok()?, &kel, hub.clock().now_ms()).ok()?;
    }
    if let Some(notice) = &entry.notice {
        let notice = Notice::decode(notice).ok()?;
        let witness = peer_kel(hub, home, notice.attribution.key_state_seq).await?;
        notice.verify(&kel, &witness, hub.clock().now_ms()).ok()?;
    }
    Some(Candidate { home, kel, keys })
}
