//! Running one check in its slot.

use std::panic::AssertUnwindSafe;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures_util::FutureExt;
use hubcheck_client::Request;
use hubcheck_reports::{Outcome, Problem};
use hubcheck_wire::registry::Route;
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep_until, timeout};

use super::plan::Slot;
use super::stage::Stage;
use crate::preflight::inconclusive;
use crate::trial::{Conclusion, Journal};
use crate::{Check, Step, Stop, Trial};

/// A hub that is up and stalls would otherwise cost each check a whole time-out.
const MOST_TIMEOUTS: u32 = 15;
const DEADLINE: Duration = Duration::from_secs(180);
const SLOW_DEADLINE: Duration = Duration::from_secs(1_800);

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
    if !(slot.own_hub || stage.ample_buckets) {
        sleep_until(stage.pacer.take(&check.needs.costs, &stage.shared.limits)).await;
    }
    // Every check of a run waits above at once, and need not hold room for what follows.
    Box::pin(try_and_conclude(stage, check, slot.own_hub)).await
}

async fn try_and_conclude(
    stage: &Stage,
    check: &Check,
    own_hub: bool,
) -> (Conclusion, Option<Problem>) {
    let started = Instant::now();
    let mut hub_log = None;
    let (ending, journal) = match stage.trial(check, own_hub).await {
        Ok((trial, journal)) => {
            let ending = tell(check, trial.clone()).await;
            trial.judge_calls_to_peers();
            hub_log = trial.hub_log();
            (ending, journal)
        }
        Err(stop) => (Err(stop), Journal::new(None, &stage.options).into()),
    };
    let problem = match ending {
        Err(Stop::TimedOut(_))
            if stage.timeouts.fetch_add(1, Ordering::Relaxed) >= MOST_TIMEOUTS =>
        {
            Some(inconclusive(
                "the hub leaves request after request unanswered; see the blocked checks",
            ))
        }
        Err(Stop::Unanswered(_) | Stop::TimedOut(_)) => demise(stage).await,
        _ => None,
    };
    let mut conclusion = journal.conclude(check, ending);
    conclusion.result.duration_ms = super::millis_since(started);
    conclusion.result.hub_log = hub_log.filter(|_| match conclusion.result.outcome {
        Outcome::Warned => stage.options.strict,
        outcome => matches!(outcome, Outcome::Failed | Outcome::Blocked),
    });
    (conclusion, problem)
}

async fn tell(check: &Check, trial: Trial) -> Step {
    let deadline = if check.needs.without_deadline {
        Duration::MAX
    } else if check.is_slow() {
        SLOW_DEADLINE
    } else {
        DEADLINE
    };
    match timeout(deadline, AssertUnwindSafe((check.story)(trial)).catch_unwind()).await {
        Ok(Ok(ending)) => ending,
        Ok(Err(_panic)) => Err(Stop::blocked("a fault in hubcheck: the check panicked")),
        Err(_) => Err(Stop::TimedOut(format!("not finished after {} s", deadline.as_secs()))),
    }
}

async fn demise(stage: &Stage) -> Option<Problem> {
    let error = stage.shared.hub.send(Request::to(Route::Healthz)).await.err()?;
    Some(inconclusive(format!("the hub stopped answering during the run ({error})")))
}
