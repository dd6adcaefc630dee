//! The table of faults, sent by a payer with funds to any route that takes a payment.

use super::books::Books;
use super::draft::Draft;
use super::faults::BadPayment;
use super::steps::*;
use crate::checks::prelude::*;

/// The rules that [`move_nothing`] cites for these faults.
pub fn rules_of(faults: impl IntoIterator<Item = &'static BadPayment>) -> Vec<&'static str> {
    let harmful = faults.into_iter().filter(|fault| fault.is_harmful);
    harmful.map(|fault| fault.rule).chain(["PAY-36.a", "PAY-36.b"]).collect()
}

/// No harmful fault passes at any of `routes`, and `explains` judges the words of each answer.
/// The unbroken twin then passes at the last route.
pub async fn move_nothing(
    t: &Trial,
    routes: &[Route],
    faults: impl IntoIterator<Item = &'static BadPayment>,
    explains: impl Fn(&BadPayment, &Reply) -> Step,
) -> Step {
    let (alice, bob) = (account(t, 10 * FUNDS).await?, account(t, FUNDS).await?);
    let mut books = Books::open(t, &[&alice, &bob]).await?;
    let spending = routes.last().copied().unwrap_or(Route::X402Settle);
    let (forged, signed): (Vec<_>, Vec<_>) = faults.into_iter().partition(|it| it.is_forgery());
    // Forgeries come first, and again once the hub has seen the payer and the genuine signature.
    for (faults, is_known) in [(&forged, false), (&signed, false), (&forged, true)] {
        if faults.is_empty() {
            continue;
        }
        let valid = Draft::new(t, &alice, &bob, &payee_at(t, spending, &bob), PRICE);
        if is_known {
            t.send(valid.payment.verify()).await?;
        }
        for fault in faults {
            let draft = valid.with(fault);
            for &route in routes {
                let request = presented(t, route, draft.body())?;
                explains(fault, &send(t, &mut books, fault, &draft, request).await?)?;
            }
        }

        let request = presented(t, spending, valid.body())?;
        let rule = t.rule("PAY-36.a").case("the valid twin");
        let twin = books.follows(&rule, &valid.payment, request).await?;
        let is_used_up = matches!(twin.payment_reason(), Some(DUPLICATE_NONCE | DUPLICATE_BINDING));
        // Whoever could use up an id or a task with a forgery could block any payment.
        let rule = if faults.iter().all(|it| it.is_forgery()) { "PAY-24" } else { "PAY-36.b" };
        let expected = "a payment that its refused twins have not used up";
        t.rule(rule).on(&twin).holds(!is_used_up, expected, json!(twin.payment_reason()))?;
        if !is_used_up {
            granted(twin)?;
        }
    }
    Ok(())
}

/// Sends one faulty payment. A hub that overlooks a harmless fault still moves what was signed.
pub async fn send(
    t: &Trial,
    books: &mut Books,
    fault: &BadPayment,
    draft: &Draft,
    request: Request,
) -> Step<Reply> {
    if fault.is_harmful {
        books.refuses(&t.rule(fault.rule).case(fault.name), request).await
    } else {
        books.follows(&t.rule("PAY-36.a").case(fault.name), &draft.payment, request).await
    }
}
