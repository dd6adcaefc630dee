//! Delivery confirmations, and `POST /relay/status`.

use hubcheck_wire::registry::{Bucket, Reason};
use hubcheck_wire::time::{DAY, MINUTE};
use hubcheck_wire::{b64, json};
use serde::Deserialize;
use serde_json::{Value, json};

use super::mailboxes::Rid;
use crate::Hub;
use crate::exchange::{Answer, Call, Refusal, json_reply};
use crate::state::State;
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

/// The envelopes asked after, and the hub that they went to; empty for this one.
struct Query {
    items: Vec<(Rid, Handle)>,
    via_hub: String,
}

pub(crate) async fn status(hub: &Hub, call: &mut Call<'_>) -> Answer {
    hub.lock().charge(Bucket::Status, call.client)?;
    call.require_anonymous()?;
    let query = Query::parse(json::decode(&call.read_body().await?)?).ok_or_else(|| {
        let sentence = format!(
            "The query is malformed; send 1 to {MOST_ITEMS} items, each with a 16-byte rid and \
             handle and all with the same via_hub."
        );
        Refusal::new(Reason::BadStatusQuery, sentence)
    })?;
    let items: Vec<_> = if query.via_hub.is_empty() || query.via_hub == hub.aid() {
        let mut state = hub.lock();
        query
            .items
            .iter()
            .map(|(rid, handle)| local_state(&mut state, rid, handle))
            .collect()
    } else {
        // STAT-12: no other hub is a delivery peer.
        vec![unknown(); query.items.len()]
    };
    Ok(json_reply(&json!({"items": items})))
}

/// STAT-07 to STAT-09.
fn local_state(state: &mut State, rid: &Rid, handle: &Handle) -> Value {
    if state.relay.mailboxes.holds(rid) {
        return json!({"state": "queued"});
    }
    match state.relay.confirmations.fetch(handle, state.now) {
        Some(dack) => json!({"state": "done", "dack": b64::encode(dack)}),
        None => unknown(),
    }
}

fn unknown() -> Value {
    json!({"state": "unknown"})
}

impl Query {
    /// STAT-05.
    fn parse(StatusRequest { items }: StatusRequest) -> Option<Self> {
        let via_hub = items
            .first()
            .filter(|_| items.len() <= MOST_ITEMS)?
            .via_hub
            .clone();
        let parse = |item: &StatusItem| {
            let ids = (
                b64::decode_array(&item.rid).ok()?,
                b64::decode_array(&item.handle).ok()?,
            );
            (item.via_hub == via_hub).then_some(ids)
        };
        Some(Self {
            items: items.iter().map(parse).collect::<Option<_>>()?,
            via_hub,
        })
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
        self.0.insert(
            *handle,
            dack,
            deadline.min(now.saturating_add(KEPT_ONCE_FETCHED)),
        );
        Some(dack)
    }
}
