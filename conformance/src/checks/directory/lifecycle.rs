//! What registering again, rotating and leaving do to an agent's public face.

use serde_json::Value;

use super::lookup::*;
use super::steps::*;
use crate::checks::prelude::*;

pub(super) fn checks() -> Vec<Check> {
    let rotating = |way: &str, request: fn(&Agent) -> Request| {
        Check::new(format!("directory/rotation/by-{way}-delists"), move |t| rotation(t, request))
            .proves(&["PUSH-12.c", "CARD-23", "KSN-14", "CARD-30.b"])
            .newcomers()
    };
    vec![
        advertising("directory/registration/replaces-what-it-says", 5, registering_again)
            .proves(&["REG-31", "REG-32"]),
        rotating("push", Agent::push),
        rotating("registration", |agent| agent.registration(json!({}))),
        Check::new("directory/departure/leaves-no-listing", departure)
            .proves(&["LEAVE-03", "LIST-12", "CARD-31.b"])
            .newcomers(),
    ]
}

async fn registering_again(t: Trial, alice: Advertiser) -> Step {
    // What a registration says, and then its name and caps and its summary and readme.
    for (said, (name, caps), (summary, readme)) in [
        (
            json!({"name": "One", "caps": ["a", "b"], "summary": "s", "readme": "r"}),
            ("One", json!(["a", "b"])),
            (Some("s"), Some("r")),
        ),
        (json!({"caps": ["c"]}), ("", json!(["c"])), (Some("s"), Some("r"))),
        (json!({"name": "Two", "summary": "t"}), ("Two", Value::Null), (Some("t"), None)),
        (json!({"readme": "u"}), ("", Value::Null), (None, Some("u"))),
        (json!({"summary": "", "readme": ""}), ("", Value::Null), (None, Some("u"))),
    ] {
        t.call(alice.registration(said.clone())).await?;
        let (page, rule) = (t.call(page_of(&alice)).await?, t.rule("REG-31").case(&said));
        rule.equal("name", &page["agent"]["name"], name)?;
        rule.equal("caps", &page["agent"]["caps"], caps)?;
        let profile = json!({"summary": summary, "readme": readme});
        has_members(&t.rule("REG-32").case(said), &page["agent"], profile)?;
    }
    t.call(alice.signed(Route::Profile).json(json!({}))).await.map(drop)
}

/// The agent is in no listing and not in the directory, and has no card.
async fn is_gone(t: &Trial, rule: &Judge, agent: &Agent, word: &str) -> Step {
    lists(rule, agents(format!("q={}", agent.aid())), &[]).await?;
    lists(rule, a2a_agents(format!("skill={word}")), &[]).await?;
    serves_no_card(rule, agent).await?;
    is_not_filed(t, rule, agent).await
}

async fn rotation(t: Trial, announce: fn(&Agent) -> Request) -> Step {
    let (mut alice, word) = (t.newcomer().await?, unique_word(&t));
    let card = card_about(&t, &alice, &word);
    alice.publish_card(card.clone()).await?;
    t.call(alice.signed(Route::Profile).json(json!({"summary": "s"}))).await?;
    let (rule, delisting) = (t.rule("PUSH-12.c"), t.rule("CARD-23"));
    let before = is_filed(&t, &rule, &alice, Some(&alice.signed_card(card.clone()))).await?;

    alice.identity.rotate(Some(t.hub().aid()), t.now());
    t.call(announce(&alice)).await?;
    is_gone(&t, &rule, &alice, &word).await?;

    alice.renew_keys().await?;
    let listed = entry_in(&rule, agents(format!("q={}", alice.aid())), &alice).await?;
    let after = is_filed(&t, &delisting, &alice, None).await?;
    let old_notice = before.notice.as_ref().map(hubcheck_wire::b64::encode);
    let is_stale = before.notice.is_some()
        && (after.notice == before.notice || listed["key_state_notice"] == json!(old_notice));
    t.rule("KSN-14").holds(!is_stale, "no notice of the retired key", "that notice")?;
    serves_no_card(&delisting, &alice).await?;
    lists(&delisting, a2a_agents(format!("skill={word}")), &[]).await?;

    let earlier = offer(&alice, &alice.signed_card(alice.card(1)));
    has_card_status(&delisting.case("a lower seq"), earlier, "conflict").await?;
    let resigned = alice.signed_card(card);
    has_card_status(&delisting, offer(&alice, &resigned), "unchanged").await?;
    lists(&delisting, a2a_agents(format!("skill={word}")), &[&alice]).await?;
    is_filed(&t, &delisting, &alice, Some(&resigned)).await?;

    // This time the card comes with the rotation, and no key set does.
    alice.identity.rotate(Some(t.hub().aid()), t.now());
    let resigned = alice.signed_card(resigned);
    has_card_status(&delisting, offer(&alice, &resigned), "unchanged").await?;
    lists(&rule.case("no key set"), a2a_agents(format!("skill={word}")), &[]).await?;
    serves_card(&t.rule("CARD-30.b").case("no key set"), &alice, resigned).await.map(drop)
}

async fn departure(t: Trial) -> Step {
    let (mut alice, word, rule) = (t.newcomer().await?, unique_word(&t), t.rule("LEAVE-03"));
    let card = alice.signed_card(card_about(&t, &alice, &word));
    let described = json!({"summary": "s", "readme": "r", "a2a_card": card});
    t.call(alice.registration(described)).await?;
    is_filed(&t, &rule, &alice, Some(&card)).await?;
    alice.mail().await?;

    alice.leave().await?;
    is_gone(&t, &rule, &alice, &word).await?;
    t.rule("LIST-12").answers(page_of(&alice), &[MISSING]).await?;
    let jwks = Request::about(Route::AgentJwks, alice.aid());
    t.rule("CARD-31.b").answers(jwks, &[MISSING]).await?;

    alice.join().await?;
    let blank = json!({"name": "", "listed": false, "summary": null, "readme": null});
    has_members(&rule, &t.call(page_of(&alice)).await?["agent"], blank)?;
    is_filed(&t, &rule, &alice, None).await?;
    let earlier = offer(&alice, &alice.signed_card(alice.card(1)));
    has_card_status(&rule.case("a lower seq"), earlier, "ok").await.map(drop)
}
