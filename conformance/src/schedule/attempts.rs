//! Telling a story again after a lost exchange, to tell the network's fault from the hub's.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures_util::FutureExt;
use hubcheck_client::{Request, TransportError};
use hubcheck_reports::Problem;
use hubcheck_wire::registry::{Bucket, Route};
use tokio::time::{sleep_until, timeout};

use super::stage::Stage;
use crate::preflight::inconclusive;
use crate::trial::{Journal, Loss};
use crate::{Check, Rule, Step, Stop, Trial};

/// A hub that is up and stalls would otherwise cost each check a whole time-out.
const MOST_TIMEOUTS: u32 = 15;
const DEADLINE: Duration = Duration::from_secs(180);
/// A distant hub has time for so many round trips on top.
const ROUND_TRIPS_OF_A_STORY: u32 = 800;
const LONGEST_ROUND_TRIP: Duration = Duration::from_secs(1);
const SLOW_DEADLINE: Duration = Duration::from_secs(1_800);

/// A network that loses one exchange in a hundred all but never loses the same one so often.
const DROPS_OF_ONE_REQUEST: usize = 4;
const MOST_ATTEMPTS: u64 = 12;

/// One telling of a check's story.
pub(super) struct Attempt {
    pub ending: Step,
    pub journal: Arc<Journal>,
    pub hub_log: Option<String>,
    pub story: Vec<String>,
}

/// The attempt that counts. The problem, if any, is that the hub has stopped answering altogether.
pub(super) async fn settle(
    stage: &Stage,
    check: &Check,
    own_hub: bool,
) -> (Attempt, Option<Problem>) {
    let (mut places, mut number, mut has_timed_out) = (Vec::new(), 0, false);
    loop {
        let mut attempt = Attempt::make(stage, check, own_hub, number).await;
        let timed_out = matches!(attempt.ending, Err(Stop::TimedOut(_)));
        let unanswered = timed_out || matches!(attempt.ending, Err(Stop::Unanswered(_)));
        if unanswered && let Some(problem) = outage(stage, timed_out).await {
            return (attempt, Some(problem));
        }
        let is_clear = !attempt.is_in_doubt(check);
        let loss = attempt.journal.loss();
        places.extend(loss.iter().map(|loss| loss.place));
        let drops = |loss: &Loss| places.iter().filter(|&&place| place == loss.place).count();
        let repeated = loss.filter(|loss| drops(loss) >= DROPS_OF_ONE_REQUEST);
        number += 1;
        let is_spent = number == MOST_ATTEMPTS || timed_out && has_timed_out;
        has_timed_out |= timed_out;

        let goes_on = !is_clear && repeated.is_none() && !is_spent;
        let restored = restore_agents(stage, check, goes_on).await;
        match repeated {
            // An agent that was ruined once may be the cause.
            _ if number > 1
                && is_ruinous(stage, check, own_hub)
                && attempt.journal.has_failed() =>
            {
                attempt.discredit(stage);
            }
            _ if is_clear => {}
            Some(loss) => attempt.convict(&loss),
            None if is_spent => attempt.discredit(stage),
            None if restored => continue,
            None => {
                let why = "an answer was lost, and the check's agent could not be brought back";
                attempt = Attempt::untold(stage, Stop::skipped(why));
            }
        }
        return (attempt, None);
    }
}

impl Attempt {
    async fn make(stage: &Stage, check: &Check, own_hub: bool, number: u64) -> Self {
        if !(own_hub || stage.ample_buckets) {
            sleep_until(stage.pacer.take(&check.needs.costs, &stage.shared.limits)).await;
        }
        match stage.trial(check, own_hub, number).await {
            Ok((trial, journal)) => {
                // A story with shared agents goes on, so that it leaves them fit for the next.
                let may_be_cut_short = own_hub || stage.pool.is_none();
                let ending = tokio::select! {
                    ending = tell(check, trial.clone(), stage.round_trip) => ending,
                    () = journal.held_back.notified(), if may_be_cut_short => Err(Stop::skipped("the hub lacks a route")),
                };
                trial.judge_calls_to_peers();
                let ending = trial.blame_restart(ending);
                Self { ending, journal, hub_log: trial.hub_log(), story: trial.story() }
            }
            Err(stop) => Self::untold(stage, stop),
        }
    }

