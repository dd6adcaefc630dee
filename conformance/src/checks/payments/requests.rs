//! What the x402 routes tell anyone: what is supported, what is unreadable, and what is gone.

use http::{Method, StatusCode};
use hubcheck_wire::payment::{self, RECEIPT_EXTENSION, SCHEME, X402_VERSION};
use hubcheck_wire::registry::Limit;
use hubcheck_wire::{b64, header};

use super::steps::*;
use crate::checks::prelude::*;

const BAD_REQUEST: Answer = Answer::Status(StatusCode::BAD_REQUEST.as_u16());
const X402_BODY_CAP: usize = 1 << 20;

pub(super) fn checks() -> Vec<Check> {
    vec![
        Check::new("payments/supported/names-the-hubs-network", supported)
            .proves(&["PAY-06", "PAY-07"]),
        Check::new("payments/request/unreadable-is-malformed", unreadable)
            .proves(&["PAY-11.a", "PAY-12.a", "PAY-12.b", "ERR-07"]),
        Check::new("payments/request/each-member-has-its-type", mistyped)
            .proves(&["PAY-11.a", "PAY-10"]),
        Check::new("payments/request/oversized-is-malformed", oversized)
            .proves(&["JSON-22", "PAY-11.b"]),
        Check::new("payments/gateway/is-gone", gateway).proves(&["WIT-06.a", "WIT-06.b"]),
    ]
}

/// A payment between two agents that the hub has never heard of.
fn between_strangers(t: &Trial) -> Payment {
    t.stranger().payment(t.stranger().aid(), PRICE)
}

async fn supported(t: Trial) -> Step {
    let (rule, hub) = (t.rule("PAY-06"), t.hub().aid());
    let reply = rule.accepts(Request::to(Route::X402Supported)).await?;
    let own = payment::network(hub);
    let kind = json!({"x402Version": X402_VERSION, "scheme": SCHEME, "network": own});
    has_members(&rule.case("the first kind"), &reply["kinds"][0], kind)?;
    let extensions = rule.completes(reply.list("/extensions"))?;
    let offered = extensions.contains(&json!(RECEIPT_EXTENSION));
    rule.holds(offered, RECEIPT_EXTENSION, &reply["extensions"])?;
    rule.equal("the hub's own signers", &reply["signers"][&own], [hub])?;
    let mut networks = column(&reply["kinds"], "network");
    networks.sort_by_key(Value::to_string);
    let signed = reply["signers"].as_object().into_iter().flatten();
    let mut signed: Vec<_> = signed.map(|(network, _)| network).collect();
    signed.sort();
    rule.equal("the networks of `signers`", signed, networks)?;

    let urls = &reply["anet.signer_kel"];
    rule.holds(urls[hub].is_string(), "a URL for the hub's history", urls)?;
    let mut each = urls.as_object().into_iter().flatten();
    each.try_for_each(|(_, url)| {
        let uri = url.as_str().and_then(|url| url.parse::<http::Uri>().ok());
        let is_identity = |uri: http::Uri| {
            uri.scheme().is_some() && uri.path().ends_with(Route::HubIdentity.path())
        };
        t.rule("PAY-07").holds(uri.is_some_and(is_identity), "an origin and /hub/identity", url)
    })
}

/// `body` with `value` as a member of the object at the pointer `object`.
fn with(body: &Value, object: &str, member: &str, value: Value) -> Value {
    let mut body = body.clone();
    if let Some(members) = body.pointer_mut(object) {
        members[member] = value;
    }
    body
}

async fn unreadable(t: Trial) -> Step {
    let valid = between_strangers(&t).body();
    let only = |member: &str| json!({"x402Version": X402_VERSION, member: valid[member]});
    for route in FACILITATOR {
        let request = Request::to(route);
        for (case, body) in [
            ("no JSON", "{".to_owned()),
            ("no body", String::new()),
            ("a list", "[]".to_owned()),
            ("an empty object", "{}".to_owned()),
            ("no paymentPayload", only("paymentRequirements").to_string()),
        ] {
            // An empty object also lacks its requirements.
            let rule = t.rule(if body == "{}" { "ERR-07" } else { "PAY-11.a" }).case(case);
            let reply = rule.answers(request.clone().json_text(body), &[BAD_REQUEST]).await?;
            rule.declined(&reply, &[MALFORMED])?;
            t.rule("ERR-07").case(case).equal("reason", &reply["reason"], ())?;
        }

        let reply = t.send(request.clone().json(only("paymentPayload"))).await?;
        t.rule("PAY-12.a").declined(&reply, &[BAD_REQUIREMENTS])?;
        t.rule("PAY-12.b").answered(&reply, &[BAD_REQUEST])?;
    }
    Ok(())
}

