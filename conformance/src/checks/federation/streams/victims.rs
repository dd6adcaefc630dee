//! A peer whose streams speak of what is a local agent's or another peer's.

use super::feed::{ROUND, Streams, card_entry, card_of, is_listed, withdrawal};
use crate::checks::federation::steps::*;
use crate::checks::prelude::*;

pub(super) fn checks() -> Vec<Check> {
    let id = |name| format!("federation/streams/{name}");
    let checks = [
        Check::new(id("local-agents-keep-their-cards"), keeps_local)
            .proves(&["FSYNC-10.c", "FSYNC-10.a"]),
        Check::new(id("a-departed-agents-history-still-binds"), departed)
            .proves(&["FSYNC-10.b", "FSYNC-10.a"]),
        Check::new(id("only-its-own-hub-withdraws-a-card"), withdraws)
            .proves(&["FSYNC-13", "FSYNC-10.a"]),
        Check::new(id("no-peer-holds-up-another"), independent).proves(&["FSYNC-08.b"]),
    ];
    checks.map(|check| check.peers(2).frozen_clock()).into()
}

/// What the two listings and the card stream say of the agent's card and keys.
async fn publicity(t: &Trial, agent: &Agent) -> Step<Value> {
    let stream = t.call(from_peer(t, t.peer()?, Request::to(Route::FedCards))).await?;
    let cards = stream["cards"].as_array().into_iter().flatten();
    let mut shown: Vec<_> = cards.map(|it| json!([it["card"], it["kel"], it["keys"]])).collect();
    for route in [Route::Agents, Route::A2aAgents] {
        let listing = t.call(Request::to(route)).await?;
        let own = listing.list("/agents")?.iter().filter(|it| it["aid"] == agent.aid());
        let members = ["name", "card", "kel", "keys", "home_hub", "homeHub"];
        shown.extend(own.map(|it| json!(members.map(|member| &it[member]))));
    }
    Ok(shown.into())
}

async fn keeps_local(t: Trial) -> Step {
    let [first, second] = t.peers()?;
    let (mut first, second) = (Streams::open(&t, first).await?, Streams::open(&t, second).await?);
    let ((bob, _), cardless) = (victim(&t).await?, t.newcomer().await?);
    bob.set_visibility("federated").await?;
    let mut before = Vec::new();
    for agent in [&bob, &cardless] {
        before.push((agent, Holdings::of(&t, agent).await?, publicity(&t, agent).await?));
    }

    first.offer_cards(&t.rule("FSYNC-10.a"), vec![withdrawal(first.peer, &bob)]).await?;
    first
        .end_with(with_member(card_entry(&bob, 2), "keys", bob.signed_keys(&bob.next_key_set())))
        .await?;
    second.end_with(card_entry(&cardless, 1)).await?;
    let rule = t.rule("FSYNC-10.c");
    for (agent, held, shown) in before {
        held.untouched(&t, agent, &rule).await?;
        rule.equal("the listings and the card stream", publicity(&t, agent).await?, shown)?;
    }
    Ok(())
}

async fn departed(t: Trial) -> Step {
    let mut streams = Streams::open(&t, t.peer()?).await?;
    let (mut entries, mut agents) = (Vec::new(), Vec::new());
    for is_fork in [false, true] {
        let mut agent = t.newcomer().await?;
        let mut outdated = t.agent_at(streams.peer);
        outdated.identity = agent.identity.clone();
        for _ in 0..2 * u8::from(is_fork) {
            outdated.identity.rotate(Some(streams.peer.aid()), t.now());
        }
        entries.push(card_entry(&outdated, 1));
        agent.rotate().await?;
        agent.leave().await?;
        agents.push((if is_fork { "a longer fork" } else { "a shorter history" }, agent));
    }
    streams.offer_cards(&t.rule("FSYNC-10.a"), entries).await?;
    for (name, agent) in agents {
        let rule = t.rule("FSYNC-10.b").case(name);
        rule.answers(card_of(&agent), &[Answer::AnyRefusal]).await?;
        let history = t.call(Request::about(Route::AgentKel, agent.aid())).await?;
        rule.equal("the history kept", &history["kel"], agent.kel_text())?;
    }
    Ok(())
}

async fn withdraws(t: Trial) -> Step {
    let [home, other] = t.peers()?;
    let (agent, neighbour) = (t.agent_at(home), t.agent_at(home));
    let (mut home, mut other) = (Streams::open(&t, home).await?, Streams::open(&t, other).await?);
    let (rule, page) = (t.rule("FSYNC-13"), t.rule("FSYNC-10.a"));
    home.offer_cards(&page, vec![card_entry(&agent, 2), card_entry(&neighbour, 1)]).await?;
    let was_listed = is_listed(&t, agent.aid()).await?;

    // Neither a card that is refused nor the home's URL makes the other peer its source.
    let meddling =
        vec![withdrawal(other.peer, &agent), card_entry(&agent, 1), withdrawal(home.peer, &agent)];
    other.offer_cards(&page, meddling).await?;
    let meddled = rule.case("withdrawn by another peer");
    is_served(&t, &meddled, card_of(&agent)).await?;
    meddled.equal("listed", is_listed(&t, agent.aid()).await?, was_listed)?;

    let before = t.call(Request::to(Route::Stats)).await?["federated_agents"].clone();
    home.offer_cards(&page, vec![withdrawal(home.peer, &agent), card_entry(&agent, 1)]).await?;
    let gone = rule.case("withdrawn, then an older card");
    gone.answers(card_of(&agent), &[Answer::Status(Reason::NotFound.status())]).await?;
    gone.equal("listed", is_listed(&t, agent.aid()).await?, false)?;
    is_served(&t, &rule.case("another agent of that peer"), card_of(&neighbour)).await?;
    // The offer has added one agent of its own.
    rule.detail().equal(
        "federated_agents",
        &t.call(Request::to(Route::Stats)).await?["federated_agents"],
        before,
    )?;

    home.offer_cards(&page, vec![card_entry(&agent, 3)]).await?;
    rule.case("a newer card").accepts(card_of(&agent)).await.map(drop)
}

async fn independent(t: Trial) -> Step {
    // The hostile peer is the first, which a hub may ask before the other.
    let [hostile, honest] = t.peers()?;
    let mut honest = Streams::open(&t, honest).await?;
    let shapeless = json!([null, 1, {}, {"format": "a2a-card/1", "card": [], "kel": ""}, {"format": "withdrawal/1"}]);
    let far = |seq: u64| {
        let card = with_member(card_entry(&t.agent_at(hostile), 1), "fed_seq", seq);
        (200, seq, json!([card]))
    };
    for (name, (status, cursor, entries)) in [
        ("a failure", (500, 0, json!([]))),
        ("no list", (200, 0, json!("none"))),
        ("entries of no shape", (200, 0, shapeless)),
        ("a far cursor", far(i64::MAX.unsigned_abs())),
        ("the last cursor", far(u64::MAX)),
    ] {
        for (route, list) in [(Route::FedCards, "cards"), (Route::FedReviews, "reviews")] {
            hostile.always(
                route,
                PeerAnswer::ok(json!({"cursor": cursor, list: entries})).status(status),
            );
        }
        t.advance(ROUND).await?;
        let (rule, agent) = (t.rule("FSYNC-08.b").case(name), t.agent_at(honest.peer));
        honest.offer_cards(&rule, vec![card_entry(&agent, 1)]).await?;
        is_served(&t, &rule, card_of(&agent)).await?;
    }
    Ok(())
}
