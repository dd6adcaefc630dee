//! The strict-decoding fuzzer.
//!
//! A [`site`] is a place in a request, read from the registry. A mutation turns a site into a
//! [`case`]: edits to a valid request, with the verdict that follows from them. No decoder is
//! asked. A [`pass`] sends the cases of one route and shrinks what they find.

mod allowance;
mod campaign;
mod case;
mod cbor;
mod chooser;
mod edit;
mod log;
mod mutations;
mod pass;
mod probe;
mod saved;
mod site;
mod spelling;
mod tampering;
#[cfg(test)]
mod tests;
mod tree;
mod valid_call;

use hubcheck_wire::registry::{Body, Route};

use self::allowance::Allowance;
pub use self::campaign::Campaign;
use self::campaign::Share;
pub use self::log::FuzzLog;
use self::mutations::Mutator;
pub use self::saved::SavedCase;
use crate::Check;
use crate::checks::transport::routes as valid;

/// The short pass: each route gets one case of each mutation that applies to it.
pub(crate) fn checks() -> Vec<Check> {
    let short = |route| {
        let cases = mutators(route).len();
        fuzzing(route, move || Share::one_round(cases))
    };
    routes().map(short).collect()
}

/// The routes that decode strictly: JSON by the registry's word, and envelopes.
fn routes() -> impl Iterator<Item = Route> {
    let is_strict = |body: &Body| body.strict || body.carries.as_deref() == Some(site::ENVELOPE);
    Route::ALL.iter().copied().filter(move |&route| body(route).is_some_and(is_strict))
}

fn body(route: Route) -> Option<&'static Body> {
    valid::endpoint(route).request.as_ref()
}

fn mutators(route: Route) -> Vec<Mutator<'static>> {
    let mutators = |body| mutations::mutators(body, route.action().is_some());
    body(route).map(mutators).unwrap_or_default()
}

fn check_id(route: Route) -> String {
    format!("transport/fuzz/{}", route.id().replace('_', "-"))
}

fn fuzzing(route: Route, share: impl Fn() -> Share + Send + Sync + 'static) -> Check {
    let check = Check::new(check_id(route), move |t| pass::run(t, route, share()));
    let rules: Vec<_> = mutators(route).iter().flat_map(|it| it.mutation.rules()).collect();
    declare(check.proves(&[probe::ANSWERED]).proves_each(rules), route)
}

/// Declares what any case of `route` needs.
fn declare(check: Check, route: Route) -> Check {
    let effect = valid_call::shows_effect(route).then_some(probe::WITHOUT_EFFECT);
    let check = check.calls(route).proves_each([probe::ANSWERED].into_iter().chain(effect));
    let check = Allowance::declare(check, route);
    if valid_call::is_federated(route) { check.peers(1) } else { check }
}
