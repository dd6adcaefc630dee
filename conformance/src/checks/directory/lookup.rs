//! Steps that look an agent up in its sealed bucket, as a client would.

use hubcheck_client::Reply;
use hubcheck_wire::b64;
use hubcheck_wire::directory::{self, Entry, MOST_CLIENT_BITS, Prefix};
use hubcheck_wire::time::{HOUR, MINUTE};
use serde_json::Value;

use crate::checks::prelude::*;

/// The fewest entries of a bucket (DIR-20).
pub const CROWD: usize = 32;
/// How long a hub may keep `max_bits` (DIR-21).
pub const MAX_BITS_CACHED_FOR: u64 = HOUR + MINUTE;
/// More pages than any bucket that a client would read has.
const MOST_PAGES: usize = 64;

/// `POST /directory:bucket` with any body.
pub fn query(body: Value) -> Request {
    Request::to(Route::DirectoryBucket).json(body)
}

/// The query for one page of a bucket.
pub fn page_query(prefix: &Prefix, cursor: Option<&str>) -> Request {
    let mut body = json!({"prefix": b64::encode(prefix.bytes()), "bits": prefix.bits()});
    if let Some(cursor) = cursor {
        body["cursor"] = json!(cursor);
    }
    query(body)
}

/// One item of a bucket's `entries`.
#[derive(Clone, PartialEq)]
pub struct Filed {
    /// `h`.
    pub hash: [u8; 32],
    /// `box`.
    pub sealed: Vec<u8>,
}

/// The entries of one page.
pub fn filed_on(rule: &Judge, page: &Reply) -> Step<Vec<Filed>> {
    let read = |index| {
        Ok(Filed {
            hash: page.array(&format!("/entries/{index}/h"))?,
            sealed: page.binary(&format!("/entries/{index}/box"))?,
        })
    };
    let count = rule.completes(page.list("/entries"))?.len();
    rule.completes((0..count).map(read).collect())
}

/// Every page of a bucket, which is widened if the hub finds it too narrow.
pub async fn read_bucket(rule: &Judge, mut prefix: Prefix) -> Step<(Prefix, Vec<Reply>)> {
    let mut pages: Vec<Reply> = Vec::new();
    for _ in 0..MOST_PAGES {
        let cursor = pages.last().and_then(|page| page["next"].as_str());
        let either = [Answer::Ok, Reason::BucketTooNarrow.into()];
        let page = rule.answers(page_query(&prefix, cursor), &either).await?;
        if page.is(Reason::BucketTooNarrow) {
            let widest = rule.completes(page.uint("/max_bits"))?;
            rule.within("max_bits of a refusal", widest, ..prefix.bits())?;
            (prefix, pages) = (prefix.widened_to(widest), Vec::new());
            continue;
        }
        let is_last = page["next"].as_str().is_none_or(str::is_empty);
        pages.push(page.ok()?);
        if is_last {
            return Ok((prefix, pages));
        }
    }
    Err(Stop::blocked(format!("a bucket has not ended after {MOST_PAGES} pages")))
}

/// The bucket in which a client would look for the agent.
pub async fn bucket_of(t: &Trial, agent: &Agent) -> Step<Prefix> {
    let identity = t.call(Request::to(Route::HubIdentity)).await?;
    let bits = identity["dir_max_bits"].as_u64().unwrap_or(MOST_CLIENT_BITS);
    Ok(Prefix::of(&directory::hash(agent.aid()), bits.min(MOST_CLIENT_BITS)))
}

/// The boxes that are filed under the agent's hash.
pub async fn boxes_of(t: &Trial, rule: &Judge, agent: &Agent) -> Step<Vec<Vec<u8>>> {
    let (hash, mut boxes) = (directory::hash(agent.aid()), Vec::new());
    for page in read_bucket(rule, bucket_of(t, agent).await?).await?.1 {
        let filed = filed_on(rule, &page)?.into_iter();
        boxes.extend(filed.filter(|it| it.hash == hash).map(|it| it.sealed));
    }
    Ok(boxes)
}

/// The agent has one directory entry, with its present history and key set and with this card.
pub async fn is_filed(t: &Trial, rule: &Judge, agent: &Agent, card: Option<&Value>) -> Step<Entry> {
    let boxes = boxes_of(t, rule, agent).await?;
    rule.equal("the agent's directory entries", boxes.len(), 1)?;
    let sealed = boxes.first().ok_or(Stop::Violated)?;
    let entry = rule.verifies("a box that opens", Entry::open(agent.aid(), sealed))?;
    rule.equal("the entry's kel", b64::encode(&entry.kel), agent.kel_text())?;
    let keys = agent.signed_keys(agent.key_set());
    rule.equal("the entry's keys", b64::encode(&entry.keys), keys)?;
    let filed_card = entry.card.as_deref().map(String::from_utf8_lossy);
    rule.equal("the entry's card", filed_card, card.map(Value::to_string))?;
    Ok(entry)
}

/// The agent has no directory entry.
pub async fn is_not_filed(t: &Trial, rule: &Judge, agent: &Agent) -> Step {
    rule.equal("the agent's directory entries", boxes_of(t, rule, agent).await?.len(), 0)
}

/// The agent's directory entries that open. It asks nothing of them, so no story ends here.
pub async fn entries_of(t: &Trial, rule: &Judge, agent: &Agent) -> Step<Vec<Entry>> {
    let boxes = boxes_of(t, &rule.detail(), agent).await?;
    Ok(boxes.iter().filter_map(|sealed| Entry::open(agent.aid(), sealed).ok()).collect())
}
