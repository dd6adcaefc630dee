//! Handing credit back to the hub.

use http::StatusCode;

use super::books::Books;
use super::faults::{BadPayment, OF_THE_PAYLOAD, OF_THE_TIME};
use super::steps::*;
use super::sweep;
use crate::checks::prelude::*;

pub(super) fn checks() -> Vec<Check> {
    vec![
        funded(Check::new("payments/redeem/lowers-the-balance-once", lowers))
            .proves(&["PAY-44", "PAY-36.a", "PAY-40", "PAY-42", "PAY-43"]),
        funded(Check::new("payments/redeem/faulty-one-moves-nothing", faulty))
            .proves(&["PAY-42", "PAY-41"])
            .proves_each(sweep::rules_of(faults())),
        funded(Check::new("payments/redeem/takes-only-what-is-the-hubs", not_the_hubs))
            .proves(&["PAY-42", "PAY-36.a", "PAY-41"]),
        Check::new("payments/redeem/unreadable-is-malformed", unreadable)
            .proves(&["PAY-41", "PAY-42"]),
        timed(Check::new("payments/redeem/record-outlives-its-receipt", outlives))
            .proves(&["PAY-43", "PAY-40", "PAY-36.a"]),
    ]
}

fn faults() -> impl Iterator<Item = &'static BadPayment> {
    OF_THE_PAYLOAD.iter().chain(OF_THE_TIME)
}

