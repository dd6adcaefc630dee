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
use crate::exchange::{Answer, Call, Refusal, json_reply};
use crate::federation::{PeerEntries, peer_entries};
use crate::registration::{self, Agent};

/// DIR-04.
pub(crate) const LARGEST_BOX: usize = 196_608;
/// DIR-18: what a page counts for itself, and for an entry beside its box.
const PAGE_OVERHEAD: u64 = 1_024;
const ENTRY_OVERHEAD: u64 = 43 + 18;

/// A request for one page of a bucket that is wide enough.
pub(crate) struct Query {
    pub(crate) prefix: Prefix,
    /// The page starts strictly after this hash.
    pub(crate) after: Option<[u8; 32]>,
}

/// An entry of a bucket.
pub(crate) struct Boxed {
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
    let query = Query::decode(hub, &call.read_body().await?)?;
    let PeerEntries { entries, partial } = peer_entries(hub, &query).await;
    // DIR-22: this hub's entry comes first among those with one hash.
    let merged = local_entries(hub, &query).merge_by(entries, |own, other| own.hash <= other.hash);
    let mut answer = page(hub, merged);
    if partial {
        answer["partial"] = true.into();
    }
    Ok(json_reply(&answer))
}

impl Query {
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
            let sentence = "So narrow a bucket would single agents out; ask with max_bits.";
            return Err(Refusal::new(Reason::BucketTooNarrow, sentence).with("max_bits", max_bits));
        }
        let after = b64::decode_array(&request.cursor).ok();
        let after = after.filter(|hash| prefix.range().contains(hash));
        if after.is_none() && !request.cursor.is_empty() {
            return Err(Refusal::bad_request("cursor is not one of this bucket"));
        }
        Ok(Self { prefix, after })
    }
}

/// This hub's own entries from the query's cursor on, in hash order. Each is sealed only when it
/// is asked for, and without the lock.
pub(crate) fn local_entries(hub: &Hub, query: &Query) -> impl Iterator<Item = Boxed> {
    let (lowest, highest) = query.prefix.range().into_inner();
    let mut start = query.after.map_or(Bound::Included(lowest), Bound::Excluded);
    let holders = std::iter::from_fn(move || {
        let mut state = hub.lock();
        let mut rest = (state.directory.by_hash).range((start, Bound::Included(highest)));
        let (hash, aid) = rest.next().map(|(hash, aid)| (*hash, aid.clone()))?;
        start = Bound::Excluded(hash);
        let notice = registration::notice(hub, &mut state, &aid);
        let agent = state.agents.get(&aid)?.clone();
        Some((hash, agent, notice, state.directory.secret))
    });
    holders.filter_map(move |(hash, agent, notice, secret)| {
        let sealed = seal(&entry(hub, &agent, notice.issued())?, &secret);
        let text = (sealed.len() <= LARGEST_BOX).then(|| b64::encode(sealed))?;
        Some(Boxed { hash, text })
    })
}

/// The answer that holds as many of `entries` as fit, at least one. They have to be in hash order;
/// those with one hash stay together (DIR-18, DIR-22).
pub(crate) fn page(hub: &Hub, entries: impl Iterator<Item = Boxed>) -> Value {
    let state = hub.lock();
    let most_bytes = state.limits.get(Limit::DirectoryPageBytes);
    let mut answer = json!({"max_bits": state.directory.max_bits()});
    drop(state);

    let mut entries = entries.peekable();
    let (mut served, mut bytes, mut last) = (Vec::new(), PAGE_OVERHEAD, None);
    while let Some(first) = entries.next() {
        let hash = first.hash;
        let mut texts = vec![first.text];
        while let Some(twin) = entries.next_if(|entry| entry.hash == hash) {
            texts.push(twin.text);
        }
        let size = |text: &String| text.len() as u64 + ENTRY_OVERHEAD;
        bytes += texts.iter().map(size).sum::<u64>();
        if let Some(last) = last.filter(|_| bytes > most_bytes) {
            answer["next"] = b64::encode(last).into();
            break;
        }
        let hash_text = b64::encode(hash);
        served.extend(texts.iter().map(|it| json!({"h": hash_text, "box": it})));
        last = Some(hash);
    }
    answer["entries"] = served.into();
    answer
}

fn entry(hub: &Hub, agent: &Agent, notice: Option<&str>) -> Option<Entry> {
    Some(Entry {
        aid: agent.aid.to_string(),
        home: hub.aid().to_owned(),
        kel: agent.kel.bytes().to_vec(),
        keys: b64::decode(&agent.keys.as_ref()?.text).ok()?,
        card: agent.listed_card().map(|card| card.json.get().into()),
        notice: notice.and_then(|text| b64::decode(text).ok()),
    })
}

/// The nonce is a keyed hash of the plaintext. An unchanged entry thus keeps its box (DIR-05),
/// though no box is stored, and no two plaintexts share a nonce.
fn seal(entry: &Entry, secret: &[u8; 32]) -> Vec<u8> {
    let plaintext = entry.to_map().encode();
    let hash = hmac_sha256(secret, &[&plaintext]);
    directory::seal(&entry.aid, std::array::from_fn(|at| hash[at]), &plaintext)
}
