//! Reading a peer's directory bucket (FDIR-06, FDIR-09). Nothing is cached.

use std::time::Duration;

use bytes::Bytes;
use hubcheck_client::{Reply, Request};
use hubcheck_wire::directory::Prefix;
use hubcheck_wire::registry::{Reason, Route};
use hubcheck_wire::{b64, json};
use serde::Deserialize;
use serde_json::json;

use super::{Link, call_peer};
use crate::Hub;

/// FDIR-05: for all of a peer's pages together.
pub(super) const PATIENCE: Duration = Duration::from_secs(5);
/// FDIR-06.
const MOST_PAGES: usize = 64;
const MOST_BYTES: usize = 16 << 20;
/// DIR-04.
const LARGEST_BOX: usize = 196_608;

/// An entry's hash and its unopened box.
pub(super) type Sealed = ([u8; 32], Bytes);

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

/// The peer's own entries under `wanted`, in hash order; `None` if it did not answer.
pub(super) async fn fetch_bucket(hub: &Hub, peer: &Link, wanted: Prefix) -> Option<Vec<Sealed>> {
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
        for (hash, sealed) in page.entries.iter().filter_map(|entry| entry.decode(asked)) {
            reached = (hash >= reached).then_some(hash)?;
            if wanted.range().contains(&hash) {
                found.push((hash, sealed));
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
    let request = Request::to(Route::FedBucket)
        .json(query)
        .answer_up_to(most_bytes);
    call_peer(hub, peer, request, PATIENCE).await
}

impl PageEntry {
    /// FDIR-09: a bad entry is dropped by itself.
    fn decode(&self, bucket: Prefix) -> Option<Sealed> {
        let (hash, sealed) = (
            b64::decode_array(&self.h).ok()?,
            b64::decode(&self.sealed).ok()?,
        );
        let fits = bucket.range().contains(&hash) && (1..=LARGEST_BOX).contains(&sealed.len());
        fits.then(|| (hash, sealed.into()))
    }
}
