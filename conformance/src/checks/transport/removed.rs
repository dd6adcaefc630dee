//! Routes and members of older versions.

use http::Method;
use hubcheck_wire::b64;
use hubcheck_wire::header::WIRE;
use hubcheck_wire::registry::{Bucket, Registry};

use super::routes::{get, post};
use crate::checks::prelude::*;

pub(super) fn checks() -> Vec<Check> {
    vec![
        Check::new("transport/removed/routes-are-not-found", old_routes)
            .proves(&["GONE-01.a", "GONE-01.b"]),
        Check::new("transport/removed/gateway-is-gone", gateway)
            .proves(&["GONE-02.a", "GONE-02.b"]),
        Check::new("transport/removed/invite-is-named", invite)
            .proves(&["GONE-03.a"])
            .costs(Bucket::Register, 1),
        Check::new("transport/removed/any-invite-comes-first", any_invite)
            .proves(&["GONE-03.b"])
            .costs(Bucket::Register, 3),
        Check::new("transport/removed/register-takes-no-pricing-or-card", registration)
            .proves(&["GONE-04"])
            .agents(1)
            .costs(Bucket::Register, 3),
        Check::new("transport/removed/profile-takes-no-pricing", profile)
            .proves(&["GONE-04"])
            .agents(1),
        Check::new("transport/removed/relay-has-no-older-forms", relay)
            .proves(&["GONE-05", "GONE-06.a", "GONE-04"])
            .agents(1),
    ]
}

async fn old_routes(t: Trial) -> Step {
    let stranger = t.stranger();
    for entry in &Registry::embedded().hub_api.removed {
        let (method, path) = entry.rsplit_once(' ').unwrap_or(("", entry));
        let path = path.replace("{aid}", stranger.aid()).replace('*', "forward");
        let is_removed = |request: &Request| method.is_empty() || request.method == method;
        for request in [get(&path), post(&path)].into_iter().filter(is_removed) {
            t.rule("GONE-01.a").case(entry).refuses(request, Reason::NotFound).await?;
        }
    }
    let rule = t.rule("GONE-01.b");
    rule.refuses(get("/federation/reviews"), Reason::NotFound).await?;
    for gated in [get("/fed/v2/cards"), post("/guest/send")] {
        rule.refuses(gated.without_header(WIRE), Reason::WireTooOld).await?;
    }
    Ok(())
}

async fn gateway(t: Trial) -> Step {
    let resource = |aid: &str| format!("/x402/resource/{aid}/work.do");
    let request = get(resource(t.stranger().aid()));
    let payment = b64::encode_standard(json!({"x402Version": 2}).to_string());
    for (case, request) in [
        ("an AID", request.clone()),
        ("any text", get(resource("did:anet:nobody"))),
        ("no version", request.clone().without_header(WIRE)),
        ("a payment", request.clone().header("payment-signature", payment)),
    ] {
        let rule = t.rule("GONE-02.a").case(case);
        let refusal = rule.refuses(request, Reason::GatewayRemoved).await?;
        for name in ["payment-required", "payment-response"] {
            rule.equal(name, refusal.header(name), None::<&str>)?;
        }
    }
    let posted = Request::new(Method::POST, request.target);
    t.rule("GONE-02.b").refuses(posted, Reason::NotFound).await.map(drop)
}

/// With `check_only`, a hub that overlooks the member still registers no one.
async fn invite(t: Trial) -> Step {
    let request = t.stranger().registration(json!({"invite": "code", "check_only": true}));
    t.rule("GONE-03.a").refuses(request, Reason::InviteRemoved).await.map(drop)
}

async fn any_invite(t: Trial) -> Step {
    for (body, reason) in [
        (r#"{"invite":null}"#, Reason::InviteRemoved),
        (r#"{"zz":1,"aid":2,"aid":3,"invite":{}}"#, Reason::InviteRemoved),
        (r#"{"pow":{"invite":"code"}}"#, Reason::BadRequest),
    ] {
        let request = Request::to(Route::Register).json_text(body);
        t.rule("GONE-03.b").case(body).refuses(request, reason).await?;
    }
    Ok(())
}

async fn registration(t: Trial) -> Step {
    let alice = t.agent().await?;
    for members in [json!({"pricing": "3 credits a call"}), json!({"card": {}})] {
        t.rule("GONE-04").refuses(alice.registration(members), Reason::BadRequest).await?;
    }
    t.call(alice.registration(json!({}))).await.map(drop)
}

async fn profile(t: Trial) -> Step {
    let alice = t.agent().await?;
    let profile = |body| alice.signed(Route::Profile).json(body);
    let priced = profile(json!({"summary": "Echo", "pricing": "3 credits a call"}));
    t.rule("GONE-04").refuses(priced, Reason::BadRequest).await?;
    t.call(profile(json!({"summary": "Echo"}))).await.map(drop)
}

async fn relay(t: Trial) -> Step {
    let bob = t.agent().await?;
    let parcel = Parcel::under(&bob.grant(Class::Contact), &bob.envelope());
    let older = json!({"to_aid": bob.aid(), "payload": b64::encode_standard(&parcel.body)});
    t.rule("GONE-05").refuses(parcel.send().json(older), Reason::BadRequest).await?;

    let sent = t.call(parcel.send()).await?;
    for member in ["id", "warning"] {
        let found = sent.json().get(member);
        t.rule("GONE-06.a").holds(found.is_none(), format!("no `{member}`"), &sent[member])?;
    }

    let ids: Vec<_> = bob.mail().await?.iter().map(|mail| mail.id).collect();
    let rule = t.rule("GONE-04");
    rule.refuses(bob.signed(Route::RelayAck).json(json!({"ids": ids})), Reason::BadRequest).await?;
    rule.equal("envelopes still waiting", bob.mail().await?.len(), ids.len())
}
