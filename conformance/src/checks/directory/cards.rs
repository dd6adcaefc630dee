//! Storing, replacing and withdrawing a card.

use hubcheck_wire::card::{PRICE_EXTENSIONS, RELAY_BINDINGS};
use hubcheck_wire::registry::Bucket;
use serde_json::Value;

use super::lookup::*;
use super::steps::*;
use crate::checks::prelude::*;

const PRICED: &str = "price_in_public_card";

pub(super) fn checks() -> Vec<Check> {
    vec![
        advertising("directory/card/forgery-is-not-listed", 3, forgery)
            .proves(&["CARD-01", "CARD-11"]),
        advertising("directory/card/foreign-tenant-is-not-listed", 2, tenant)
            .proves(&["CARD-08.a", "CARD-08.b"]),
        advertising("directory/card/prices-are-not-listed", 3, prices)
            .proves(&["CARD-13.a", "CARD-13.b"]),
        advertising("directory/card/follows-its-seq", 8, succession)
            .proves(&["CARD-20", "CARD-22", "DIR-03.b"])
            .costs(Bucket::Directory, 3),
        advertising("directory/card/names-the-agent-until-withdrawn", 6, withdrawal)
            .proves(&["CARD-24", "CARD-21"])
            .costs(Bucket::Directory, 3),
    ]
}

/// Offers a card that no hub may list, and returns the answer.
async fn is_not_listed(t: &Trial, rule: &Judge, agent: &Agent, card: &Value) -> Step<Value> {
    let answer = rule.answers(offer(agent, card), &[Answer::Ok, REFUSED]).await?;
    let served = t.send(card_of(agent)).await?;
    let is_listed = served.is_ok() && served.json() == card;
    rule.holds(!is_listed, "no such card in the listing", "the card")?;
    Ok(answer.json().clone())
}

async fn forgery(t: Trial, alice: Advertiser) -> Step {
    let card = alice.card(t.now());
    let mut altered = alice.signed_card(card.clone());
    altered["name"] = json!("Mallory");
    let header = hubcheck_wire::card::header(&alice.identity, t.hub().url());
    let signature = hubcheck_wire::card::signature(&card, &header, t.stranger().identity.key());
    let mut forged = card.clone();
    forged["signatures"] = json!([signature]);
    for (case, forgery) in [("altered", altered), ("another key", forged)] {
        let answer = is_not_listed(&t, &t.rule("CARD-01").case(case), &alice, &forgery).await?;
        t.rule("CARD-11").case(case).equal("card_status", &answer["card_status"], "invalid")?;
    }
    is_listed(&t.rule("CARD-01"), &alice, card).await
}

async fn is_listed(rule: &Judge, agent: &Agent, card: Value) -> Step {
    let card = agent.signed_card(card);
    rule.accepts(offer(agent, &card)).await?;
    rule.equal("the card", rule.accepts(card_of(agent)).await?.json(), card)
}

async fn tenant(t: Trial, alice: Advertiser) -> Step {
    let mut card = alice.card(t.now());
    // Hubs differ on which version of the binding they know, so the card has both.
    let mut interface = card["supportedInterfaces"][0].clone();
    interface["tenant"] = json!(t.stranger().aid());
    card["supportedInterfaces"] = json!(RELAY_BINDINGS.map(|binding| {
        interface["protocolBinding"] = json!(binding);
        interface.clone()
    }));
    let rule = t.rule("CARD-08.a");
    let answer = is_not_listed(&t, &rule, &alice, &alice.signed_card(card)).await?;
    t.rule("CARD-08.b").equal("card_status", &answer["card_status"], "invalid")?;
    is_listed(&rule, &alice, alice.card(t.now())).await
}

