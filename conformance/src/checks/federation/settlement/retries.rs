//! A payer has been charged and the reply was lost, so a late retry must still bring the credit.

use hubcheck_client::PeerAnswer;

use super::as_ledger::is_recovered;
use super::{outbound, with_peer};
use crate::checks::payments::books::Books;
use crate::checks::payments::repeats::Event;
use crate::checks::payments::steps::*;
use crate::checks::prelude::*;

pub(super) fn checks() -> Vec<Check> {
    let checks = [
        with_peer("late-retry-still-credits", as_entry).proves(&["FSET-20"]),
        with_peer("late-retry-still-finds-the-debit", as_ledger).proves(&["FSET-09.a", "FSET-25"]),
    ];
    checks.map(timed).into()
}

/// The last retry comes within the 7 days of FSET-26.
const WAITS: [u64; 4] = [HOUR, DAY, 2 * DAY, 3 * DAY];

async fn as_entry(t: Trial) -> Step {
    let (mut payee, peer, began) = (account(&t, 0).await?, t.peer()?, t.now());
    let mut books = Books::open(&t, &[&payee]).await?;
    let payments = WAITS.map(|_| t.agent_at(peer).payment(payee.aid(), PRICE));
    peer.always(Route::FedSettle, PeerAnswer::hang_up());
    for payment in &payments {
        books.refuses(&t.rule("FSET-20"), payment.settle()).await?;
    }
    for ((event, wait), payment) in Event::ALL.into_iter().zip(WAITS).zip(&payments) {
        t.advance(wait).await?;
        event.befall(&t, &mut payee, &mut books).await?;
        let settled = peer.settlement(payment, payment.receipt_at(began));
        peer.always(Route::FedSettle, PeerAnswer::ok(settled));
        let rule = t.rule("FSET-20").case(format!("past its window, after: {event:?}"));
        is_recovered(&rule, &books.follows(&rule, payment, payment.settle()).await?)?;
    }
    Ok(())
}

async fn as_ledger(t: Trial) -> Step {
    let (mut payer, moving) = (account(&t, FUNDS).await?, t.rule("FSET-25"));
    let mut books = Books::open(&t, &[&payer]).await?;
    let payment = for_task(&payer, t.stranger().aid(), &unique_text(&t));
    books.takes(&moving, &payment, Route::FedSettle).await?;
    for (event, wait) in Event::ALL.into_iter().zip(WAITS) {
        t.advance(wait).await?;
        event.befall(&t, &mut payer, &mut books).await?;
        let reply = books.follows(&moving, &payment, outbound(&t, &payment)?).await?;
        is_recovered(&t.rule("FSET-09.a").case(format!("after: {event:?}")), &reply)?;
    }
    Ok(())
}
