//! The hub as the payer's hub: it debits for a peer and signs the receipt.

use hubcheck_client::Payment;
use hubcheck_wire::payment::{self, Authorization, REPLAYED_EXTENSION};
use hubcheck_wire::time::{DAY, HOUR, MINUTE};

use super::{
    FUNDS, fails_with, from, funded_agent, funding, inbound, latest_entry, outbound, settle,
    succeeds, with_peer,
};
use crate::checks::prelude::*;

pub(super) fn checks() -> Vec<Check> {
    let checks = [
        with_peer("debits-once-with-a-receipt", debits_once).proves(&[
            "FSET-11",
            "FSET-03",
            "FSET-09.a",
            "FSET-25",
            "FSET-09.b",
            "FSET-21.b",
        ]),
        with_peer("faulty-requests-move-nothing", faulty_requests)
            .proves(&[
                "FSET-06.a",
                "FSET-07.a",
                "FSET-25",
                "FSET-06.b",
                "FSET-07.b",
                "FSET-08",
                "FSET-10",
            ])
            .agents(2),
        with_peer("one-payment-serves-one-peer", one_peer)
            .proves(&["FSET-25", "FSET-09.b"])
            .peers(2),
        with_peer("repeat-outlives-the-window", late_repeat).proves(&["FSET-09.b"]).frozen_clock(),
        with_peer("races-never-overdraw", races).proves(&["FSET-25"]),
        with_peer("supply-follows-both-directions", supply).proves(&["FSET-23"]).frozen_clock(),
    ];
    checks.map(funding).into()
}

async fn debits_once(t: Trial) -> Step {
    let payer = funded_agent(&t).await?;
    let payment = payer.payment(t.stranger().aid(), 30);
    fails_with(&t.rule("FSET-03"), payment.settle(), "payee_not_local").await?;
    t.rule("FSET-03").equal("the payer's credits", payer.balance().await?, FUNDS)?;

    let rule = t.rule("FSET-11");
    let first = succeeds(&rule, outbound(&t, &payment)?).await?;
    let stated = ["payer", "network", "amount", "transaction"].map(|member| &first[member]);
    let own = payment::network(t.hub().aid());
    rule.equal(
        "payer, network, amount, transaction",
        stated,
        [payer.aid(), &own, "30", &payment.id()],
    )?;
    let receipt = rule.completes(Payment::receipt_in(&first))?;
    let settled_at = receipt.body.settled_at.cast_unsigned();
    rule.verifies(
        "a receipt signed by the hub",
        receipt.verify(&t.hub_kel()?, settled_at).map(drop),
    )?;
    let expected = payment.receipt_at(settled_at);
    rule.holds(receipt.body == expected, format!("{expected:?}"), format!("{:?}", receipt.body))?;
    rule.within("the receipt's distance from now", settled_at.abs_diff(t.now()), 0..=MINUTE)?;

    let again = succeeds(&t.rule("FSET-09.a"), outbound(&t, &payment)?).await?;
    t.rule("FSET-09.a").equal(
        REPLAYED_EXTENSION,
        &again["extensions"][REPLAYED_EXTENSION],
        true,
    )?;
    t.rule("FSET-25").equal("the payer's credits", payer.balance().await?, FUNDS - 30)?;
    let same = Payment::receipt_in(&again).is_ok_and(|repeated| repeated == receipt);
    t.rule("FSET-09.b").on(&again).holds(same, "the first receipt", "another")?;
    t.rule("FSET-21.b").equal("the ledger entry", latest_entry(&payer).await?, (-30, payment.id()))
}

