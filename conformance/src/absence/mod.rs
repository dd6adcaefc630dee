//! A half-built hub: the routes that it lacks, and the checks that therefore cannot run.

mod probe;
mod rehearsal;

use std::collections::BTreeSet;

use hubcheck_client::Request;
use hubcheck_reports::{AbsentRoutes, CheckResult, NextPart, Outcome};
use hubcheck_wire::registry::{Bucket, Route};

pub(crate) use self::probe::{Probe, Tokens, is_unbuilt};
pub use self::rehearsal::count_opened;
use crate::trial::address_bucket;
use crate::{ApiPart, Area, Check, Omission, Options};

/// The routes that a hub with cards has.
const CARD_ROUTES: [Route; 2] = [Route::A2aAgents, Route::A2aCard];

impl Options {
    /// Whether `route` is absent or left out.
    pub(crate) fn lacks(&self, route: Route) -> bool {
        self.absent.contains(&route) || self.omission_of(route).is_some()
    }

    /// Whether the hub lacks a route without which no agent registers.
    pub(crate) fn cannot_register(&self) -> bool {
        self.lacks(Route::HubIdentity) || self.lacks(Route::Register)
    }

    /// What the hub lacks to answer `request`.
    pub(crate) fn lacks_for(&self, request: &Request) -> Vec<Route> {
        let Some(route) = request.route() else {
            return Vec::new();
        };
        let mut needed = vec![route];
        // Nothing can be signed for a hub that has no AID.
        needed.extend((route != Route::Healthz).then_some(Route::HubIdentity));
        let takes_no_cards = || CARD_ROUTES.iter().all(|&it| self.lacks(it));
        if route == Route::Register && takes_no_cards() && names_a_card(request) {
            needed.extend(CARD_ROUTES);
        }
        needed.retain(|&it| self.lacks(it));
        needed
    }

    /// What the hub lacks for `check`, as far as that is known before it runs.
    pub(crate) fn lacks_before(&self, check: &Check) -> BTreeSet<Route> {
        let needs = &check.needs;
        let mut needed = needs.routes.clone();
        let registers = needs.pooled_agents() > 0 || needs.newcomers || needs.admission.is_some();
        needed.extend(registers.then_some(Route::Register));
        needed.extend(needs.writes().then_some(Route::HubIdentity));
        // Such a check would wait for its tokens, only to find the route absent.
        let paid_at = needs.costs.keys().filter_map(|&bucket| route_of(bucket));
        needed.extend(paid_at.filter(|route| self.absent.contains(route)));
        let is_between_hubs = |route: &Route| Area::of(*route) == Some(Area::Federation);
        let mut between_hubs = Route::ALL.iter().copied().filter(is_between_hubs);
        if needs.peers > 0 && between_hubs.all(|it| self.lacks(it)) {
            needed.insert(Route::FedForward);
        }
        let family = check.rules.first().and_then(|it| it.split('-').next()).unwrap_or_default();
        for part in ApiPart::ALL.iter().filter(|part| part.families.contains(&family)) {
            // Any hub may list its own key history, so that route shows nothing of the part.
            let telling = part.routes.iter().filter(|&&route| route != Route::HubKels);
            if telling.clone().all(|&route| self.lacks(route)) {
                needed.extend(telling);
            }
        }
        needed.retain(|&it| self.lacks(it));
        needed
    }

    /// The result of `check` if it is `lacking` any route: it waits for those that are absent, and
    /// is skipped if all are left out.
    pub(crate) fn held_back(
        &self,
        check: &Check,
        lacking: &BTreeSet<Route>,
    ) -> Option<CheckResult> {
        let waits_for: Vec<_> =
            in_build_order(lacking).filter(|it| self.absent.contains(it)).collect();
        let Some(first) = waits_for.first() else {
            let omission = lacking.iter().find_map(|&route| self.omission_of(route))?;
            return Some(check.result(Outcome::Skipped, Some(left_out(omission))));
        };
        let message = format!("waits for `{first}`, which the hub lacks");
        let waits_for = waits_for.iter().map(Route::to_string).collect();
        Some(CheckResult { waits_for, ..check.result(Outcome::Blocked, Some(message)) })
    }

    /// What `--without` names that covers `route`.
    pub(crate) fn omission_of(&self, route: Route) -> Option<Omission> {
        self.without.iter().copied().find(|omission| omission.covers(route))
    }
}

/// Why a check is skipped that needs what `omission` covers.
pub(crate) fn left_out(omission: Omission) -> String {
    format!("uses `{omission}`, which --without leaves out")
}

/// What a report says of the `absent` routes, if any of its `checks` waits.
pub(crate) fn describe(absent: &BTreeSet<Route>, checks: &[CheckResult]) -> Option<AbsentRoutes> {
    checks.iter().find(|check| check.waits())?;
    let part = ApiPart::ALL.iter().find(|part| part.routes.iter().any(|it| absent.contains(it)))?;
    let routes = part.routes.iter().filter(|route| absent.contains(route));
    Some(AbsentRoutes {
        routes: in_build_order(absent).map(|route| route.to_string()).collect(),
        next: NextPart {
            name: part.name.to_owned(),
            routes: routes.map(Route::to_string).collect(),
            opens: None,
        },
    })
}

fn in_build_order(routes: &BTreeSet<Route>) -> impl Iterator<Item = Route> {
    let all = ApiPart::ALL.iter().flat_map(|part| part.routes);
    all.copied().filter(|route| routes.contains(route))
}

fn route_of(bucket: Bucket) -> Option<Route> {
    Route::ALL.iter().copied().find(|&route| address_bucket(route, None) == Some(bucket))
}

/// A search, since many such bodies are malformed on purpose.
fn names_a_card(request: &Request) -> bool {
    String::from_utf8_lossy(&request.body).contains("\"a2a_card\"")
}
