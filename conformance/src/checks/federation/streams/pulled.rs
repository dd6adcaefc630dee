//! What the hub makes of a peer's streams.

use hubcheck_client::PeerAnswer;
use hubcheck_wire::identity::Identity;
use hubcheck_wire::review::Attestation;
use hubcheck_wire::signed::Statement;
use serde_json::Value;

use super::feed::{
    PATIENCE, ROUND, card_after_round, card_entry, card_of, cursor_of, learn, review_entry, serve,
};
use crate::checks::prelude::*;
use crate::checks::relay::steps::with_member;

const ROUNDS_PER_PASS: usize = 15;

pub(super) fn checks() -> Vec<Check> {
    let id = |name| format!("federation/streams/{name}");
    let checks = [
        Check::new(id("only-valid-cards-are-learned"), learns_cards)
            .proves(&["FSYNC-10.a", "FSYNC-08", "FSYNC-10.b", "FSYNC-12", "FSYNC-04.a"])
            .peers(1),
        Check::new(id("local-agents-keep-their-cards"), keeps_local)
            .proves(&["FSYNC-10.b"])
            .agents(1)
            .peers(1),
        Check::new(id("only-its-own-hub-withdraws-a-card"), withdraws)
            .proves(&["FSYNC-13"])
            .peers(2),
        Check::new(id("cards-are-read-again-from-the-start"), rereads)
            .proves(&["FSYNC-09", "FSYNC-08"])
            .peers(1),
        Check::new(id("a-failed-pull-changes-nothing"), ignores_failures)
            .proves(&["FSYNC-08"])
            .peers(1),
        Check::new(id("only-valid-reviews-are-counted"), learns_reviews)
            .proves(&["FSYNC-14", "FSYNC-15"])
            .peers(1),
    ];
    checks.map(Check::frozen_clock).into()
}

async fn learns_cards(t: Trial) -> Step {
    let peer = t.peer()?;
    let [forged, misfiled, unknown, keyless, good] = [(); 5].map(|()| t.agent_at(peer));
    let altered = |agent: &Agent, pointer: &str, value: Value| {
        let mut entry = card_entry(agent, 1);
        entry.pointer_mut(pointer).into_iter().for_each(|member| *member = value.clone());
        entry
    };
    let entries = vec![
        altered(&forged, "/card/name", "changed after signing".into()),
        altered(&misfiled, "/kel", forged.kel_text().into()),
        altered(&unknown, "/format", "a2a-card/9".into()),
        altered(&keyless, "/keys", "AAAA".into()),
        card_entry(&good, 1),
    ];
    serve(peer, Route::FedCards, entries);
    let card = card_after_round(&t, &good, true).await?;
    t.rule("FSYNC-08").holds(!peer.received_at(Route::FedCards).is_empty(), "a pull", "none")?;
    if peer.received_at(Route::FedCards).is_empty() {
        return Err(Stop::Violated);
    }

    let rule = t.rule("FSYNC-10.a");
    let known = rule.accepts(Request::about(Route::Agent, good.aid())).await?;
    for (name, agent) in [("a bad signature", &forged), ("another's history", &misfiled)] {
        rule.case(name).answers(card_of(agent), &[Answer::AnyRefusal]).await?;
    }
    let relayed = t.call(Request::to(Route::FedCards).signed_by(peer.signer(t.hub()))).await?;
    t.rule("FSYNC-04.a").equal("learned cards served on", &relayed["cards"], json!([]))?;
    let rule = t.rule("FSYNC-10.b");
    rule.case("an unknown format").answers(card_of(&unknown), &[Answer::Status(404)]).await?;
    rule.case("a bad key set").accepts(card_of(&keyless)).await?;

    let rule = t.rule("FSYNC-12");
    rule.equal("the card", card.json(), &card_entry(&good, 1)["card"])?;
    rule.on(&known).equal("home_hub", &known["agent"]["home_hub"], peer.url())?;
    for (route, home) in [(Route::Agents, "home_hub"), (Route::A2aAgents, "homeHub")] {
        let listing = t.call(Request::to(route)).await?;
        let listed = listing.list("/agents")?.iter().map(|entry| [&entry["aid"], &entry[home]]);
        rule.case(route).equal(
            "aid and home",
            listed.collect::<Vec<_>>(),
            [[good.aid(), peer.url()]],
        )?;
    }
    rule.equal("federated_agents", &t.call(Request::to(Route::Stats)).await?["federated_agents"], 1)
}

async fn ignores_failures(t: Trial) -> Step {
    let (peer, rule) = (t.peer()?, t.rule("FSYNC-08"));
    let agent = t.agent_at(peer);
    let page = json!({"cursor": 1, "cards": [with_member(card_entry(&agent, 1), "fed_seq", 1)]});
    peer.always(Route::FedCards, PeerAnswer::ok(page).status(Reason::Internal.status()));
    let card = card_after_round(&t, &agent, false).await?;
    rule.case("a card in a failed answer").answered(&card, &[Answer::AnyRefusal])?;
    serve(peer, Route::FedCards, vec![card_entry(&agent, 1)]);
    let card = card_after_round(&t, &agent, true).await?;
    rule.case("the same page, served well").answered(&card, &[Answer::Ok])
}

