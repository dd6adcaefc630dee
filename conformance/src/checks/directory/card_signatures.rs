//! What a card's signatures cover, and whose they are.

use hubcheck_wire::card::{self, key_id};
use serde_json::Value;

use super::steps::*;
use crate::checks::prelude::*;

const MOST_SIGNATURES: usize = 8;

pub(super) fn checks() -> Vec<Check> {
    vec![
        advertising("directory/card/has-one-to-eight-signatures", 7, count)
            .proves(&["CARD-05", "CARD-10"]),
        advertising("directory/card/header-names-eddsa-and-a-key", 9, headers).proves(&["CARD-10"]),
        advertising("directory/card/is-signed-by-its-registrant", 6, signer).proves(&["CARD-11"]),
        advertising("directory/card/is-signed-with-or-without-defaults", 3, defaults)
            .proves(&["CARD-02"]),
        advertising("directory/card/signature-covers-explicit-values", 7, explicit)
            .proves(&["CARD-02"]),
    ]
}

fn with_signatures(mut card: Value, signatures: Value) -> Value {
    card["signatures"] = signatures;
    card
}

/// `card`, signed by the agent under a header that has `change` among its members.
fn under_header(agent: &Agent, card: Value, change: &Value) -> Value {
    let mut header = card::header(&agent.identity, agent.hub().url());
    if let (Some(members), Some(change)) = (header.as_object_mut(), change.as_object()) {
        members.extend(change.clone());
        members.retain(|_, value| !value.is_null());
    }
    let signature = card::signature(&card, &header, agent.identity.key());
    with_signatures(card, json!([signature]))
}

async fn count(t: Trial, alice: Advertiser) -> Step {
    let (card, rule) = (alice.card(t.now()), t.rule("CARD-05"));
    let good = alice.signed_card(card.clone())["signatures"][0].clone();
    let of_another_card = alice.signed_card(alice.card(0))["signatures"][0].clone();
    has_card_status(&rule.case("none"), offer(&alice, &card), "invalid").await?;
    let offered = |signatures| offer(&alice, &with_signatures(card.clone(), signatures));
    for (case, signatures) in [
        ("an empty list", json!([])),
        ("nine", json!(vec![&good; MOST_SIGNATURES + 1])),
        ("no header", json!([good, {"signature": good["signature"]}])),
        ("an empty signature", json!([good, {"protected": good["protected"], "signature": ""}])),
    ] {
        has_card_status(&rule.case(case), offered(signatures), "invalid").await?;
    }
    let eight = offered(json!(vec![&good; MOST_SIGNATURES]));
    has_card_status(&rule.case("eight"), eight, "ok").await?;
    let (rule, second) = (t.rule("CARD-10"), offered(json!([of_another_card, good])));
    has_card_status(&rule.case("a good second one"), second, "unchanged").await.map(drop)
}

async fn headers(t: Trial, alice: Advertiser) -> Step {
    let (aid, tip) = (alice.aid(), alice.identity.seq());
    let cases = [
        (json!({"alg": "ES256"}), "invalid"),
        (json!({"alg": null}), "invalid"),
        (json!({"crit": ["typ"]}), "invalid"),
        (json!({"kid": null}), "invalid"),
        (json!({"kid": format!("did:anet:{aid}")}), "invalid"),
        (json!({"kid": format!("did:web:{aid}#{tip}")}), "invalid"),
        (json!({"kid": format!("did:anet:{aid}#one")}), "invalid"),
        (json!({"jku": null, "typ": null}), "ok"),
        (json!({"jku": "https://elsewhere.example/jwks.json"}), "ok"),
    ];
    for (seq, (change, status)) in (t.now()..).zip(cases) {
        let card = under_header(&alice, alice.card(seq), &change);
        has_card_status(&t.rule("CARD-10").case(change), offer(&alice, &card), status).await?;
    }
    Ok(())
}

async fn signer(t: Trial, alice: Advertiser) -> Step {
    let (mallory, tip, card) = (t.stranger(), alice.identity.seq(), alice.card(t.now()));
    let by_key = |seq| {
        let header = json!({"alg": "EdDSA", "kid": key_id(alice.aid(), seq)});
        let signature = card::signature(&card, &header, &alice.identity.key_at(seq));
        with_signatures(card.clone(), json!([signature]))
    };
    let misnamed = json!({"kid": key_id(mallory.aid(), tip)});
    let rule = t.rule("CARD-11");
    for (case, card) in [
        ("another agent's card", mallory.signed_card(mallory.card(t.now()))),
        ("another params.aid", alice.signed_card(mallory.card(t.now()))),
        ("another AID in kid", under_header(&alice, card.clone(), &misnamed)),
        ("a retired key", by_key(tip.saturating_sub(1))),
        ("a future key", by_key(tip + 1)),
    ] {
        has_card_status(&rule.case(case), offer(&alice, &card), "invalid").await?;
    }
    has_card_status(&rule, offer(&alice, &by_key(tip)), "ok").await.map(drop)
}

/// A card with each default that a signature may leave out, and the same card without them.
fn with_and_without_defaults(agent: &Agent, seq: u64) -> (Value, Value) {
    let mut bare = agent.card(seq);
    let mut direct = json!({
        "url": "https://elsewhere.example/a2a", "protocolBinding": "JSONRPC",
        "protocolVersion": "1.0",
    });
    bare["supportedInterfaces"] = json!([direct]);
    let mut full = bare.clone();
    direct["tenant"] = json!("");
    full["supportedInterfaces"] = json!([direct]);
    full["securitySchemes"] = json!({});
    full["securityRequirements"] = json!([]);
    full["iconUrl"] = Value::Null;
    full["capabilities"]["streaming"] = Value::Null;
    full["capabilities"]["extensions"][0]["description"] = json!("");
    full["capabilities"]["extensions"][0]["required"] = json!(false);
    for member in ["examples", "inputModes", "outputModes", "securityRequirements"] {
        full["skills"][0][member] = json!([]);
    }
    (full, bare)
}

async fn defaults(t: Trial, alice: Advertiser) -> Step {
    let (full, bare) = with_and_without_defaults(&alice, t.now());
    for (case, sent, signed, status) in [
        ("signed with defaults that are not sent", &bare, &full, "invalid"),
        ("signed without the defaults", &full, &bare, "ok"),
        ("signed as written", &full, &full, "unchanged"),
    ] {
        let signatures = alice.signed_card(signed.clone())["signatures"].take();
        let registration = offer(&alice, &with_signatures(sent.clone(), signatures));
        has_card_status(&t.rule("CARD-02").case(case), registration, status).await?;
    }
    Ok(())
}

async fn explicit(t: Trial, alice: Advertiser) -> Step {
    let (card, rule) = (alice.signed_card(alice.card(t.now())), t.rule("CARD-02"));
    for (object, member, value) in [
        ("/capabilities", "streaming", json!(false)),
        ("/capabilities", "pushNotifications", json!(false)),
        ("/capabilities", "extendedAgentCard", json!(false)),
        ("", "iconUrl", json!("")),
        ("", "documentationUrl", json!("")),
        ("/capabilities/extensions/0/params", "description", json!("")),
    ] {
        let mut added_to = card.clone();
        if let Some(members) = added_to.pointer_mut(object) {
            members[member] = value;
        }
        let rule = rule.case(format!("an unsigned {object}/{member}"));
        has_card_status(&rule, offer(&alice, &added_to), "invalid").await?;
    }
    has_card_status(&rule, offer(&alice, &card), "ok").await.map(drop)
}
