//! The readings of upstream's documents that neither its code nor the reference hub takes.

use std::collections::BTreeSet;
use std::sync::Arc;

use async_trait::async_trait;
use hubcheck_wire::envelope::Parsed;
use hubcheck_wire::registry::constant::SIGNATURE_SKEW_MS;
use hubcheck_wire::registry::{Reason, Route};
use hubcheck_wire::time::MINUTE;
use hubcheck_wire::{b64, directory};
use parking_lot::Mutex;
use serde_json::Value;

use super::front::{Answer, Call, Habit, Rest};
use super::peer_calls::PeerCalls;

/// SEND-22: the nearest bound that upstream's own client stays within.
const FURTHEST_EXP: u64 = 10 * MINUTE;

pub struct Documents {
    peer_calls: Arc<PeerCalls>,
    /// The directory hashes of the agents that peers may find.
    federating: Mutex<BTreeSet<String>>,
}

impl Documents {
    pub fn new(peer_calls: Arc<PeerCalls>) -> Self {
        Self { peer_calls, federating: Mutex::default() }
    }

    /// FDIR-04.
    fn hide_local_agents(&self, call: &Call, answer: &mut Answer, rest: Rest) {
        let mut federating = self.federating.lock();
        if call.is(Route::Visibility) && answer.is_ok() {
            let hash = b64::encode(directory::hash(&call.signer()));
            federating.remove(&hash);
            federating.extend((answer.body["visibility"] != "hub-local").then_some(hash));
        }
        if call.is(Route::FedBucket)
            && let Some(Value::Array(entries)) = answer.body.get_mut("entries")
        {
            let is_local = |entry: &mut Value| !federating.contains(entry["h"].as_str().unwrap());
            entries.extract_if(.., is_local).for_each(|_| rest.note("FDIR-04"));
        }
    }
}

#[async_trait]
impl Habit for Documents {
    async fn answer(&self, call: &Call, rest: Rest<'_>) -> Answer {
        let exp = call.carries_mail().then(|| Parsed::decode(&call.request.body).ok()?.exp);
        if exp.flatten().is_some_and(|exp| exp > rest.now() + FURTHEST_EXP) {
            let mut answer = Answer::refusal(Reason::BadExp);
            if call.is(Route::FedForward) {
                answer.head.headers.remove("access-control-allow-origin");
            }
            rest.note("SEND-22");
            return answer;
        }
        let failed_before = self.peer_calls.failed_lookups();
        let mut answer = rest.answer(call).await;
        self.hide_local_agents(call, &mut answer, rest);
        if answer.is(Reason::RecipientUnknown) && self.peer_calls.failed_lookups() > failed_before {
            answer.refuse(Reason::HomeUnreachable);
            rest.note("FWD-16");
        }
        let is_untimely =
            call.signing_time().is_some_and(|ts| ts.abs_diff(rest.now()) > SIGNATURE_SKEW_MS);
        if call.is_from_peer() && is_untimely && answer.is(Reason::Unauthorized) {
            answer.refuse_below(rest.now() - SIGNATURE_SKEW_MS - 1);
            rest.note("PEER-06");
        }
        answer
    }
}
