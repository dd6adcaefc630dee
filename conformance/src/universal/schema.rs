//! The JSON Schemas of a route's answers.

use hubcheck_client::Reply;
use hubcheck_vectors::Schemas;

use super::Ruling;
use crate::Contract;

/// Judges a 200, or a refusal in the route's own shape.
pub(super) fn judge(reply: &Reply, contract: &Contract) -> Vec<Ruling> {
    let Some((_, route)) = contract.route_of(reply.request()) else {
        return Vec::new();
    };
    let schemas = if reply.is_ok() {
        contract.golden.response(&route.id)
    } else {
        contract.golden.refusal(&route.id)
    };
    let Some(Schemas { must, full }) = schemas else {
        return Vec::new();
    };
    let ruling = |rule, fault: Option<String>| Ruling {
        rule,
        fault: fault.map(|seen| (format!("the members of {} {}", route.method, route.path), seen)),
    };
    // The full schema includes the other, so a sound answer is read once.
    let minor = full.fault(reply.json());
    match minor.as_ref().and_then(|_| must.fault(reply.json())) {
        Some(major) => vec![ruling("SCHEMA-01.a", Some(major))],
        None => vec![ruling("SCHEMA-01.a", None), ruling("SCHEMA-01.b", minor)],
    }
}
