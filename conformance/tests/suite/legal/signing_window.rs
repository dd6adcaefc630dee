//! An agent's unused signing times pass for 30 seconds behind its latest one (AUTH-23).
//!
//! The hub will not serve such a request, so the window is open only to a poll that repeats the
//! agent's latest request, and the front repeats the answer.

use std::collections::{BTreeMap, BTreeSet};

use async_trait::async_trait;
use hubcheck_wire::registry::{Reason, Route};
use hubcheck_wire::time::SECOND;
use parking_lot::Mutex;
use serde_json::Value;

use super::front::{Answer, Call, Habit, Rest};

const WINDOW: u64 = 30 * SECOND;

#[derive(Default)]
pub struct SigningWindow(Mutex<BTreeMap<String, LatestPoll>>);

struct LatestPoll {
    ts: u64,
    query: Value,
    page: Value,
    /// The hub itself remembers only the last few times of an agent as used.
    used: BTreeSet<u64>,
}

#[async_trait]
impl Habit for SigningWindow {
    async fn answer(&self, call: &Call, rest: Rest<'_>) -> Answer {
        let mut answer = rest.answer(call).await;
        let Some(ts) = call.signing_time().filter(|_| call.is(Route::RelayPoll)) else {
            return answer;
        };
        let mut polls = self.0.lock();
        if answer.is_ok() {
            let (query, page) = (call.body.clone(), answer.body.clone());
            let mut used = polls.remove(&call.signer()).map(|it| it.used).unwrap_or_default();
            used.insert(ts);
            polls.insert(call.signer(), LatestPoll { ts, query, page, used });
        } else if let Some(latest) = polls.get_mut(&call.signer())
            && answer.body["floor"] == latest.ts
            && call.body == latest.query
        {
            let floor = (latest.ts - WINDOW).max(rest.site.started_at - 1);
            if ts <= floor {
                answer.refuse_below(floor);
            } else if latest.used.insert(ts) {
                answer.accept(latest.page.clone());
                rest.note("AUTH-23");
            } else {
                answer.refuse(Reason::Replayed);
            }
        }
        answer
    }
}
