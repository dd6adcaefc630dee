//! The hub is killed, and comes back.

use std::ops::RangeInclusive;
use std::time::Instant;

use rand::RngExt;

use super::super::Cell;
use super::FEW;
use crate::checks::prelude::*;
use crate::trial::CrashMoment;

pub const SURVIVES: &str = "LIFE-01.c";
pub const WHOLE_OR_NOT_AT_ALL: &str = "LIFE-04";

/// Whether a round waits for the first answer, and for what part of a request's time then. A hub
/// that takes requests in turn is thus killed in each third of one, and as soon as it has answered.
pub const MOMENTS: [(bool, RangeInclusive<f64>); 4] =
    [(true, 0.0..=0.0), (true, 0.2..=0.5), (true, 0.5..=0.8), (false, 0.3..=0.7)];

/// One change is made before the crash, and the others, its rivals too, after it.
pub async fn after_the_answer(cell: Cell, t: &Trial, owner: &mut Agent) -> Step {
    let mut record = cell.open(t, owner, FEW + 1).await?;
    record.send(record.racer(0, 0)).await?;
    if !record.is_accepted(0) {
        record.settle(owner, "before a restart").await?;
    }
    let reading = record.read(owner).await?;
    record.judge(&reading, "before a restart")?;
    t.kill_and_restart().await?;
    record.rule = SURVIVES;
    let reading = record.read(owner).await?;
    record.judge(&reading, "after a restart")?;
    record.ignores(record.forms(0), owner, "sent again after a restart").await?;
    record.settle(owner, "followed by others after a restart").await
}

/// The requests set out one after another, so a hub that takes them side by side is killed with
/// each at another stage.
pub async fn in_flight(cell: Cell, t: &Trial, owner: &mut Agent, round: usize) -> Step {
    // What is wrong without a crash is not put down to one.
    let mut other = t.newcomer().await?;
    let (mut rehearsal, began) = (cell.open(t, &other, 1).await?, Instant::now());
    rehearsal.send(rehearsal.racer(0, 0)).await?;
    let took = began.elapsed();
    rehearsal.settle(&mut other, "before a crash").await?;
    let mut usual = Vec::new();
    for trace in &rehearsal.offer.changes[0].traces {
        usual.push(trace.count(t, &other).await?);
    }

    t.begin_story();
    let mut record = cell.open(t, owner, cell.size).await?;
    let (after_an_answer, part) = MOMENTS[round].clone();
    let delay = took.mul_f64(t.entropy().with(|rng| rng.random_range(part)));
    let moment = CrashMoment { gap: took / 4, after_an_answer, delay };
    record.send_into_a_crash(moment).await?;
    record.rule = WHOLE_OR_NOT_AT_ALL;
    let reading = record.read(owner).await?;
    record.judge(&reading, "in flight at a crash")?;
    record.settle(owner, "sent again after a crash").await?;

    let made = record.read(owner).await?.times;
    for change in (0..made.len()).filter(|&change| made[change] > 0) {
        let rule = record.judge_of_change(change, "completed after a crash");
        for (trace, usual) in record.offer.changes[change].traces.iter().zip(&usual) {
            rule.equal(trace.name(), trace.count(t, owner).await?, usual)?;
        }
    }
    Ok(())
}
