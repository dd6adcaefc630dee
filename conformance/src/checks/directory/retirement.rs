//! No public route goes on showing what an agent has replaced, or what a retired key has signed.

use hubcheck_wire::b64;
use serde_json::Value;

use super::lookup::entries_of;
use super::steps::*;
use crate::checks::prelude::*;

pub(super) fn checks() -> Vec<Check> {
    let retiring = |way: &str, retire: fn(&Trial, &mut Agent) -> Request| {
        let id = format!("directory/retirement/by-{way}-leaves-nothing-of-the-key");
        Check::new(id, move |t| retired(t, retire)).proves(&["CARD-23.b", "KSN-13"]).newcomers()
    };
    vec![
        retiring("push", |t, agent| {
            agent.identity.rotate(Some(t.hub().aid()), t.now());
            agent.push()
        }),
        retiring("registration", |t, agent| {
            agent.identity.rotate(Some(t.hub().aid()), t.now());
            agent.registration(json!({"caps": ["echo"]}))
        }),
        retiring("deactivation", |t, agent| {
            agent.identity.deactivate(t.now());
            agent.push()
        }),
        Check::new("directory/retirement/card-moves-on-under-the-next-key", card_moves_on)
            .proves(&["CARD-20", "CARD-23.b"])
            .newcomers(),
        Check::new("directory/retirement/replaced-card-and-keys-are-gone", replaced)
            .proves(&["CARD-20", "KEYS-12.c"])
            .newcomers(),
    ]
}

/// The text of everything that the hub shows of one agent, by the place that shows it.
struct Face(Vec<(String, String)>);

impl Face {
    async fn of(t: &Trial, rule: &Judge, agent: &Agent, word: &str) -> Step<Self> {
        let routes = [Route::Agent, Route::AgentKeys, Route::A2aCard, Route::AgentJwks];
        let own = routes.map(|route| Request::about(route, agent.aid()));
        let listings = [agents(format!("q={}", agent.aid())), a2a_agents(format!("skill={word}"))];
        let mut places = Vec::new();
        for request in own.into_iter().chain(listings) {
            places.push((request.summary(), t.send(request).await?.json().to_string()));
        }
        for entry in entries_of(t, rule, agent).await? {
            let card = String::from_utf8_lossy(entry.card.as_deref().unwrap_or_default());
            let notice = b64::encode(entry.notice.as_deref().unwrap_or_default());
            places.push((
                "the directory".to_owned(),
                format!("{} {card} {notice}", b64::encode(&entry.keys)),
            ));
        }
        Ok(Self(places))
    }

    fn lacks(&self, rule: &Judge, what: &str, text: &str) -> Step {
        let showing = self.0.iter().filter(|(_, shown)| shown.contains(text));
        let places: Vec<_> = showing.map(|(place, _)| place.as_str()).collect();
        rule.holds(
            places.is_empty(),
            format!("no {what}"),
            format!("that in {}", places.join(", ")),
        )
    }
}

/// What tells a signed card from any other, however a hub writes it.
fn signature_of(card: &Value) -> &str {
    card["signatures"][0]["signature"].as_str().unwrap_or_default()
}

/// A newcomer with a card about `word`. It has been read everywhere, so any cache holds it.
async fn advertiser(t: &Trial, rule: &Judge, word: &str) -> Step<(Agent, Value)> {
    let alice = t.newcomer().await?;
    let card = card_about(t, &alice, word);
    alice.publish_card(card.clone()).await?;
    Face::of(t, rule, &alice, word).await?;
    let card = alice.signed_card(card);
    Ok((alice, card))
}

async fn retired(t: Trial, retire: fn(&Trial, &mut Agent) -> Request) -> Step {
    let (word, rule) = (unique_word(&t), t.rule("CARD-23.b"));
    let (mut alice, card) = advertiser(&t, &rule, &word).await?;
    let (keys, key) = (alice.signed_keys(alice.key_set()), alice.identity.key().public());
    let page = t.call(page_of(&alice)).await?;
    let notice = page["agent"]["key_state_notice"].as_str().unwrap_or("no notice");

    t.call(retire(&t, &mut alice)).await?;
    for case in ["at once", "with a new key set"] {
        let (face, rule) = (Face::of(&t, &rule, &alice, &word).await?, rule.case(case));
        face.lacks(&rule, "card of the retired key", signature_of(&card))?;
        face.lacks(&rule, "key set of the retired key", &keys)?;
        face.lacks(&rule, "retired key", &format!("\"{}\"", b64::encode(key)))?;
        face.lacks(&t.rule("KSN-13").case(case), "notice for the retired key", notice)?;
        if alice.identity.kel().is_deactivated() {
            break;
        }
        alice.renew_keys().await?;
    }
    Ok(())
}

async fn card_moves_on(t: Trial) -> Step {
    let (word, rule) = (unique_word(&t), t.rule("CARD-20"));
    let (mut alice, old) = advertiser(&t, &rule, &word).await?;
    alice.rotate().await?;
    let mut earlier = card_about(&t, &alice, &unique_word(&t));
    params(&mut earlier)["seq"] = json!("1");
    is_not_listed(&t, &t.rule("CARD-23.b").case("the old card again"), &alice, &old).await?;
    is_not_listed(&t, &rule.case("a lower seq"), &alice, &alice.signed_card(earlier)).await?;
    is_listed(&rule.case("a higher seq"), &alice, with_next_seq(&t, card_about(&t, &alice, &word)))
        .await
}

async fn replaced(t: Trial) -> Step {
    let (word, rule) = (unique_word(&t), t.rule("CARD-20"));
    let (mut alice, old) = advertiser(&t, &rule, &word).await?;
    is_listed(&rule, &alice, with_next_seq(&t, card_about(&t, &alice, &word))).await?;
    Face::of(&t, &rule, &alice, &word).await?.lacks(&rule, "replaced card", signature_of(&old))?;

    let rule = t.rule("KEYS-12.c");
    for route in [Route::PublishKeys, Route::Register] {
        let (old, set) = (alice.signed_keys(alice.key_set()), alice.next_key_set());
        let members = json!({"enc_keys": alice.signed_keys(&set), "prev_seq": alice.key_set().seq});
        t.call(if route == Route::Register {
            alice.registration(members)
        } else {
            alice.publication(&set)
        })
        .await?;
        alice.adopt(set);
        Face::of(&t, &rule, &alice, &word).await?.lacks(
            &rule.case(route),
            "replaced key set",
            &old,
        )?;
    }
    Ok(())
}

/// The card with a `seq` above that of any which [`card_about`] has made.
fn with_next_seq(t: &Trial, mut card: Value) -> Value {
    params(&mut card)["seq"] = json!((t.now() + 1).to_string());
    card
}
