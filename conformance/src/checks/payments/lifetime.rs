//! How long an authorization, its key and the memory of its settlement last.

use super::steps::*;
use crate::checks::prelude::*;

/// How far outside its window an authorization still counts (PAY-31).
const FORGIVEN: u64 = 2 * MINUTE;
const SETTLEMENT_MEMORY: u64 = 7 * DAY;
const TASK_MEMORY: u64 = 30 * DAY;
/// A hub forgets hourly (PAY-38).
const SWEEP_LAG: u64 = HOUR + MINUTE;

pub(super) fn checks() -> Vec<Check> {
    [
        Check::new("payments/window/forgives-two-minutes", edges).proves(&["PAY-31"]),
        Check::new("payments/window/repeat-outlives-it", remembered)
            .proves(&["PAY-38.a", "PAY-30.b", "PAY-38.b", "PAY-08.b"]),
        Check::new("payments/key/retired-one-signs-nothing-new", retired_before)
            .proves(&["PAY-24"]),
        Check::new("payments/key/rotation-spares-what-the-hub-has-seen", retired_since)
            .proves(&["PAY-32", "PAY-42"]),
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
    has(&t.rule("PAY-31"), &bob, 2 * PRICE).await
}

async fn remembered(t: Trial) -> Step {
    let (alice, bob) = parties(&t).await?;
    let for_the_task = || for_task(&alice, bob.aid(), "task");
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
    rule.declined(&t.send(payment.settle()).await?, &[EXPIRED])?;
    has(&rule, &alice, FUNDS - PRICE).await?;

    t.advance_to(settled_at + TASK_MEMORY - 1).await?;
    let rule = t.rule("PAY-38.b").case("just under 30 days later");
    let reply = is_declined(&t, &rule, &for_the_task(), DUPLICATE_BINDING).await?;
    rule.equal(ORIGINAL, &reply["extensions"][ORIGINAL], ())?;
    t.advance(SWEEP_LAG).await?;
    settles(&t, &rule.case("30 days and an hour later"), &for_the_task()).await.map(drop)
}

/// An emergency rotation, after which no reading grants the old key any grace (KEL-32).
async fn rotate(t: &Trial, agent: &mut Agent) -> Step {
    t.advance(MINUTE).await?;
    agent.identity.rotate_urgently(Some(t.hub().aid()), t.now());
    t.call(agent.push()).await.map(drop)
}

async fn retired_before(t: Trial) -> Step {
    let ((mut alice, bob), rule) = (parties(&t).await?, t.rule("PAY-24"));
    let former = alice.identity.clone();
    rotate(&t, &mut alice).await?;
    t.advance(MINUTE).await?;
    let stale = Payment::new(alice.authorization(bob.aid(), PRICE), &former);
    is_declined(&t, &rule, &stale, INVALID_SIGNATURE).await?;
    has(&rule, &bob, 0).await?;
    settles(&t, &rule.case("the new key"), &alice.payment(bob.aid(), PRICE)).await.map(drop)
}

async fn retired_since(t: Trial) -> Step {
    let ((mut alice, bob), rule) = (parties(&t).await?, t.rule("PAY-32"));
    let [unseen, verified] = [(); 2].map(|()| alice.payment(bob.aid(), PRICE));
    let unfunded = alice.payment(bob.aid(), FUNDS + 1);
    let premature = altered(&alice, bob.aid(), |it| it.issued_at += (FORGIVEN + 1).cast_signed());
    let redemption = alice.payment(t.hub().aid(), FUNDS + 1);
    is_valid(&rule, &verified).await?;
    rule.declined(&t.send(unfunded.settle()).await?, &[INSUFFICIENT_FUNDS])?;
    rule.declined(&t.send(premature.verify()).await?, &[EXPIRED])?;
    t.send(redemption.redeem("")).await?;

    t.advance(FORGIVEN).await?;
    rotate(&t, &mut alice).await?;
    grant(&t, &alice, FUNDS).await?;
    for (case, payment) in [("never seen", unseen), ("seen too early", premature)] {
        is_declined(&t, &rule.case(case), &payment, INVALID_SIGNATURE).await?;
    }
    let reply = t.send(redemption.redeem("")).await?;
    t.rule("PAY-42").declined(&reply, &[INVALID_SIGNATURE])?;
    t.advance_to(not_after(&verified)).await?;
    for (case, payment) in [("seen at verify", verified), ("seen at settle", unfunded)] {
        is_valid(&rule.case(case), &payment).await?;
        settles(&t, &rule.case(case), &payment).await?;
    }
    Ok(())
}