async fn mistyped(t: Trial) -> Step {
    let valid = between_strangers(&t).body();
    let mut faults = vec![
        ("", "x402Version", json!("2")),
        ("", "paymentPayload", json!("text")),
        ("", "paymentRequirements", json!("text")),
        ("/paymentPayload", "x402Version", json!("2")),
        ("/paymentPayload", "accepted", json!("text")),
        ("/paymentPayload", "payload", json!("text")),
    ];
    for terms in ["/paymentPayload/accepted", "/paymentRequirements"] {
        let texts = ["scheme", "network", "amount", "asset", "payTo"];
        faults.extend(texts.map(|member| (terms, member, json!(PRICE))));
        faults.extend(["maxTimeoutSeconds", "extra"].map(|member| (terms, member, json!("60"))));
    }
    for route in FACILITATOR {
        in_any_order!(for (object, member, value) in &faults {
            let case = format!("{object}/{member} = {value}");
            let request = Request::to(route).json(with(&valid, object, member, value.clone()));
            let rule = t.rule("PAY-11.a").case(&case);
            let reply = rule.answers(request, &[BAD_REQUEST]).await?;
            rule.declined(&reply, &[MALFORMED])?;
            let transaction = (route == Route::X402Settle).then_some("");
            let unnamed = json!({"payer": null, "amount": null, "transaction": transaction});
            has_members(&t.rule("PAY-10").case(case).on(&reply), reply.json(), unnamed)?;
        });
        t.call(Request::to(route).json(valid.clone())).await?;
    }
    Ok(())
}

async fn oversized(t: Trial) -> Step {
    if t.limit(Limit::EnvelopeBytes) < X402_BODY_CAP as u64 {
        return Err(Stop::skipped("the envelope limit lowers this cap (JSON-23); raise it"));
    }
    // White space in front, so that the value itself ends at the last byte.
    let body = between_strangers(&t).body().to_string();
    let of_size = |bytes: usize| " ".repeat(bytes - body.len()) + &body;
    for (route, rule, unpadded) in [
        (Route::X402Verify, t.rule("PAY-11.b").and("JSON-22"), PAYEE_NOT_LOCAL),
        (Route::X402Settle, t.rule("PAY-11.b").and("JSON-22"), PAYEE_NOT_LOCAL),
        (Route::X402Redeem, t.rule("JSON-22"), UNKNOWN_PAYER),
    ] {
        let send = |bytes| t.send_oversized(Request::to(route).json_text(of_size(bytes)));
        let reply = send(X402_BODY_CAP + 1).await?;
        rule.answered(&reply, &[BAD_REQUEST])?;
        rule.declined(&reply, &[MALFORMED])?;
        rule.case("exactly the cap").declined(&send(X402_BODY_CAP).await?, &[unpadded])?;
    }
    Ok(())
}

async fn gateway(t: Trial) -> Step {
    let signature = b64::encode_standard(between_strangers(&t).payload().to_string());
    let resource = format!("/x402/resource/{}/echo", t.stranger().aid());
    let get = |target: &str| Request::new(Method::GET, target);
    for (case, request) in [
        ("a capability", get(&resource)),
        ("no more path", get("/x402/resource/")),
        ("no wire header", get(&resource).without_header(header::WIRE)),
        ("a payment", get(&resource).header("payment-signature", signature)),
    ] {
        let rule = t.rule("WIT-06.a").case(case);
        let reply = rule.refuses(request, Reason::GatewayRemoved).await?;
        for name in ["payment-required", "payment-response"] {
            rule.equal(name, reply.header(name), ())?;
        }
    }
    let post = Request::new(Method::POST, resource).json(json!({}));
    t.rule("WIT-06.b").refuses(post, Reason::NotFound).await.map(drop)
}
