//! Pages of sealed directory entries (DIR-04 to DIR-18).

use std::ops::Bound;

use hubcheck_wire::directory::{Entry, Prefix};
use hubcheck_wire::hash::hmac_sha256;
use hubcheck_wire::registry::{Bucket, Limit, Reason};
use hubcheck_wire::{b64, directory, json};
use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Hub;
use crate::exchange::{Answer, Call, Refusal, ensure_form, json_reply};
use crate::federation::peer_entries;
use crate::state::State;

/// DIR-04.
pub(crate) const LARGEST_BOX: usize = 196_608;
/// DIR-18: what a page counts for itself, and for an entry beside its box.
const PAGE_OVERHEAD: u64 = 1_024;
const ENTRY_OVERHEAD: u64 = 43 + 18;

/// A request for one page of a bucket that is wide enough.
pub(crate) struct BucketQuery {
    pub(crate) prefix: Prefix,
    /// The page starts strictly after this hash.
    pub(crate) after: Option<[u8; 32]>,
}

/// An entry of a bucket.
pub(crate) struct SealedEntry {
    pub(crate) hash: [u8; 32],
    /// The box in base64url.
    pub(crate) text: String,
}

#[derive(Deserialize)]
struct BucketRequest {
    prefix: Option<String>,
    bits: Option<u64>,
    #[serde(default)]
    cursor: String,
}

/// `POST /directory:bucket`, in the order DIR-10 to DIR-16.
pub(crate) async fn bucket(hub: &Hub, call: &mut Call<'_>) -> Answer {
    hub.lock().charge(Bucket::Directory, call.client)?;
    call.require_anonymous()?;
    let query = BucketQuery::decode(hub, &call.read_body().await?)?;
    let (from_peers, partial) = peer_entries(hub, &query).await;
    let mut answer = page(hub, &query, from_peers);
    if partial {
        answer["partial"] = true.into();
    }
    Ok(json_reply(&answer))
}

impl BucketQuery {
    /// DIR-13 to DIR-16.
    pub(crate) fn decode(hub: &Hub, body: &[u8]) -> Result<Self, Refusal> {
        let request: BucketRequest = json::decode(body)?;
        let (Some(prefix), Some(bits)) = (request.prefix, request.bits) else {
            return Err(Refusal::bad_request("prefix or bits is missing"));
        };
        let prefix = b64::decode(&prefix).and_then(|bytes| Prefix::new(&bytes, bits));
        let prefix = prefix.map_err(Refusal::bad_request)?;
        let max_bits = hub.lock().directory.max_bits();
        if bits > max_bits {
            return Err(Refusal::from(Reason::BucketTooNarrow).with("max_bits", max_bits));
        }
        let after = b64::decode_array(&request.cursor).ok();
        let after = after.filter(|hash| prefix.range().contains(hash));
        ensure_form(after.is_some() || request.cursor.is_empty(), "cursor is not of this bucket")?;
        Ok(Self { prefix, after })
    }
}

/// As many of this hub's entries and of those `from_peers` as fit, at least one, in hash order.
/// Entries with one hash stay together, and this hub's comes first (DIR-18, DIR-22).
pub(crate) fn page(hub: &Hub, query: &BucketQuery, from_peers: Vec<SealedEntry>) -> Value {
    let state = &mut *hub.lock();
    let mut answer = json!({"max_bits": state.directory.max_bits()});
    let (lowest, highest) = query.prefix.range().into_inner();
    let start = query.after.map_or(Bound::Included(lowest), Bound::Excluded);
    let own = state.directory.by_hash.range((start, Bound::Included(highest)));
    let own =
        own.filter_map(|(&hash, aid)| Some(SealedEntry { hash, text: seal(hub, state, aid)? }));
    let entries = own.merge_by(from_peers, |own, other| own.hash <= other.hash);

    let (mut served, mut bytes, mut last) = (Vec::new(), PAGE_OVERHEAD, None);
    for (hash, twins) in &entries.chunk_by(|entry| entry.hash) {
        let texts: Vec<_> = twins.map(|entry| entry.text).collect();
        bytes += texts.iter().map(|text| text.len() as u64 + ENTRY_OVERHEAD).sum::<u64>();
        if let Some(last) = last.filter(|_| bytes > state.limits.get(Limit::DirectoryPageBytes)) {
            answer["next"] = b64::encode(last).into();
            break;
        }
        served.extend(texts.iter().map(|text| json!({"h": b64::encode(hash), "box": text})));
        last = Some(hash);
    }
    answer["entries"] = served.into();
    answer
}

/// An agent's box in base64url, unless it is too large.
///
/// The nonce is a keyed hash of the plaintext. An unchanged entry thus keeps its box (DIR-05),
/// though no box is stored, and no two plaintexts share a nonce.
fn seal(hub: &Hub, state: &State, aid: &str) -> Option<String> {
    let agent = state.agents.get(aid)?;
    let entry = Entry {
        aid: aid.to_owned(),
        home: hub.aid().to_owned(),
        kel: agent.kel.bytes().to_vec(),
        keys: b64::decode(&agent.keys.as_ref()?.text).ok()?,
        card: agent.listed_card().map(|card| card.json.get().into()),
        notice: agent.notice(hub.identity(), state.now).and_then(|text| b64::decode(&text).ok()),
    };
    let plaintext = entry.to_map().encode();
    let hash = hmac_sha256(&state.secrets.box_nonces, &[&plaintext]);
    let sealed = directory::seal(aid, std::array::from_fn(|at| hash[at]), &plaintext);
    (sealed.len() <= LARGEST_BOX).then(|| b64::encode(sealed))
}
