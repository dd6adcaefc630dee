//! Cutting a failing schedule down to what the failure needs.

use crate::schedule::{Schedule, Step};

/// The smallest schedule found for which `still_fails` holds, in at most `attempts` tries.
/// The failure showed within the first `steps_begun`.
pub(crate) fn shrink(
    schedule: Schedule,
    steps_begun: usize,
    attempts: usize,
    still_fails: impl FnMut(&Schedule) -> bool,
) -> Schedule {
    let mut search = Search { best: schedule, attempts, still_fails };
    search.attempt(|steps| steps.truncate(steps_begun));
    loop {
        let before = search.best.clone();
        search.drop_steps();
        search.simplify_steps();
        if search.best == before || search.attempts == 0 {
            return search.best;
        }
    }
}

struct Search<F> {
    best: Schedule,
    attempts: usize,
    still_fails: F,
}

impl<F: FnMut(&Schedule) -> bool> Search<F> {
    /// Drops ever smaller runs of steps, from the end, where most have come after the failure.
    fn drop_steps(&mut self) {
        let mut run = self.best.steps.len();
        while run > 0 {
            let mut end = self.best.steps.len();
            while end > 0 {
                let start = end.saturating_sub(run);
                self.attempt(|steps| drop(steps.drain(start..end)));
                end = start;
            }
            run /= 2;
        }
    }

    fn simplify_steps(&mut self) {
        for index in 0..self.best.steps.len() {
            while simpler(&self.best.steps[index])
                .into_iter()
                .any(|step| self.attempt(|steps| steps[index] = step))
            {}
        }
    }

    /// Keeps the change if the failure survives it. Agents that no step names are left out.
    fn attempt(&mut self, change: impl FnOnce(&mut Vec<Step>)) -> bool {
        let Some(left) = self.attempts.checked_sub(1) else {
            return false;
        };
        self.attempts = left;
        let mut candidate = self.best.clone();
        change(&mut candidate.steps);
        let cast = candidate.cast();
        candidate.homes.retain(|agent, _| cast.contains(agent));
        let fails = (self.still_fails)(&candidate);
        if fails {
            self.best = candidate;
        }
        fails
    }
}

/// The step with one act, one fault or its crash fewer, in each possible way.
fn simpler(step: &Step) -> Vec<Step> {
    let Step::Acts { acts, agent_faults, hub_faults, crash } = step else {
        return Vec::new();
    };
    let make = |acts: &[_], agent_faults: &[_], hub_faults: &[_], crash| Step::Acts {
        acts: acts.to_vec(),
        agent_faults: agent_faults.to_vec(),
        hub_faults: hub_faults.to_vec(),
        crash,
    };
    let spared = crash.map(|_| make(acts, agent_faults, hub_faults, None));
    let fewer_acts = one_fewer(acts)
        .filter(|it| !it.is_empty())
        .map(|it| make(&it, agent_faults, hub_faults, *crash));
    let calmer_agents = one_fewer(agent_faults).map(|it| make(acts, &it, hub_faults, *crash));
    let calmer_hubs = one_fewer(hub_faults).map(|it| make(acts, agent_faults, &it, *crash));
    spared.into_iter().chain(fewer_acts).chain(calmer_agents).chain(calmer_hubs).collect()
}

fn one_fewer<T: Clone>(items: &[T]) -> impl Iterator<Item = Vec<T>> {
    (0..items.len()).map(|index| [&items[..index], &items[index + 1..]].concat())
}
