//! Directory buckets between hubs (FDIR-01 to FDIR-09). Nothing is cached.

use futures_util::future::join_all;
use hubcheck_client::{Reply, Request};
use hubcheck_wire::directory::Prefix;
use hubcheck_wire::registry::{Limit, Reason, Route};
use hubcheck_wire::{b64, json};
use serde::Deserialize;
use serde_json::json;
use tokio::time::timeout;

use super::{Link, Switch, authenticate_peer, call_peer};
use crate::Hub;
use crate::directory::{self, Boxed, LARGEST_BOX, Query};
use crate::exchange::{Answer, Call, json_reply};

/// FDIR-06.
const MOST_PAGES: usize = 64;
const MOST_BYTES: usize = 16 << 20;

/// What the peers hold of a bucket.
pub(crate) struct PeerEntries {
    /// In hash order, and in the peer table's order within one hash.
    pub(crate) entries: Vec<Boxed>,
    /// Whether some peer did not answer (FDIR-08).
    pub(crate) partial: bool,
}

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
    let query = Query::decode(hub, &authenticate_peer(hub, call).await?.body)?;
    Ok(json_reply(&directory::page(hub, directory::local_entries(hub, &query))))
}

/// Asks all delivery peers at once, and keeps what lies past the query's cursor (FDIR-05).
pub(crate) async fn peer_entries(hub: &Hub, query: &Query) -> PeerEntries {
    let peers = hub.lock().federation.peers(Switch::Delivery);
    let ask = async |peer| {
        timeout(hub.patience(Limit::LookupTimeoutMs), fetch_bucket(hub, peer, query.prefix))
            .await
            .ok()?
    };
    let answers = join_all(peers.iter().map(ask)).await;
    let partial = answers.iter().any(Option::is_none);
    let mut entries: Vec<_> = answers.into_iter().flatten().flatten().collect();
    entries.retain(|entry| query.after.is_none_or(|after| entry.hash > after));
    entries.sort_by_key(|entry| entry.hash);
    PeerEntries { entries, partial }
}

/// The peer's own entries under `wanted`, in hash order; `None` if it did not answer.
pub(super) async fn fetch_bucket(hub: &Hub, peer: &Link, wanted: Prefix) -> Option<Vec<Boxed>> {
    let mut asked = wanted.widened_to(hub.lock().federation.entry(&peer.aid)?.max_bits);
    let mut answer = fetch_page(hub, peer, asked, "", MOST_BYTES).await?;
    if answer.is(Reason::BucketTooNarrow) {
        let max_bits = answer.uint("/max_bits").ok()?;
        hub.lock().federation.entry(&peer.aid)?.max_bits = max_bits;
        asked = wanted.widened_to(max_bits);
        answer = fetch_page(hub, peer, asked, "", MOST_BYTES).await?;
    }

    let (mut found, mut cursor, mut reached) = (Vec::new(), String::new(), [0; 32]);
    let mut allowance = MOST_BYTES;
    for pages in 1.. {
        allowance = allowance.checked_sub(answer.body().len())?;
        let page: Page = json::decode(answer.is_ok().then(|| answer.body())?).ok()?;
        hub.lock().federation.entry(&peer.aid)?.max_bits = page.max_bits;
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
    peer: &Link,
    prefix: Prefix,
    cursor: &str,
    most_bytes: usize,
) -> Option<Reply> {
    let mut query = json!({"prefix": b64::encode(prefix.bytes()), "bits": prefix.bits()});
    if !cursor.is_empty() {
        query["cursor"] = cursor.into();
    }
    let request = Request::to(Route::FedBucket).json(query).answer_up_to(most_bytes);
    call_peer(hub, peer, request, hub.patience(Limit::LookupTimeoutMs)).await
}

impl PageEntry {
    /// FDIR-09: a bad entry is dropped by itself.
    fn check(self, bucket: Prefix) -> Option<Boxed> {
        let (hash, text) = (b64::decode_array(&self.h).ok()?, self.sealed);
        let size = b64::decode(&text).ok()?.len();
        let fits = bucket.range().contains(&hash) && (1..=LARGEST_BOX).contains(&size);
        fits.then_some(Boxed { hash, text })
    }
}