    fn untold(stage: &Stage, stop: Stop) -> Self {
        Self {
            ending: Err(stop),
            journal: Journal::new(None, &stage.options).into(),
            hub_log: None,
            story: Vec::new(),
        }
    }

    /// Whether a lost exchange may be why the check did not pass.
    fn is_in_doubt(&self, check: &Check) -> bool {
        match self.ending {
            // A long fuzzing run sends a lost case again by itself.
            _ if check.needs.without_deadline || self.journal.has_failed_before_any_loss() => false,
            Err(Stop::Unanswered(_)) => true,
            Ok(()) | Err(Stop::Skipped(_)) => self.journal.has_findings_after_a_loss(),
            Err(_) => self.journal.has_lost_any(),
        }
    }

    /// A gateway's 503 or 504 may be its own doing, however often it comes.
    fn convict(&mut self, Loss { request, cause, .. }: &Loss) {
        let dropped = matches!(cause, TransportError::Broken(_) | TransportError::Gateway(502));
        let ended_there = matches!(self.ending, Err(Stop::Unanswered(_)));
        if let Some(rule) = Rule::find("STAB-02").filter(|_| dropped && ended_there) {
            let actual = format!("in {DROPS_OF_ONE_REQUEST} attempts, {cause}");
            self.journal.silence(rule, "an answer", &actual, request);
            self.ending = Err(Stop::Violated);
        }
    }

    /// A failure that has only followed lost exchanges is not held against the hub.
    fn discredit(&mut self, stage: &Stage) {
        if self.journal.has_failed() {
            let why = "exchanges were lost, so the check's failure may be the network's doing";
            *self = Self::untold(stage, Stop::blocked(why));
        }
    }
}

fn is_ruinous(stage: &Stage, check: &Check, own_hub: bool) -> bool {
    !own_hub && stage.pool.is_some() && check.needs.doomed_agents > 0
}

/// Brings back the shared agents that the attempt has left in an unknown state.
async fn restore_agents(stage: &Stage, check: &Check, goes_on: bool) -> bool {
    let Some(pool) = &stage.pool else {
        return true;
    };
    // Only a check that registers can have left a card, and only a registration removes one.
    let registers = check.needs.costs.contains_key(&Bucket::Register);
    pool.restore(&check.id, &stage.shared.hub, registers, goes_on).await
}

async fn tell(check: &Check, trial: Trial, round_trip: Duration) -> Step {
    let deadline = if check.needs.without_deadline {
        Duration::MAX
    } else if check.is_slow() {
        SLOW_DEADLINE
    } else {
        DEADLINE + round_trip.min(LONGEST_ROUND_TRIP) * ROUND_TRIPS_OF_A_STORY
    };
    match timeout(deadline, AssertUnwindSafe((check.story)(trial)).catch_unwind()).await {
        Ok(Ok(ending)) => ending,
        Ok(Err(_panic)) => Err(Stop::blocked("a fault in hubcheck: the check panicked")),
        Err(_) => Err(Stop::TimedOut(format!("not finished after {} s", deadline.as_secs()))),
    }
}

async fn outage(stage: &Stage, timed_out: bool) -> Option<Problem> {
    if timed_out && stage.timeouts.fetch_add(1, Ordering::Relaxed) >= MOST_TIMEOUTS {
        let why = "the hub leaves request after request unanswered; see the blocked checks";
        return Some(inconclusive(why));
    }
    if let Some(operator) = &stage.shared.operator
        && let Err(error) = operator.state().await
    {
        return Some(inconclusive(format!(
            "the operator stopped answering during the run ({error})"
        )));
    }
    let error = stage.shared.hub.send(Request::to(Route::Healthz)).await.err()?;
    Some(inconclusive(format!("the hub stopped answering during the run ({error})")))
}
