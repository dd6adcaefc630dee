//! The rules that every exchange of every check must pass.

mod headers;
pub(crate) mod outbound;
mod refusal;
mod schema;
mod signed_objects;
#[cfg(test)]
mod tests;

use std::fmt::Display;

use http::{Method, StatusCode};
use hubcheck_client::Reply;
use hubcheck_wire::header;
use hubcheck_wire::kel::Kel;
use hubcheck_wire::registry::{Reason, Route};

use crate::Contract;

/// The rule that an injected `internal` does not break.
pub(crate) const NO_SERVER_ERROR: &str = "STAB-01";

/// No gateway that is fit to carry mail refuses a body of this size.
const SMALL_BODY: usize = 64 << 10;

/// What one universal rule made of one reply.
pub(crate) struct Ruling {
    pub rule: &'static str,
    /// What was expected and what came instead, if the rule is broken.
    pub fault: Option<(String, String)>,
}

/// Applies each universal rule that concerns `reply`. `hub` is the hub's own key history.
pub(crate) fn judge(reply: &Reply, hub: Option<&Kel>, contract: &Contract) -> Vec<Ruling> {
    let mut rulings = headers::judge(reply);
    let expected = "no 5xx that the route does not list";
    rulings.push(Ruling::new(NO_SERVER_ERROR, !is_crash(reply), expected, reply.summary()));
    if has_body(reply) && reply.is_ok() {
        rulings.extend(success(reply, hub));
        rulings.extend(schema::judge(reply, contract));
    } else if has_body(reply) && reply.status() >= StatusCode::BAD_REQUEST.as_u16() {
        rulings.extend(refusal::judge(reply, contract));
    }
    rulings
}

/// Whether a proxy or the HTTP server answered in the hub's place: for a large body, or a path
/// that it will not pass on (WIRE-13).
pub(crate) fn is_from_proxy(reply: &Reply) -> bool {
    let plausible = match reply.status() {
        400 => is_unparsable(reply.request().path()),
        413 => reply.request().body.len() > SMALL_BODY,
        _ => false,
    };
    plausible && reply.header(header::WIRE).is_none() && reply["reason"].is_null()
}

/// Whether the status is a 5xx that no reason code of the route has.
pub(crate) fn is_crash(reply: &Reply) -> bool {
    let reasons = reply.request().route().map_or(&[][..], |route| route.reasons());
    reply.status() >= StatusCode::INTERNAL_SERVER_ERROR.as_u16()
        && reasons.iter().all(|reason| reason.status() != reply.status())
}

/// Whether the hub answers as it does for a route that it lacks.
pub(crate) fn is_unrouted(reply: &Reply) -> bool {
    reply.status() == Reason::NotFound.status()
        && reply.reason().is_none_or(|reason| reason == Reason::NotFound)
}

impl Ruling {
    fn new(rule: &'static str, held: bool, expected: impl Display, actual: impl Display) -> Self {
        Self { rule, fault: (!held).then(|| (expected.to_string(), actual.to_string())) }
    }
}

fn success(reply: &Reply, hub: Option<&Kel>) -> Vec<Ruling> {
    let is_page = |route: &Route| matches!(route, Route::Home | Route::LlmsTxt | Route::Research);
    let Some(route) = reply.request().route().filter(|route| !is_page(route)) else {
        return Vec::new();
    };
    let is_object = reply.json().is_object();
    let mut rulings = signed_objects::judge(reply, route, hub);
    rulings.push(Ruling::new("JSON-24.a", is_object, "a JSON object", "another body"));
    rulings
}

fn has_body(reply: &Reply) -> bool {
    reply.request().method != Method::HEAD
}

/// Whether an escape is broken or stands for U+0000.
fn is_unparsable(path: &str) -> bool {
    path.split('%').skip(1).any(|rest| {
        let byte = rest.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok());
        byte.is_none_or(|byte| byte == 0)
    })
}
