//! Reading a mailbox and emptying it: `POST /relay/poll` and `POST /relay/ack`.

use bytes::Bytes;
use hubcheck_wire::registry::bound::RELAY_ACK_ITEMS_MAX_ITEMS as MOST_ACK_ITEMS;
use hubcheck_wire::registry::constant::CONFIRMATION_LIFETIME_MS;
use hubcheck_wire::registry::{Limit, Reason};
use hubcheck_wire::{b64, json};
use serde::Deserialize;
use serde_json::json;

use crate::Hub;
use crate::auth::authenticate;
use crate::exchange::{Answer, Call, Refusal, json_reply};
use crate::ids::Handle;
use crate::state::State;
use crate::state::relay::Dack;

/// POLL-04.
const USUAL_PAGE_ROWS: usize = 100;
const MOST_PAGE_ROWS: usize = 1000;

/// Signed types, because the members stop at 2^63 - 1 (JSON-09).
#[derive(Default, Deserialize)]
#[serde(default)]
struct PollRequest {
    limit: i64,
    after_id: i64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct AckRequest {
    items: Vec<AckItem>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct AckItem {
    id: i64,
    handle: String,
    dack: String,
}

pub(crate) async fn poll(hub: &Hub, call: &mut Call<'_>) -> Answer {
    let signed = authenticate(hub, call).await?;
    // JSON-07.
    let request =
        if signed.body.is_empty() { PollRequest::default() } else { json::decode(&signed.body)? };
    let (limit, after_id) = match (usize::try_from(request.limit), request.after_id.try_into()) {
        (Ok(0), Ok(after_id)) => (USUAL_PAGE_ROWS, after_id),
        (Ok(limit), Ok(after_id)) => (limit.min(MOST_PAGE_ROWS), after_id),
        _ => return Err(Refusal::bad_request("limit or after_id is negative")),
    };

    let mut state = signed.lock(hub)?;
    let (page, more) = page(&state, &signed.aid, after_id, limit);
    let (mut answer, now) = (json!({"more": more}), state.now);
    let agent = state.signer(&signed.aid)?;
    agent.last_poll = Some(now);
    agent.report_notice(hub.identity(), now, &mut answer);
    // Encoding a large envelope takes a while.
    drop(state);
    let message = |(id, accepted_at, envelope)| {
        let mut message = json!({"id": id, "accepted_at": accepted_at});
        message["envelope"] = b64::encode(envelope).into();
        message
    };
    answer["messages"] = page.into_iter().map(message).collect();
    Ok(json_reply(&answer))
}

pub(crate) async fn ack(hub: &Hub, call: &mut Call<'_>) -> Answer {
    let signed = authenticate(hub, call).await?;
    let AckRequest { items } = json::decode(&signed.body)?;
    if !(1..=MOST_ACK_ITEMS).contains(&items.len()) {
        let defect = format!("there are not 1 to {MOST_ACK_ITEMS} of them");
        return Err(Refusal::naming(Reason::BadAckItem, defect));
    }
    // ACK-04: every item is checked before any takes effect.
    let defect = "one has no id above 0, or not both or neither of a handle and a dack";
    let items: Option<Vec<_>> = items.iter().map(AckItem::parse).collect();
    let items = items.ok_or_else(|| Refusal::naming(Reason::BadAckItem, defect))?;

    let State { relay, limits, now, .. } = &mut *signed.lock(hub)?;
    let (mut acked, mut stored) = (0, 0);
    for (id, confirmation) in items {
        if relay.mailboxes.remove(&signed.aid, id) {
            acked += 1;
            // ACK-08.
            if let Some((handle, dack)) = confirmation {
                let deadline = now.saturating_add(CONFIRMATION_LIFETIME_MS);
                relay.confirmations.insert(handle, dack, deadline);
                // STAT-11.
                relay.confirmations.evict_down_to(limits.get(Limit::Confirmations));
                stored += 1;
            }
        }
    }
    Ok(json_reply(&json!({"acked": acked, "stored": stored})))
}

/// POLL-03 to POLL-06: each envelope with its id and time of acceptance, and whether more wait.
fn page(state: &State, owner: &str, after: u64, limit: usize) -> (Vec<(u64, u64, Bytes)>, bool) {
    let (mut page, mut bytes) = (Vec::new(), 0);
    for (&id, mail) in state.relay.mailboxes.of(owner).range(after + 1..) {
        bytes += mail.envelope.len() as u64;
        if page.len() == limit || (bytes > state.limits.get(Limit::PollBytes) && !page.is_empty()) {
            return (page, true);
        }
        page.push((id, mail.accepted_at, mail.envelope.clone()));
    }
    (page, false)
}

impl AckItem {
    /// ACK-03.
    fn parse(&self) -> Option<(u64, Option<(Handle, Dack)>)> {
        let id = u64::try_from(self.id).ok().filter(|&id| id > 0)?;
        if self.handle.is_empty() && self.dack.is_empty() {
            return Some((id, None));
        }
        let (handle, dack) = (b64::decode_array(&self.handle), b64::decode_array(&self.dack));
        Some((id, Some((handle.ok()?, dack.ok()?))))
    }
}
