//! One schedule, played and judged.

use std::collections::{BTreeMap, BTreeSet};

use hubcheck_reports::{Exchange, Exhibit};

use crate::history::Event;
use crate::invariants::{self, Violation};
use crate::world::{Halt, Recording, Traffic};
use crate::{Schedule, exhibit, rare_paths};

/// Its history is gone, so memory does not grow with the seeds.
pub(crate) struct Trial {
    /// For each invariant, how many facts it held for.
    pub judgments: Vec<u64>,
    pub cases: Vec<Case>,
    pub traffic: Traffic,
    pub rare_paths: BTreeMap<String, u64>,
    pub faults: BTreeMap<&'static str, u64>,
    pub left_out: BTreeSet<String>,
    /// None after a violation, which may well be its cause.
    pub halt: Option<Halt>,
    /// Without a story.
    pub exhibit: Exhibit,
}

/// A violation, with all that a report says of it.
pub(crate) struct Case {
    pub invariant: usize,
    pub seed: u64,
    pub text: String,
    /// How many steps of the schedule had begun.
    pub steps: usize,
    pub follows_a_restart: bool,
    /// Whether the failure is gone when no hub really restarts.
    pub needs_a_restart: bool,
    /// With the story, if one was kept.
    pub exhibit: Option<Exhibit>,
    pub hub_log: Option<String>,
}

impl Trial {
    pub fn of(schedule: &Schedule, recording: Recording) -> Self {
        let rulings = invariants::judge(&recording.history);
        let exhibit = exhibit::of(schedule, &recording);
        let violations = rulings.iter().map(|ruling| ruling.violation.clone()).enumerate();
        let cases: Vec<_> = violations
            .filter_map(|(invariant, it)| Some(Case::of(invariant, it?, &recording, &exhibit)))
            .collect();
        Self {
            judgments: rulings.iter().map(|ruling| ruling.judgments).collect(),
            rare_paths: rare_paths::count(&recording.history),
            traffic: recording.traffic,
            faults: recording.faults,
            left_out: recording.left_out,
            halt: recording.halt.filter(|_| cases.is_empty()),
            cases,
            exhibit,
        }
    }

    pub fn into_case(self, invariant: usize) -> Option<Case> {
        self.cases.into_iter().find(|case| case.invariant == invariant)
    }
}

impl Case {
    fn of(invariant: usize, violation: Violation, recording: &Recording, plain: &Exhibit) -> Self {
        let (Violation { origin, text }, history) = (violation, &recording.history);
        let mut so_far = history.events().take_while(|(it, _)| it.step <= origin.step);
        let live = origin.hubs.iter().find_map(|&hub| recording.live.get(hub));
        Self {
            invariant,
            seed: plain.seed,
            steps: history.steps[origin.step].scheduled,
            follows_a_restart: so_far.any(|(_, event)| matches!(event, Event::Restarted { .. })),
            needs_a_restart: false,
            exhibit: recording.story.as_ref().map(|story| Exhibit {
                story: story.up_to(origin),
                moral: Some(text.clone()),
                ..plain.clone()
            }),
            hub_log: live.and_then(|hub| hub.log.clone()),
            text,
        }
    }

    /// The call that went wrong.
    pub fn exchange(&self) -> Option<Exchange> {
        self.exhibit.as_ref()?.story.last()?.calls.iter().find_map(|call| call.exchange.clone())
    }
}
