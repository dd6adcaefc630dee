//! The members that upstream's code leaves out, and the reasons that it words otherwise.

use async_trait::async_trait;
use hubcheck_wire::registry::{Reason, Route};

use super::front::{Answer, Call, Habit, Rest};

pub struct Refusals;

#[async_trait]
impl Habit for Refusals {
    async fn answer(&self, call: &Call, rest: Rest<'_>) -> Answer {
        let mut answer = rest.answer(call).await;
        let Some(route) = call.route else { return answer };
        if let Some(rule) = rule_without_reason(route, &answer) {
            answer.remove("reason");
            rest.note(rule);
            rest.note("ERR-08");
        }
        if route == Route::Stats && answer.remove("online_nodes") && answer.remove("version") {
            rest.note("META-03");
        }
        if call.is_from_peer() && answer.is(Reason::TsStale) {
            answer.refuse(Reason::Unauthorized);
            rest.note("PEER-07");
            rest.note("AUTH-30");
        }
        answer
    }
}

fn rule_without_reason(route: Route, answer: &Answer) -> Option<&'static str> {
    let is_unknown = answer.is(Reason::UnknownAid) || answer.is(Reason::NotFound);
    let is_malformed = answer.is(Reason::BadRequest);
    match route {
        Route::Agent | Route::AgentJwks | Route::A2aCard if is_unknown => Some("META-07"),
        Route::Agents if is_malformed => Some("META-07"),
        Route::Visibility if is_unknown || is_malformed => Some("PROF-13"),
        Route::X402Redeem if is_malformed => Some("ERR-08"),
        _ => None,
    }
}
