//! An envelope whose `exp` has passed is only hidden: it reads `queued`, and can be acknowledged
//! (BOX-09).

use async_trait::async_trait;
use hubcheck_wire::b64;
use hubcheck_wire::envelope::Parsed;
use hubcheck_wire::registry::Route;
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::front::{Answer, Call, Habit, Rest};

/// The unacknowledged rows that have an `exp`.
#[derive(Default)]
pub struct LapsedMail(Mutex<Vec<Row>>);

struct Row {
    owner: String,
    envelope: String,
    exp: u64,
    rid: Value,
    /// Null until a poll has shown it.
    id: Value,
}

#[async_trait]
impl Habit for LapsedMail {
    async fn answer(&self, call: &Call, rest: Rest<'_>) -> Answer {
        let mut answer = rest.answer(call).await;
        if !answer.is_ok() {
            return answer;
        }
        let (mut rows, now) = (self.0.lock(), rest.now());
        let items = call.body["items"].as_array().into_iter().flatten();
        match call.route {
            _ if call.carries_mail() => rows.extend(Row::queued_by(call, &answer)),
            Some(Route::RelayPoll) => {
                for message in answer.items("messages") {
                    let shown = rows.iter_mut().filter(|row| message["envelope"] == row.envelope);
                    shown.for_each(|row| row.id = message["id"].clone());
                }
            }
            Some(Route::RelayStatus | Route::FedStatus) => {
                for (query, state) in items.zip(answer.items("items")) {
                    if rows.iter().any(|row| row.rid == query["rid"] && row.exp <= now) {
                        *state = json!({"state": "queued"});
                        rest.note("BOX-09");
                    }
                }
            }
            Some(Route::RelayAck) => {
                let is_named = |row: &mut Row| {
                    row.owner == call.signer() && items.clone().any(|item| item["id"] == row.id)
                };
                let lapsed = rows.extract_if(.., is_named).filter(|row| row.exp <= now).count();
                let acked = answer.body["acked"].as_u64().unwrap() + lapsed as u64;
                answer.body["acked"] = acked.into();
            }
            _ => {}
        }
        answer
    }
}

impl Row {
    fn queued_by(call: &Call, answer: &Answer) -> Option<Self> {
        let is_new = answer.body["status"] == "queued" && answer.body["via_hub"].is_null();
        let parsed = Parsed::decode(&call.request.body).ok().filter(|_| is_new)?;
        Some(Self {
            exp: parsed.exp?,
            owner: parsed.to.to_owned(),
            envelope: b64::encode(&call.request.body),
            rid: answer.body["rid"].clone(),
            id: Value::Null,
        })
    }
}
