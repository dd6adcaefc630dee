//! Looking into a campaign's failures: what each needs, and whether a restart is to blame.

use hubcheck_reports::Level;

use crate::invariants::{DURABILITY, INVARIANTS};
use crate::report::Totals;
use crate::shrink::shrink;
use crate::trial::{Case, Trial};
use crate::world::Restarts;
use crate::{Campaign, Failure, Outcome, Schedule};

impl Campaign {
    /// The report on `totals`, whose first failure is shrunk in at most `attempts` trials.
    pub(crate) fn conclude(
        &self,
        mut totals: Totals,
        schedule_of: impl Fn(u64) -> Schedule,
        mut attempts: usize,
    ) -> Outcome {
        let (mut cases, mut failures) = (Vec::<Case>::new(), Vec::new());
        for case in totals.take_cases() {
            let schedule = schedule_of(case.seed);
            // Shrinking takes long, so this is known even if it is interrupted.
            let at_first = self.needs_a_restart(&case, &schedule).unwrap_or_default();
            let (mut case, shrunk) =
                self.shrunk(case, schedule.clone(), std::mem::take(&mut attempts));
            if case.exhibit.is_none() {
                case = self.case_in(&shrunk, case.invariant).unwrap_or(case);
            }
            let at_last = (shrunk != schedule).then(|| self.needs_a_restart(&case, &shrunk));
            case.needs_a_restart = at_last.flatten().unwrap_or(at_first);
            if cases.iter().all(|earlier| earlier.filed_under() != case.filed_under()) {
                failures.push(Failure { check: case.check_id(), schedule: shrunk });
            }
            cases.push(case);
        }
        Outcome { report: totals.into_report(self, cases), failures }
    }

    fn shrunk(&self, mut case: Case, schedule: Schedule, attempts: usize) -> (Case, Schedule) {
        let schedule = shrink(schedule, case.steps, attempts, |candidate| {
            let again = self.case_in(candidate, case.invariant);
            again.map(|again| case = again).is_some()
        });
        (case, schedule)
    }

    fn case_in(&self, schedule: &Schedule, invariant: usize) -> Option<Case> {
        self.unless_stopped(schedule, Restarts::Real)?.into_case(invariant)
    }

    /// `None` if the trial that would tell did not come to its end.
    fn needs_a_restart(&self, case: &Case, schedule: &Schedule) -> Option<bool> {
        // A restart makes no `must` of a `should`.
        let is_must = INVARIANTS[case.invariant].level == Level::Must;
        if !case.follows_a_restart || !is_must || case.invariant == DURABILITY {
            return Some(false);
        }
        let spared = self.unless_stopped(schedule, Restarts::Feigned)?;
        spared.halt.is_none().then(|| spared.into_case(case.invariant).is_none())
    }

    fn unless_stopped(&self, schedule: &Schedule, restarts: Restarts) -> Option<Trial> {
        let is_stopped = *self.stop.borrow();
        (!is_stopped).then(|| self.trial(schedule, true, restarts))
    }
}
