//! Looking into a campaign's failures: what each needs, and whether a restart is to blame.

use hubcheck_reports::Level;

use crate::invariants::{DURABILITY, INVARIANTS};
use crate::report::Totals;
use crate::shrink::shrink;
use crate::trial::Case;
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
            let (mut case, schedule) = self.shrunk(case, schedule, std::mem::take(&mut attempts));
            if case.exhibit.is_none() {
                case = self.case_in(&schedule, case.invariant).unwrap_or(case);
            }
            case.needs_a_restart = self.needs_a_restart(&case, &schedule);
            if cases.iter().all(|earlier| earlier.filed_under() != case.filed_under()) {
                failures.push(Failure { check: case.check_id(), schedule });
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
        let goes_on = !*self.stop.borrow();
        goes_on.then(|| self.trial(schedule, true, Restarts::Real))?.into_case(invariant)
    }

    fn needs_a_restart(&self, case: &Case, schedule: &Schedule) -> bool {
        // A restart makes no `must` of a `should`.
        let may_move =
            case.invariant != DURABILITY && INVARIANTS[case.invariant].level == Level::Must;
        if !case.follows_a_restart || !may_move || *self.stop.borrow() {
            return false;
        }
        let spared = self.trial(schedule, false, Restarts::Feigned);
        spared.halt.is_none() && spared.into_case(case.invariant).is_none()
    }
}
