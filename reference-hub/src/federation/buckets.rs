//! Directory buckets between hubs (FDIR-01 to FDIR-09). Nothing is cached.

use futures_util::future::join_all;
use hubcheck_wire::b64;
use hubcheck_wire::directory::Prefix;
use hubcheck_wire::registry::{Limit, Reason, Route};
use serde::Deserialize;
use serde_json::json;
use tokio::time::timeout;

use super::{PeerRequest, PeerResponse, authenticate_peer, call_peer};
use crate::Hub;
use crate::directory::{self, BucketQuery, LARGEST_BOX, SealedEntry};
use crate::exchange::{Answer, Call, json_reply};
use crate::state::peers::{PeerAddress, Switch};

/// FDIR-06.
const MOST_PAGES: usize = 64;
const MOST_BYTES: usize = 16 << 20;

#[derive(Deserialize)]
struct Page {
    max_bits: u64,
    entries: Vec<PageEntry>,
    #[serde(default)]
    next: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PageEntry {
    h: String,
    #[serde(rename = "box")]
    sealed: String,
}

/// `POST /fed/v3/directory:bucket`: this hub's own entries only (FDIR-03).
pub(crate) async fn serve_bucket(hub: &Hub, call: &mut Call<'_>) -> Answer {
    let query = BucketQuery::decode(hub, &authenticate_peer(hub, call).await?.body)?;
    Ok(json_reply(&directory::page(hub, &query, Vec::new())))
}

/// Asks all delivery peers at once, and keeps what lies past the query's cursor (FDIR-05): in hash
/// order, and then in the peer table's. Also says whether some peer did not answer (FDIR-08).
pub(crate) async fn peer_entries(hub: &Hub, query: &BucketQuery) -> (Vec<SealedEntry>, bool) {
    let peers = hub.lock().federation.peers(Switch::Delivery);
    let patience = hub.patience(Limit::LookupTimeoutMs);
    let ask = async |peer| timeout(patience, fetch_bucket(hub, peer, query.prefix)).await.ok()?;
    let answers = join_all(peers.iter().map(ask)).await;
    let partial = answers.iter().any(Option::is_none);
    let mut entries: Vec<_> = answers.into_iter().flatten().flatten().collect();
    entries.retain(|entry| query.after.is_none_or(|after| entry.hash > after));
    entries.sort_by_key(|entry| entry.hash);
    (entries, partial)
}

/// The peer's own entries under `wanted`, in hash order; `None` if it did not answer.
pub(super) async fn fetch_bucket(
    hub: &Hub,
    peer: &PeerAddress,
    wanted: Prefix,
) -> Option<Vec<SealedEntry>> {
    let stated = hub.lock().federation.record(&peer.aid)?.max_bits;
    let mut asked = stated.map_or(wanted, |max_bits| wanted.widened_to(max_bits));
    let mut answer = fetch_page(hub, peer, asked, "", MOST_BYTES).await?;
    if answer.is(Reason::BucketTooNarrow) {
        let max_bits = answer.json()["max_bits"].as_u64()?;
        hub.lock().federation.record(&peer.aid)?.max_bits = Some(max_bits);
        asked = wanted.widened_to(max_bits);
        answer = fetch_page(hub, peer, asked, "", MOST_BYTES).await?;
    }

    let (mut found, mut cursor, mut reached) = (Vec::new(), String::new(), [0; 32]);
    let mut allowance = MOST_BYTES;
    for pages in 1.. {
        allowance = allowance.checked_sub(answer.success()?.len())?;
        let page: Page = answer.decode()?;
        hub.lock().federation.record(&peer.aid)?.max_bits = Some(page.max_bits);
        for entry in page.entries.into_iter().filter_map(|it| it.check(asked)) {
            reached = (entry.hash >= reached).then_some(entry.hash)?;
            if wanted.range().contains(&entry.hash) {
                found.push(entry);
            }
        }
        if page.next.is_empty() {
            break;
        }
        if pages == MOST_PAGES || page.next == cursor {
            return None;
        }
        // A cursor is opaque (DIR-16), but one that reads as a hash has to make sense as one.
        if let Ok(next) = b64::decode_array(&page.next) {
            reached = (next >= reached && asked.range().contains(&next)).then_some(next)?;
        }
        cursor = page.next;
        answer = fetch_page(hub, peer, asked, &cursor, allowance).await?;
    }
    Some(found)
}

async fn fetch_page(
    hub: &Hub,
    peer: &PeerAddress,
    prefix: Prefix,
    cursor: &str,
    most_bytes: usize,
) -> Option<PeerResponse> {
    let mut query = json!({"prefix": b64::encode(prefix.bytes()), "bits": prefix.bits()});
    if !cursor.is_empty() {
        query["cursor"] = cursor.into();
    }
    let request = PeerRequest::json(Route::FedBucket, &query).answer_up_to(most_bytes);
    call_peer(hub, peer, request, hub.patience(Limit::LookupTimeoutMs)).await
}

impl PageEntry {
    /// FDIR-09: a bad entry is dropped by itself.
    fn check(self, bucket: Prefix) -> Option<SealedEntry> {
        let (hash, text) = (b64::decode_array(&self.h).ok()?, self.sealed);
        let size = b64::decode(&text).ok()?.len();
        let fits = bucket.range().contains(&hash) && (1..=LARGEST_BOX).contains(&size);
        fits.then_some(SealedEntry { hash, text })
    }
}
