//! The hub as the payee's hub: it forwards a payment and credits on the peer's receipt.

use hubcheck_client::{Payment, PeerAnswer};
use hubcheck_wire::b64;
use hubcheck_wire::identity::Identity;
use hubcheck_wire::payment::{self, RECEIPT_EXTENSION, REPLAYED_EXTENSION, Receipt};
use hubcheck_wire::registry::Limit;
use hubcheck_wire::signed::Statement;
use hubcheck_wire::time::{CLOCK_SKEW, DAY};
use serde_json::Value;

use super::{fails_with, inbound, latest_entry, succeeds, with_peer};
use crate::checks::prelude::*;

const PENDING: &str = "settlement_pending";
const FAILED: &str = "settlement_failed";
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
        with_peer("refused-receipt-is-passed-on", passes_receipt_on).proves(&["FSET-15"]),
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
        with_peer("peer-refusals-credit-nothing", peer_refusals).proves(&[
            "FSET-25",
            "FSET-13.a",
            "FSET-13.b",
            "FSET-12.b",
            "FSET-14",
        ]),
        with_peer("bad-receipts-credit-nothing", bad_receipts)
            .proves(&["FSET-25", "FSET-15", "FSET-16", "FSET-17"]),
        with_peer("receipt-age-is-bounded", receipt_age).proves(&["FSET-18"]).frozen_clock(),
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
    rule.equal("network", &reply["network"], payment::network(peer.aid()))?;
    let receipt = rule.completes(Payment::receipt_in(&reply))?;
    rule.verifies("the peer's receipt", receipt.verify(&peer.identity().kel(), t.now()).map(drop))?;
    rule.equal("the payee's credits", payee.balance().await?, 30)?;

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

async fn passes_receipt_on(t: Trial) -> Step {
    let (payee, peer, rule) = (t.agent().await?, t.peer()?, t.rule("FSET-15"));
    let payment = t.agent_at(peer).payment(payee.aid(), 7);
    let receipt = Receipt { payer: payee.aid().to_owned(), ..payment.receipt_at(t.now()) };
    let answer = peer.settlement(&payment, receipt);
    peer.always(Route::FedSettle, PeerAnswer::ok(answer.clone()));
    let reply = fails_with(&rule, payment.settle(), FAILED).await?;
    let came = &answer["extensions"][RECEIPT_EXTENSION];
    rule.equal("the receipt", &reply["extensions"][RECEIPT_EXTENSION], came)
}