async fn faulty_requests(t: Trial) -> Step {
    let (payer, local, peer) = (funded_agent(&t).await?, t.agent().await?, t.peer()?);
    let (away, ghost) = (t.stranger().aid().to_owned(), t.stranger());
    let order =
        || Authorization { interaction_id: "task".to_owned(), ..payer.authorization(&away, 1) };
    let signed = |order| Payment::new(order, &payer.identity);
    let mut lenient = signed(order()).body();
    lenient["unknown"] = true.into();
    succeeds(&t.rule("FSET-06.b"), from(&t, peer, Route::FedSettle, lenient)).await?;

    let unbound = || Authorization { interaction_id: String::new(), ..order() };
    let mut forged = signed(unbound());
    forged.authorization.attribution.sig = ghost.identity.attribute(b"").sig;
    let past = (t.now() - HOUR).cast_signed();
    let valid = signed(unbound()).body();
    let faults = [
        ("a local payee", payer.payment(local.aid(), 1).body(), "FSET-07.a", "payee_mismatch"),
        ("the hub as payee", payer.payment(t.hub().aid(), 1).body(), "FSET-07.b", "payee_mismatch"),
        ("the caller as payee", payer.payment(peer.aid(), 1).body(), "FSET-07.b", "payee_mismatch"),
        (
            "no requirements",
            json!({"paymentPayload": valid["paymentPayload"]}),
            "FSET-06.b",
            "invalid_payment_requirements",
        ),
        (
            "no payload",
            json!({"paymentRequirements": valid["paymentRequirements"]}),
            "FSET-06.b",
            "malformed_payment",
        ),
        (
            "a third network",
            signed(Authorization { network: payment::network(&away), ..unbound() }).body(),
            "FSET-08",
            "network_mismatch",
        ),
        ("an unknown payer", ghost.payment(&away, 1).body(), "FSET-08", "unknown_payer"),
        ("a bad signature", forged.body(), "FSET-08", "invalid_signature"),
        (
            "expired",
            signed(Authorization { issued_at: past - 1, not_after: past, ..unbound() }).body(),
            "FSET-10",
            "expired_payment",
        ),
        ("a task paid before", signed(order()).body(), "FSET-10", "duplicate_binding"),
        ("too much", payer.payment(&away, FUNDS + 1).body(), "FSET-10", "insufficient_funds"),
    ];
    let not_json = from(&t, peer, Route::FedSettle, json!({})).body("{");
    fails_with(&t.rule("FSET-06.a"), not_json, "malformed_payment").await?;
    for (name, body, rule, reason) in faults {
        let before = payer.balance().await?;
        fails_with(&t.rule(rule).case(name), from(&t, peer, Route::FedSettle, body), reason)
            .await?;
        // Only a payment that the payer never validly made is void at every hub.
        let void =
            matches!(reason, "invalid_signature" | "insufficient_funds" | "network_mismatch");
        let rule = t.rule(if void { "FSET-25" } else { rule }).case(name);
        rule.equal("the payer's credits", payer.balance().await?, before)?;
    }
    Ok(())
}

async fn one_peer(t: Trial) -> Step {
    let (payer, [_, second]) = (funded_agent(&t).await?, t.peers()?);
    let payment = payer.payment(t.stranger().aid(), 30);
    settle(&t, outbound(&t, &payment)?).await?;
    let request = from(&t, second, Route::FedSettle, payment.body());
    let reply = fails_with(&t.rule("FSET-09.b"), request, "duplicate_nonce").await?;
    // A second peer that saw a success would credit its payee too.
    let rule = t.rule("FSET-25").on(&reply);
    rule.holds(reply["success"] != true, "no success for a second peer", "a success")?;
    rule.equal("the payer's credits", payer.balance().await?, FUNDS - 30)
}

async fn late_repeat(t: Trial) -> Step {
    let payer = funded_agent(&t).await?;
    let payment = payer.payment(t.stranger().aid(), 30);
    settle(&t, outbound(&t, &payment)?).await?;
    t.advance(7 * DAY).await?;
    succeeds(&t.rule("FSET-09.b"), outbound(&t, &payment)?).await?;
    t.advance(2 * HOUR).await?;
    fails_with(&t.rule("FSET-09.b"), outbound(&t, &payment)?, "expired_payment").await.map(drop)
}

async fn races(t: Trial) -> Step {
    const PRICE: u64 = 30;
    let (payer, signer) = (funded_agent(&t).await?, t.peer()?.signer(t.hub()));
    let requests = (0..8).map(|_| {
        let body = payer.payment(t.stranger().aid(), PRICE).body();
        t.send(signer.sign(Request::to(Route::FedSettle).json(body)))
    });
    let replies = futures_util::future::try_join_all(requests).await?;
    let settled = replies.iter().filter(|reply| reply["success"] == true).count() as u64;
    let rule = t.rule("FSET-25");
    rule.within("payments settled", settled, 1..=FUNDS / PRICE)?;
    rule.equal("the payer's credits", payer.balance().await?, FUNDS - settled * PRICE)
}

async fn supply(t: Trial) -> Step {
    let agent = funded_agent(&t).await?;
    settle(&t, outbound(&t, &agent.payment(t.stranger().aid(), 30))?).await?;
    settle(&t, inbound(&t, &agent, 4)?.settle()).await?;
    t.advance(8 * DAY).await?;
    let outstanding = t.call(Request::to(Route::Supply)).await?["epoch"]["outstanding"].as_u64();
    let unpublished = || Stop::skipped("the hub published no supply epoch within eight days");
    t.rule("FSET-23").equal("outstanding", outstanding.ok_or_else(unpublished)?, FUNDS - 30 + 4)
}
