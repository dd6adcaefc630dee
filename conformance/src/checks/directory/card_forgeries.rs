//! Cards that their agent's current key has not signed, which must leave no trace.

use hubcheck_wire::b64;
use hubcheck_wire::card::{self, key_id};
use serde_json::Value;

use super::steps::*;
use crate::checks::prelude::*;

/// A name for the case, and what it makes of the agent's unsigned card.
type Forgery = (&'static str, fn(&Trial, &Agent, Value) -> Value);

const PLAIN: &[Forgery] = &[
    ("altered", |_, a, card| with(a.signed_card(card), "name", json!("Mallory"))),
    ("another key", |t, a, card| {
        let header = card::header(&a.identity, t.hub().url());
        let signature = card::signature(&card, &header, t.stranger().identity.key());
        with(card, "signatures", json!([signature]))
    }),
];

const UNSIGNED: &[Forgery] = &[
    ("no signatures", |_, _, card| card),
    ("an empty list of signatures", |_, _, card| with(card, "signatures", json!([]))),
    ("an empty signature", |_, a, card| with_signature(a.signed_card(card), "")),
    ("a signature of zeros", |_, a, card| {
        with_signature(a.signed_card(card), &b64::encode([0; 64]))
    }),
    ("alg none", |t, a, card| {
        let header = json!({"alg": "none", "kid": key_id(a.aid(), a.identity.seq())});
        let signature = card::signature(&card, &header, t.stranger().identity.key());
        with(card, "signatures", json!([signature]))
    }),
    ("an unknown member added", |_, a, card| with(a.signed_card(card), "unheardOf", json!("x"))),
    ("the signature of another card", |_, a, card| {
        with(card, "signatures", a.signed_card(a.card(1))["signatures"].take())
    }),
];

const MISSIGNED: &[Forgery] = &[
    ("a retired key", |_, a, card| by_key(a, card, a.identity.seq() - 1, a.identity.seq() - 1)),
    ("a retired key as the current one", |_, a, card| {
        by_key(a, card, a.identity.seq() - 1, a.identity.seq())
    }),
    ("a key that is not revealed yet", |_, a, card| {
        by_key(a, card, a.identity.seq() + 1, a.identity.seq() + 1)
    }),
    ("signed by another agent", |t, _, card| t.stranger().signed_card(card)),
    ("another agent's card", |t, _, card| {
        let mallory = t.stranger();
        mallory.signed_card(with(mallory.card(t.now()), "skills", card["skills"].clone()))
    }),
    ("a card about another agent", |t, a, card| {
        a.signed_card(with(t.stranger().card(t.now()), "skills", card["skills"].clone()))
    }),
    ("another params.aid alone", |t, a, mut card| {
        params(&mut card)["aid"] = json!(t.stranger().aid());
        card["supportedInterfaces"] = json!([{
            "url": "https://elsewhere.example/a2a", "protocolBinding": "JSONRPC", "protocolVersion": "1.0",
        }]);
        a.signed_card(card)
    }),
];

pub(super) fn checks() -> Vec<Check> {
    let table = |claim: &str, forgeries: &'static [Forgery]| {
        let story = move |t, alice| in_place_of_none(t, alice, forgeries);
        let first = advertising(
            format!("directory/card/{claim}-is-not-listed"),
            forgeries.len() + 1,
            story,
        );
        let later = Check::new(format!("directory/card/{claim}-replaces-no-card"), move |t| {
            in_place_of_a_card(t, forgeries)
        });
        [first.proves(&["CARD-01", "CARD-11"]), later.proves(&["CARD-01"]).newcomers()]
    };
    let newcomer =
        Check::new("directory/card/forgery-enters-with-no-newcomer", at_first_registration);
    let tables = [
        table("forgery", PLAIN),
        table("unsigned-card", UNSIGNED),
        table("missigned-card", MISSIGNED),
    ];
    tables.into_iter().flatten().chain([newcomer.proves(&["CARD-01"]).newcomers()]).collect()
}

fn with(mut card: Value, member: &str, value: Value) -> Value {
    card[member] = value;
    card
}

fn with_signature(mut card: Value, signature: &str) -> Value {
    card["signatures"][0]["signature"] = json!(signature);
    card
}

/// `card`, signed by the key of one event under the `kid` of another.
fn by_key(agent: &Agent, card: Value, key: u64, named: u64) -> Value {
    let header = json!({"alg": "EdDSA", "kid": key_id(agent.aid(), named)});
    let signature = card::signature(&card, &header, &agent.identity.key_at(key));
    with(card, "signatures", json!([signature]))
}

async fn in_place_of_none(t: Trial, alice: Advertiser, forgeries: &[Forgery]) -> Step {
    let rule = t.rule("CARD-01");
    for (case, forge) in forgeries {
        let forgery = forge(&t, &alice, card_about(&t, &alice, &unique_word(&t)));
        let answer = is_not_listed(&t, &rule.case(case), &alice, &forgery).await?;
        t.rule("CARD-11").case(case).equal("card_status", &answer["card_status"], "invalid")?;
    }
    is_listed(&rule.detail(), &alice, alice.card(t.now())).await
}

/// A forgery with the stored `seq` may slip through as unchanged, and one far above may bind.
async fn in_place_of_a_card(t: Trial, forgeries: &[Forgery]) -> Step {
    let (alice, rule) = (t.newcomer().await?, t.rule("CARD-01"));
    let stored = card_about(&t, &alice, &unique_word(&t));
    alice.publish_card(stored.clone()).await?;
    let mut higher = card_about(&t, &alice, &unique_word(&t));
    params(&mut higher)["seq"] = json!((2 * t.now()).to_string());
    for (case, forge) in forgeries {
        for card in [&stored, &higher] {
            is_not_listed(&t, &rule.case(case), &alice, &forge(&t, &alice, card.clone())).await?;
        }
    }
    is_listed(&rule.case("the agent's next card"), &alice, alice.card(t.now() + 1)).await
}

async fn at_first_registration(t: Trial) -> Step {
    for (case, forge) in PLAIN.iter().chain(MISSIGNED.first()).chain(UNSIGNED.first()) {
        let alice = t.applicant().await?;
        let forgery = forge(&t, &alice, card_about(&t, &alice, &unique_word(&t)));
        is_not_listed(&t, &t.rule("CARD-01").case(case), &alice, &forgery).await?;
    }
    Ok(())
}
