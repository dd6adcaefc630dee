//! Running one check in its slot.

use hubcheck_reports::{Outcome, Problem};
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep_until};

use super::attempts::{self, Attempt};
use super::plan::Slot;
use super::shrink::shrink;
use super::stage::Stage;
use crate::Check;
use crate::trial::Conclusion;

/// Runs the check. The problem, if any, is that the hub has stopped answering altogether.
pub(super) async fn perform(
    stage: &Stage,
    check: &Check,
    slot: Slot,
    jobs: &Semaphore,
) -> (Conclusion, Option<Problem>) {
    // Tokens, then agents, then a job: whatever a check holds while it waits, others lack.
    if slot.not_before > Instant::now() {
        sleep_until(slot.not_before).await;
    }
    let _agents = match stage.pool.as_ref().filter(|_| !slot.own_hub) {
        Some(pool) => pool.reserve(check.needs.pooled_agents()).await,
        None => None,
    };
    let _job = jobs.acquire().await;
    // A future is as large as its largest step. On the heap, this one costs a waiting check nothing.
    let (mut conclusion, problem) = Box::pin(try_and_conclude(stage, check, slot.own_hub)).await;
    if problem.is_none() {
        Box::pin(shrink(stage, check, slot.own_hub, &mut conclusion.result)).await;
    }
    (conclusion, problem)
}

pub(super) async fn try_and_conclude(
    stage: &Stage,
    check: &Check,
    own_hub: bool,
) -> (Conclusion, Option<Problem>) {
    let started = Instant::now();
    let (Attempt { ending, journal, hub_log, story }, problem) =
        attempts::settle(stage, check, own_hub).await;
    let mut conclusion = journal.conclude(check, ending);
    if conclusion.result.outcome == Outcome::Failed {
        conclusion.result.story = story;
    }
    conclusion.result.duration_ms = super::millis_since(started);
    conclusion.result.hub_log = hub_log.filter(|_| match conclusion.result.outcome {
        Outcome::Warned => stage.options.strict,
        outcome => matches!(outcome, Outcome::Failed | Outcome::Blocked),
    });
    (conclusion, problem)
}
