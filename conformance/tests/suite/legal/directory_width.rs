//! `max_bits` is computed at its first use and kept for an hour (DIR-21).

use async_trait::async_trait;
use hubcheck_wire::registry::{Reason, Route};
use hubcheck_wire::time::HOUR;
use parking_lot::Mutex;

use super::front::{Answer, Call, Habit, Rest};

#[derive(Default)]
pub struct CachedWidth(Mutex<Option<Width>>);

#[derive(Clone, Copy)]
struct Width {
    bits: u64,
    until: u64,
}

#[async_trait]
impl Habit for CachedWidth {
    async fn answer(&self, call: &Call, rest: Rest<'_>) -> Answer {
        let mut answer = rest.answer(call).await;
        let member = if call.is(Route::HubIdentity) { "dir_max_bits" } else { "max_bits" };
        let Some(present) = answer.body[member].as_u64() else { return answer };
        let bits = self.cached(present, rest.now());
        if call.body["bits"].as_u64().is_some_and(|asked| asked > bits) {
            answer.refuse(Reason::BucketTooNarrow);
        }
        answer.body[member] = bits.into();
        if bits != present {
            rest.note("DIR-21");
        }
        answer
    }
}

impl CachedWidth {
    /// A value above the present one is dropped early, since the hub would not serve it.
    fn cached(&self, present: u64, now: u64) -> u64 {
        let mut width = self.0.lock();
        *width = width.filter(|width| now < width.until && width.bits <= present);
        width.get_or_insert(Width { bits: present, until: now + HOUR }).bits
    }
}
