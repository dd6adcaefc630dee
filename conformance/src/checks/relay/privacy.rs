//! The hub learns who sends in a session, and tells nobody.

use hubcheck_client::Reply;
use hubcheck_wire::registry::Bucket;
use hubcheck_wire::{b64, header};
use serde_json::Value;

use super::steps::*;
use crate::checks::prelude::*;

const ABOUT_AN_AGENT: [Route; 5] =
    [Route::Agent, Route::AgentKel, Route::AgentKeys, Route::AgentJwks, Route::Reputation];
/// Each with the member that rightly lists agents, if it has one.
const ABOUT_THE_HUB: [(Route, &str); 4] =
    [(Route::Healthz, ""), (Route::Stats, ""), (Route::Graph, "nodes"), (Route::Agents, "agents")];

pub(super) fn checks() -> Vec<Check> {
    vec![
        Check::new("relay/privacy/no-answer-names-the-sender", hides_sender)
            .proves(&["CAP-06.b", "POLL-02.a"])
            .agents(2)
            .costs(Bucket::Status, 2),
    ]
}

async fn hides_sender(t: Trial) -> Step {
    let (alice, bob) = (t.agent().await?, t.agent().await?);
    // A profile puts both into the listings.
    for agent in [&alice, &bob] {
        t.call(agent.signed(Route::Profile).json(json!({"summary": "A conformance test"}))).await?;
    }
    let (session, envelope) = (Session::proven(&t, &alice).await?, bob.envelope());
    let (rule, sid) = (t.rule("CAP-06.b"), b64::encode(session.key.sid));
    let sender = [alice.aid(), &sid];
    let rid = t.call(session.send(&envelope)).await?.text("/rid")?.to_owned();
    let page = t.call(bob.poll(json!({}))).await?;
    omits(&t.rule("POLL-02.a"), &page, page.json(), &sender)?;

    let (handle, dack) = (random_text(&t, 16), random_text(&t, 80));
    let status = status_query(json!([{"rid": rid, "handle": handle}]));
    let questions = [
        ("a waiting envelope's status", status.clone()),
        ("a second copy", Parcel::under(&bob.grant(Class::Stranger), &envelope).send()),
        ("another envelope", letter(&bob, Class::Contact).send()),
    ];
    for (name, request) in questions {
        let reply = t.send(request).await?;
        omits(&rule.case(name), &reply, reply.json(), &sender)?;
    }
    let forged = t.send(session.write_to(&bob).header(header::MAC, random_text(&t, 32))).await?;
    omits(&rule.case("a wrong MAC"), &forged, forged.json(), &[alice.aid()])?;
    links_nobody(&t, &rule, [alice.aid(), bob.aid()], &sid).await?;

    let id = page.uint("/messages/0/id")?;
    let acked = t.call(bob.ack(json!([{"id": id, "handle": handle, "dack": dack}]))).await?;
    for (name, reply) in [("the acknowledgement", acked), ("done", t.call(status).await?)] {
        omits(&rule.case(name), &reply, reply.json(), &sender)?;
    }
    Ok(())
}

/// No public page shows the sender, but for its own entry, and that does not show the recipient.
async fn links_nobody(t: &Trial, rule: &Judge, [sender, recipient]: [&str; 2], sid: &str) -> Step {
    let serves = |route| !t.options().lacks(route);
    for route in ABOUT_AN_AGENT.into_iter().filter(|&route| serves(route)) {
        for (subject, other) in [(recipient, sender), (sender, recipient)] {
            let reply = t.send(Request::about(route, subject)).await?;
            omits(&rule.case(route), &reply, reply.json(), &[other, sid])?;
        }
    }
    for (route, list) in ABOUT_THE_HUB.into_iter().filter(|it| serves(it.0)) {
        let (rule, reply) = (rule.case(route), t.send(Request::to(route)).await?);
        let mut rest = reply.json().clone();
        if let Some(Value::Array(entries)) = rest.get_mut(list) {
            let own: Value = entries.extract_if(.., |entry| entry["aid"] == sender).collect();
            omits(&rule, &reply, &own, &[recipient, sid])?;
        }
        omits(&rule, &reply, &rest, &[sender, sid])?;
    }
    Ok(())
}

/// Neither the headers of `reply` nor this `part` of its body hold one of the `secrets`.
fn omits(rule: &Judge, reply: &Reply, part: &Value, secrets: &[&str]) -> Step {
    let text = format!("{:?} {part}", reply.headers());
    let shown = secrets.iter().find(|&secret| text.contains(secret));
    let actual = format_args!("it shows {}", shown.unwrap_or(&""));
    rule.on(reply).holds(shown.is_none(), "nothing that tells who wrote to whom", actual)
}
