//! The error body.

use http::header::CONTENT_TYPE;
use hubcheck_client::Reply;
use hubcheck_wire::b64;
use hubcheck_wire::registry::{Field, Kind, Presence, Reason, Registry, Route};
use serde_json::Value;

use super::Ruling;

const JSON: &str = "application/json";

pub(super) fn judge(reply: &Reply) -> Vec<Ruling> {
    let media_type = reply.header(CONTENT_TYPE.as_str()).unwrap_or("none");
    let is_json = media_type.to_ascii_lowercase().starts_with(JSON);
    let expected = format_args!("Content-Type: {JSON}");
    let mut rulings = vec![Ruling::new("ERR-02", is_json, expected, media_type)];

    let uncoded = reply.json().is_object() && reply["reason"].is_null();
    if uncoded && has_x402_shape(reply) {
        return rulings;
    }
    let excusable = is_uncoded_upstream(reply);
    if excusable {
        rulings.push(Ruling::new(
            "ERR-08",
            !uncoded,
            "a `reason`",
            "a refusal without one",
        ));
    }
    if !(uncoded && excusable) {
        rulings.push(Ruling {
            rule: "ERR-01",
            fault: error_body(reply).err(),
        });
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

fn error_body(reply: &Reply) -> Result<(), (String, String)> {
    let Some(reason) = reply.reason() else {
        return Err((
            "a JSON object with a registered `reason`".to_owned(),
            no_reason(reply),
        ));
    };
    if reply.status() != reason.status() {
        return Err((format!("{} {reason}", reason.status()), reply.summary()));
    }
    if reply["error"]
        .as_str()
        .is_none_or(|sentence| sentence.trim().is_empty())
    {
        return Err((
            "a sentence in `error`".to_owned(),
            reply["error"].to_string(),
        ));
    }
    members(extra_members(reason), reply.json())
        .map_err(|(wanted, seen)| (format!("{reason} with {wanted}"), seen))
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

fn extra_members(reason: Reason) -> &'static [Field] {
    let entries = &Registry::embedded().reasons.hub;
    entries
        .iter()
        .find(|entry| entry.code == reason.code())
        .map_or(&[], |entry| &entry.fields)
}

fn members(fields: &[Field], object: &Value) -> Result<(), (String, String)> {
    fields
        .iter()
        .filter(|field| field.req == Presence::Must)
        .try_for_each(|field| {
            let value = &object[&field.name];
            let (wanted, fits) = match field.kind {
                Kind::Object => ("an object", value.is_object()),
                Kind::Uint => ("an unsigned integer", value.is_u64()),
                Kind::String => ("a string", value.is_string()),
                Kind::B64url => ("base64url of its size", is_binary(value, field.size)),
                _ => ("a member", !value.is_null()),
            };
            if !fits {
                return Err((format!("`{}` as {wanted}", field.name), value.to_string()));
            }
            members(&field.fields, value)
        })
}

fn is_binary(value: &Value, size: Option<usize>) -> bool {
    let bytes = value.as_str().and_then(|text| b64::decode(text).ok());
    bytes.is_some_and(|bytes| size.is_none_or(|size| bytes.len() == size))
}
