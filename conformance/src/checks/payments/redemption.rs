//! Handing credit back to the hub.

use http::StatusCode;

use super::faults::{Draft, OF_THE_PAYLOAD, OF_THE_TIME};
use super::steps::*;
use crate::checks::prelude::*;

pub(super) fn checks() -> Vec<Check> {
    vec![
        funded(Check::new("payments/redeem/lowers-the-balance-once", lowers))
            .proves(&["PAY-44", "PAY-36.a", "PAY-40", "PAY-42", "PAY-43"]),
        funded(Check::new("payments/redeem/faulty-one-moves-nothing", faulty))
            .proves(&["PAY-36.a", "PAY-41", "PAY-42"]),
        Check::new("payments/redeem/unreadable-is-malformed", unreadable)
            .proves(&["PAY-41", "PAY-42"]),
        timed(Check::new("payments/redeem/record-outlives-its-receipt", outlives))
            .proves(&["PAY-43", "PAY-40", "PAY-36.a"]),
    ]
}

/// The refusal is for `reason`, in the shape of PAY-41.
fn is_refused(t: &Trial, case: &str, reply: &Reply, reason: &[&'static str]) -> Step {
    let rule = t.rule("PAY-41").case(case);
    rule.answered(reply, &[Answer::Status(StatusCode::BAD_REQUEST.as_u16())])?;
    let blank = json!({"seq": 0, "auth_id": "", "aid": "", "amount": 0, "reference": "", "at": ""});
    has_members(&rule, &reply["redemption"], blank)?;
    t.rule("PAY-42").case(case).declined(reply, reason)
}

async fn lowers(t: Trial) -> Step {
    let (alice, rule) = (account(&t, FUNDS).await?, t.rule("PAY-40"));
    let (payment, began) = (alice.payment(t.hub().aid(), PRICE), t.now());
    let reference = "<invoice> \"7\" ✓";
    let first = rule.completes(alice.call(payment.redeem(reference)).await)?;
    has(&t.rule("PAY-44"), &alice, FUNDS - PRICE).await?;
    let again = t.send(payment.redeem("another reference")).await?;
    has(&t.rule("PAY-36.a").case("a repeat"), &alice, FUNDS - PRICE).await?;
    t.rule("PAY-43").on(&again).equal("the record", registered(&again), registered(&first))?;

    let due = json!({
        "auth_id": payment.id(), "aid": alice.aid(), "amount": PRICE, "reference": reference,
    });
    has_members(&rule.on(&first), first.json(), due)?;
    is_stamp(&t, &rule.on(&first), &first["at"], began)?;
    has_receipt(&t, &rule, &first, &payment, began)?;

    let mut rest = alice.payment(t.hub().aid(), FUNDS - PRICE);
    (rest.accepted["amount"], rest.accepted["payTo"]) = (json!("1"), json!(alice.aid()));
    let bare = Request::to(Route::X402Redeem).json(json!({"paymentPayload": rest.payload()}));
    let second = t.rule("PAY-42").completes(alice.call(bare).await)?;
    has(&t.rule("PAY-44"), &alice, 0).await?;
    rule.on(&second).equal("reference", &second["reference"], "")
}

async fn faulty(t: Trial) -> Step {
    let ((alice, bob), hub) = (parties(&t).await?, t.hub().aid());
    let paid = for_task(&alice, bob.aid(), "task");
    pay(&t, &paid).await?;
    let valid = Draft::new(&t, &alice, &bob, hub, PRICE);
    let tabled = OF_THE_PAYLOAD
        .iter()
        .chain(OF_THE_TIME)
        .map(|fault| (fault.name, valid.with(fault).request(Route::X402Redeem), fault.reasons));
    let others = [
        ("to an agent", alice.payment(bob.aid(), PRICE), &[PAYEE_MISMATCH]),
        ("settled with an agent", paid, &[PAYEE_MISMATCH]),
        ("a task that is paid", for_task(&alice, hub, "task"), &[DUPLICATE_BINDING]),
        ("above the balance", alice.payment(hub, FUNDS - PRICE + 1), &[INSUFFICIENT_FUNDS]),
    ];
    let others = others.map(|(case, payment, reason)| (case, payment.redeem(""), &reason[..]));
    let requests: Vec<_> = tabled.chain(others).collect();
    for (case, request, reasons) in requests {
        let reply = t.send(request).await?;
        is_refused(&t, case, &reply, reasons)?;
        // What a hub must refuse here is known from code alone, unless it would mint or rob.
        if matches!(reasons, [INVALID_SIGNATURE | INSUFFICIENT_FUNDS | INVALID_AMOUNT]) {
            t.rule("PAY-36.a").case(case).answered(&reply, &[Answer::AnyRefusal])?;
        }
        if reply.is_ok() {
            return Err(Stop::Violated);
        }
    }
    has(&t.rule("PAY-36.a"), &alice, FUNDS - PRICE).await?;

    let rule = t.rule("PAY-42").case("a task that a redemption has paid");
    t.call(for_task(&alice, hub, "redeemed").redeem("")).await?;
    let second = for_task(&alice, bob.aid(), "redeemed");
    is_declined(&t, &rule, &second, DUPLICATE_BINDING).await?;
    t.call(valid.request(Route::X402Redeem)).await.map(drop)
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
        let rule = t.rule("PAY-43").case(case);
        let again = rule.accepts(payment.redeem("second")).await?;
        rule.equal("the record", registered(&again), &record)?;
        record.as_object_mut().and_then(|it| it.remove("receipt"));
    }
    has(&t.rule("PAY-36.a"), &alice, FUNDS - PRICE).await
}
