//! The hub as the payee's hub, when the peer's answer is no good receipt.

use hubcheck_client::{Payment, PeerAnswer};
use hubcheck_wire::b64;
use hubcheck_wire::identity::Identity;
use hubcheck_wire::payment::{self, RECEIPT_EXTENSION, Receipt};
use hubcheck_wire::signed::{Signed, Statement};
use hubcheck_wire::time::{CLOCK_SKEW, DAY};
use serde_json::Value;

use super::{
    FAILED, PENDING, fails_with, inbound, rotate_peer, settle, settles_next, succeeds, with_peer,
};
use crate::checks::payments::books::Books;
use crate::checks::payments::steps::{INVALID_AMOUNT, PAYEE_MISMATCH, is_granted};
use crate::checks::prelude::*;

/// The rules that [`credit_nothing`] cites besides those of its rows.
const RETRIED: &[&str] = &["FSET-25", "FSET-20"];

/// A name, the peer's answer, the rule, and upstream's reason.
type Row = (&'static str, PeerAnswer, &'static str, &'static str);

pub(super) fn checks() -> Vec<Check> {
    vec![
        with_peer("refused-receipt-is-passed-on", passes_receipt_on).proves(&["FSET-15"]),
        with_peer("peer-refusals-credit-nothing", peer_refusals).proves(RETRIED).proves(&[
            "FSET-13.a",
            "FSET-13.b",
            "FSET-12.b",
            "FSET-14",
        ]),
        with_peer("bad-receipts-credit-nothing", bad_receipts)
            .proves(RETRIED)
            .proves(&["FSET-15", "FSET-16", "FSET-17"])
            .agents(2),
        with_peer("only-the-ledger-hubs-key-brings-credit", other_keys)
            .proves(&["FSET-17"])
            .proves(RETRIED)
            .peers(2)
            .frozen_clock(),
        with_peer("receipt-age-is-bounded", receipt_age)
            .proves(&["FSET-18", "FSET-25"])
            .frozen_clock(),
    ]
}

/// The ledger hub's success, with any value as its receipt.
fn carrying(t: &Trial, payment: &Payment, receipt: impl Into<Value>) -> Step<PeerAnswer> {
    let mut answer = t.peer()?.settlement(payment, payment.receipt_at(t.now()));
    answer["extensions"][RECEIPT_EXTENSION] = receipt.into();
    Ok(PeerAnswer::ok(answer))
}

fn text(receipt: &Signed<Receipt>) -> String {
    b64::encode_standard(receipt.encode())
}

/// No row's answer brings credit or a success. If the hub calls the last one pending, a retry
/// that meets a good receipt completes the payment.
async fn credit_nothing(t: &Trial, books: &mut Books, payment: &Payment, rows: Vec<Row>) -> Step {
    let mut is_pending = false;
    for (name, answer, rule, reason) in rows {
        t.peer()?.always(Route::FedSettle, answer);
        let rule = t.rule(rule).case(name);
        let reply = books.refuses(&rule, payment.settle()).await?;
        rule.declined(&reply, &[reason])?;
        is_pending = reply.payment_reason() == Some(PENDING);
    }
    settles_next(t, t.peer()?, payment);
    let reply = books.follows(&t.rule("FSET-25"), payment, payment.settle()).await?;
    // A hub may leave a peer alone for a while, but must not give up on a payer who was charged.
    let is_open = is_granted(&reply) || reply.payment_reason() == Some(PENDING);
    let (rule, actual) = (t.rule("FSET-20").on(&reply), json!(reply.payment_reason()));
    rule.holds(is_open || !is_pending, "credit on a retry of a pending payment", actual)
}

async fn passes_receipt_on(t: Trial) -> Step {
    let (payee, peer, rule) = (t.agent().await?, t.peer()?, t.rule("FSET-15"));
    let payment = t.agent_at(peer).payment(payee.aid(), 7);
    let receipt = Receipt { payer: payee.aid().to_owned(), ..payment.receipt_at(t.now()) };
    let came = text(&receipt.sign(&peer.identity()));
    peer.always(Route::FedSettle, carrying(&t, &payment, &*came)?);
    let reply = fails_with(&rule, payment.settle(), FAILED).await?;
    rule.detail().equal("the receipt", &reply["extensions"][RECEIPT_EXTENSION], came)
}

async fn peer_refusals(t: Trial) -> Step {
    use Reason::*;
    let (payee, peer) = (t.agent().await?, t.peer()?);
    let mut books = Books::open(&t, &[&payee]).await?;
    let payment = || t.agent_at(peer).payment(payee.aid(), 7);
    books.takes(&t.rule("FSET-25"), &inbound(&t, &payee, 7)?, Route::X402Settle).await?;

    // Its receipt is good, so a hub that credits on it mints nothing.
    let odd = payment();
    let settled = PeerAnswer::ok(peer.settlement(&odd, odd.receipt_at(t.now())));
    peer.always(Route::FedSettle, settled.status(202));
    let reply = books.follows(&t.rule("FSET-25"), &odd, odd.settle()).await?;
    t.rule("FSET-12.b").detail().case("a success as 202").declined(&reply, &[PENDING])?;

    let refusal =
        |reason: Reason, rule, outcome| (reason.code(), PeerAnswer::refusal(reason), rule, outcome);
    let failure = |reason: Value| {
        PeerAnswer::ok(
            json!({"success": false, "errorReason": reason, "transaction": "", "network": ""}),
        )
    };
    let unclear = vec![
        ("an empty reason", failure("".into()), "FSET-12.b", PENDING),
        refusal(Internal, "FSET-12.b", PENDING),
        refusal(SourceRate, "FSET-12.b", PENDING),
        refusal(MailboxFull, "FSET-12.b", PENDING),
        ("not JSON", PeerAnswer::raw(200, "<html>"), "FSET-12.b", PENDING),
        ("an empty object", PeerAnswer::ok(json!({})), "FSET-12.b", PENDING),
        ("no reason", failure(Value::Null), "FSET-12.b", PENDING),
    ];
    credit_nothing(&t, &mut books, &payment(), unclear).await?;

    let mut clear = vec![
        ("no funds", failure("insufficient_funds".into()), "FSET-14", "insufficient_funds"),
        ("spent elsewhere", failure("duplicate_nonce".into()), "FSET-14", "duplicate_nonce"),
        refusal(NotPeer, "FSET-13.a", FAILED),
    ];
    let early = [Unauthorized, KeyRetired, TsStale, Replayed, BadRequest, TooLarge, NotFound];
    let early = early.into_iter().chain([WireTooOld, WireTooNew]);
    clear.extend(early.map(|reason| refusal(reason, "FSET-13.b", FAILED)));
    credit_nothing(&t, &mut books, &payment(), clear).await
}

async fn bad_receipts(t: Trial) -> Step {
    let (payee, neighbour, peer) = (t.agent().await?, t.agent().await?, t.peer()?);
    let (payer, stranger) = (t.agent_at(peer), Identity::hub(t.entropy().array(), 1));
    let mut books = Books::open(&t, &[&payee, &neighbour]).await?;
    // The first round is the hub's first contact with the peer. In the second, the other payment
    // has been credited.
    let [first, second] = [(); 2].map(|()| payer.payment(payee.aid(), 7));
    for (payment, other) in [(&first, &second), (&second, &first)] {
        let (good, others) = (payment.receipt_at(t.now()), other.receipt_at(t.now()));
        let bearing = |receipt: &Signed<Receipt>| carrying(&t, payment, text(receipt));
        let stating = |change: &dyn Fn(&mut Receipt)| {
            let mut receipt = good.clone();
            change(&mut receipt);
            bearing(&receipt.sign(&peer.identity()))
        };
        let (foreign, others) = (good.clone().sign(&stranger), others.sign(&peer.identity()));
        let (mut forged, mut future) = (foreign.clone(), good.clone().sign(&peer.identity()));
        forged.attribution.signer = peer.aid().to_owned();
        future.attribution = forged.attribution.clone();
        future.attribution.key_state_seq += 1;
        let altered = Signed { body: good.clone(), attribution: others.attribution.clone() };
        let (local, away) = (neighbour.aid(), payment::network(stranger.aid()));
        let rows = vec![
            ("another key", bearing(&forged)?, "FSET-17", PENDING),
            ("no receipt", carrying(&t, payment, Value::Null)?, "FSET-15", FAILED),
            ("unreadable", carrying(&t, payment, "AAAA")?, "FSET-15", FAILED),
            ("another payment's receipt", bearing(&others)?, "FSET-15", FAILED),
            ("another payer", stating(&|it| it.payer = local.into())?, "FSET-15", FAILED),
            ("another network", stating(&|it| it.network = away.clone())?, "FSET-15", FAILED),
            ("another payee", stating(&|it| it.pay_to = local.into())?, "FSET-16", PAYEE_MISMATCH),
            ("more credit", stating(&|it| it.amount += 1)?, "FSET-16", INVALID_AMOUNT),
            ("less credit", stating(&|it| it.amount -= 1)?, "FSET-16", INVALID_AMOUNT),
            ("another signer", bearing(&foreign)?, "FSET-17", PENDING),
            ("a key state to come", bearing(&future)?, "FSET-17", PENDING),
            ("another receipt's signature", bearing(&altered)?, "FSET-17", PENDING),
        ];
        credit_nothing(&t, &mut books, payment, rows).await?;
    }
    settle(&t, inbound(&t, &payee, 1)?.settle()).await.map(drop)
}

async fn other_keys(t: Trial) -> Step {
    let (payee, [peer, second]) = (t.agent().await?, t.peers()?);
    let (mut books, moving) = (Books::open(&t, &[&payee]).await?, t.rule("FSET-25"));
    // The hub comes to know both peers, and both keys of the first.
    for hub in [second, peer] {
        let payment = t.agent_at(hub).payment(payee.aid(), 1);
        settles_next(&t, hub, &payment);
        books.takes(&moving, &payment, Route::X402Settle).await?;
    }
    let former = rotate_peer(&t).await?;
    books.takes(&moving, &inbound(&t, &payee, 1)?, Route::X402Settle).await?;
    let payment = t.agent_at(peer).payment(payee.aid(), 7);
    let receipt = payment.receipt_at(t.now());
    let by = |signer: &Identity| carrying(&t, &payment, text(&receipt.clone().sign(signer)));
    let rows = vec![
        ("another peer's signature", by(&second.identity())?, "FSET-17", PENDING),
        ("a retired key", by(&former)?, "FSET-17", PENDING),
    ];
    credit_nothing(&t, &mut books, &payment, rows).await
}

async fn receipt_age(t: Trial) -> Step {
    let (payee, peer, now) = (t.agent().await?, t.peer()?, t.now());
    let (mut books, moving) = (Books::open(&t, &[&payee]).await?, t.rule("FSET-25"));
    let (oldest, newest) = (now - 7 * DAY, now + CLOCK_SKEW);
    for (dated, credited) in
        [(oldest - 1, false), (oldest, true), (newest, true), (newest + 1, false)]
    {
        let payment = t.agent_at(peer).payment(payee.aid(), 1);
        let settled = peer.settlement(&payment, payment.receipt_at(dated));
        peer.always(Route::FedSettle, PeerAnswer::ok(settled));
        let case = format!("{} ms from now", dated.cast_signed() - now.cast_signed());
        let reply = books.follows(&moving.case(&case), &payment, payment.settle()).await?;
        let verdict = [&reply["success"], &reply["errorReason"]];
        let due = (credited, (!credited).then_some(FAILED));
        t.rule("FSET-18").case(case).on(&reply).equal("[success, errorReason]", verdict, due)?;
    }
    let credited = inbound(&t, &payee, 1)?;
    books.takes(&moving, &credited, Route::X402Settle).await?;
    t.advance(7 * DAY + 1).await?;
    let rule = t.rule("FSET-18").case("old, but credited before");
    succeeds(&rule, credited.settle()).await.map(drop)
}
