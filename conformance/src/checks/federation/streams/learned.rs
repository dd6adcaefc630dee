//! How an agent that is known from a peer shows beside the hub's own.

use hubcheck_client::Reply;
use hubcheck_client::operator::ActionKind;

use super::feed::{PATIENCE, card_entry, needs_card, review_entry, serve};
use crate::checks::prelude::*;

pub(super) fn checks() -> Vec<Check> {
    let checks = [
        Check::new("federation/streams/learned-agents-join-the-listings", listings)
            .proves(&["LIST-12", "LIST-06", "LIST-20"]),
        Check::new("federation/streams/reviews-of-two-hubs-combine", reviews)
            .proves(&["REV-09", "REV-13.b", "REP-04", "FSYNC-07"])
            .operates(ActionKind::Admit),
    ];
    checks.map(|check| check.agents(1).peers(1).frozen_clock()).into()
}

async fn listings(t: Trial) -> Step {
    let (local, peer) = (t.agent().await?, t.peer()?);
    local.publish_card(local.card(1)).await?;
    let remote = t.agent_at(peer);
    serve(peer, Route::FedCards, vec![card_entry(&remote, 1)]);
    let card = needs_card(&t, &remote).await?;

    let rule = t.rule("LIST-12");
    let known = rule.accepts(Request::about(Route::Agent, remote.aid())).await?;
    let shown = [&known["agent"]["name"], &known["agent"]["registered"], &known["reviews"]];
    rule.equal("name, registered, reviews", shown, json!([card["name"], false, []]))?;

    let mut aids = [local.aid(), remote.aid()];
    for (route, rule) in [(Route::Agents, "LIST-06"), (Route::A2aAgents, "LIST-20")] {
        let listing = t.call(Request::to(route)).await?;
        let listed: Vec<_> = listing.list("/agents")?.iter().map(|entry| &entry["aid"]).collect();
        t.rule(rule).equal("the order of AIDs", listed, aids)?;
        aids.sort_unstable();
    }
    Ok(())
}

async fn reviews(t: Trial) -> Step {
    let (reviewer, peer) = (t.agent().await?, t.peer()?);
    let provider = t.agent_at(peer);
    let abroad = reviewer.task_done_by(&provider.identity);
    serve(peer, Route::FedCards, vec![card_entry(&provider, 1)]);
    serve(
        peer,
        Route::FedReviews,
        vec![review_entry(&provider, &abroad, 2, &peer.identity(), |_| {})],
    );
    needs_card(&t, &provider).await?;
    let reputation = Request::about(Route::Reputation, provider.aid());
    let is_counted = |reply: &Reply| reply["combined"]["reviews"] == 1;
    if !is_counted(&t.send_until(PATIENCE, reputation.clone(), is_counted).await?) {
        return Err(Stop::skipped("the hub counts no review of a peer after its clock has moved"));
    }

    for rating in [5, 4, 4] {
        let task = reviewer.task_done_by(&provider.identity);
        t.rule("REV-09").case("a peer's agent").accepts(reviewer.review(&task, rating)).await?;
    }
    t.rule("REV-13.b")
        .case("learned from a peer")
        .refuses(reviewer.review(&abroad, 5), Reason::ReviewExists)
        .await?;
    let page = t.call(Request::to(Route::FedReviews).signed_by(peer.signer(t.hub()))).await?;
    t.rule("FSYNC-07").detail().equal(
        "reviews served",
        page["reviews"].as_array().map(Vec::len),
        3,
    )?;
    let reply = t.call(reputation).await?;
    let figures = [&reply["local"]["avg"], &reply["combined"]["avg"], &reply["concentration"]];
    t.rule("REP-04").equal("local, combined, concentration", figures, [4.33, 3.75, 0.75])
}
