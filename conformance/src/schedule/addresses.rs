//! Giving each check a client address of its own, on hubs that believe `X-Real-IP` (AUTH-05).

use std::net::Ipv4Addr;
use std::sync::atomic::{AtomicU32, Ordering};

use futures_util::FutureExt;
use hubcheck_client::{Connection, Request, persist};
use hubcheck_wire::registry::{Limit, Reason, Route};
use serde_json::json;

use crate::preflight::Survey;

/// A bucket larger than this is not worth draining for a probe.
const LARGEST_PROBED_BURST: u64 = 100;

/// Hands out addresses of 198.18.0.0/15, the range set aside for tests. They are only header text.
pub(crate) struct Addresses {
    /// `None` if all checks share the runner's real address.
    next: Option<AtomicU32>,
}

impl Addresses {
    pub fn shared() -> Self {
        Self { next: None }
    }

    pub fn separate(first: u32) -> Self {
        Self { next: Some(first.into()) }
    }

    /// Drains a bucket under one address and sees whether another is still served.
    pub async fn probe(survey: &Survey, first: u32) -> Self {
        let separate = Self::separate(first);
        let limited = async |hub: &Connection| {
            let push = || Request::to(Route::KelPush).json(json!({})).once();
            let reply = persist(&mut hub.clone(), |hub| hub.send(push()).boxed()).await;
            reply.ok().map(|reply| reply.is(Reason::RateLimited))
        };
        let drained = separate.next_for(&survey.hub);
        let burst = survey.limits.get(Limit::KelPushBurst).min(LARGEST_PROBED_BURST);
        for _ in 0..=2 * burst {
            match limited(&drained).await {
                Some(false) => continue,
                None => break,
                Some(true) => {}
            }
            // Several, so that a token that has just come back cannot pass for separation.
            for _ in 0..3 {
                if limited(&separate.next_for(&survey.hub)).await != Some(false) {
                    return Self::shared();
                }
            }
            return separate;
        }
        Self::shared()
    }

    pub fn are_separate(&self) -> bool {
        self.next.is_some()
    }

    /// `hub`, from an unused address if addresses are separate. Neighbours differ in their /24.
    pub fn next_for(&self, hub: &Connection) -> Connection {
        let Some(next) = &self.next else {
            return hub.clone();
        };
        let [_, high, middle, low] = next.fetch_add(1, Ordering::Relaxed).to_be_bytes();
        let address = Ipv4Addr::new(198, 18 | (middle & 1), low, high << 7 | middle >> 1);
        hub.clone().with_header("x-real-ip", address)
    }
}
