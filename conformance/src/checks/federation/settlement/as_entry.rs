//! The hub as the payee's hub: it forwards a payment and credits on the peer's receipt.

use hubcheck_client::{Payment, PeerAnswer};
use hubcheck_wire::payment::{self, REPLAYED_EXTENSION};
use hubcheck_wire::registry::Limit;
use serde_json::Value;

use super::{PENDING, fails_with, inbound, latest_entry, succeeds, with_peer};
use crate::checks::prelude::*;

const SHORT_TIMEOUT_MS: u64 = 300;

pub(super) fn checks() -> Vec<Check> {
    vec![
        with_peer("peer-networks-are-listed", networks).proves(&["FSET-01"]),
        with_peer("good-receipt-credits-once", credits_once).proves(&[
            "FSET-19.a",
            "FSET-05.a",
            "FSET-20",
            "FSET-25",
            "FSET-22.b",
            "FSET-05.b",
        ]),
        with_peer("answer-is-the-ledger-hubs", passes_answer_on).proves(&["FSET-19.b"]),
        with_peer("own-refusals-are-not-forwarded", refuses_itself).proves(&[
            "FSET-02.a",
            "FSET-02.b",
            "FSET-02.c",
            "FSET-04",
        ]),
        with_peer("lost-reply-is-pending", lost_reply).proves(&["FSET-12.a", "FSET-20", "PAY-39"]),
        with_peer("silence-is-pending", silence)
            .proves(&["FSET-12.a"])
            .sets(Limit::SettleTimeoutMs, SHORT_TIMEOUT_MS),
        with_peer("retry-needs-the-payee", payee_left).proves(&["FSET-26"]),
    ]
}

async fn networks(t: Trial) -> Step {
    let (peer, rule) = (t.peer()?, t.rule("FSET-01"));
    let reply = rule.accepts(Request::to(Route::X402Supported)).await?;
    let kinds = rule.completes(reply.list("/kinds"))?;
    let networks: Vec<_> = kinds.iter().map(|kind| &kind["network"]).collect();
    let theirs = payment::network(peer.aid());
    rule.equal("networks", networks, [&payment::network(t.hub().aid()), &theirs])?;
    rule.equal("the peer's signers", &reply["signers"][&theirs], [peer.aid()])?;
    let history = format!("{}/hub/identity", peer.url());
    rule.equal("the peer's signer_kel", &reply["anet.signer_kel"][peer.aid()], history)
}

async fn credits_once(t: Trial) -> Step {
    let (payee, peer) = (t.agent().await?, t.peer()?);
    let payment = inbound(&t, &payee, 30)?;

    let rule = t.rule("FSET-19.a");
    let reply = succeeds(&rule, payment.settle()).await?;
    rule.equal("the payee's credits", payee.balance().await?, 30)?;
    let rule = rule.detail().on(&reply);
    rule.equal("network", &reply["network"], payment::network(peer.aid()))?;
    let receipt = rule.completes(Payment::receipt_in(&reply))?;
    rule.verifies("the peer's receipt", receipt.verify(&peer.identity().kel(), t.now()).map(drop))?;

    let sent =
        peer.received_at(Route::FedSettle).pop().map(|request| request.body).unwrap_or_default();
    let sent: Value = serde_json::from_slice(&sent).unwrap_or_default();
    let compared = [
        "/x402Version",
        "/paymentPayload/payload",
        "/paymentRequirements/payTo",
        "/paymentRequirements/amount",
    ];
    for pointer in compared {
        t.rule("FSET-05.a").equal(
            pointer,
            sent.pointer(pointer),
            payment.body().pointer(pointer),
        )?;
    }

    succeeds(&t.rule("FSET-20"), payment.settle()).await?;
    let forwards = peer.received_at(Route::FedSettle).len();
    let copies = (0..8).map(|_| t.send(payment.settle()));
    futures_util::future::try_join_all(copies).await?;
    t.rule("FSET-25").equal("the payee's credits after repeats", payee.balance().await?, 30)?;
    t.rule("FSET-22.b").equal(
        "the ledger entry",
        latest_entry(&payee).await?,
        (30, payment.id()),
    )?;
    t.rule("FSET-05.b").equal("forwards of two settlements", forwards, 2)
}

