//! A payment that the hub has seen before is judged anew each time.

use super::books::Books;
use super::repeats::Event;
use super::steps::*;
use crate::checks::prelude::*;

/// The checks of `route`, whose ids begin with `topic`.
pub fn checks_at(topic: &str, route: Route) -> [Check; 2] {
    let expiry =
        Check::new(format!("{topic}/seen-payment-still-expires"), move |t| still_expires(t, route));
    let change =
        Check::new(format!("{topic}/seen-payment-is-judged-anew"), move |t| judged_anew(t, route));
    let change = change.proves(&["PAY-24", "PAY-32", "PAY-22", "PAY-36.a"]);
    let of_a_sale: &[_] = if is_sale(route) { &["PAY-29", "PAY-28", "PAY-33.a"] } else { &[] };
    [timed(expiry).proves(&["PAY-31"]), funded(change).proves(of_a_sale)]
}

/// A redemption has no terms, and only upstream's code guards its task.
fn is_sale(route: Route) -> bool {
    route != Route::X402Redeem
}

pub(super) fn checks() -> Vec<Check> {
    let settle = checks_at("payments/settle", Route::X402Settle);
    let payee = Check::new("payments/settle/seen-payment-needs-its-payee", needs_its_payee);
    let mut checks = [settle, checks_at("payments/redeem", Route::X402Redeem)].concat();
    checks.push(funded(payee).proves(&["PAY-14"]));
    checks
}

/// Has each payment of a payer without credit refused at `route`, funds it, and has it verified.
async fn show(t: &Trial, route: Route, payer: &Agent, payments: &[&Payment]) -> Step {
    for payment in payments {
        t.send(presented(t, route, payment.body())?).await?;
    }
    grant(t, payer, FUNDS).await?;
    for payment in payments {
        t.send(payment.verify()).await?;
    }
    Ok(())
}

/// The route that spends comes first, since a refusal by verify may clear what the hub has kept.
async fn is_refused(t: &Trial, books: &Books, rule: &Judge, route: Route, it: &Payment) -> Step {
    books.refuses(rule, presented(t, route, it.body())?).await?;
    books.refuses(rule, it.verify()).await.map(drop)
}

async fn still_expires(t: Trial, route: Route) -> Step {
    let pay_to = payee_at(&t, route, &account(&t, 0).await?);
    for event in [Event::Nothing, Event::Rotation, Event::Return] {
        let mut alice = account(&t, 0).await?;
        let [soon, late] = [(); 2].map(|()| alice.payment(&pay_to, PRICE));
        let premature = lasting(&alice, &pay_to, t.now() + HOUR);
        show(&t, route, &alice, &[&soon, &late, &premature]).await?;
        t.advance(MINUTE).await?;
        let mut books = Books::open(&t, &[&alice]).await?;
        event.befall(&t, &mut alice, &mut books).await?;
        for (case, moment, payment) in [
            ("still too early", t.now(), &premature),
            ("1 ms too late", not_after(&soon) + FORGIVEN + 1, &soon),
            ("3 days too late", not_after(&late) + 3 * DAY, &late),
        ] {
            t.advance_to(moment).await?;
            let rule = t.rule("PAY-31").case(format!("seen, and {case}, after: {event:?}"));
            is_refused(&t, &books, &rule, route, payment).await?;
        }
    }
    Ok(())
}

async fn judged_anew(t: Trial, route: Route) -> Step {
    let (mut alice, bob) = (account(&t, 0).await?, account(&t, 0).await?);
    let (pay_to, task) = (payee_at(&t, route, &bob), unique_text(&t));
    let [first, second] = [(); 2].map(|()| for_task(&alice, &pay_to, &task));
    let seen = lasting(&alice, &pay_to, t.now() - MINUTE);
    show(&t, route, &alice, &[&first, &second, &seen]).await?;
    let mut books = Books::open(&t, &[&alice, &bob]).await?;
    books.takes(&t.rule("PAY-36.a"), &first, route).await?;

    let (mut dearer, mut diverted, mut forged) = (seen.clone(), seen.clone(), first);
    dearer.requirements["amount"] = json!((PRICE + 1).to_string());
    diverted.requirements["payTo"] = json!(payee_at(&t, route, &alice));
    for (rule, case, payment) in [
        ("PAY-29", "seen, and more is asked now", dearer),
        ("PAY-28", "seen, and another payee asks now", diverted),
        ("PAY-33.a", "seen, and its task paid since", second),
    ] {
        if is_sale(route) {
            is_refused(&t, &books, &t.rule(rule).case(case), route, &payment).await?;
        }
    }
    forged.authorization.attribution.sig.reverse();
    let rule = t.rule("PAY-24").case("a forged copy of a payment that has settled");
    is_refused(&t, &books, &rule, route, &forged).await?;

    let sibling = Authorization { amount: PRICE + 1, ..seen.authorization.body.clone() };
    let sibling = Payment::new(sibling, &alice.identity);
    alice.identity.rotate_urgently(Some(t.hub().aid()), t.now());
    t.call(alice.push()).await?;
    books.rekey(&alice);
    let rule = t.rule("PAY-32").case("a retired key, and the nonce of a payment that was seen");
    is_refused(&t, &books, &rule, route, &sibling).await?;

    let last = alice.payment(&pay_to, FUNDS);
    show(&t, route, &alice, &[&last]).await?;
    alice.leave().await?;
    let (books, rule) = (Books::open(&t, &[&bob]).await?, t.rule("PAY-22"));
    is_refused(&t, &books, &rule.case("seen, and its payer has left"), route, &last).await
}

async fn needs_its_payee(t: Trial) -> Step {
    let ((alice, bob), route) = (parties(&t).await?, Route::X402Settle);
    let payment = alice.payment(bob.aid(), FUNDS + 1);
    show(&t, route, &alice, &[&payment]).await?;
    bob.leave().await?;
    let (books, rule) = (Books::open(&t, &[&alice]).await?, t.rule("PAY-14"));
    is_refused(&t, &books, &rule.case("seen, and its payee has left"), route, &payment).await
}
