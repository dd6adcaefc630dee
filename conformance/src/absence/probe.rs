//! Finding out which routes a hub lacks, with requests that read or that it must refuse.

use std::collections::BTreeSet;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::join_all;
use http::StatusCode;
use hubcheck_client::{Agent, Connection, Reply, Request, persist};
use hubcheck_wire::registry::Route;
use serde_json::{Value, json};

use crate::universal::is_unrouted;

/// A route that is silent for longer is left to its checks.
const PATIENCE: Duration = Duration::from_secs(5);

/// The routes that have answered as if they did not exist.
pub(crate) struct Probe {
    hub: Connection,
    unrouted: BTreeSet<Route>,
    /// How many requests went to `POST /register`.
    pub register_calls: u64,
}

/// Whether the registrations of the runner's address have to be saved for checks.
#[derive(PartialEq)]
pub(crate) enum Tokens {
    Scarce,
    Ample,
}

impl Probe {
    /// Asks each of `routes` once, about an agent that the hub does not know.
    pub async fn of(hub: Connection, routes: &[Route], stranger: &str) -> Self {
        let unrouted = unrouted(&hub, routes.iter().copied(), stranger).await;
        Self { hub, unrouted, register_calls: routes.contains(&Route::Register).into() }
    }

    /// Whether a route's 404 may have been about the agent, and one could register to tell.
    pub fn needs_an_agent(&self) -> bool {
        !self.unrouted.contains(&Route::Register) && self.about_agents().next().is_some()
    }

    /// Asks the routes that name an agent again, about one that is registered with a key set.
    pub async fn ask_about(&mut self, agent: &mut Agent, tokens: Tokens) {
        let still = unrouted(&self.hub, self.about_agents(), agent.aid()).await;
        let may_have_left = self.unrouted.contains(&Route::Deregister);
        self.unrouted.retain(|route| !names_an_agent(*route) || still.contains(route));
        if may_have_left && self.has(Route::AgentKel) && !agent.catch_up().await.unwrap_or(true) {
            // The hub has let an unsigned request deregister it, which a check will report.
            self.register_calls += 1;
            let _ = agent.recover().await;
        }
        // A card takes two registrations, which a hub that lacks nothing else is spared.
        let is_spared = tokens == Tokens::Scarce && self.unrouted.len() == 1;
        if self.has(Route::A2aCard) || is_spared || !self.lacks_the_card_of(agent).await {
            self.unrouted.remove(&Route::A2aCard);
        }
    }

    /// Takes the routes that name an agent to be there, as no agent can show otherwise.
    pub fn trust_routes_about_agents(&mut self) {
        self.unrouted.retain(|route| !names_an_agent(*route));
    }

    pub fn absent(self) -> BTreeSet<Route> {
        self.unrouted
    }

    async fn lacks_the_card_of(&mut self, agent: &mut Agent) -> bool {
        self.register_calls += 2;
        let card = agent.signed_card(agent.card(1));
        let registered = agent.register(json!({"a2a_card": card})).await;
        let is_listed = registered.is_ok_and(|reply| reply["card_status"] == "ok");
        let is_unserved = !unrouted(&self.hub, [Route::A2aCard], agent.aid()).await.is_empty();
        let _ = agent.register(json!({"a2a_card": Value::Null})).await;
        // A hub that lists cards and refuses this one has a fault of another kind.
        is_unserved && (is_listed || !self.has(Route::A2aAgents))
    }

    fn has(&self, route: Route) -> bool {
        !self.unrouted.contains(&route)
    }

    fn about_agents(&self) -> impl Iterator<Item = Route> {
        self.unrouted.iter().copied().filter(|&route| names_an_agent(route))
    }
}

async fn unrouted(
    hub: &Connection,
    routes: impl IntoIterator<Item = Route>,
    aid: &str,
) -> BTreeSet<Route> {
    let requests = routes.into_iter().map(|route| ask(hub, route, aid));
    join_all(requests.collect::<Vec<_>>()).await.into_iter().flatten().collect()
}

/// The route, if the hub answers as if it lacked it.
async fn ask(hub: &Connection, route: Route, aid: &str) -> Option<Route> {
    let request = Request::about(route, aid).once();
    let request = if route.method() == "POST" { request.json(json!({})) } else { request };
    let mut hub = hub.clone();
    let answer = persist(&mut hub, |hub| hub.send(request.clone()).boxed());
    let reply = tokio::time::timeout(PATIENCE, answer).await.ok()?.ok()?;
    is_unbuilt(&reply).then_some(route)
}

/// Whether the answer is a web framework's, or a placeholder's, for a route without a handler.
pub(crate) fn is_unbuilt(reply: &Reply) -> bool {
    let statuses = [StatusCode::METHOD_NOT_ALLOWED, StatusCode::NOT_IMPLEMENTED];
    is_unrouted(reply) || statuses.iter().any(|status| status.as_u16() == reply.status())
}

fn names_an_agent(route: Route) -> bool {
    route.path().contains("{aid}")
}