async fn keeps_local(t: Trial) -> Step {
    let (local, peer) = (t.agent().await?, t.peer()?);
    let (card, remote) = (local.card(1), t.agent_at(peer));
    local.publish_card(card.clone()).await?;
    serve(peer, Route::FedCards, vec![card_entry(&remote, 1), card_entry(&local, 2)]);
    card_after_round(&t, &remote, true).await?.ok()?;
    let served = t.call(card_of(&local)).await?;
    t.rule("FSYNC-10.b").equal("the local agent's card", served.json(), local.signed_card(card))
}

async fn withdraws(t: Trial) -> Step {
    let [home, other] = t.peers()?;
    let (agent, marker) = (t.agent_at(home), t.agent_at(other));
    let (older, current) = (card_entry(&agent, 1), card_entry(&agent, 2));
    let notice = json!({
        "action": "withdraw",
        "agent_id": agent.aid(),
        "reason": "deregistered",
        "at": "2026-01-01T00:00:00Z",
    });
    let withdrawal = json!({"format": "withdrawal/1", "card": notice, "home": home.url()});
    serve(home, Route::FedCards, vec![current.clone()]);
    card_after_round(&t, &agent, true).await?.ok()?;

    let rule = t.rule("FSYNC-13");
    serve(other, Route::FedCards, vec![withdrawal.clone(), card_entry(&marker, 1)]);
    card_after_round(&t, &marker, true).await?.ok()?;
    rule.case("withdrawn by another peer").accepts(card_of(&agent)).await?;
    serve(home, Route::FedCards, vec![current.clone(), withdrawal.clone(), older.clone()]);
    let gone = card_after_round(&t, &agent, false).await?;
    rule.case("withdrawn, then an older card").answered(&gone, &[Answer::Status(404)])?;
    for route in [Route::Agents, Route::A2aAgents] {
        let listing = t.call(Request::to(route)).await?;
        let listed: Vec<_> = listing.list("/agents")?.iter().map(|entry| &entry["aid"]).collect();
        rule.case(route).equal("agents after the withdrawal", listed, [marker.aid()])?;
    }
    let stats = t.call(Request::to(Route::Stats)).await?;
    rule.equal("federated_agents", &stats["federated_agents"], 1)?;
    serve(home, Route::FedCards, vec![current, withdrawal, older, card_entry(&agent, 3)]);
    rule.case("a newer card").answered(&card_after_round(&t, &agent, true).await?, &[Answer::Ok])
}

async fn rereads(t: Trial) -> Step {
    let peer = t.peer()?;
    let agent = t.agent_at(peer);
    learn(&t, Vec::new(), &agent).await?;
    let learned = peer.received_at(Route::FedCards).len();
    for _ in 0..2 * ROUNDS_PER_PASS {
        t.advance(ROUND).await?;
    }
    let cursors: Vec<_> =
        peer.received_at(Route::FedCards).iter().skip(learned).map(cursor_of).collect();
    t.rule("FSYNC-08").holds(
        cursors.contains(&1),
        "a pull from cursor 1",
        format!("{cursors:?}"),
    )?;
    let rule = t.rule("FSYNC-09");
    rule.holds(cursors.contains(&0), "a pull from cursor 0", format!("{cursors:?}"))?;
    let starts: Vec<_> = (0..).zip(&cursors).filter(|(_, cursor)| **cursor == 0).collect();
    if let [(first, _), (second, _), ..] = starts[..] {
        rule.equal("rounds from one start to the next", second - first, ROUNDS_PER_PASS)?;
    }
    Ok(())
}

async fn learns_reviews(t: Trial) -> Step {
    let peer = t.peer()?;
    let (provider, reviewer, impostor) = (t.agent_at(peer), t.agent_at(peer), t.stranger());
    let entry = |rating, signer: &Identity, attester: &Identity, alter: fn(&mut Attestation)| {
        let mut task = reviewer.task_done_by(&provider.identity);
        task.receipt.attribution.sig = task.receipt.body.clone().sign(signer).attribution.sig;
        review_entry(&provider, &task, rating, attester, alter)
    };
    let (honest, hub) = (&provider.identity, &peer.identity());
    let good = entry(5, honest, hub, |_| {});
    let mut swapped = entry(1, honest, hub, |_| {});
    swapped["review"] = entry(1, honest, hub, |_| {})["review"].take();
    let entries = vec![
        entry(1, &impostor.identity, hub, |_| {}),
        entry(1, honest, &Identity::hub(t.entropy().array(), 1), |_| {}),
        entry(1, honest, hub, |attestation| attestation.review_cid.push('x')),
        entry(1, honest, hub, |attestation| attestation.receipt_cid.push('x')),
        entry(1, honest, hub, |attestation| attestation.subject.push('x')),
        swapped,
        with_member(entry(1, honest, hub, |_| {}), "format", "review/9"),
        good.clone(),
        good,
        entry(4, honest, hub, |_| {}),
    ];
    serve(peer, Route::FedCards, vec![card_entry(&provider, 1)]);
    serve(peer, Route::FedReviews, entries);
    t.advance(ROUND).await?;
    let request = Request::about(Route::Reputation, provider.aid());
    let reply =
        t.send_until(PATIENCE, request, |it| it["combined"]["reviews"].as_u64() >= Some(2)).await?;

    let from_peer = ["hub", "reviews", "avg", "reviewers"].map(|member| &reply["peers"][0][member]);
    t.rule("FSYNC-14").equal("hub, reviews, avg, reviewers", from_peer, (peer.aid(), 2, 4.5, 2))?;
    let counts = [&reply["local"]["reviews"], &reply["combined"]["reviews"]];
    t.rule("FSYNC-15").equal("local and combined reviews", counts, [0, 2])
}
