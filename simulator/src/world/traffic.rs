//! Counting and fingerprinting every exchange of a run.

use std::collections::BTreeSet;

use hubcheck_client::{Observer, Reply};
use hubcheck_wire::registry::{Reason, Route};
use parking_lot::Mutex;
use sha2::{Digest, Sha256};

/// The sum of a run's exchanges.
#[derive(Clone, Default)]
pub(crate) struct Traffic {
    pub operations: u64,
    /// Each route with a success, or with a refusal's reason.
    pub reached: BTreeSet<(Route, Option<Reason>)>,
    transcript: Sha256,
}

#[derive(Default)]
pub(crate) struct TrafficCounter(Mutex<Traffic>);

impl Traffic {
    /// A hash of every request's target and every answer, in order.
    pub fn digest(&self) -> [u8; 32] {
        self.transcript.clone().finalize().into()
    }
}

impl TrafficCounter {
    pub fn take(&self) -> Traffic {
        std::mem::take(&mut self.0.lock())
    }
}

impl Observer for TrafficCounter {
    fn observe(&self, reply: &Reply) {
        let (request, mut traffic) = (reply.request(), self.0.lock());
        traffic.operations += 1;
        traffic.transcript.update(&request.target);
        traffic.transcript.update(reply.body());
        if reply.is_ok() || reply.reason().is_some() {
            traffic.reached.extend(request.route().map(|route| (route, reply.reason())));
        }
    }
}
