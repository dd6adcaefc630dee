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
        advertising("directory/card/foreign-tenant-is-not-listed", 2, tenant)
            .proves(&["CARD-08.a", "CARD-08.b"]),
        Check::new("directory/card/speaks-for-no-other-agent", speaks_for_no_other)
            .proves(&["CARD-08.a"])
            .newcomers(),
        Check::new("directory/card/seq-is-a-whole-number", whole_numbers)
            .proves(&["CARD-20"])
            .newcomers(),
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
    is_listed(&rule.detail(), &alice, alice.card(t.now())).await
}

/// A sound interface comes first, for a hub that looks no further.
async fn speaks_for_no_other(t: Trial) -> Step {
    let ((alice, held), mallory, rule) =
        (victim(&t).await?, t.newcomer().await?, t.rule("CARD-08.a"));
    let mut card = card_about(&t, &mallory, &unique_word(&t));
    let own = card["supportedInterfaces"][0].clone();
    let foreign = RELAY_BINDINGS.map(|binding| {
        let mut interface = own.clone();
        (interface["tenant"], interface["protocolBinding"]) = (json!(alice.aid()), json!(binding));
        interface
    });
    card["supportedInterfaces"] = [own].into_iter().chain(foreign).collect();
    is_not_listed(&t, &rule, &mallory, &mallory.signed_card(card)).await?;
    held.untouched(&t, &alice, &rule).await
}

/// Each pair is misordered by a comparison of texts, of 32 bits, of floats or of signed numbers.
async fn whole_numbers(t: Trial) -> Step {
    let (alice, rule) = (t.newcomer().await?, t.rule("CARD-20"));
    for (lower, higher) in
        [(9, 10), ((1 << 32) - 1, 1 << 32), (1 << 53, (1 << 53) + 1), ((1 << 63) - 1, 1 << 63)]
    {
        let (older, newer) =
            (alice.signed_card(alice.card(lower)), alice.signed_card(alice.card(higher)));
        for (card, stored) in [(&older, &older), (&newer, &newer), (&older, &newer)] {
            let reply = t.send(offer(&alice, card)).await?;
            // No document says how large a `seq` may be, so a hub may call one invalid.
            if lower > 9 && reply["card_status"] == "invalid" {
                return rule.detail().equal("card_status", &reply["card_status"], "ok");
            }
            holds_card(&t, &rule.case(format!("seq {lower} and {higher}")), &alice, stored).await?;
        }
    }
    Ok(())
}

async fn holds_card(t: &Trial, rule: &Judge, agent: &Agent, card: &Value) -> Step {
    let served = served_card(t, agent).await?;
    rule.holds(is_card(served.as_ref(), card), format!("the card {card}"), json!(served))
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
    let seq = t.now();
    let (first, second) = (alice.card(seq), alice.card(seq + 1));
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
    ] {
        has_card_status(&rule.detail().case(case), offer(&alice, card), status).await?;
        holds_card(&t, &rule.case(case), &alice, stored).await?;
    }
    let kept = t.rule("CARD-22");
    has_card_status(&kept.detail(), alice.registration(json!({})), "absent").await?;
    holds_card(&t, &kept, &alice, &second).await?;

    let rule = rule.detail().case("a default written out");
    has_card_status(&rule, offer(&alice, &respelt), "unchanged").await?;
    serves_card(&rule, &alice, &respelt).await?;
    let rule = t.rule("DIR-03.b");
    let filed = entries_of(&t, &rule, &alice).await?;
    let cards: Vec<_> =
        filed.iter().map(|it| it.card.as_deref().map(String::from_utf8_lossy)).collect();
    rule.equal("the cards in the directory", cards, [respelt.to_string()])
}

async fn withdrawal(t: Trial, alice: Advertiser) -> Step {
    let (word, rule) = (unique_word(&t), t.rule("CARD-24").detail());
    has_card_status(&rule.case("no card"), offer(&alice, &Value::Null), "withdrawn").await?;
    let mut card = alice.card(t.now());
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

    let reply = has_card_status(&rule, saying(Some(Value::Null)), "withdrawn").await?;
    // Only upstream's code knows this way to withdraw, so a hub is held to what it has answered.
    let listing = t.call(a2a_agents(format!("skill={word}"))).await?;
    let is_shown = served_card(&t, &alice).await?.is_some() || !listing["agents"][0].is_null();
    let lingers = reply["card_status"] == "withdrawn" && is_shown;
    t.rule("CARD-24").holds(!lingers, "no withdrawn card", "the card")?;
    has_members(&rule, &t.call(page_of(&alice)).await?["agent"], said.clone())?;
    let filed = entries_of(&t, &rule, &alice).await?;
    rule.equal(
        "directory entries with a card",
        filed.iter().filter(|it| it.card.is_some()).count(),
        0,
    )?;
    let earlier = offer(&alice, &alice.signed_card(alice.card(1)));
    has_card_status(&rule.case("a lower seq"), earlier, "ok").await.map(drop)
}
