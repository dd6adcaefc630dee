//! The API that a run judges by: the routes and reason codes of its vectors.

use std::sync::Arc;

use hubcheck_client::{Reply, Request};
use hubcheck_vectors::Golden;
use hubcheck_vectors::index::{IndexedReason, IndexedRoute};
use hubcheck_wire::registry::{Reason, Route, match_template};

use crate::coverage::Reachable;

/// Vectors, with each of their routes and reasons matched to the one that is built in, if any.
#[derive(Debug)]
pub struct Contract {
    pub(crate) golden: Arc<Golden>,
    /// One for each route of the index.
    routes: Vec<Reachable>,
}

impl Contract {
    /// What `golden` describes.
    pub fn of(golden: Arc<Golden>) -> Self {
        let subject = |(number, listed): (usize, &IndexedRoute)| {
            let mut known = Route::ALL.iter();
            let known = known.find(|it| it.method() == listed.method && it.path() == listed.path);
            known.map_or(Reachable::AddedRoute(number), |&route| Reachable::Route(route))
        };
        let routes = golden.index.routes.iter().enumerate().map(subject).collect();
        Self { golden, routes }
    }

    pub(crate) fn routes(&self) -> impl Iterator<Item = (Reachable, &IndexedRoute)> {
        self.routes.iter().copied().zip(&self.golden.index.routes)
    }

    pub(crate) fn reasons(&self) -> impl Iterator<Item = (Reachable, &IndexedReason)> {
        let listed = self.golden.index.reasons.iter().enumerate();
        listed.map(|(number, listed)| (reason_subject(number, listed), listed))
    }

    /// An added route comes first, since a built-in `{aid}` would swallow one beside it.
    pub(crate) fn route_of(&self, request: &Request) -> Option<(Reachable, &IndexedRoute)> {
        let added = self.routes().find(|(subject, listed)| {
            matches!(subject, Reachable::AddedRoute(_))
                && request.method == listed.method.as_str()
                && match_template(&listed.path, request.path()).is_some()
        });
        added.or_else(|| {
            let known = Reachable::Route(request.route()?);
            self.routes().find(|(subject, _)| *subject == known)
        })
    }

    /// The code that the reply names, whatever its status.
    pub(crate) fn reason_of(&self, reply: &Reply) -> Option<(Reachable, &IndexedReason)> {
        let code = reply["reason"].as_str()?;
        let mut listed = self.golden.index.reasons.iter().enumerate();
        let (number, listed) = listed.find(|(_, listed)| listed.code == code)?;
        Some((reason_subject(number, listed), listed))
    }
}

impl Default for Contract {
    /// The vectors in the binary.
    fn default() -> Self {
        Self::of(Golden::embedded())
    }
}

fn reason_subject(number: usize, listed: &IndexedReason) -> Reachable {
    Reason::from_code(&listed.code).map_or(Reachable::AddedReason(number), Reachable::Reason)
}
