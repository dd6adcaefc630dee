//! Named statements about a whole history, and holding a history to them.

mod catalogue;
mod convergence;
mod cursors;
mod keys;
mod mail;
mod money;
mod supply;
mod transitions;

use std::collections::{BTreeMap, BTreeSet};

pub(crate) use self::catalogue::{DURABILITY, INVARIANTS, Invariant};
use self::money::Movements;
pub(crate) use self::money::SETTLEMENT_MEMORY;
use self::transitions::Transition;
use crate::history::{Event, History, Origin};

/// What one invariant made of one history.
pub(crate) struct Ruling {
    /// The facts about the judged hubs that it held for.
    pub judgments: u64,
    pub violation: Option<Violation>,
}

/// The first thing that broke an invariant.
#[derive(Clone)]
pub(crate) struct Violation {
    /// The event that shows it.
    pub origin: Origin,
    pub text: String,
}

/// A history, with what several invariants derive from it.
struct Facts<'h> {
    history: &'h History,
    transitions: Vec<Transition<'h>>,
    movements: Movements,
}

/// The facts that one invariant has looked at.
#[derive(Default)]
struct Docket {
    facts: Vec<Origin>,
    violation: Option<Violation>,
}

/// One ruling for each of [`INVARIANTS`].
///
/// Only a fact about a judged hub counts in an invariant's favour. A violation counts wherever it
/// shows, since an embedded hub may only be where another's fault comes to light.
pub(crate) fn judge(history: &History) -> Vec<Ruling> {
    let facts =
        Facts { history, transitions: transitions::of(history), movements: Movements::of(history) };
    let hear = |invariant: &Invariant| {
        let mut docket = Docket::default();
        (invariant.judge)(&facts, &mut docket);
        docket.facts.retain(|&origin| history.is_judged(origin));
        docket
    };
    let mut dockets: Vec<_> = INVARIANTS.iter().map(hear).collect();
    drop_sequels(&mut dockets);

    let restart = |(origin, event): (Origin, &Event)| match *event {
        Event::Restarted { hub, .. } if history.is_judged(origin) => Some((origin.step, hub)),
        _ => None,
    };
    let restarts: BTreeSet<_> = history.events().filter_map(restart).collect();
    let all_facts = dockets.iter().flat_map(|docket| &docket.facts).copied();
    let after_restarts = all_facts.filter(|it| restarts.contains(&(it.step, it.hubs[0])));
    dockets[DURABILITY].facts = after_restarts.collect();

    let ruling = |Docket { facts, violation }| Ruling { judgments: facts.len() as u64, violation };
    dockets.into_iter().map(ruling).collect()
}

/// What follows a violation says nothing more of its subject, neither good nor bad.
fn drop_sequels(dockets: &mut [Docket]) {
    let mut firsts = BTreeMap::new();
    for (index, docket) in dockets.iter().enumerate() {
        if let Some(violation) = &docket.violation {
            let place = (violation.origin.step, index);
            let first = firsts.entry(INVARIANTS[index].subject).or_insert(place);
            *first = place.min(*first);
        }
    }
    for (index, docket) in dockets.iter_mut().enumerate() {
        if let Some(&(step, first)) = firsts.get(&INVARIANTS[index].subject) {
            docket.facts.retain(|fact| fact.step < step);
            docket.violation.take_if(|_| index != first);
        }
    }
}

impl Docket {
    fn require(&mut self, origin: Origin, holds: bool, otherwise: impl FnOnce() -> String) {
        self.facts.push(origin);
        if !holds && self.violation.as_ref().is_none_or(|it| origin.step < it.origin.step) {
            self.violation = Some(Violation { origin, text: otherwise() });
        }
    }
}

fn never_fails(facts: &Facts, docket: &mut Docket) {
    for (origin, event) in facts.history.events() {
        match event {
            Event::ServerError { exchange, .. } => {
                docket.require(origin, false, || exchange.clone())
            }
            Event::Sent { .. } | Event::Presented { .. } | Event::Offered { .. } => {
                docket.facts.push(origin)
            }
            _ => {}
        }
    }
}

/// All else that has to survive is the other invariants' to notice.
fn keeps_its_aid(facts: &Facts, docket: &mut Docket) {
    for (origin, event) in facts.history.events() {
        if let Event::Restarted { hub, same_aid } = *event {
            docket.require(origin, same_aid, || format!("hub {hub} came back with another AID"));
        }
    }
}
