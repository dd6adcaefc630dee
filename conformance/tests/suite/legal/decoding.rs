//! Requests that upstream's code reads more leniently, or more strictly.

use async_trait::async_trait;
use hubcheck_wire::header;
use hubcheck_wire::registry::{Reason, Route};
use serde_json::{Value, json};

use super::front::{Answer, Call, Habit, Rest};

const IDENTITY_HEADERS: [&str; 3] = [header::AID, header::SEQ, header::SIG];
const VISIBILITIES: [&str; 3] = ["hub-local", "federated", "public"];

pub struct Decoding;

#[async_trait]
impl Habit for Decoding {
    async fn answer(&self, call: &Call, rest: Rest<'_>) -> Answer {
        if let Some(rule) = rule_that_refuses(call) {
            rest.note(rule);
            return Answer::refusal(Reason::BadRequest);
        }
        let mut answer = rest.answer(call).await;
        let is_read = call.route.is_some_and(|route| route.method() == "GET");
        if is_read && answer.is(Reason::IdentityHeadersNotAllowed) {
            rest.note(if call.is(Route::Agents) { "META-08" } else { "AUTH-04" });
            let mut request = call.request.clone();
            request.headers.retain(|(name, _)| !IDENTITY_HEADERS.contains(&name.as_str()));
            return rest.answer(&Call::new(request)).await;
        }
        if answer.is(Reason::BadAckItem) && has_negative_id(call) {
            answer.refuse(Reason::BadRequest);
            rest.note("ACK-03");
        }
        if call.is(Route::Visibility)
            && answer.is(Reason::BadRequest)
            && let Some(visibility) = lenient_visibility(&call.body)
        {
            // The hub's setting stays as it was; no route reads it back (PROF-11).
            answer.accept(json!({"aid": call.signer(), "visibility": visibility}));
            rest.note("JSON-17");
        }
        answer
    }
}

/// The hub would act on these bodies, so they never reach it.
fn rule_that_refuses(call: &Call) -> Option<&'static str> {
    let has = |member| call.body.get(member).is_some();
    let card = &call.body["a2a_card"];
    match call.route? {
        Route::Profile if has("name") || has("caps") => Some("PROF-04"),
        Route::Register if !card.is_object() && !card.is_null() => Some("CARD-03"),
        _ => None,
    }
}

fn has_negative_id(call: &Call) -> bool {
    let mut items = call.body["items"].as_array().into_iter().flatten();
    items.any(|item| item["id"].as_i64().is_some_and(i64::is_negative))
}

/// Other members are ignored, the name has any case, and the last duplicate wins.
fn lenient_visibility(body: &Value) -> Option<&str> {
    let is_named = |(name, _): &(&String, _)| name.eq_ignore_ascii_case("visibility");
    let (_, value) = body.as_object()?.iter().rfind(is_named)?;
    value.as_str().filter(|value| VISIBILITIES.contains(value))
}
