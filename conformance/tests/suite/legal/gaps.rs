//! Numbers that skip, as they do where others draw from the same counter (POLL-07, LEDG-09).

use std::collections::BTreeMap;

use async_trait::async_trait;
use hubcheck_wire::envelope::Parsed;
use hubcheck_wire::registry::Route;
use parking_lot::Mutex;
use serde_json::Value;

use super::courier;
use super::front::{Answer, Call, Habit, Rest};

const LEDGER_STRIDE: u64 = 1_009;
/// A recipient's rows after which an id is skipped.
const ROWS_BEFORE_GAPS: [u32; 2] = [1, 3];

/// How many envelopes each recipient has been sent.
#[derive(Default)]
pub struct Gaps(Mutex<BTreeMap<String, u32>>);

#[async_trait]
impl Habit for Gaps {
    async fn answer(&self, call: &Call, rest: Rest<'_>) -> Answer {
        let mut answer = rest.answer(call).await;
        // Ids come back in signed requests, so they cannot be rewritten: one is really used up.
        if call.carries_mail() && answer.is_ok() && self.is_before_gap(call) {
            let reply = courier::post(&rest.site.hub, None).await;
            if reply.is_some_and(|reply| reply.is_ok()) {
                rest.note("POLL-07");
            }
        }
        if call.is(Route::Ledger) {
            answer.items("entries").iter_mut().for_each(|entry| spread(entry, "seq", rest));
            spread(&mut answer.body, "oldest_seq", rest);
        }
        if call.is(Route::LiabilityProof) {
            spread(&mut answer.body, "ledger_hw", rest);
        }
        answer
    }
}

impl Gaps {
    fn is_before_gap(&self, call: &Call) -> bool {
        let Ok(envelope) = Parsed::decode(&call.request.body) else { return false };
        let mut recipients = self.0.lock();
        let rows = recipients.entry(envelope.to.to_owned()).or_default();
        *rows += 1;
        ROWS_BEFORE_GAPS.contains(rows)
    }
}

fn spread(object: &mut Value, member: &str, rest: Rest) {
    if let Some(seq) = object[member].as_u64() {
        object[member] = (seq * LEDGER_STRIDE).into();
        rest.note("LEDG-09");
    }
}
