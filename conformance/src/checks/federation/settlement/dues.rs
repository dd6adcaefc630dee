//! What the hub owes a peer, and the operator's discharge of it.

use hubcheck_client::PeerAnswer;
use hubcheck_client::operator::{Action, ActionKind};
use hubcheck_wire::b64;
use hubcheck_wire::payment::{self, Receipt};
use hubcheck_wire::signed::Signed;
use hubcheck_wire::time::DAY;
use serde_json::Value;

use super::{FUNDS, from, funded_agent, funding, inbound, outbound, settle, with_peer};
use crate::checks::prelude::*;

pub(super) fn checks() -> Vec<Check> {
    vec![
        funding(with_peer("operator-clears-what-is-due", clears_due))
            .proves(&["FSET-21.a", "FCLR-05", "FCLR-06"])
            .operates(ActionKind::ClearDebt),
        funding(with_peer("each-peer-has-its-own-due", own_due))
            .proves(&["FSET-21.a", "FCLR-05"])
            .operates(ActionKind::ClearDebt)
            .peers(2)
            .frozen_clock(),
    ]
}

async fn clears_due(t: Trial) -> Step {
    const DUE: u64 = 20;
    let (payer, peer) = (funded_agent(&t).await?, t.peer()?);
    let owe = async || {
        let request = outbound(&t, &payer.payment(t.stranger().aid(), DUE))?;
        settle(&t, request.clone()).await.map(|_| request)
    };
    let cleared = async |amount| {
        t.operate(Action::ClearDebt { peer: peer.aid().to_owned(), amount }).await.is_ok()
    };
    let sent = || peer.received_at(Route::FedClear);
    let accepted = PeerAnswer::ok(json!({"peer": t.hub().aid(), "owed": 0}));

    let (rule, due) = (t.rule("FCLR-05"), t.rule("FSET-21.a"));
    peer.always(Route::FedClear, accepted.clone());
    // Only a command that stops at what is due can show that too much is.
    let is_bounded = !cleared(1).await;
    rule.equal("clearing while nothing is due", (is_bounded, sent().len()), (true, 0))?;
    settle(&t, owe().await?).await?;
    t.send(outbound(&t, &payer.payment(t.stranger().aid(), FUNDS))?).await?;
    let is_inflated = is_bounded && cleared(DUE + 1).await;
    due.case("after a repeat and a refusal").equal(
        "more is due than was settled",
        is_inflated,
        false,
    )?;
    peer.always(Route::FedClear, PeerAnswer::refusal(Reason::BadRequest));
    rule.equal("clearing that the peer refuses", cleared(DUE).await, false)?;
    peer.always(Route::FedClear, accepted.clone());
    due.equal("clearing a part of what is due", cleared(1).await, true)?;
    due.equal("clearing the rest", cleared(DUE - 1).await, true)?;
    due.equal("what was cleared is still due", is_bounded && cleared(1).await, false)?;

    owe().await?;
    peer.always(Route::FedClear, PeerAnswer::hang_up());
    t.rule("FCLR-06").equal("clearing without an answer", cleared(DUE).await, false)?;
    peer.always(Route::FedClear, PeerAnswer::ok(json!({"peer": peer.aid(), "owed": 0})));
    rule.equal("clearing answered for another debtor", cleared(DUE).await, false)?;
    peer.always(Route::FedClear, accepted.clone().status(202));
    rule.equal("clearing answered with 202", cleared(DUE).await, false)?;
    peer.always(Route::FedClear, accepted);
    t.rule("FCLR-06").equal("clearing all that is due", cleared(DUE).await, true)?;

    let statements: Vec<_> = sent().iter().filter_map(statement_in).collect();
    let [.., earlier, last] = &statements[..] else {
        return rule.holds(false, "a readable statement for each attempt", statements.len());
    };
    let Receipt { payer, pay_to, amount, .. } = &last.body;
    rule.equal("payer, payee, amount", (payer, pay_to, amount), (t.hub().aid(), peer.aid(), DUE))?;
    rule.equal("network", &last.body.network, payment::network(t.hub().aid()))?;
    let is_signed = last.verify(&t.hub_kel()?, t.now()).is_ok();
    rule.holds(is_signed, "a statement signed by the hub", "one that does not verify")?;
    t.rule("FCLR-06").holds(
        earlier.body.auth_id != last.body.auth_id,
        "a new id",
        "the earlier one",
    )
}

/// Dues add up by peer, and neither time, the payer's leaving nor the peer's own debt lowers them.
async fn own_due(t: Trial) -> Step {
    let (payer, [first, second]) = (funded_agent(&t).await?, t.peers()?);
    for (peer, amount) in [(first, 20), (second, 7), (first, 10)] {
        let payment = payer.payment(t.stranger().aid(), amount);
        settle(&t, from(&t, peer, Route::FedSettle, payment.body())).await?;
    }
    settle(&t, inbound(&t, &payer, 4)?.settle()).await?;
    t.call(payer.payment(t.hub().aid(), 5).redeem("")).await?;
    payer.leave().await?;
    t.advance(40 * DAY).await?;

    for (name, peer, due) in [("the second peer", second, 7), ("the first peer", first, 30)] {
        peer.always(Route::FedClear, PeerAnswer::ok(json!({"peer": t.hub().aid(), "owed": 0})));
        let cleared = async |amount| {
            t.operate(Action::ClearDebt { peer: peer.aid().to_owned(), amount }).await.is_ok()
        };
        let rule = t.rule("FSET-21.a").case(name);
        rule.equal("clearing all that is due", cleared(due).await, true)?;
        // Only a command that stops at what is due can show that too much is.
        let is_bounded = !cleared(FUNDS).await;
        t.rule("FCLR-05").equal("clearing more than is due is refused", is_bounded, true)?;
        rule.equal("more is due than was settled", is_bounded && cleared(1).await, false)?;
    }
    Ok(())
}

fn statement_in(request: &Request) -> Option<Signed<Receipt>> {
    let body: Value = serde_json::from_slice(&request.body).ok()?;
    Signed::decode(&b64::decode(body["receipt"].as_str()?).ok()?).ok()
}
