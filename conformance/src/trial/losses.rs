//! The exchanges of a trial that got no answer.

use std::collections::BTreeMap;

use hubcheck_client::{Request, TransportError};
use hubcheck_wire::registry::Route;

/// A request that was given up on.
#[derive(Clone)]
pub(crate) struct Loss {
    pub request: Request,
    pub cause: TransportError,
    /// The route, and which of the story's requests to it this was. It tells the same request in
    /// another attempt, where every identity differs.
    pub place: (Option<Route>, u32),
}

#[derive(Default)]
pub(super) struct Losses {
    sent: BTreeMap<Option<Route>, u32>,
    /// How many findings there were when the first exchange was lost. Later ones are in doubt.
    pub sure_findings: Option<usize>,
    pub latest: Option<Loss>,
}

impl Losses {
    pub fn has_sent_to(&self, route: Route) -> bool {
        self.sent.contains_key(&Some(route))
    }

    /// The number of a new request among those to its route.
    pub fn number(&mut self, request: &Request) -> u32 {
        let sent = self.sent.entry(request.route()).or_default();
        *sent += 1;
        *sent
    }
}
