//! Delivery confirmations, and `POST /relay/status`.

use bytes::Bytes;
use http::Response;
use hubcheck_wire::registry::{Bucket, Reason};
use hubcheck_wire::time::{DAY, MINUTE};
use hubcheck_wire::{b64, json};
use serde::Deserialize;
use serde_json::{Value, json};

use super::mailboxes::Rid;
use crate::Hub;
use crate::exchange::{Answer, Call, Refusal, json_reply};
use crate::federation::{Switch, ask_status};
use crate::tables::Expiring;

/// STAT-10.
const KEPT: u64 = 7 * DAY;
const KEPT_ONCE_FETCHED: u64 = 10 * MINUTE;
/// STAT-05.
const MOST_ITEMS: usize = 64;
/// Holds however high the operator sets the limit.
const MAX_CONFIRMATIONS: usize = 1 << 24;

pub(super) type Handle = [u8; 16];
pub(super) type Dack = [u8; 80];

pub(super) struct Confirmations(Expiring<Handle, Dack>);

#[derive(Default, Deserialize)]
#[serde(default)]
struct StatusRequest {
    items: Vec<StatusItem>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct StatusItem {
    rid: String,
    handle: String,
    via_hub: String,
}

/// The envelopes asked after.
pub(crate) struct StatusQuery {
    pub(crate) items: Vec<(Rid, Handle)>,
}

/// What has become of an envelope.
#[derive(Clone)]
pub(crate) enum Progress {
    Queued,
    Done(Dack),
    Unknown,
}

pub(crate) async fn status(hub: &Hub, call: &mut Call<'_>) -> Answer {
    hub.lock().charge(Bucket::Status, call.client)?;
    call.require_anonymous()?;
    let StatusRequest { items } = json::decode(&call.read_body().await?)?;
    let query = StatusQuery::parse(items.iter().map(|item| (&*item.rid, &*item.handle)))?;
    let via_hub = items.first().map_or("", |item| &item.via_hub);
    if items.iter().any(|item| item.via_hub != via_hub) {
        return Err(bad_query());
    }
    if via_hub.is_empty() || via_hub == hub.aid() {
        return Ok(Progress::reply(&query.answer_locally(hub)));
    }
    let home = hub.lock().federation.peer(via_hub, Switch::Delivery);
    Ok(Progress::reply(&match home {
        Some(home) => ask_status(hub, &home, &query).await?,
        // STAT-12.
        None => vec![Progress::Unknown; items.len()],
    }))
}

fn bad_query() -> Refusal {
    let sentence = format!(
        "The query is malformed; send 1 to {MOST_ITEMS} items, each with a 16-byte rid and \
         handle and all with the same via_hub."
    );
    Refusal::new(Reason::BadStatusQuery, sentence)
}

impl StatusQuery {
    /// STAT-05, from each item's `rid` and `handle`.
    pub(crate) fn parse<'a>(
        items: impl ExactSizeIterator<Item = (&'a str, &'a str)>,
    ) -> Result<Self, Refusal> {
        if !(1..=MOST_ITEMS).contains(&items.len()) {
            return Err(bad_query());
        }
        let parse = |(rid, handle)| b64::decode_array(rid).ok().zip(b64::decode_array(handle).ok());
        let items = items.map(parse).collect::<Option<_>>().ok_or_else(bad_query)?;
        Ok(Self { items })
    }

    /// STAT-07 to STAT-09.
    pub(crate) fn answer_locally(&self, hub: &Hub) -> Vec<Progress> {
        let state = &mut *hub.lock();
        let progress = |(rid, handle): &(Rid, Handle)| {
            if state.relay.mailboxes.holds(rid) {
                return Progress::Queued;
            }
            let dack = state.relay.confirmations.fetch(handle, state.now);
            dack.map_or(Progress::Unknown, Progress::Done)
        };
        self.items.iter().map(progress).collect()
    }
}

impl Progress {
    pub(crate) fn reply(items: &[Self]) -> Response<Bytes> {
        let item = |progress: &Self| match progress {
            Self::Queued => json!({"state": "queued"}),
            Self::Done(dack) => json!({"state": "done", "dack": b64::encode(dack)}),
            Self::Unknown => json!({"state": "unknown"}),
        };
        json_reply(&json!({"items": items.iter().map(item).collect::<Value>()}))
    }
}

impl Confirmations {
    pub(super) fn new() -> Self {
        Self(Expiring::new(MAX_CONFIRMATIONS))
    }

    /// ACK-08. Beyond `most`, those that expire first are dropped (STAT-11).
    pub(super) fn store(&mut self, handle: Handle, dack: Dack, now: u64, most: u64) {
        self.0.insert(handle, dack, now.saturating_add(KEPT));
        while self.0.len() as u64 > most {
            self.0.pop_due(u64::MAX);
        }
    }

    pub(super) fn expire(&mut self, now: u64) {
        self.0.expire(now);
    }

    fn fetch(&mut self, handle: &Handle, now: u64) -> Option<Dack> {
        let (&dack, deadline) = self.0.get_with_deadline(handle)?;
        self.0.insert(*handle, dack, deadline.min(now.saturating_add(KEPT_ONCE_FETCHED)));
        Some(dack)
    }
}
