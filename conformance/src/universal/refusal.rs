//! The error body.

use http::header::CONTENT_TYPE;
use hubcheck_client::Reply;
use hubcheck_vectors::index::IndexedReason;
use hubcheck_wire::registry::{Registry, Route};
use serde_json::Value;

use super::{Ruling, schema};
use crate::Contract;

const JSON: &str = "application/json";

pub(super) fn judge(reply: &Reply, contract: &Contract) -> Vec<Ruling> {
    let media_type = reply.header(CONTENT_TYPE.as_str()).unwrap_or("none");
    let is_json = media_type.to_ascii_lowercase().starts_with(JSON);
    let expected = format_args!("Content-Type: {JSON}");
    let mut rulings = vec![Ruling::new("ERR-02", is_json, expected, media_type)];

    let uncoded = reply.json().is_object() && reply["reason"].is_null();
    if uncoded && has_x402_shape(reply) {
        rulings.extend(schema::judge(reply, contract));
        return rulings;
    }
    let excusable = is_uncoded_upstream(reply);
    if excusable {
        rulings.push(Ruling::new("ERR-08", !uncoded, "a `reason`", "a refusal without one"));
    }
    if !(uncoded && excusable) {
        rulings.push(Ruling { rule: "ERR-01", fault: error_body(reply, contract).err() });
    }
    rulings
}

/// ERR-07.
fn has_x402_shape(reply: &Reply) -> bool {
    match reply.request().route() {
        Some(Route::X402Verify) => reply["invalidReason"].is_string(),
        Some(Route::X402Settle) => reply["errorReason"].is_string(),
        _ => false,
    }
}

/// The refusals of ERR-08.
fn is_uncoded_upstream(reply: &Reply) -> bool {
    use Route::{A2aCard, Agent, AgentJwks, Agents, Visibility, X402Redeem};
    matches!(
        (reply.request().route(), reply.status()),
        (Some(Agent | AgentJwks | A2aCard | Visibility), 404)
            | (Some(Agents | Visibility | X402Redeem), 400)
    )
}

fn error_body(reply: &Reply, contract: &Contract) -> Result<(), (String, String)> {
    let Some((_, IndexedReason { code, status })) = contract.reason_of(reply) else {
        return Err(("a JSON object with a registered `reason`".to_owned(), no_reason(reply)));
    };
    if reply.status() != *status {
        return Err((format!("{status} {code}"), reply.summary()));
    }
    match contract.golden.error().and_then(|schema| schema.fault(reply.json())) {
        Some(fault) => Err((format!("{code} with a sentence and its extra members"), fault)),
        None => Ok(()),
    }
}

fn no_reason(reply: &Reply) -> String {
    let retired = &Registry::embedded().reasons.retired;
    match &reply["reason"] {
        _ if !reply.json().is_object() => format!("{} with another body", reply.status()),
        Value::Null => format!("{} without `reason`", reply.status()),
        code if retired.iter().any(|old| *code == old.code) => format!("the retired code {code}"),
        code => format!("the unknown code {code}"),
    }
}
