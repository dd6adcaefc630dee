//! Counting and fingerprinting every exchange of a run.

use std::collections::BTreeSet;
use std::sync::Arc;

use hubcheck_client::{Observer, Reply};
use hubcheck_wire::registry::{Reason, Route};
use parking_lot::Mutex;
use sha2::{Digest, Sha256};

/// The sum of a run's exchanges.
#[derive(Clone, Default)]
pub(crate) struct Traffic {
    pub operations: u64,
    /// Each route with a success, or with a refusal's reason, at a hub that is being judged.
    pub reached: BTreeSet<(Route, Option<Reason>)>,
    transcript: Sha256,
}

#[derive(Default)]
pub(crate) struct TrafficCounter(Arc<Mutex<Traffic>>);

struct HubObserver {
    traffic: Arc<Mutex<Traffic>>,
    is_judged: bool,
}

impl Traffic {
    /// A hash of every request's target and every answer, in order.
    pub fn digest(&self) -> [u8; 32] {
        self.transcript.clone().finalize().into()
    }
}

impl TrafficCounter {
    /// Counts the exchanges with one hub.
    pub fn observer(&self, is_judged: bool) -> Arc<dyn Observer> {
        Arc::new(HubObserver { traffic: self.0.clone(), is_judged })
    }

    pub fn take(&self) -> Traffic {
        std::mem::take(&mut self.0.lock())
    }
}

impl Observer for HubObserver {
    fn observe(&self, reply: &Reply) {
        let (request, mut traffic) = (reply.request(), self.traffic.lock());
        traffic.operations += 1;
        traffic.transcript.update(&request.target);
        traffic.transcript.update(reply.body());
        if self.is_judged && (reply.is_ok() || reply.reason().is_some()) {
            traffic.reached.extend(request.route().map(|route| (route, reply.reason())));
        }
    }
}
