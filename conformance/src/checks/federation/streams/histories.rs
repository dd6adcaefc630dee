//! Pulled entries, weighed against what the hub holds and against their optional members.

use hubcheck_wire::b64;

use super::feed::{
    PATIENCE, ROUND, Streams, card_entry, card_of, cursor_of, is_listed, learn, listed,
    review_entry, serve, withdrawal,
};
use crate::checks::federation::steps::*;
use crate::checks::prelude::*;

const ELSEWHERE: &str = "https://home.example";

pub(super) fn checks() -> Vec<Check> {
    let id = |name| format!("federation/streams/{name}");
    let checks = [
        Check::new(id("key-sets-only-move-forward"), key_sets)
            .proves(&["FSYNC-10.b", "FSYNC-10.a"]),
        Check::new(id("home-has-fallbacks"), homes).proves(&["FSYNC-12"]),
        Check::new(id("reviews-need-the-held-history"), providers)
            .proves(&["FSYNC-14", "FSYNC-08"]),
        Check::new(id("reviews-wait-for-the-peers-key"), waits).proves(&["FSYNC-14"]),
    ];
    let forward =
        Check::new(id("cards-only-move-forward"), successors).proves(&["FSYNC-10.b", "FSYNC-10.a"]);
    let checks = checks.into_iter().map(|check| check.peers(1)).chain([forward.peers(2)]);
    checks.map(Check::frozen_clock).collect()
}

/// Has the hub read `entries`, which a last card of another agent proves.
async fn offer(t: &Trial, entries: Vec<Value>) -> Step {
    learn(t, entries, &t.agent_at(t.peer()?)).await
}

/// What lies between the card that the hub holds and the next one.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Way {
    SamePeer,
    AnotherPeer,
    AfterWithdrawal,
}

async fn successors(t: Trial) -> Step {
    let [home, other] = t.peers()?;
    // Each case has a card 2 and then another, as (rotation, seq): rotations 1 and 2 are rivals.
    let cases = [
        ("a higher seq", 0, (0, 3), true),
        ("a lower seq", 0, (0, 1), false),
        ("another card of the same seq", 0, (0, 2), false),
        ("a longer history", 0, (1, 3), true),
        ("a longer history and a lower seq", 0, (1, 1), false),
        ("a shorter history", 1, (0, 3), false),
        ("a forked history", 1, (2, 3), false),
    ];
    let (mut first, mut from_home, mut from_other, mut expected) = (vec![], vec![], vec![], vec![]);
    for way in [Way::SamePeer, Way::AnotherPeer, Way::AfterWithdrawal] {
        for (name, held, offered, replaces) in cases {
            let mut agent = t.agent_at(home);
            let inception = agent.identity.clone();
            let [held, offered] =
                [((held, 2), "held"), (offered, "offered")].map(|((rotation, seq), name)| {
                    agent.identity = match rotation {
                        0 => inception.clone(),
                        later => rotated(&inception, Some(home.aid()), t.now() + later),
                    };
                    let card = agent.signed_card(with_member(agent.card(seq), "name", name));
                    with_member(card_entry(&agent, seq), "card", card)
                });
            // A hub may keep a card with the peer that it first came from.
            let rule = t.rule("FSYNC-10.b").case(format!("{name}, {way:?}"));
            let rule = if replaces && way == Way::AnotherPeer { rule.detail() } else { rule };
            let kept = (way != Way::AfterWithdrawal).then_some(&held);
            let due = if replaces { Some(&offered) } else { kept }.map(|it| it["card"].clone());
            expected.push((rule, card_of(&agent), due));
            first.push(held);
            match way {
                Way::SamePeer => from_home.push(offered),
                Way::AnotherPeer => from_other.push(offered),
                Way::AfterWithdrawal => from_home.extend([withdrawal(home, &agent), offered]),
            }
        }
    }
    let (mut home, mut other) = (Streams::open(&t, home).await?, Streams::open(&t, other).await?);
    let page = t.rule("FSYNC-10.a");
    home.offer_cards(&page, first).await?;
    other.offer_cards(&page, from_other).await?;
    home.offer_cards(&page, from_home).await?;
    for (rule, request, due) in expected {
        let card = t.send(request).await?;
        rule.equal("the card", card.is_ok().then(|| card.json()), due)?;
    }
    Ok(())
}

