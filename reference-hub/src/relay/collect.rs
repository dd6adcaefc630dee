//! Reading a mailbox and emptying it: `POST /relay/poll` and `POST /relay/ack`.

use bytes::Bytes;
use hubcheck_wire::registry::{Limit, Reason};
use hubcheck_wire::{b64, json};
use serde::Deserialize;
use serde_json::json;

use super::confirmations::{Dack, Handle};
use super::mailboxes::Mailbox;
use crate::auth::authenticate;
use crate::exchange::{Answer, Call, Claim, JSON, Refusal, json_reply, reply};
use crate::{Hub, registration};

/// POLL-04.
const USUAL_PAGE_ROWS: usize = 100;
const MOST_PAGE_ROWS: usize = 1000;
/// ACK-02.
const MOST_ACK_ITEMS: usize = 1000;
/// More than a poll entry takes beside its envelope, and than the members after the entries.
const ENTRY_FRAME_BYTES: usize = 96;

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

struct Page {
    entries: Vec<Entry>,
    more: bool,
}

struct Entry {
    id: u64,
    envelope: Bytes,
    accepted_at: u64,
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
    let now = state.now;
    state.agents.change(&signed.aid, |agent| agent.last_poll = Some(now));
    let budget = state.limits.get(Limit::PollBytes);
    let mut page = Page::of(state.relay.mailboxes.of(&signed.aid), after_id, limit, budget);
    let notice = registration::notice(hub, &mut state, &signed.aid);
    drop(state);
    page.fit(&mut call.answer, notice.member().1)?;
    Ok(reply(JSON, page.to_json(notice.member())))
}

pub(crate) async fn ack(hub: &Hub, call: &mut Call<'_>) -> Answer {
    let signed = authenticate(hub, call).await?;
    let AckRequest { items } = json::decode(&signed.body)?;
    if !(1..=MOST_ACK_ITEMS).contains(&items.len()) {
        let sentence = format!("The list is empty or too long; send 1 to {MOST_ACK_ITEMS} items.");
        return Err(Refusal::new(Reason::BadAckItem, sentence));
    }
    // ACK-04: every item is checked before any takes effect.
    let items: Vec<_> =
        items.iter().map(AckItem::parse).collect::<Option<_>>().ok_or_else(|| {
            Refusal::new(
                Reason::BadAckItem,
                "An item is malformed; give it an id above 0, and either a 16-byte handle with an \
             80-byte dack or neither.",
            )
        })?;

    let mut state = signed.lock(hub)?;
    let (now, most) = (state.now, state.limits.get(Limit::Confirmations));
    let (mut acked, mut stored) = (0, 0);
    for (id, confirmation) in items {
        if state.relay.mailboxes.remove(&signed.aid, id) {
            acked += 1;
            if let Some((handle, dack)) = confirmation {
                state.relay.confirmations.store(handle, dack, now, most);
                stored += 1;
            }
        }
    }
    drop(state);
    Ok(json_reply(&json!({"acked": acked, "stored": stored})))
}

impl Page {
    /// POLL-03 to POLL-06.
    fn of(mailbox: &Mailbox, after_id: u64, limit: usize, budget: u64) -> Self {
        let (mut entries, mut bytes) = (Vec::new(), 0);
        for (id, row) in mailbox.after(after_id) {
            bytes += row.size();
            if entries.len() == limit || (bytes > budget && !entries.is_empty()) {
                return Self { entries, more: true };
            }
            entries.push(Entry {
                id,
                envelope: row.envelope.clone(),
                accepted_at: row.accepted_at,
            });
        }
        Self { entries, more: false }
    }

    /// Claims room for the answer before it is made, and shortens a page for which there is none.
    fn fit(&mut self, claim: &mut Claim<'_>, notice: &str) -> Result<(), Refusal> {
        while let Err(busy) = claim.grow_to(self.json_size(notice)) {
            if self.entries.len() <= 1 {
                return Err(busy);
            }
            self.entries.truncate(self.entries.len() / 2);
            self.more = true;
        }
        Ok(())
    }

    fn json_size(&self, notice: &str) -> usize {
        let size = |entry: &Entry| entry.envelope.len().div_ceil(3) * 4 + ENTRY_FRAME_BYTES;
        self.entries.iter().map(size).sum::<usize>() + notice.len() + ENTRY_FRAME_BYTES
    }

    /// Written by hand so that each envelope is encoded once, straight into the answer. Nothing
    /// here needs escaping: it is all digits, base64url and fixed names.
    fn to_json(&self, (member, value): (&str, &str)) -> String {
        let mut text = String::with_capacity(self.json_size(value));
        text += r#"{"messages":["#;
        for (index, Entry { id, envelope, accepted_at }) in self.entries.iter().enumerate() {
            let comma = if index == 0 { "" } else { "," };
            text += &format!(r#"{comma}{{"id":{id},"accepted_at":{accepted_at},"envelope":""#);
            b64::encode_into(envelope, &mut text);
            text += r#""}"#;
        }
        text + &format!("],\"more\":{},\"{member}\":\"{value}\"}}\n", self.more)
    }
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