async fn passes_answer_on(t: Trial) -> Step {
    let (payee, peer) = (t.agent().await?, t.peer()?);
    let [first, second] = [3, 4].map(|amount| t.agent_at(peer).payment(payee.aid(), amount));
    let now = t.now();
    for (name, payment, is_replay) in [
        ("a first credit", &first, false),
        ("a repeat", &first, true),
        ("a first credit on the ledger hub's replay", &second, true),
    ] {
        let mut answer = peer.settlement(payment, payment.receipt_at(now));
        if is_replay {
            answer["extensions"][REPLAYED_EXTENSION] = true.into();
        }
        peer.always(Route::FedSettle, PeerAnswer::ok(answer.clone()));
        let rule = t.rule("FSET-19.b").case(name);
        let reply = succeeds(&rule, payment.settle()).await?;
        for member in ["payer", "amount", "transaction"] {
            rule.equal(member, &reply[member], &answer[member])?;
        }
        rule.equal(REPLAYED_EXTENSION, reply["extensions"][REPLAYED_EXTENSION] == true, is_replay)?;
    }
    Ok(())
}

async fn refuses_itself(t: Trial) -> Step {
    let (payee, peer) = (t.agent().await?, t.peer()?);
    let (payer, nobody) = (t.agent_at(peer), t.stranger());
    let valid = inbound(&t, &payee, 5)?;
    fails_with(&t.rule("FSET-02.a"), payer.payment(nobody.aid(), 5).settle(), "payee_not_local")
        .await?;
    // The ledger hub takes any payee on trust, and would charge the payer for nobody.
    t.rule("FSET-02.a").equal("payments forwarded", peer.received_at(Route::FedSettle).len(), 0)?;
    let mut unlisted = payer.authorization(payee.aid(), 5);
    unlisted.network = payment::network(nobody.aid());
    let unlisted = Payment::new(unlisted, &payer.identity);
    fails_with(&t.rule("FSET-02.b"), unlisted.settle(), "network_mismatch").await?;

    let rule = t.rule("FSET-02.c");
    fails_with(&rule, payer.payment(t.hub().aid(), 5).settle(), "payee_mismatch").await?;
    let mut too_little = valid.clone();
    too_little.requirements["amount"] = "6".into();
    fails_with(&rule, too_little.settle(), "invalid_amount").await?;
    let verified = t.rule("FSET-04").accepts(valid.verify()).await?;
    t.rule("FSET-04").equal("invalidReason", &verified["invalidReason"], "network_mismatch")?;
    rule.equal("the payee's credits", payee.balance().await?, 0)?;
    rule.detail().equal("payments forwarded", peer.received_at(Route::FedSettle).len(), 0)?;
    super::settle(&t, valid.settle()).await.map(drop)
}

async fn lost_reply(t: Trial) -> Step {
    let (payee, peer) = (t.agent().await?, t.peer()?);
    let payment = t.agent_at(peer).payment(payee.aid(), 7);
    peer.always(Route::FedSettle, PeerAnswer::hang_up());
    fails_with(&t.rule("FSET-12.a").and("PAY-39"), payment.settle(), PENDING).await?;
    let rule = t.rule("FSET-20");
    rule.equal("credits while pending", payee.balance().await?, 0)?;

    let mut replay = peer.settlement(&payment, payment.receipt_at(t.now()));
    replay["extensions"][REPLAYED_EXTENSION] = true.into();
    peer.always(Route::FedSettle, PeerAnswer::ok(replay));
    succeeds(&rule, payment.settle()).await?;
    rule.equal("credits after the retry", payee.balance().await?, 7)
}

async fn silence(t: Trial) -> Step {
    let (payee, peer) = (t.agent().await?, t.peer()?);
    let payment = inbound(&t, &payee, 7)?;
    peer.always(Route::FedSettle, PeerAnswer::silence());
    fails_with(&t.rule("FSET-12.a"), payment.settle(), PENDING).await?;
    t.rule("FSET-12.a").equal("credits while pending", payee.balance().await?, 0)
}

async fn payee_left(t: Trial) -> Step {
    let payee = t.agent().await?;
    let payment = inbound(&t, &payee, 7)?;
    t.peer()?.always(Route::FedSettle, PeerAnswer::hang_up());
    t.call(payment.settle()).await?;
    payee.leave().await?;
    fails_with(&t.rule("FSET-26"), payment.settle(), "payee_not_local").await.map(drop)
}