async fn key_sets(t: Trial) -> Step {
    let (mut streams, page) = (Streams::open(&t, t.peer()?).await?, t.rule("FSYNC-10.a"));
    let [renewed, rolled_back] = [(); 2].map(|()| t.agent_at(streams.peer));
    let old = |agent: &Agent| agent.signed_keys(agent.key_set());
    let newer = |agent: &Agent| {
        with_member(card_entry(agent, 1), "keys", agent.signed_keys(&agent.next_key_set()))
    };
    let renewal = newer(&renewed);
    streams.offer_cards(&page, vec![card_entry(&renewed, 1), newer(&rolled_back)]).await?;
    let later = vec![renewal.clone(), card_entry(&rolled_back, 1)];
    streams.offer_cards(&page, later).await?;

    let rule = t.rule("FSYNC-10.b");
    rule.case("after a renewal").equal(
        "the old keys are listed",
        is_listed(&t, &old(&renewed)).await?,
        false,
    )?;
    rule.case("offered again").equal(
        "the old keys are listed",
        is_listed(&t, &old(&rolled_back)).await?,
        false,
    )?;
    let listing = t.call(Request::to(Route::Agents)).await?;
    rule.detail().equal("keys", listed(&listing, &renewed, "keys"), &renewal["keys"])
}

async fn homes(t: Trial) -> Step {
    let peer = t.peer()?;
    let cases = [
        ("a relay interface", true, ELSEWHERE, peer.url()),
        ("the entry's home", false, ELSEWHERE, ELSEWHERE),
        ("a home of another scheme", false, "ftp://home.example", peer.url()),
        ("no home", false, "", peer.url()),
    ];
    let agents = cases.map(|_| t.agent_at(peer));
    let entries = agents.iter().zip(cases).map(|(agent, (_, has_relay, home, _))| {
        let mut card = agent.card(1);
        if !has_relay {
            card["supportedInterfaces"][0]["protocolBinding"] = "JSONRPC".into();
        }
        with_member(
            with_member(card_entry(agent, 1), "card", agent.signed_card(card)),
            "home",
            home,
        )
    });
    offer(&t, entries.collect()).await?;
    let listing = t.call(Request::to(Route::Agents)).await?;
    agents.iter().zip(cases).try_for_each(|(agent, (name, .., home))| {
        t.rule("FSYNC-12").case(name).equal("home_hub", listed(&listing, agent, "home_hub"), home)
    })
}

/// Lets a round pass, and reads the provider's reputation once it has `count` reviews.
async fn reputation(t: &Trial, provider: &Agent, count: u64) -> Step<Reply> {
    t.advance(ROUND).await?;
    let request = Request::about(Route::Reputation, provider.aid());
    t.send_until(PATIENCE, request, |it| it["combined"]["reviews"].as_u64() >= Some(count)).await
}

async fn providers(t: Trial) -> Step {
    let peer = t.peer()?;
    let (mut provider, reviewer) = (t.agent_at(peer), t.agent_at(peer));
    let shorter = provider.kel_text();
    let [held, fork] =
        [1, 2].map(|later| rotated(&provider.identity, Some(peer.aid()), t.now() + later));
    provider.identity = held;
    offer(&t, vec![card_entry(&provider, 1)]).await?;

    let offering = |rating, kel: String| {
        let task = reviewer.task_done_by(&provider.identity);
        with_member(
            review_entry(&provider, &task, rating, &peer.identity(), |_| {}),
            "provider_kel",
            kel,
        )
    };
    let entries = vec![offering(1, b64::encode(fork.kel_bytes())), offering(4, shorter), json!({})];
    let last = entries.len();
    serve(peer, Route::FedReviews, entries);
    let combined = &reputation(&t, &provider, 1).await?["combined"];
    let figures = ["reviews", "avg"].map(|member| combined[member].as_f64());
    let (rule, has_fork) = (t.rule("FSYNC-14"), figures[0] > Some(0.0) && figures[1] != Some(4.0));
    rule.holds(!has_fork, "no review under a forked history", combined)?;
    rule.detail().equal("reviews, avg", figures, [1.0, 4.0])?;

    reputation(&t, &provider, 1).await?;
    let cursor = peer.received_at(Route::FedReviews).last().map(cursor_of);
    t.rule("FSYNC-08").equal("the cursor of the next pull", cursor, last)
}

async fn waits(t: Trial) -> Step {
    let (peer, rule) = (t.peer()?, t.rule("FSYNC-14"));
    let (provider, reviewer) = (t.agent_at(peer), t.agent_at(peer));
    offer(&t, vec![card_entry(&provider, 1)]).await?;
    let next = rotated(&peer.identity(), None, t.now());
    let entries = [&peer.identity(), &next].map(|attester| {
        review_entry(&provider, &reviewer.task_done_by(&provider.identity), 5, attester, |_| {})
    });
    serve(peer, Route::FedReviews, entries.into());
    let counted = reputation(&t, &provider, 1).await?["combined"]["reviews"].as_u64();
    rule.within("reviews before the key is served", counted.unwrap_or_default(), ..=1)?;
    peer.assume(next);
    rule.detail().equal(
        "reviews afterwards",
        &reputation(&t, &provider, 2).await?["combined"]["reviews"],
        2,
    )
}
