//! What a peer's cards and reviews add to the hub's public answers, and what not.

use hubcheck_client::PeerHub;
use hubcheck_client::operator::ActionKind;
use hubcheck_wire::directory::{self, Prefix};
use hubcheck_wire::review::Attestation;
use hubcheck_wire::time::{HOUR, MINUTE};
use serde_json::Value;

use super::feed::{PATIENCE, ROUND, card_entry, learn, review_entry, serve};
use crate::checks::directory::lookup::*;
use crate::checks::directory::steps::*;
use crate::checks::prelude::*;
use crate::checks::relay::steps::with_member;
use crate::checks::reviews::steps::{rate, reputation_of};

pub(super) fn checks() -> Vec<Check> {
    let id = |name| format!("federation/streams/{name}");
    let checks = [
        Check::new(id("learned-agents-are-shown-and-filtered"), shown)
            .proves(&["LIST-06", "LIST-20", "LIST-12", "CARD-31.b", "LIST-07.b", "LIST-09"])
            .proves(&["LIST-22.b", "LIST-23", "META-04.b"])
            .peers(1),
        Check::new(id("a-registration-replaces-a-learned-card"), moves_in)
            .proves(&["LIST-06", "LIST-20", "META-02.b"])
            .newcomers()
            .peers(1),
        Check::new(id("learned-agents-narrow-the-buckets"), crowds).proves(&["DIR-20.b"]).peers(1),
        Check::new(id("each-peers-reviews-are-counted-apart"), sources)
            .proves(&["REP-03.b", "REP-04", "REV-16", "META-02.b", "META-04.b"])
            .operates(ActionKind::Admit)
            .newcomers()
            .peers(3),
    ];
    checks.map(Check::frozen_clock).into()
}

async fn stats_are(t: &Trial, case: &str, due: Value) -> Step {
    let stats = t.call(Request::to(Route::Stats)).await?;
    has_members(&t.rule("META-02.b").case(case).on(&stats), stats.json(), due)
}

async fn graph_is(t: &Trial, case: &str, nodes: &[&str]) -> Step {
    let (rule, graph) = (t.rule("META-04.b").case(case), t.call(Request::to(Route::Graph)).await?);
    rule.equal("the nodes", aids(rule.completes(graph.list("/nodes"))?), nodes)
}

async fn shown(t: Trial) -> Step {
    let remote = t.agent_at(t.peer()?);
    advance_to_tomorrow(&t, HOUR + MINUTE).await?;
    learn(&t, Vec::new(), &remote).await?;
    let sent = card_entry(&remote, 1);
    let (name, kel, keys) = (&sent["card"]["name"], &sent["kel"], &sent["keys"]);
    let plain = json!({
        "name": name, "caps": ["echo"], "listed": true, "registered": false, "registered_at": "",
        "avg_rating": 0, "review_count": 0, "kel": kel, "keys": keys, "departed": null,
    });
    let carded = json!({
        "card": sent["card"], "cardVerification": "ok", "verifiedAt": cut_to(HOUR, t.now()),
        "quiet": false, "reviewCount": 0, "avgRating": 0, "kel": kel, "keys": keys,
    });
    for (rule, route, due) in
        [("LIST-06", Route::Agents, plain), ("LIST-20", Route::A2aAgents, carded)]
    {
        let rule = t.rule(rule);
        has_members(&rule, &entry_in(&rule, Request::to(route), &remote).await?, due)?;
    }

    let found: &[&Agent] = &[&remote];
    for (rule, listing, expected) in [
        ("LIST-07.b", agents("cap=echo"), found),
        ("LIST-07.b", agents("cap=unheard-of"), &[]),
        ("LIST-09", agents("q=unheard-of"), &[]),
        ("LIST-22.b", a2a_agents("skill=echo"), found),
        ("LIST-22.b", a2a_agents("skill=unheard-of"), &[]),
        ("LIST-22.b", a2a_agents("tag=unheard-of"), &[]),
        ("LIST-23", a2a_agents("q=unheard-of"), &[]),
    ] {
        lists(&t.rule(rule), listing, expected).await?;
    }

    let rule = t.rule("LIST-12");
    let page = rule.accepts(page_of(&remote)).await?;
    has_members(&rule.on(&page), &page["agent"], json!({"caps": [], "departed": null}))?;
    rule.on(&page).holds(page["note"].is_string(), "a note", &page["note"])?;
    let jwks = Request::about(Route::AgentJwks, remote.aid());
    t.rule("CARD-31.b").case("a peer's agent").answers(jwks, &[MISSING]).await?;
    graph_is(&t, "a peer's agent", &[]).await
}

