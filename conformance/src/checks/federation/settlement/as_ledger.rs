//! The hub as the payer's hub: it debits for a peer and signs the receipt.

use hubcheck_client::Payment;
use hubcheck_wire::payment::{self, REPLAYED_EXTENSION};
use hubcheck_wire::time::{DAY, HOUR, MINUTE};

use super::{
    FUNDS, fails_with, from, funded_agent, funding, inbound, latest_entry, outbound, settle,
    succeeds, with_peer,
};
use crate::checks::payments::books::Books;
use crate::checks::payments::faults::{BadPayment, OF_THE_PAYLOAD, OF_THE_TERMS, OF_THE_TIME};
use crate::checks::payments::steps::{
    DUPLICATE_BINDING, DUPLICATE_NONCE, INSUFFICIENT_FUNDS, PAYEE_MISMATCH, account, for_task,
    funded, is_granted, unique_text,
};
use crate::checks::payments::{keys, lifetime, repeats, shown, sweep};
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
            .proves(&["FSET-06.a", "FSET-07.a", "FSET-25", "FSET-06.b", "FSET-07.b", "FSET-10"])
            .agents(2),
        with_peer("one-payment-serves-one-peer", one_peer)
            .proves(&["FSET-25", "FSET-09.b"])
            .peers(2),
        with_peer("repeat-outlives-the-window", late_repeat)
            .proves(&["FSET-09.b", "FSET-25"])
            .frozen_clock(),
        with_peer("supply-follows-both-directions", supply).proves(&["FSET-23"]).frozen_clock(),
    ];
    let route = Route::FedSettle;
    let as_for_any_payment = [
        with_peer("faulty-payments-move-nothing", faulty_payments)
            .proves_each(sweep::rules_of(faults()))
            .proves(&["FSET-08"]),
        with_peer("retired-key-moves-nothing", move |t| async move {
            keys::retired_keys(&t, route).await
        })
        .proves(keys::RETIRED),
        with_peer("repeat-never-debits-again", move |t| repeats::after_each_event(t, route))
            .proves(&["PAY-36.a"]),
        with_peer("repeat-never-debits-again-later", move |t| repeats::at_each_time(t, route))
            .proves(&["PAY-36.a"])
            .frozen_clock(),
        with_peer("repeat-meets-the-terms-too", move |t| repeats::on_other_terms(t, route))
            .proves(repeats::OTHER_TERMS),
        with_peer("task-stays-paid", move |t| repeats::task_stays_paid(t, route))
            .proves(&["PAY-33.a", "PAY-36.a"]),
        with_peer("task-outlasts-its-window", move |t| lifetime::task_outlasts_window(t, route))
            .proves(&["PAY-33.a", "PAY-36.a"])
            .frozen_clock(),
        with_peer("payment-does-not-follow-its-payee", moving_payee)
            .proves(&["FSET-09.b", "FSET-25"]),
    ];
    let seen = shown::checks_at("federation/settle", route).map(|check| check.peers(1));
    checks.map(funding).into_iter().chain(as_for_any_payment.map(funded)).chain(seen).collect()
}

fn faults() -> impl Iterator<Item = &'static BadPayment> {
    OF_THE_PAYLOAD.iter().chain(OF_THE_TERMS).chain(OF_THE_TIME)
}

async fn faulty_payments(t: Trial) -> Step {
    let explains = |fault: &BadPayment, reply: &_| {
        t.rule("FSET-08").case(fault.name).declined(reply, fault.reasons)
    };
    sweep::move_nothing(&t, &[Route::FedSettle], faults(), explains).await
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
    t.rule("FSET-09.a").detail().equal(
        REPLAYED_EXTENSION,
        &again["extensions"][REPLAYED_EXTENSION],
        true,
    )?;
    t.rule("FSET-25").equal("the payer's credits", payer.balance().await?, FUNDS - 30)?;
    let same = Payment::receipt_in(&again).is_ok_and(|repeated| repeated == receipt);
    t.rule("FSET-09.b").detail().on(&again).holds(same, "the first receipt", "another")?;
    t.rule("FSET-21.b").equal(
        "the ledger entry",
        latest_entry(&payer).await?,
        (-30, payment.id()),
    )?;

    let rest = payer.payment(t.stranger().aid(), FUNDS - 30);
    succeeds(&t.rule("FSET-11").case("the whole balance"), outbound(&t, &rest)?).await?;
    let again = t.send(outbound(&t, &payment)?).await?;
    is_recovered(&t.rule("FSET-09.a").case("once the funds are gone"), &again)?;
    t.rule("FSET-25").equal("the payer's credits", payer.balance().await?, 0)
}

/// The payer has been charged, and only a success lets the peer credit its payee.
pub(super) fn is_recovered(rule: &Judge, reply: &hubcheck_client::Reply) -> Step {
    Stop::excusing(reply).map_or(Ok(()), Err)?;
    rule.on(reply).holds(is_granted(reply), "the first success", json!(reply.payment_reason()))
}

