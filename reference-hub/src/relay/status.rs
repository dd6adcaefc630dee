//! `POST /relay/status`: what has become of an envelope.

use bytes::Bytes;
use http::Response;
use hubcheck_wire::registry::bound::RELAY_STATUS_ITEMS_MAX_ITEMS as MOST_ITEMS;
use hubcheck_wire::registry::constant::FETCHED_CONFIRMATION_MS;
use hubcheck_wire::registry::{Bucket, Reason};
use hubcheck_wire::{b64, json};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Hub;
use crate::exchange::{Answer, Call, Refusal, json_reply};
use crate::federation::ask_status;
use crate::ids::{Handle, Rid};
use crate::state::State;
use crate::state::peers::Switch;
use crate::state::relay::Dack;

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

#[derive(Clone)]
pub(crate) enum DeliveryStatus {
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
        return Ok(DeliveryStatus::reply(&query.answer_locally(hub)));
    }
    let home = hub.lock().federation.peer(via_hub, Switch::Delivery);
    Ok(DeliveryStatus::reply(&match home {
        Some(home) => ask_status(hub, &home, &query).await?,
        // STAT-12.
        None => vec![DeliveryStatus::Unknown; items.len()],
    }))
}

fn bad_query() -> Refusal {
    let wanted = format!("it takes 1 to {MOST_ITEMS} items with a rid, a handle and one via_hub");
    Refusal::naming(Reason::BadStatusQuery, wanted)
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

    /// STAT-07 to STAT-10.
    pub(crate) fn answer_locally(&self, hub: &Hub) -> Vec<DeliveryStatus> {
        let State { relay, now, .. } = &mut *hub.lock();
        let status = |(rid, handle): &(Rid, Handle)| {
            if relay.mailboxes.rids.contains_key(rid) {
                return DeliveryStatus::Queued;
            }
            let Some((&dack, deadline)) = relay.confirmations.get_with_deadline(handle) else {
                return DeliveryStatus::Unknown;
            };
            let once_fetched = now.saturating_add(FETCHED_CONFIRMATION_MS);
            relay.confirmations.insert(*handle, dack, deadline.min(once_fetched));
            DeliveryStatus::Done(dack)
        };
        self.items.iter().map(status).collect()
    }
}

impl DeliveryStatus {
    pub(crate) fn reply(items: &[Self]) -> Response<Bytes> {
        let item = |status: &Self| match status {
            Self::Queued => json!({"state": "queued"}),
            Self::Done(dack) => json!({"state": "done", "dack": b64::encode(dack)}),
            Self::Unknown => json!({"state": "unknown"}),
        };
        json_reply(&json!({"items": items.iter().map(item).collect::<Value>()}))
    }
}
