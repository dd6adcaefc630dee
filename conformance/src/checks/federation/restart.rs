//! What a hub holds of its peers, across a restart.

use hubcheck_client::PeerAnswer;
use hubcheck_client::operator::{Action, ActionKind};

use super::pins::{lists, pinned, signed_as};
use super::steps::*;
use crate::checks::payments::steps::{FUNDS, PRICE, account, funded, granted};
use crate::checks::prelude::*;

const KEPT: &str = "LIFE-01.e";

pub(super) fn checks() -> Vec<Check> {
    let id = |name| format!("federation/restart/{name}");
    let checks = [
        Check::new(id("keeps-pins"), pins).proves(&[KEPT]),
        Check::new(id("streams-go-on"), streams).proves(&[KEPT]).newcomers(),
        funded(Check::new(id("keeps-what-is-due"), dues))
            .proves(&["LIFE-01.d"])
            .operates(ActionKind::ClearDebt),
    ];
    checks.map(|check| check.peers(1).restarts()).into()
}

/// Whoever holds the peer's retired key serves the history from before its rotation.
async fn pins(t: Trial) -> Step {
    let peer = t.peer()?;
    let former = pinned(&t, peer).await?;
    let held = rotated(&former, None, t.now());
    peer.assume(held.clone());
    if !t.send(signed_as(&t, peer, &held)).await?.is_ok() {
        return Err(Stop::skipped("the hub has not read the peer's history since its rotation"));
    }
    peer.assume(former.clone());
    t.kill_and_restart().await?;

    let rule = t.rule(KEPT);
    rule.case("a retired key").answers(signed_as(&t, peer, &former), &[Answer::AnyRefusal]).await?;
    let listing = t.call(Request::to(Route::HubKels)).await?;
    rule.holds(lists(&listing, &held), "the peer's history with its rotation", "another, or none")
}

/// A peer keeps its cursor, so a card that is published later must come after that.
async fn streams(t: Trial) -> Step {
    let (alice, bob) = (federated_agent(&t).await?, federated_agent(&t).await?);
    let pull = async |cursor: u64| {
        let request = Request::to(Route::FedCards).query(format!("cursor={cursor}"));
        t.call(from_peer(&t, t.peer()?, request)).await
    };
    for seq in 1..=3 {
        alice.publish_card(alice.card(seq)).await?;
    }
    let first = pull(0).await?;
    t.kill_and_restart().await?;

    let rule = t.rule(KEPT);
    rule.equal(
        "cards from the start",
        pull(0).await?.list("/cards")?.len(),
        first.list("/cards")?.len(),
    )?;
    bob.publish_card(bob.card(1)).await?;
    let next = pull(first.uint("/cursor")?).await?;
    let has_it = next["cards"].to_string().contains(bob.aid());
    rule.holds(has_it, "a new card after the cursor from before the restart", "a page without it")
}

async fn dues(t: Trial) -> Step {
    let (payer, peer) = (account(&t, FUNDS).await?, t.peer()?);
    let body = payer.payment(t.stranger().aid(), PRICE).body();
    granted(t.send(from_peer(&t, peer, Request::to(Route::FedSettle).json(body))).await?)?;
    peer.always(Route::FedClear, PeerAnswer::ok(json!({"peer": t.hub().aid(), "owed": 0})));
    let clear = |amount| t.operate(Action::ClearDebt { peer: peer.aid().to_owned(), amount });
    clear(1).await?;
    let is_bounded = clear(PRICE).await.is_err();
    t.kill_and_restart().await?;
    if is_bounded {
        let rule = t.rule("LIFE-01.d");
        rule.equal("what was cleared is due again", clear(PRICE).await.is_ok(), false)?;
        return rule.equal("the rest is still due", clear(PRICE - 1).await.is_ok(), true);
    }
    Err(Stop::skipped("the operator's `clear_debt` does not stop at what is due"))
}