/// The refusal is for `reason`, in the shape of PAY-41.
fn is_refused(t: &Trial, case: &str, reply: &Reply, reason: &[&'static str]) -> Step {
    let rule = t.rule("PAY-41").case(case);
    rule.answered(reply, &[Answer::Status(StatusCode::BAD_REQUEST.as_u16())])?;
    let blank = json!({"seq": 0, "auth_id": "", "aid": "", "amount": 0, "reference": "", "at": ""});
    has_members(&rule, &reply["redemption"], blank)?;
    t.rule("PAY-42").detail().case(case).declined(reply, reason)
}

async fn lowers(t: Trial) -> Step {
    let (alice, rule) = (account(&t, FUNDS).await?, t.rule("PAY-40"));
    let (payment, began) = (alice.payment(t.hub().aid(), PRICE), t.now());
    let reference = "<invoice> \"7\" ✓";
    let first = t.rule("PAY-44").accepts(payment.redeem(reference)).await?;
    has(&t.rule("PAY-44"), &alice, FUNDS - PRICE).await?;
    let again = t.send(payment.redeem("another reference")).await?;
    has(&t.rule("PAY-43").and("PAY-36.a").case("a repeat"), &alice, FUNDS - PRICE).await?;
    let listed = t.call(alice.signed(Route::Redemptions)).await?;
    let records = column(&listed["redemptions"], "amount").len() as u64;
    t.rule("PAY-43").within("the redemptions listed after a repeat", records, ..=1)?;
    t.rule("PAY-43").detail().on(&again).equal(
        "the record",
        registered(&again),
        registered(&first),
    )?;

    let due = json!({
        "auth_id": payment.id(), "aid": alice.aid(), "amount": PRICE, "reference": reference,
    });
    has_members(&rule.on(&first), first.json(), due)?;
    is_stamp(&t, &rule.on(&first), &first["at"], began)?;
    has_receipt(&t, &rule, &first, &payment, began)?;

    let mut rest = alice.payment(t.hub().aid(), FUNDS - PRICE);
    (rest.accepted["amount"], rest.accepted["payTo"]) = (json!("1"), json!(alice.aid()));
    let bare = Request::to(Route::X402Redeem).json(json!({"paymentPayload": rest.payload()}));
    let mut books = Books::open(&t, &[&alice]).await?;
    let second = books.follows(&t.rule("PAY-44"), &rest, bare).await?;
    t.rule("PAY-42").answered(&second, &[Answer::Ok])?;
    rule.on(&second).equal("reference", &second["reference"], "")
}

async fn faulty(t: Trial) -> Step {
    let explains =
        |fault: &BadPayment, reply: &Reply| is_refused(&t, fault.name, reply, fault.reasons);
    sweep::move_nothing(&t, &[Route::X402Redeem], faults(), explains).await
}

async fn not_the_hubs(t: Trial) -> Step {
    let ((alice, bob), hub) = (parties(&t).await?, t.hub().aid());
    let (mut books, moving) = (Books::open(&t, &[&alice, &bob]).await?, t.rule("PAY-36.a"));
    let task = unique_text(&t);
    let (bobs, paid) = (alice.payment(bob.aid(), PRICE), for_task(&alice, bob.aid(), &task));
    books.takes(&moving, &paid, Route::X402Settle).await?;
    let relabelled = |mut payment: Payment| {
        payment.accepted["payTo"] = json!(hub);
        payment
    };
    let too_much = alice.payment(hub, FUNDS - PRICE + 1);
    for (case, payment, reason) in [
        ("to an agent", bobs.clone(), PAYEE_MISMATCH),
        ("to an agent, and accepted as the hub's", relabelled(bobs.clone()), PAYEE_MISMATCH),
        ("settled with an agent", paid.clone(), PAYEE_MISMATCH),
        ("settled, and accepted as the hub's", relabelled(paid), PAYEE_MISMATCH),
        ("to the payer", alice.payment(alice.aid(), PRICE), PAYEE_MISMATCH),
        ("to a stranger", alice.payment(t.stranger().aid(), PRICE), PAYEE_MISMATCH),
        ("above the balance", too_much.clone(), INSUFFICIENT_FUNDS),
        ("above the balance, again", too_much, INSUFFICIENT_FUNDS),
    ] {
        let reply = books.refuses(&t.rule("PAY-42").case(case), payment.redeem("")).await?;
        is_refused(&t, case, &reply, &[reason])?;
    }
    // The list is what the operator pays out on.
    let listed = t.call(alice.signed(Route::Redemptions)).await?;
    let redeemed = column(&listed["redemptions"], "amount");
    t.rule("PAY-42").equal("the redemptions after refusals", redeemed, json!([]))?;
    books.takes(&moving.case("after a refused redemption"), &bobs, Route::X402Settle).await?;

    let (case, again) = ("a task that is paid", for_task(&alice, hub, &task));
    let reply = books.follows(&moving.case(case), &again, again.redeem("")).await?;
    is_refused(&t, case, &reply, &[DUPLICATE_BINDING])?;
    let task = unique_text(&t);
    books.takes(&moving, &for_task(&bob, hub, &task), Route::X402Redeem).await?;
    let rule = t.rule("PAY-42").detail().case("a task that a redemption has paid");
    is_declined(&t, &rule, &for_task(&bob, alice.aid(), &task), DUPLICATE_BINDING).await.map(drop)
}

async fn unreadable(t: Trial) -> Step {
    let request = Request::to(Route::X402Redeem);
    for body in ["{", r#"{"reference": 1}"#] {
        let rule = t.rule("PAY-41").case(body);
        let bad_request = Answer::Status(StatusCode::BAD_REQUEST.as_u16());
        let reply = rule.answers(request.clone().json_text(body), &[bad_request]).await?;
        rule.declined(&reply, &[MALFORMED])?;
        rule.on(&reply).equal("redemption", &reply["redemption"], ())?;
    }
    let reply = t.send(request.json(json!({}))).await?;
    is_refused(&t, "no payload", &reply, &[MALFORMED])?;
    let reply = t.send(t.stranger().payment(t.hub().aid(), PRICE).redeem("")).await?;
    is_refused(&t, "a stranger", &reply, &[UNKNOWN_PAYER])
}

async fn outlives(t: Trial) -> Step {
    let (alice, bob) = (account(&t, FUNDS).await?, account(&t, FUNDS).await?);
    let payment = alice.payment(t.hub().aid(), PRICE);
    let first = t.call(payment.redeem("first")).await?;
    let bobs = redeem(&t, &bob, PRICE).await?;
    t.rule("PAY-40").equal("each seq", [&first["seq"], &bobs["seq"]], [1, 2])?;

    let mut record = registered(&first);
    for (case, days) in [("after the window", 6), ("once the settlement is forgotten", 8)] {
        t.advance_to(not_after(&payment) + days * DAY).await?;
        let rule = t.rule("PAY-43").detail().case(case);
        let again = rule.accepts(payment.redeem("second")).await?;
        rule.equal("the record", registered(&again), &record)?;
        record.as_object_mut().and_then(|it| it.remove("receipt"));
    }
    has(&t.rule("PAY-36.a"), &alice, FUNDS - PRICE).await
}