async fn faulty_requests(t: Trial) -> Step {
    let (payer, local, peer) = (funded_agent(&t).await?, t.agent().await?, t.peer()?);
    let (mut books, moving) = (Books::open(&t, &[&payer, &local]).await?, t.rule("FSET-25"));
    let (away, task) = (t.stranger(), unique_text(&t));
    let sent = |body| from(&t, peer, Route::FedSettle, body);
    let too_much = payer.payment(away.aid(), FUNDS + 1);
    for (name, payment, rule, reason) in [
        ("a local payee", payer.payment(local.aid(), 1), "FSET-07.a", PAYEE_MISMATCH),
        ("the hub as payee", payer.payment(t.hub().aid(), 1), "FSET-07.b", PAYEE_MISMATCH),
        ("too much", too_much.clone(), "FSET-10", INSUFFICIENT_FUNDS),
        ("too much, again", too_much, "FSET-10", INSUFFICIENT_FUNDS),
    ] {
        let rule = t.rule(rule).case(name);
        rule.declined(&books.refuses(&rule, sent(payment.body())).await?, &[reason])?;
    }
    // The caller would get what the payer has signed over to it.
    let (case, to_caller) = ("the caller as payee", payer.payment(peer.aid(), 1));
    let reply = books.follows(&moving.case(case), &to_caller, sent(to_caller.body())).await?;
    t.rule("FSET-07.b").detail().case(case).declined(&reply, &[PAYEE_MISMATCH])?;
    books.takes(&moving, &for_task(&payer, away.aid(), &task), Route::FedSettle).await?;
    let (rule, second) = (t.rule("FSET-10"), for_task(&payer, away.aid(), &task));
    fails_with(&rule.case("a task paid before"), sent(second.body()), DUPLICATE_BINDING).await?;

    fails_with(&t.rule("FSET-06.a"), sent(json!({})).body("{"), "malformed_payment").await?;
    let (rule, payment) = (t.rule("FSET-06.b"), payer.payment(away.aid(), 1));
    let mut valid = payment.body();
    for (member, reason) in [
        ("paymentPayload", "invalid_payment_requirements"),
        ("paymentRequirements", "malformed_payment"),
    ] {
        let case = format!("only {member}");
        let reply = books.follows(&moving, &payment, sent(json!({member: valid[member]}))).await?;
        rule.case(case).declined(&reply, &[reason])?;
    }
    valid["unknown"] = true.into();
    succeeds(&rule, sent(valid)).await.map(drop)
}

/// Whichever way a payment went first, the other way must not pay its payee again.
async fn moving_payee(t: Trial) -> Step {
    let (payer, leaving) = (account(&t, FUNDS).await?, account(&t, 0).await?);
    let (mut arriving, moving) = (t.applicant().await?, t.rule("FSET-25"));
    let mut books = Books::open(&t, &[&payer]).await?;
    let [local, abroad] = [&leaving, &arriving].map(|payee| payer.payment(payee.aid(), 30));
    books.takes(&moving, &local, Route::X402Settle).await?;
    books.takes(&moving, &abroad, Route::FedSettle).await?;
    leaving.leave().await?;
    arriving.join().await?;

    let books = Books::open(&t, &[&payer, &arriving]).await?;
    for (case, request) in [
        ("settled here, and then for a peer", outbound(&t, &local)?),
        ("settled for a peer, and then verified here", abroad.verify()),
        ("settled for a peer, and then here", abroad.settle()),
    ] {
        let rule = t.rule("FSET-09.b").case(case);
        rule.declined(&books.refuses(&rule, request).await?, &[DUPLICATE_NONCE])?;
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
    let (rule, settled_at) = (t.rule("FSET-09.b"), t.now());
    let mut books = Books::open(&t, &[&payer]).await?;
    books.takes(&t.rule("FSET-25"), &payment, Route::FedSettle).await?;
    for (rule, wait) in [(&rule, HOUR), (&rule, 6 * DAY), (&rule.detail(), 7 * DAY)] {
        t.advance_to(settled_at + wait).await?;
        let reply = books.follows(&t.rule("FSET-25"), &payment, outbound(&t, &payment)?).await?;
        is_recovered(&rule.case(format!("{} h later", wait / HOUR)), &reply)?;
    }
    t.advance(2 * HOUR).await?;
    fails_with(&rule.detail(), outbound(&t, &payment)?, "expired_payment").await.map(drop)
}

async fn supply(t: Trial) -> Step {
    let agent = funded_agent(&t).await?;
    settle(&t, outbound(&t, &agent.payment(t.stranger().aid(), 30))?).await?;
    let incoming = inbound(&t, &agent, 4)?;
    for _ in 0..2 {
        settle(&t, incoming.settle()).await?;
    }
    t.advance(8 * DAY).await?;
    let outstanding = t.call(Request::to(Route::Supply)).await?["epoch"]["outstanding"].as_u64();
    let unpublished = || Stop::skipped("the hub published no supply epoch within eight days");
    t.rule("FSET-23").equal("outstanding", outstanding.ok_or_else(unpublished)?, FUNDS - 30 + 4)
}