async fn prices(t: Trial, alice: Advertiser) -> Step {
    let priced = |uris: &[&str]| {
        let mut card = alice.card(t.now());
        let prices = uris.iter().map(|uri| json!({"uri": uri, "params": {"echo": "1"}}));
        if let Some(extensions) = card["capabilities"]["extensions"].as_array_mut() {
            extensions.extend(prices);
        }
        alice.signed_card(card)
    };
    let rule = t.rule("CARD-13.a");
    let answer = is_not_listed(&t, &rule, &alice, &priced(&PRICE_EXTENSIONS)).await?;
    let error = &answer["card_error"];
    let says_why = error.as_str().is_some_and(|it| it.contains(PRICED));
    rule.holds(says_why, format!("card_error = {PRICED}"), error)?;
    for uri in PRICE_EXTENSIONS {
        let rule = t.rule("CARD-13.b").case(uri);
        let reply = has_card_status(&rule, offer(&alice, &priced(&[uri])), "invalid").await?;
        rule.equal("card_error", &reply["card_error"], PRICED)?;
    }
    Ok(())
}

async fn succession(t: Trial, alice: Advertiser) -> Step {
    // One digit longer than its predecessor, so that a comparison of the texts goes wrong.
    let seq = 10_u64.pow(t.now().ilog10() + 1);
    let (first, second) = (alice.card(seq - 1), alice.card(seq));
    let changed = |name: &str, value| {
        let mut card = second.clone();
        card[name] = value;
        alice.signed_card(card)
    };
    let respelt = changed("securityRequirements", json!([]));
    let (forked, nameless) = (changed("name", json!("Another")), changed("name", json!("")));
    let (first, second) = (alice.signed_card(first), alice.signed_card(second));

    let rule = t.rule("CARD-20");
    for (case, card, status, stored) in [
        ("a first card", &first, "ok", &first),
        ("a higher seq", &second, "ok", &second),
        ("the same card", &second, "unchanged", &second),
        ("a lower seq", &first, "conflict", &second),
        ("another payload", &forked, "conflict", &second),
        ("an invalid card", &nameless, "invalid", &second),
        ("a default written out", &respelt, "unchanged", &respelt),
    ] {
        has_card_status(&rule.case(case), offer(&alice, card), status).await?;
        serves_card(&rule.case(case), &alice, stored).await?;
    }
    let rule = t.rule("CARD-22");
    has_card_status(&rule, alice.registration(json!({})), "absent").await?;
    serves_card(&rule, &alice, &respelt).await?;
    is_filed(&t, &t.rule("DIR-03.b"), &alice, Some(&respelt)).await.map(drop)
}

async fn withdrawal(t: Trial, alice: Advertiser) -> Step {
    let (word, rule) = (unique_word(&t), t.rule("CARD-24"));
    has_card_status(&rule.case("no card"), offer(&alice, &Value::Null), "withdrawn").await?;
    let mut card = alice.card(2);
    card["skills"] = json!([skill(&word, &["test"]), skill("echo", &["test"])]);
    let of_card = json!({"name": card["name"], "caps": [word, "echo"]});
    let said = json!({"name": "Said", "caps": ["said"]});
    let saying = |card: Option<Value>| {
        let mut members = said.clone();
        if let Some(card) = card {
            members["a2a_card"] = card;
        }
        alice.registration(members)
    };
    for registration in [saying(Some(alice.signed_card(card))), saying(None)] {
        t.call(registration).await?;
        let page = t.call(page_of(&alice)).await?;
        has_members(&t.rule("CARD-21"), &page["agent"], of_card.clone())?;
    }

    has_card_status(&rule, saying(Some(Value::Null)), "withdrawn").await?;
    has_members(&rule, &t.call(page_of(&alice)).await?["agent"], said.clone())?;
    serves_no_card(&rule, &alice).await?;
    lists(&rule, a2a_agents(format!("skill={word}")), &[]).await?;
    is_filed(&t, &rule, &alice, None).await?;
    let earlier = offer(&alice, &alice.signed_card(alice.card(1)));
    has_card_status(&rule.case("a lower seq"), earlier, "ok").await.map(drop)
}
