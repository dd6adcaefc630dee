//! The routes that serve a card and the key that verifies it.

use http::StatusCode;
use hubcheck_client::Reply;
use hubcheck_wire::card::key_id;
use hubcheck_wire::hash::sha256;
use hubcheck_wire::registry::Bucket;
use hubcheck_wire::{b64, hex};

use super::steps::*;
use crate::checks::prelude::*;
use crate::header_values::has_header;

const NOT_MODIFIED: Answer = Answer::Status(StatusCode::NOT_MODIFIED.as_u16());

pub(super) fn checks() -> Vec<Check> {
    vec![
        advertising("directory/card/is-served-as-sent", 1, as_sent).proves(&[
            "CARD-30.b",
            "CARD-32",
            "LIST-20",
        ]),
        Check::new("directory/jwks/holds-the-agents-key", jwks)
            .proves(&["CARD-31.a", "CARD-31.b", "CARD-32"])
            .agents(1),
        Check::new("directory/jwks/follows-a-rotation", rotated)
            .proves(&["CARD-31.a", "CARD-31.b"])
            .agents(1)
            .costs(Bucket::KelPush, 1),
    ]
}

async fn is_cacheable(t: &Trial, reply: &Reply) -> Step {
    let rule = t.rule("CARD-32");
    let tag = format!("\"{}\"", hex::encode(sha256(&[reply.body()])));
    // A proxy that compresses may drop the tag, or stop knowing the hub's.
    let request = reply.request().clone().header("accept-encoding", "identity");
    let plain = rule.accepts(request.clone()).await?;
    has_header(&rule, &plain, "Cache-Control", "max-age=300")?;
    has_header(&rule, &plain, "ETag", &tag)?;
    for (held, answer) in [
        (tag.clone(), NOT_MODIFIED),
        (format!("W/{tag}"), NOT_MODIFIED),
        (format!("\"other\", {tag}"), NOT_MODIFIED),
        ("*".to_owned(), NOT_MODIFIED),
        ("\"other\"".to_owned(), Answer::Ok),
    ] {
        let conditional = request.clone().header("if-none-match", &held);
        let again = rule.case(&held).answers(conditional, &[answer]).await?;
        has_header(&rule.case(held), &again, "ETag", &tag)?;
    }
    Ok(())
}

async fn as_sent(t: Trial, alice: Advertiser) -> Step {
    let (word, rule) = (unique_word(&t), t.rule("CARD-30.b"));
    let mut card = card_about(&t, &alice, &word);
    card["description"] = json!("<b>A & B</b> é");
    let card = alice.signed_card(card);
    let text = format!("{card:#}").replace('é', "\\u00e9");
    has_card_status(&rule, offer_text(&alice, &text), "ok").await?;
    let reply = serves_card(&rule, &alice, text).await?;
    has_header(&rule, &reply, "Content-Type", "application/json")?;
    is_cacheable(&t, &reply).await?;

    let rule = t.rule("LIST-20");
    let entry = entry_in(&rule, a2a_agents(format!("tag={word}")), &alice).await?;
    rule.equal("card", &entry["card"], card)
}

async fn holds_current_key(t: &Trial, agent: &Agent) -> Step<Reply> {
    let (identity, rule) = (&agent.identity, t.rule("CARD-31.a"));
    let reply = rule.accepts(Request::about(Route::AgentJwks, agent.aid())).await?;
    let kid = key_id(agent.aid(), identity.seq());
    // The members are in the order of RFC 8785.
    let expected = json!({
        "alg": "EdDSA", "crv": "Ed25519", "kid": kid, "kty": "OKP", "use": "sig",
        "x": b64::encode(identity.key().public()),
    });
    let keys = rule.completes(reply.list("/keys"))?;
    let key = keys.iter().find(|key| key["kid"] == kid).ok_or("none");
    has_members(&rule, rule.verifies(&format!("the key {kid}"), key)?, expected.clone())?;

    let rule = t.rule("CARD-31.b");
    let canonical = json!({"keys": [expected]}).to_string();
    rule.equal("the body", String::from_utf8_lossy(reply.body()), canonical)?;
    has_header(&rule, &reply, "Content-Type", "application/jwk-set+json")?;
    Ok(reply)
}

async fn jwks(t: Trial) -> Step {
    let alice = t.agent().await?;
    is_cacheable(&t, &holds_current_key(&t, &alice).await?).await
}

async fn rotated(t: Trial) -> Step {
    let mut alice = t.agent().await?;
    holds_current_key(&t, &alice).await?;
    alice.rotate().await?;
    holds_current_key(&t, &alice).await.map(drop)
}