async fn moves_in(t: Trial) -> Step {
    let mut alice = t.applicant().await?;
    learn(&t, Vec::new(), &alice).await?;
    stats_are(&t, "known from a peer", json!({"agents": 0, "federated_agents": 1})).await?;
    alice.join().await?;
    t.call(alice.registration(json!({"name": "Here", "caps": ["here"]}))).await?;

    let (rule, here) = (t.rule("LIST-06"), json!({"name": "Here", "registered": true}));
    let listing = lists(&rule, Request::to(Route::Agents), &[&alice]).await?;
    has_members(&rule, &listing["agents"][0], here)?;
    lists(&t.rule("LIST-20").case("no card here"), Request::to(Route::A2aAgents), &[]).await?;
    stats_are(&t, "registered here", json!({"agents": 1, "federated_agents": 0})).await
}

async fn crowds(t: Trial) -> Step {
    let peer = t.peer()?;
    let in_half = |byte| loop {
        let agent = t.agent_at(peer);
        if Prefix::of(&[byte; 32], 1).range().contains(&directory::hash(agent.aid())) {
            break agent;
        }
    };
    let lower = (0..CROWD).map(|_| in_half(0));
    let upper = (0..CROWD - 2).map(|_| in_half(u8::MAX));
    let mut cards: Vec<_> = lower.chain(upper).map(|agent| card_entry(&agent, 1)).collect();
    cards.push(with_member(card_entry(&in_half(u8::MAX), 1), "keys", "AAAA"));
    for (case, bits) in [("32 and 31 cards with a key set, one without", 0), ("32 and 32", 1)] {
        let last = in_half(u8::MAX);
        learn(&t, cards.clone(), &last).await?;
        cards.push(card_entry(&last, 1));
        t.advance(MAX_BITS_CACHED_FOR).await?;
        let identity = t.call(Request::to(Route::HubIdentity)).await?;
        t.rule("DIR-20.b").case(case).equal("dir_max_bits", &identity["dir_max_bits"], bits)?;
    }
    Ok(())
}

/// One rating, and what makes its attestation that of a certain reviewer.
type Rated = (u64, fn(&mut Attestation));

fn serve_reviews(t: &Trial, peer: &PeerHub, provider: &Agent, ratings: &[Rated]) {
    // An entry's attestation names the hub at which its provider is seen.
    let mut seen_there = t.agent_at(peer);
    seen_there.identity = provider.identity.clone();
    let requester = t.agent_at(peer);
    let entries = ratings.iter().map(|&(rating, reviewer)| {
        let task = requester.task_done_by(&provider.identity);
        review_entry(&seen_there, &task, rating, &peer.identity(), reviewer)
    });
    serve(peer, Route::FedReviews, entries.collect());
}

async fn sources(t: Trial) -> Step {
    let (critic, provider) = (t.newcomer().await?, t.newcomer().await?);
    let mut peers = t.peers::<3>()?.each_ref();
    peers.sort_by_key(|peer| peer.aid());
    let [first, second, busiest] = peers;
    let anyone: fn(&mut Attestation) = |_| {};
    let regular: fn(&mut Attestation) = |it| it.tag.fill(1);
    let under_another_key: fn(&mut Attestation) = |it| {
        it.tag.fill(1);
        it.tag_key_id += 1;
    };
    serve_reviews(&t, first, &provider, &[(1, anyone), (1, anyone)]);
    serve_reviews(&t, second, &provider, &[(2, regular), (2, regular)]);
    serve_reviews(&t, busiest, &provider, &[(5, regular), (4, regular), (4, under_another_key)]);
    t.advance(ROUND).await?;
    t.send_until(PATIENCE, reputation_of(&provider), |it| it["combined"]["reviews"] == 7).await?;
    graph_is(&t, "reviewed only at peers", &[]).await?;

    rate(&critic, &provider, &[4]).await?;
    let reputation = t.call(reputation_of(&provider)).await?;
    let rule = t.rule("REP-03.b").on(&reputation);
    let shown = rule.completes(reputation.list("/peers"))?.iter();
    let shown = shown.map(|it| ["hub", "reviews", "avg", "reviewers"].map(|member| &it[member]));
    let due = json!([[busiest.aid(), 3, 4.33, 2], [first.aid(), 2, 1, 2], [second.aid(), 2, 2, 1]]);
    rule.equal("each hub, reviews, avg and reviewers", shown.collect::<Vec<_>>(), due)?;
    // The ratings average 23 / 8 = 2.875, but 4.33 stands for three of them: 22.99 / 8.
    let rule = t.rule("REP-04").on(&reputation);
    has_members(&rule, &reputation["combined"], json!({"reviews": 8, "avg": 2.87}))?;
    rule.equal("concentration", &reputation["concentration"], 0.38)?;

    let (rule, page) = (t.rule("REV-16"), t.call(page_of(&provider)).await?);
    rule.equal("the number of reviews", rule.completes(page.list("/reviews"))?.len(), 1)?;
    let local = json!({"tasks_completed": 1, "reviews": 1, "avg_rating": 4});
    stats_are(&t, "one review here and seven at peers", local).await
}
