//! How long an authorization, its key and the memory of its settlement last.

use super::books::Books;
use super::steps::*;
use crate::checks::prelude::*;

const SETTLEMENT_MEMORY: u64 = 7 * DAY;
const TASK_MEMORY: u64 = 30 * DAY;
/// A hub forgets hourly (PAY-38).
const SWEEP_LAG: u64 = HOUR + MINUTE;

pub(super) fn checks() -> Vec<Check> {
    [
        Check::new("payments/window/forgives-two-minutes", edges).proves(&["PAY-31"]),
        Check::new("payments/window/repeat-outlives-it", remembered)
            .proves(&["PAY-38.a", "PAY-30.b", "PAY-38.b", "PAY-08.b"]),
        Check::new("payments/window/task-outlasts-it", |t| {
            task_outlasts_window(t, Route::X402Settle)
        })
        .proves(&["PAY-33.a", "PAY-36.a"]),
    ]
    .map(timed)
    .into()
}

async fn edges(t: Trial) -> Step {
    let (alice, bob) = parties(&t).await?;
    t.advance(HOUR).await?;
    let now = t.now();
    let from = |start: u64| {
        let window = (start.cast_signed(), (start + 1).cast_signed());
        altered(&alice, bob.aid(), |it| (it.issued_at, it.not_after) = window)
    };
    let (earliest, latest) = (now - FORGIVEN - 1, now + FORGIVEN);
    for (case, outside, inside) in [("late", earliest - 1, earliest), ("early", latest + 1, latest)]
    {
        let rule = t.rule("PAY-31").case(format!("120,001 ms {case}"));
        is_declined(&t, &rule, &from(outside), EXPIRED).await?;
        let (rule, payment) = (t.rule("PAY-31").case(format!("120,000 ms {case}")), from(inside));
        is_valid(&rule, &payment).await?;
        settles(&t, &rule, &payment).await?;
    }
    has(&t.rule("PAY-31").detail(), &bob, 2 * PRICE).await
}

async fn remembered(t: Trial) -> Step {
    let (alice, bob) = parties(&t).await?;
    let task = unique_text(&t);
    let for_the_task = || for_task(&alice, bob.aid(), &task);
    let (payment, second, settled_at) = (for_the_task(), for_the_task(), t.now());
    let first = pay(&t, &payment).await?;

    let forgotten_at = not_after(&payment) + SETTLEMENT_MEMORY;
    t.advance_to(forgotten_at).await?;
    repeats(&t, &t.rule("PAY-30.b"), &payment, &first).await?;
    let order = t.rule("PAY-08.b").case("paid before, and expired");
    order.declined(&t.send(second.verify()).await?, &[DUPLICATE_BINDING])?;
    order.declined(&t.send(second.settle()).await?, &[EXPIRED])?;

    t.advance_to(forgotten_at + SWEEP_LAG).await?;
    let rule = t.rule("PAY-38.a");
    rule.detail().declined(&t.send(payment.settle()).await?, &[EXPIRED])?;
    has(&rule, &alice, FUNDS - PRICE).await?;

    t.advance_to(settled_at + TASK_MEMORY - 1).await?;
    let rule = t.rule("PAY-38.b").case("just under 30 days later");
    let reply = is_declined(&t, &rule, &for_the_task(), DUPLICATE_BINDING).await?;
    rule.equal(ORIGINAL, &reply["extensions"][ORIGINAL], ())?;
    t.advance(SWEEP_LAG).await?;
    settles(&t, &rule.case("30 days and an hour later"), &for_the_task()).await.map(drop)
}

/// A task stays paid for at least as long as its settlement is remembered.
pub async fn task_outlasts_window(t: Trial, route: Route) -> Step {
    let ((alice, bob), task) = (parties(&t).await?, unique_text(&t));
    let (mut books, moving) = (Books::open(&t, &[&alice]).await?, t.rule("PAY-36.a"));
    let pay_to = payee_at(&t, route, &bob);
    let first = for_task(&alice, &pay_to, &task);
    books.takes(&moving, &first, route).await?;
    for wait in [SWEEP_LAG, 2 * DAY, SETTLEMENT_MEMORY - HOUR] {
        t.advance_to(not_after(&first) + wait).await?;
        books.follows(&moving, &first, presented(&t, route, first.body())?).await?;
        let rule = t.rule("PAY-33.a").case(format!("{} h after the window", wait / HOUR));
        let second = for_task(&alice, &pay_to, &task);
        books.refuses(&rule, presented(&t, route, second.body())?).await?;
        books.refuses(&rule, second.verify()).await?;
    }
    Ok(())
}
