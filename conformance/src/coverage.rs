//! Which rules, routes and reason codes the exchanges of a run reached.

use std::collections::BTreeMap;

use hubcheck_reports::{Coverage, Reach};
use hubcheck_wire::registry::{Reason, Registry, Route};

use crate::{Contract, Rule};

/// Something that a check can reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reachable {
    Rule(&'static str),
    /// The part of a rule that a promise rests on.
    Effect(&'static str),
    Route(Route),
    Reason(Reason),
    /// A route that only the run's vectors know, by its place in their index.
    AddedRoute(usize),
    /// Likewise a reason code.
    AddedReason(usize),
    PaymentReason(&'static str),
}

/// Whether each subject that was reached has held every time.
#[derive(Debug, Default)]
pub(crate) struct Tally(BTreeMap<Reachable, bool>);

impl Tally {
    pub fn note(&mut self, subject: Reachable, held: bool) {
        *self.0.entry(subject).or_insert(true) &= held;
    }

    pub fn has(&self, subject: Reachable) -> bool {
        self.0.contains_key(&subject)
    }

    /// Keeps only what failed: a check that did not finish vouches for nothing.
    pub fn forget_passes(&mut self) {
        self.0.retain(|_, held| !*held);
    }

    pub fn absorb(&mut self, other: Self) {
        other.0.into_iter().for_each(|(subject, held)| self.note(subject, held));
    }

    pub fn coverage(&self, contract: &Contract) -> Coverage {
        let reach = |subject| match self.0.get(&subject) {
            Some(true) => Reach::Passed,
            Some(false) => Reach::Failed,
            None => Reach::Unreached,
        };
        let rules = Rule::all().filter(|rule| rule.unchecked.is_none());
        let mut promises = BTreeMap::<_, BTreeMap<_, _>>::new();
        for rule in Rule::all().filter(|rule| rule.unchecked.is_none()) {
            if let Some(promise) = rule.promise {
                let effect = reach(Reachable::Effect(&rule.id));
                promises.entry(promise).or_default().insert(rule.id.clone(), effect);
            }
        }
        let payment_reasons = Registry::embedded().reasons.x402.iter();
        Coverage {
            promises,
            rules: rules.map(|rule| (rule.id.clone(), reach(Reachable::Rule(&rule.id)))).collect(),
            routes: contract
                .routes()
                .map(|(subject, it)| (format!("{} {}", it.method, it.path), reach(subject)))
                .collect(),
            reasons: contract
                .reasons()
                .map(|(subject, it)| (it.code.clone(), reach(subject)))
                .collect(),
            payment_reasons: payment_reasons
                .map(|it| (it.code.clone(), reach(Reachable::PaymentReason(&it.code))))
                .collect(),
        }
    }
}
