//! Finding the route behind wrong effects, by comparing the checks that used it with the rest.
//!
//! An acknowledgement that deletes nothing is answered well. It shows elsewhere and under many
//! rules, but only in checks that acknowledge.

use std::collections::{BTreeMap, BTreeSet};

use super::deed::Deed;
use super::grouping::FindingGroup;
use super::symptom::Symptom;
use crate::{CheckResult, Report};

/// Fewer checks than this have a route in common by chance.
const FEWEST_CHECKS: usize = 4;
/// At least one in so many of the checks that used a route must show an effect.
const RAREST_EFFECT: usize = 8;
/// What is less likely than this is not put down to chance.
const ACCIDENT: f64 = 0.05;

/// Which checks each route served.
pub struct Usage<'a> {
    users: BTreeMap<&'a str, BTreeSet<&'a str>>,
    /// How many checks were served at all.
    checks: usize,
    /// Each route with each reason that it gave.
    answers: BTreeSet<(&'a str, &'a str)>,
}

impl<'a> Usage<'a> {
    pub fn of(report: &'a Report) -> Self {
        let mut users = BTreeMap::<_, BTreeSet<_>>::new();
        for check in &report.checks {
            for route in served(check) {
                users.entry(route).or_default().insert(&*check.id);
            }
        }
        let checks = report.checks.iter().filter(|check| served(check).next().is_some()).count();
        let reached = report.checks.iter().flat_map(|check| &check.reached);
        Self { users, checks, answers: reached.map(|it| (&*it.route, &*it.answer)).collect() }
    }

    /// Whether a symptom can come of the hub's state. An answer that is never right cannot.
    fn allows_an_effect(&self, symptom: &Symptom) -> bool {
        match &symptom.deed {
            Deed::Answer { due: Some(due), .. } => {
                let due = if due == "200" { "ok" } else { due.rsplit(' ').next().unwrap_or(due) };
                self.answers.contains(&(symptom.route, due))
            }
            Deed::Value { .. } | Deed::Effect => !symptom.is_of_form(),
            _ => false,
        }
    }

    /// How likely it is that `count` checks of `shown_on` have all used `route` too.
    fn chance(&self, route: &str, shown_on: &str, count: usize) -> f64 {
        let (Some(users), Some(among)) = (self.users.get(route), self.users.get(shown_on)) else {
            return 1.0;
        };
        (users.intersection(among).count() as f64 / among.len() as f64).powf(count as f64)
    }
}

/// A fault that may be the effect of an earlier request.
struct Candidate<'a> {
    fault: FindingGroup<'a>,
    /// What its first finding looked at; empty for a blocked check.
    topic: &'a str,
    checks: BTreeSet<&'a str>,
    /// The routes that served nearly all of those checks.
    routes: BTreeSet<&'a str>,
    /// A wrong answer is an effect only of a route that others have put under suspicion.
    accuses: bool,
}

pub fn file_under_routes<'a>(
    symptoms: &[Symptom<'a>],
    faults: Vec<FindingGroup<'a>>,
    usage: &Usage<'a>,
) -> Vec<FindingGroup<'a>> {
    let mut candidates: Vec<_> =
        faults.into_iter().map(|it| Candidate::of(it, symptoms, usage)).collect();
    let mut faults = Vec::new();
    while let Some(route) = likeliest(&candidates, usage) {
        let is_on_route = |it: &Candidate| {
            let mut leads = it.fault.lead.iter().map(|&place| &symptoms[place]);
            leads.any(|it| it.route == route && it.deed != Deed::Effect)
        };
        let mut effects: Vec<_> =
            candidates.extract_if(.., |it| it.routes.contains(route)).collect();
        // What is wrong in the route's own answers stays apart, and the most seen explains the rest.
        let mut own: Vec<_> = effects.extract_if(.., |it| is_on_route(it)).collect();
        own.sort_by_key(|it| (it.accuses, it.checks.len()));
        let mut sightings = BTreeMap::<_, usize>::new();
        for effect in &effects {
            *sightings.entry(effect.topic).or_default() += effect.checks.len();
        }
        effects.sort_by_key(|it| (it.accuses, !it.topic.is_empty(), sightings[it.topic]));
        let lead = own.pop_if(|it| it.accuses).map(|it| it.fault);
        let lead =
            lead.or_else(|| Some(FindingGroup { suspect: Some(route), ..effects.pop()?.fault }));
        if let Some(mut lead) = lead {
            effects.into_iter().for_each(|it| lead.absorb(it.fault));
            faults.push(lead);
        }
        faults.extend(own.into_iter().map(|it| it.fault));
    }
    faults.extend(candidates.into_iter().map(|it| it.fault));
    faults
}

/// The route whose checks are most nearly those with an effect: the Ochiai coefficient.
fn likeliest<'a>(candidates: &[Candidate<'a>], usage: &Usage) -> Option<&'a str> {
    let mut affected = BTreeMap::<_, BTreeSet<&str>>::new();
    for candidate in candidates.iter().filter(|it| it.accuses) {
        for route in &candidate.routes {
            affected.entry(*route).or_default().extend(&candidate.checks);
        }
    }
    let accusers = candidates.iter().filter(|it| it.accuses);
    let all_affected: BTreeSet<_> = accusers.flat_map(|it| &it.checks).copied().collect();
    let telling = affected.into_iter().filter_map(|(route, checks)| {
        let (hits, users) = (checks.len(), usage.users.get(route)?);
        // A run of only what failed has no sound checks to compare with.
        let sound_without = usage.checks.saturating_sub(users.union(&all_affected).count());
        let is_telling = hits >= FEWEST_CHECKS && hits * RAREST_EFFECT >= users.len();
        (is_telling && sound_without >= hits).then_some((route, hits, users.len()))
    });
    let score = |&(_, hits, all): &(_, usize, usize)| (hits as f64).powi(2) / all as f64;
    telling.max_by(|one, other| score(one).total_cmp(&score(other))).map(|(route, ..)| route)
}

impl<'a> Candidate<'a> {
    fn of(fault: FindingGroup<'a>, symptoms: &[Symptom<'a>], usage: &Usage) -> Self {
        let leads = || fault.lead.iter().map(|&place| &symptoms[place]);
        let checks: BTreeMap<_, _> = leads().map(|it| (&*it.check.id, it.check)).collect();
        let mut counts = BTreeMap::<_, usize>::new();
        if leads().all(|it| usage.allows_an_effect(it)) {
            for route in checks.values().copied().flat_map(served) {
                *counts.entry(route).or_default() += 1;
            }
        }
        // A member or an answer that is wrong is a fault by itself, unless the link is no accident.
        let shown_on = leads().find(|it| it.deed != Deed::Effect).map(|it| it.route);
        counts.retain(|&route, &mut count| {
            let is_linked =
                |shown_on| shown_on == route || usage.chance(route, shown_on, count) < ACCIDENT;
            5 * count >= 4 * checks.len() && shown_on.is_none_or(is_linked)
        });
        let accuses = leads().all(|it| matches!(it.deed, Deed::Value { .. } | Deed::Effect));
        let topic = leads().find(|it| it.finding.is_some()).map_or("", Symptom::topic);
        Self {
            fault,
            topic,
            checks: checks.into_keys().collect(),
            routes: counts.into_keys().collect(),
            accuses,
        }
    }
}

/// The routes that did what the check asked of them.
fn served(check: &CheckResult) -> impl Iterator<Item = &str> {
    check.reached.iter().filter(|it| it.answer == "ok").map(|it| &*it.route)
}
