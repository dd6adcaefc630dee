//! The one spelling of base64url, and the reason that each place gives for another.

use hubcheck_wire::registry::Bucket;
use hubcheck_wire::{b64, header};

use crate::checks::prelude::*;

/// Sixteen bytes whose base64url has both `-` and `_`, and four unused bits.
const ID: &str = "-_-_-_-_-_-_-_-_-_-_-w";
const CONFIRMATION: [u8; 80] = [0; 80];

pub(super) fn checks() -> Vec<Check> {
    vec![
        Check::new("transport/base64/is-url-safe-and-unpadded", url_safe)
            .proves(&["JSON-18.a", "JSON-20"])
            .costs(Bucket::Status, 3),
        Check::new("transport/base64/has-one-spelling", one_spelling)
            .proves(&["JSON-19", "JSON-20"])
            .agents(1),
        Check::new("transport/base64/each-place-has-its-reason", reasons)
            .proves(&["JSON-20"])
            .agents(1)
            .costs(Bucket::KelPush, 1),
    ]
}

async fn url_safe(t: Trial) -> Step {
    let status = |rid: &str| {
        Request::to(Route::RelayStatus).json(json!({"items": [{"rid": rid, "handle": ID}]}))
    };
    let rule = t.rule("JSON-18.a");
    rule.accepts(status(ID)).await?;
    for (case, rid) in [
        ("padded", format!("{ID}==")),
        ("the standard alphabet", ID.replace('-', "+").replace('_', "/")),
    ] {
        let refusal = rule.case(case).answers(status(&rid), &[Answer::AnyRefusal]).await?;
        t.rule("JSON-20").case(case).answered(&refusal, &[Reason::BadStatusQuery.into()])?;
    }
    Ok(())
}

async fn one_spelling(t: Trial) -> Step {
    let alice = t.agent().await?;
    let dack = b64::encode(CONFIRMATION);
    let ack = |handle: &str| alice.ack(json!([{"id": 1, "handle": handle, "dack": dack}]));
    t.call(ack(ID)).await?;
    in_any_order!(for (case, handle) in [
        ("padding", format!("{ID}==")),
        ("a plus", ID.replacen('-', "+", 1)),
        ("a slash", ID.replacen('_', "/", 1)),
        ("a line feed", format!("{ID}\n")),
        ("a carriage return", ID.replacen('_', "_\r", 1)),
        ("a space", format!(" {ID}")),
        ("a length of 1 mod 4", format!("{ID}AAA")),
        ("an unused bit", ID.replace('w', "x")),
    ] {
        let rule = t.rule("JSON-19").and("JSON-20").case(case);
        rule.refuses(ack(&handle), Reason::BadAckItem).await?;
    });
    Ok(())
}

async fn reasons(t: Trial) -> Step {
    let alice = t.agent().await?;
    let padded = |request: Request, name| {
        let value = format!("{}=", request.header_value(name).unwrap_or_default());
        request.header(name, value)
    };
    let send = alice.first_contact(&alice.envelope()).await?;
    let kel = json!({"aid": alice.aid(), "kel": format!("{}=", alice.kel_text())});
    let epk = json!({"epk": format!("{}=", b64::encode(alice.encryption_key().public()))});
    let poll = alice.signer().sign(alice.poll(json!({})));
    for (case, request, reason) in [
        ("epk", alice.signed(Route::RelaySession).json(epk), Reason::BadRequest),
        ("kel", Request::to(Route::KelPush).json(kel), Reason::KelInvalid),
        (header::ACCESS, padded(send.clone(), header::ACCESS), Reason::BadEnvelope),
        (header::SESSION, padded(send.clone(), header::SESSION), Reason::SessionInvalid),
        (header::MAC, padded(send.clone(), header::MAC), Reason::SessionInvalid),
        (header::SIG, padded(poll, header::SIG), Reason::Unauthorized),
    ] {
        t.rule("JSON-20").case(case).refuses(request, reason).await?;
    }
    t.call(send).await.map(drop)
}
