//! The routes that table-driven checks cover, and a valid request for each.

use http::Method;
use hubcheck_wire::b64;
use hubcheck_wire::registry::{Bucket, Endpoint, Registry};
use hubcheck_wire::signed::Statement;
use hubcheck_wire::supply::{HeadAttestation, genesis};
use serde_json::Value;

use crate::checks::prelude::*;
use crate::checks::reviews::steps::{RATING, reviewing};
use crate::{Area, Judge, Lease};

/// An area that is named here gets every table-driven check on each of its routes.
const JUDGED_AREAS: &[Area] = &[
    Area::Identity,
    Area::Registration,
    Area::Directory,
    Area::Reviews,
    Area::Relay,
    Area::Payments,
];

/// The routes of the judged areas, and those that every hub has.
pub(super) fn judged() -> impl Iterator<Item = Route> {
    let is_judged = |route: &Route| Area::of(*route).is_none_or(|it| JUDGED_AREAS.contains(&it));
    Route::ALL.iter().copied().filter(is_judged)
}

/// The judged routes that an agent signs.
pub(super) fn signed() -> impl Iterator<Item = Route> {
    judged().filter(|&it| it.action().is_some() && Area::of(it) != Some(Area::Federation))
}

/// The check `transport/<topic>/<route>-<claim>`.
pub(super) fn check_of<F>(
    route: Route,
    topic: &str,
    claim: &str,
    story: impl Fn(Trial, Route) -> F + Send + Sync + 'static,
) -> Check
where
    F: Future<Output = Step> + Send + 'static,
{
    let id = format!("transport/{topic}/{}-{claim}", route.id().replace('_', "-"));
    Check::new(id, move |t| story(t, route))
}

/// Declares what a check needs to send a [`Specimen`] of `route` so many times.
pub(crate) fn sending(check: Check, route: Route, requests: usize) -> Check {
    let check = check.agents(needs_agent(route).into());
    if route == Route::Witness {
        return check.leaves_traces();
    }
    if route == Route::Reviews {
        return reviewing(check);
    }
    match bucket(route).filter(|bucket| bucket.is_per_address()) {
        Some(bucket) => check.costs(bucket, requests as u64),
        None => check,
    }
}

/// The bucket that every request to `route` takes a token from.
pub(crate) fn bucket(route: Route) -> Option<Bucket> {
    let name = endpoint(route).bucket.as_deref()?;
    Bucket::ALL.iter().copied().find(|it| it.name() == name)
}

/// A well-formed body for the route, whoever sends it; null if it takes no JSON.
pub(crate) fn example(route: Route) -> Value {
    endpoint(route).request.as_ref().and_then(|body| body.example.clone()).unwrap_or_default()
}

/// An unsigned request to the route with its example body, about `aid`.
pub(crate) fn example_request(route: Route, aid: &str) -> Request {
    with_body(Request::about(route, aid), example(route))
}

/// A request for a path that need not be a route's.
pub(super) fn get(target: impl Into<String>) -> Request {
    Request::new(Method::GET, target)
}

/// Like [`get`], with an empty object as its body.
pub(super) fn post(target: impl Into<String>) -> Request {
    Request::new(Method::POST, target).json(json!({}))
}

/// A request that its route accepts, again and again, with the agent that it belongs to.
pub(super) struct Specimen {
    /// Not signed yet.
    pub request: Request,
    agent: Option<Lease>,
}

impl Specimen {
    /// Takes an agent if the route needs one.
    pub async fn of(t: &Trial, route: Route) -> Step<Self> {
        if !needs_agent(route) {
            return Ok(Self { request: example_request(route, ""), agent: None });
        }
        let agent = t.agent().await?;
        Ok(Self { request: staged_request(t, route, &agent).await?, agent: Some(agent) })
    }

    /// The request, signed if its route is.
    pub fn valid(&self) -> Request {
        let request = self.request.clone();
        match &self.agent {
            Some(agent) if is_signed(&request) => request.signed_by(agent.signer()),
            _ => request,
        }
    }

    /// The valid request's body, followed by spaces up to `bytes`.
    pub fn padded_to(&self, bytes: usize) -> Request {
        let mut body = self.request.body.to_vec();
        body.resize(bytes.max(body.len()), b' ');
        self.valid().body(body)
    }

    /// Sends `request`, which `rule` has the hub accept.
    pub async fn accepted(&self, rule: &Judge, request: Request) -> Step {
        rule.accepts(request).await?;
        self.tidy().await
    }

    /// Shows that the unbroken request succeeds.
    pub async fn succeeds(&self, t: &Trial) -> Step {
        t.call(self.valid()).await?;
        self.tidy().await
    }

    async fn tidy(&self) -> Step {
        match (self.request.route(), &self.agent) {
            (Some(route), Some(agent)) => tidy(route, agent).await,
            _ => Ok(()),
        }
    }
}

/// Leaves the agent fit for the next check, after its valid request to `route` was accepted.
pub(crate) async fn tidy(route: Route, agent: &Agent) -> Step {
    // A session that was opened behind the agent's back may have ended its own (SESS-08).
    if route == Route::RelaySession {
        agent.open_session().await?;
    }
    Ok(())
}

/// Like [`valid_request`], with anyone else whom the request needs registered first. A review is
/// accepted only once.
pub(crate) async fn staged_request(t: &Trial, route: Route, agent: &Agent) -> Step<Request> {
    if route != Route::Reviews {
        return Ok(valid_request(route, agent));
    }
    let task = agent.task_done_by(&t.newcomer().await?.identity);
    Ok(Request::to(route).json(task.upload(task.review(RATING))))
}

/// An unsigned request that the route accepts from `agent`. Only deregistering and witnessing do
/// any harm.
pub(super) fn valid_request(route: Route, agent: &Agent) -> Request {
    let body = match route {
        Route::RelaySend => {
            return Parcel::under(&agent.grant(Class::Contact), &agent.envelope()).send();
        }
        Route::Register | Route::KelPush => json!({"aid": agent.aid(), "kel": agent.kel_text()}),
        Route::PublishKeys => {
            json!({"keys": agent.signed_keys(agent.key_set()), "prev_seq": agent.key_set().seq})
        }
        Route::Visibility => json!({"visibility": "hub-local"}),
        Route::Deregister => json!({}),
        Route::Witness => {
            let statement = HeadAttestation {
                chain: agent.hub().aid().to_owned(),
                seq: 0,
                head_id: genesis(),
                observed_at: agent.hub().clock().now_ms().cast_signed(),
            };
            json!({"attestation": b64::encode(statement.sign(&agent.identity).encode())})
        }
        _ => example(route),
    };
    with_body(Request::about(route, agent.aid()), body)
}

fn with_body(request: Request, body: Value) -> Request {
    if body.is_null() { request } else { request.json(body) }
}

fn is_signed(request: &Request) -> bool {
    request.route().is_some_and(|route| route.action().is_some())
}

/// Whether the valid request to `route` belongs to an agent.
pub(crate) fn needs_agent(route: Route) -> bool {
    route.action().is_some() || matches!(route, Route::KelPush | Route::RelaySend | Route::Witness)
}

/// What the registry says of `route`.
pub(crate) fn endpoint(route: Route) -> &'static Endpoint {
    let found = Registry::embedded().endpoint(route.method(), route.path());
    found.expect("routes are generated from the registry")
}
