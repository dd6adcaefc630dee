//! The hub is killed, and comes back.

use std::time::Instant;

use super::super::Cell;
use super::FEW;
use crate::checks::prelude::*;
use crate::trial::CrashMoment;

pub const SURVIVES: &str = "LIFE-01.c";
pub const WHOLE_OR_NOT_AT_ALL: &str = "LIFE-04";

/// Whether a round waits for the first answer, and for how many sixths of a request's time then.
/// A hub that takes requests in turn is thus killed at four stages of one.
pub const MOMENTS: [(bool, u32); 4] = [(true, 0), (true, 2), (true, 4), (false, 3)];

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
    let took = {
        let mut other = t.newcomer().await?;
        let (mut rehearsal, began) = (cell.open(t, &other, 1).await?, Instant::now());
        rehearsal.send(rehearsal.racer(0, 0)).await?;
        let took = began.elapsed();
        // What is wrong without a crash is not put down to one.
        rehearsal.settle(&mut other, "before a crash").await?;
        took
    };
    t.begin_story();
    let mut record = cell.open(t, owner, cell.size).await?;
    let (after_an_answer, sixths) = MOMENTS[round];
    let moment = CrashMoment { gap: took / 4, after_an_answer, delay: took * sixths / 6 };
    record.send_into_a_crash(moment).await?;
    record.rule = WHOLE_OR_NOT_AT_ALL;
    let reading = record.read(owner).await?;
    record.judge(&reading, "in flight at a crash")?;
    record.settle(owner, "sent again after a crash").await
}
