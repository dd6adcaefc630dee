//! When a hub publishes a supply epoch.

use super::chain::{head, next_day};
use super::steps::*;
use crate::checks::prelude::*;

const EVENTS_PER_EPOCH: u64 = 20;
const DAYS_PER_EPOCH: u64 = 7;

pub(super) fn checks() -> Vec<Check> {
    [
        Check::new("payments/supply/is-silent-before-any-credit", silent).proves(&[
            "SUP-11",
            "SUP-02",
            "LIAB-07.b",
        ]),
        Check::new("payments/supply/epoch-ends-after-20-events-or-7-days", ends)
            .proves(&["SUP-01.b", "SUP-02"]),
        Check::new("payments/supply/at-most-one-epoch-a-day", once_a_day).proves(&["SUP-01.a"]),
    ]
    .map(timed)
    .into()
}

/// Causes so many supply events, of both directions.
async fn events(t: &Trial, agent: &Agent, count: u64) -> Step {
    for turn in 0..count {
        match turn % 2 {
            0 => grant(t, agent, PRICE).await?,
            _ => drop(redeem(t, agent, 1).await?),
        }
    }
    Ok(())
}

/// Today ends with an epoch that began so many days ago, or with none.
async fn day_ends(t: &Trial, case: &str, began_days_ago: Option<u64>) -> Step {
    let today = t.now() / DAY;
    let record = next_day(t).await?;
    let days = record.as_ref().map(|it| (it.epoch.from_day, it.epoch.to_day));
    let due = began_days_ago.map(|ago| (today - ago, today));
    t.rule("SUP-01.b").and("SUP-02").case(case).equal("the new epoch's days", days, due)?;
    let (rule, since_midnight) = (t.rule("SUP-02").case(case), (today + 1) * DAY..=t.now());
    record.map_or(Ok(()), |it| rule.within("the record's time", it.published_at, since_midnight))
}

async fn silent(t: Trial) -> Step {
    let alice = account(&t, 0).await?;
    t.advance(2 * DAYS_PER_EPOCH * DAY).await?;
    t.rule("SUP-02").equal("the head's id", &head(&t).await?["id"], ())?;
    grant(&t, &alice, FUNDS).await?;

    let rule = t.rule("SUP-11");
    let supply = rule.accepts(Request::to(Route::Supply)).await?;
    has_members(
        &rule,
        supply.json(),
        json!({"hub": t.hub().aid(), "epoch": null, "record": null}),
    )?;
    has_prose(&rule, &supply, "note")?;
    for (route, due) in
        [(Route::Issuance, json!({"entries": []})), (Route::IssuanceHead, json!({}))]
    {
        rule.equal("the body", registered(&rule.accepts(Request::to(route)).await?), due)?;
    }
    let proof = alice.signed(Route::LiabilityProof);
    t.rule("LIAB-07.b").refuses(proof, Reason::ProofUnavailable).await.map(drop)
}

async fn ends(t: Trial) -> Step {
    let (alice, bob) = (account(&t, 0).await?, account(&t, 0).await?);
    day_ends(&t, "no event yet", None).await?;
    events(&t, &alice, EVENTS_PER_EPOCH - 1).await?;
    pay(&t, &alice.payment(bob.aid(), 1)).await?;
    day_ends(&t, "19 events and a local payment", None).await?;
    events(&t, &alice, 1).await?;
    t.advance_to(t.now().next_multiple_of(DAY) - 1).await?;
    t.rule("SUP-02").case("before midnight").equal("the head's id", &head(&t).await?["id"], ())?;
    day_ends(&t, "20 events in two days", Some(1)).await?;

    events(&t, &alice, EVENTS_PER_EPOCH).await?;
    day_ends(&t, "20 events in one day", Some(0)).await?;
    for (week, count) in [("19 events", EVENTS_PER_EPOCH - 1), ("no event", 0)] {
        events(&t, &alice, count).await?;
        for day in 1..=DAYS_PER_EPOCH {
            let due = (day == DAYS_PER_EPOCH).then_some(day - 1);
            day_ends(&t, &format!("{week} in {day} days"), due).await?;
        }
    }
    Ok(())
}

async fn once_a_day(t: Trial) -> Step {
    let alice = account(&t, 0).await?;
    next_day(&t).await?;
    let mut heads = vec![head(&t).await?["id"].take()];
    for _ in 0..3 {
        events(&t, &alice, EVENTS_PER_EPOCH).await?;
        t.advance(HOUR).await?;
        heads.push(head(&t).await?["id"].take());
    }
    heads.dedup();
    t.rule("SUP-01.a").within("new heads in one day", heads.len() as u64 - 1, ..=1)
}