async fn refuses_itself(t: Trial) -> Step {
    let (payee, peer) = (t.agent().await?, t.peer()?);
    let (payer, nobody) = (t.agent_at(peer), t.stranger());
    let valid = inbound(&t, &payee, 5)?;
    fails_with(&t.rule("FSET-02.a"), payer.payment(nobody.aid(), 5).settle(), "payee_not_local")
        .await?;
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
    rule.equal("payments forwarded", peer.received_at(Route::FedSettle).len(), 0)?;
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

async fn peer_refusals(t: Trial) -> Step {
    use Reason::*;
    let payee = t.agent().await?;
    let payment = inbound(&t, &payee, 7)?;
    let refusal =
        |reason: Reason, rule, outcome| (reason.code(), PeerAnswer::refusal(reason), rule, outcome);
    let failure = |reason: Value| {
        PeerAnswer::ok(
            json!({"success": false, "errorReason": reason, "transaction": "", "network": ""}),
        )
    };
    let settled = PeerAnswer::ok(t.peer()?.settlement(&payment, payment.receipt_at(t.now())));
    let mut answers = vec![
        ("a success as 202", settled.status(202), "FSET-12.b", PENDING),
        ("an empty reason", failure("".into()), "FSET-12.b", PENDING),
        refusal(NotPeer, "FSET-13.a", FAILED),
        refusal(Internal, "FSET-12.b", PENDING),
        refusal(SourceRate, "FSET-12.b", PENDING),
        refusal(MailboxFull, "FSET-12.b", PENDING),
        ("not JSON", PeerAnswer::raw(200, "<html>"), "FSET-12.b", PENDING),
        ("no reason", failure(Value::Null), "FSET-12.b", PENDING),
        ("no funds", failure("insufficient_funds".into()), "FSET-14", "insufficient_funds"),
    ];
    let early = [
        Unauthorized,
        KeyRetired,
        TsStale,
        Replayed,
        BadRequest,
        TooLarge,
        NotFound,
        WireTooOld,
        WireTooNew,
    ];
    answers.extend(early.map(|reason| refusal(reason, "FSET-13.b", FAILED)));
    credit_nothing(&t, &payee, &payment, answers).await
}

async fn bad_receipts(t: Trial) -> Step {
    let (payee, peer) = (t.agent().await?, t.peer()?);
    let payment = inbound(&t, &payee, 7)?;
    let (good, other) = (payment.receipt_at(t.now()), t.stranger().aid().to_owned());
    let stating = |receipt| PeerAnswer::ok(peer.settlement(&payment, receipt));
    let carrying = |receipt: Value| {
        let mut answer = peer.settlement(&payment, good.clone());
        answer["extensions"][RECEIPT_EXTENSION] = receipt;
        PeerAnswer::ok(answer)
    };
    let foreign = good.clone().sign(&Identity::hub(t.entropy().array(), 1));
    let mut forged = foreign.clone();
    forged.attribution.signer = peer.aid().to_owned();
    let answers = vec![
        ("no receipt", carrying(Value::Null), "FSET-15", FAILED),
        ("unreadable", carrying("AAAA".into()), "FSET-15", FAILED),
        (
            "another id",
            stating(Receipt { auth_id: other.clone(), ..good.clone() }),
            "FSET-15",
            FAILED,
        ),
        (
            "another payer",
            stating(Receipt { payer: other.clone(), ..good.clone() }),
            "FSET-15",
            FAILED,
        ),
        (
            "another network",
            stating(Receipt { network: payment::network(&other), ..good.clone() }),
            "FSET-15",
            FAILED,
        ),
        (
            "another payee",
            stating(Receipt { pay_to: other, ..good.clone() }),
            "FSET-16",
            "payee_mismatch",
        ),
        (
            "more credit",
            stating(Receipt { amount: 8, ..good.clone() }),
            "FSET-16",
            "invalid_amount",
        ),
        (
            "less credit",
            stating(Receipt { amount: 6, ..good.clone() }),
            "FSET-16",
            "invalid_amount",
        ),
        (
            "another signer",
            carrying(b64::encode_standard(foreign.encode()).into()),
            "FSET-17",
            PENDING,
        ),
        ("another key", carrying(b64::encode_standard(forged.encode()).into()), "FSET-17", PENDING),
    ];
    credit_nothing(&t, &payee, &payment, answers).await
}

/// Each answer of the peer leaves the payee without credit, and a good one then still brings it.
async fn credit_nothing(
    t: &Trial,
    payee: &Agent,
    payment: &Payment,
    answers: Vec<(&str, PeerAnswer, &'static str, &str)>,
) -> Step {
    let peer = t.peer()?;
    for (name, answer, rule, outcome) in answers {
        peer.always(Route::FedSettle, answer);
        fails_with(&t.rule(rule).case(name), payment.settle(), outcome).await?;
        t.rule("FSET-25").case(name).equal("the payee's credits", payee.balance().await?, 0)?;
    }
    let settled = peer.settlement(payment, payment.receipt_at(t.now()));
    peer.always(Route::FedSettle, PeerAnswer::ok(settled));
    super::settle(t, payment.settle()).await.map(drop)
}

async fn receipt_age(t: Trial) -> Step {
    let (payee, peer, now) = (t.agent().await?, t.peer()?, t.now());
    let (oldest, newest) = (now - 7 * DAY, now + CLOCK_SKEW);
    for (dated, credited) in
        [(oldest - 1, false), (oldest, true), (newest, true), (newest + 1, false)]
    {
        let payment = t.agent_at(peer).payment(payee.aid(), 1);
        let settled = peer.settlement(&payment, payment.receipt_at(dated));
        peer.always(Route::FedSettle, PeerAnswer::ok(settled));
        let rule = t
            .rule("FSET-18")
            .case(format!("{} ms from now", dated.cast_signed() - now.cast_signed()));
        if credited {
            succeeds(&rule, payment.settle()).await?;
        } else {
            fails_with(&rule, payment.settle(), FAILED).await?;
        }
    }
    let (rule, credited) = (t.rule("FSET-18"), inbound(&t, &payee, 1)?);
    super::settle(&t, credited.settle()).await?;
    t.advance(7 * DAY + 1).await?;
    succeeds(&rule.case("old, but credited before"), credited.settle()).await?;
    rule.equal("the payee's credits", payee.balance().await?, 3)
}

async fn payee_left(t: Trial) -> Step {
    let payee = t.agent().await?;
    let payment = inbound(&t, &payee, 7)?;
    t.peer()?.always(Route::FedSettle, PeerAnswer::hang_up());
    t.call(payment.settle()).await?;
    payee.leave().await?;
    fails_with(&t.rule("FSET-26"), payment.settle(), "payee_not_local").await.map(drop)
}
