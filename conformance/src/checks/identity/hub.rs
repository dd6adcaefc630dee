//! The hub's own key history, and those of its peers.

use http::Method;
use hubcheck_client::Reply;
use hubcheck_wire::header;
use hubcheck_wire::kel::Kel;
use hubcheck_wire::registry::WIRE_VERSION;

use crate::checks::prelude::*;
use crate::header_values::has_header;

pub(super) fn checks() -> Vec<Check> {
    vec![
        Check::new("identity/hub/history-replays", history_replays)
            .proves(&["PUSH-21.a", "PUSH-21.b", "KEL-01", "CID-01", "CID-03"])
            .proves(&["PUSH-20.a", "KEL-29"]),
        Check::new("identity/hub/lists-known-hubs", lists_known_hubs)
            .proves(&["PUSH-22.a", "PUSH-22.b"]),
    ]
}

async fn history_replays(t: Trial) -> Step {
    let ask = Request::to(Route::HubIdentity);
    let rule = t.rule("PUSH-21.b");
    let reply = rule.accepts(ask.clone().without_header(header::WIRE)).await?;
    rule.refuses(Request::new(Method::POST, ask.target), Reason::NotFound).await?;

    let rule = t.rule("PUSH-21.a").on(&reply);
    rule.equal("wire", &reply["wire"], WIRE_VERSION)?;
    rule.completes(reply.uint("/dir_max_bits"))?;
    let kel = replayed(&t.rule("KEL-01"), &reply, "")?;
    t.rule("CID-03").and("CID-01").on(&reply).equal("aid", &reply["aid"], kel.aid())?;

    let rule = t.rule("PUSH-20.a");
    let served = rule.accepts(Request::about(Route::AgentKel, kel.aid())).await?;
    rule.equal("aid", &served["aid"], kel.aid())?;
    rule.equal("registered", &served["registered"], true)?;
    let served = replayed(&rule, &served, "")?;
    let rule = t.rule("KEL-29");
    rule.equal("the last event of `kel`", served.head(), kel.head())?;
    rule.holds(kel.is_hub(), "toad 0", "toad 1")
}

async fn lists_known_hubs(t: Trial) -> Step {
    let rule = t.rule("PUSH-22.a");
    let reply = rule.accepts(Request::to(Route::HubKels)).await?;
    has_header(&rule, &reply, "Cache-Control", "max-age=300")?;
    let mut aids = Vec::new();
    for (index, hub) in rule.completes(reply.list("/hubs"))?.iter().enumerate() {
        let kel = replayed(&rule, &reply, &format!("/hubs/{index}"))?;
        rule.equal("aid", &hub["aid"], kel.aid())?;
        aids.push(kel.aid().to_owned());
    }

    let rule = t.rule("PUSH-22.b");
    rule.equal("the first hub", aids.first(), t.hub().aid())?;
    rule.holds(aids.iter().skip(1).is_sorted(), "peers by ascending AID", aids.join(", "))
}

/// The `kel` member of the object at `pointer`.
fn replayed(rule: &Judge, reply: &Reply, pointer: &str) -> Step<Kel> {
    let bytes = rule.completes(reply.binary(&format!("{pointer}/kel")))?;
    rule.on(reply).verifies("a `kel` that replays", Kel::decode(&bytes))
}
