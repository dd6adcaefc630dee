//! Revocations outlast a new mailbox epoch, and go on filling the list (REVK-08).

use std::collections::BTreeMap;

use async_trait::async_trait;
use hubcheck_client::operator::Operator;
use hubcheck_wire::registry::{Limit, Reason, Route};
use hubcheck_wire::time::DAY;
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::front::{Answer, Call, Habit, Rest};

/// REVK-07.
const KEPT: u64 = 31 * DAY;

/// For each owner, when each revocation ends.
#[derive(Default)]
pub struct LastingRevocations(Mutex<BTreeMap<String, BTreeMap<String, u64>>>);

#[async_trait]
impl Habit for LastingRevocations {
    async fn answer(&self, call: &Call, rest: Rest<'_>) -> Answer {
        let mut answer = rest.answer(call).await;
        if answer.is_ok() && call.is(Route::Deregister) {
            self.0.lock().remove(&call.signer());
        }
        if !answer.is_ok() || !call.is(Route::MailboxRevoke) {
            return answer;
        }
        let most = rest.site.hub.state().await.unwrap().limits.get(Limit::Revocations);
        let (mut owners, now) = (self.0.lock(), rest.now());
        let held = owners.entry(call.signer()).or_default();
        held.retain(|_, &mut end| now < end);
        let ids = call.body["cap_ids"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let new = ids.filter(|&id| !held.contains_key(id)).map(|id| (id.to_owned(), now + KEPT));
        let new: BTreeMap<_, _> = new.collect();
        let total = held.len() + new.len();
        if answer.body["total"] != total {
            rest.note("REVK-08");
        }
        if total as u64 > most && !new.is_empty() {
            answer.refuse(Reason::RevocationListFull);
        } else {
            answer.accept(json!({"revoked": new.len(), "total": total}));
            held.extend(new);
        }
        answer
    }
}
