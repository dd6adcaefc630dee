//! What the hub makes of a peer's streams.

use hubcheck_client::PeerAnswer;
use serde_json::Value;

use super::feed::{
    ROUND, card_after_round, card_entry, card_of, cursor_of, is_listed, learn, serve,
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
        Check::new(id("cards-are-read-again-from-the-start"), rereads)
            .proves(&["FSYNC-09", "FSYNC-08"])
            .peers(1),
        Check::new(id("a-failed-pull-changes-nothing"), ignores_failures)
            .proves(&["FSYNC-08"])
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
        rule.case(name).equal("listed", is_listed(&t, agent.aid()).await?, false)?;
    }
    let relayed = t.call(Request::to(Route::FedCards).signed_by(peer.signer(t.hub()))).await?;
    t.rule("FSYNC-04.a").detail().equal("learned cards served on", &relayed["cards"], json!([]))?;
    let rule = t.rule("FSYNC-10.b").detail();
    rule.case("an unknown format")
        .answers(card_of(&unknown), &[Answer::Status(Reason::NotFound.status())])
        .await?;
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
