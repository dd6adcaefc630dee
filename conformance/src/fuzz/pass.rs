//! Fuzzing one route: drawing cases, grouping what they find, and shrinking it.

use std::collections::BTreeSet;
use std::sync::Arc;

use hubcheck_client::Entropy;
use hubcheck_wire::registry::Route;
use parking_lot::Mutex;
use tokio::task::JoinSet;

use super::allowance::Allowance;
use super::campaign::Share;
use super::case::Case;
use super::chooser::Chooser;
use super::mutations::Mutator;
use super::probe::{Breach, Outcome, Probe, WITHOUT_EFFECT};
use crate::checks::transport::routes::needs_agent;
use crate::{Step, Trial};

/// Refusals that are sent before one look at the hub's state.
const ROUND: usize = 256;
/// Refusals that go to a distant hub side by side.
const BATCH: usize = 12;
/// Bulky mutations are tried in one of so many cycles through the mutators.
const BULKY_INTERVAL: u64 = 256;
/// The sites at which shrinking tries the plainest case of a mutation.
const PLAIN_ATTEMPTS: usize = 16;
/// The passes that share a long run over a route with no limit in reach. Each has a signer of its
/// own, since one signer can sign only once a millisecond.
pub(super) const PARALLEL_PASSES: usize = 8;
const LEAST_CASES_OF_A_PASS: u64 = 4 * ROUND as u64;

struct Pass<'d> {
    probe: Probe,
    route: Route,
    mutators: &'d [Mutator<'static>],
    chooser: Chooser,
    /// The mutators that are left of this cycle.
    pending: Vec<&'d Mutator<'static>>,
    cycles: u64,
    causes: Causes,
}

/// What a route's passes have found: a mutation, the rule that it broke, and the status.
type Causes = Arc<Mutex<BTreeSet<(&'static str, &'static str, Option<u16>)>>>;

/// Sends the route its share of cases.
pub(super) async fn run(t: Trial, route: Route, share: Share) -> Step {
    let is_free = (!needs_agent(route) || t.has_agents_to_spare())
        && Allowance::of(&t, route).requests == u64::MAX;
    let passes = if is_free { PARALLEL_PASSES as u64 } else { 1 };
    let shares = share.split(passes, LEAST_CASES_OF_A_PASS);
    let causes = Causes::default();
    let start = |(share, number)| pass(t.clone(), route, share, number, causes.clone());
    shares
        .into_iter()
        .zip(0..)
        .map(start)
        .collect::<JoinSet<_>>()
        .join_all()
        .await
        .into_iter()
        .collect()
}

async fn pass(t: Trial, route: Route, share: Share, number: usize, causes: Causes) -> Step {
    // The trial's own entropy differs between runs on a live hub, and the cases must not.
    let seed = Entropy::derived_from(&[&t.options().seed.to_be_bytes(), route.id().as_bytes()]);
    let mut pass = Pass {
        probe: Probe::of(&t, route, number).await?,
        route,
        mutators: &super::mutators(route),
        chooser: Chooser::seeded(u64::from_be_bytes(seed.array()) ^ number as u64),
        pending: Vec::new(),
        cycles: 0,
        causes,
    };
    let ending = pass.spend(share).await;
    if matches!(ending, Err(crate::Stop::Unanswered(_))) {
        return ending;
    }
    ending.and(pass.probe.valid_call.tidy().await)
}

impl<'d> Pass<'d> {
    async fn spend(&mut self, mut share: Share) -> Step {
        let mut has_twin = false;
        while self.probe.allowance.requests > 1 && !share.is_spent() && !self.probe.t.is_held_back()
        {
            let size = share.at_most(ROUND);
            let mut round: Vec<_> = (0..size).map_while(|_| self.draw()).collect();
            // Refusals come first, while the valid request has had no effect.
            let legal: Vec<_> = round.extract_if(.., |(_, case)| case.is_legal()).collect();
            self.send(&round, &mut share).await?;
            self.watch(&round).await?;
            if !std::mem::replace(&mut has_twin, true) {
                self.probe.twin().await?;
            }
            self.send(&legal, &mut share).await?;
            if share.end_round(size == ROUND) {
                break;
            }
        }
        if self.probe.allowance.requests <= 1 {
            self.probe.t.options().fuzz_log.note_rationed(self.route);
        }
        Ok(())
    }

    fn draw(&mut self) -> Option<(&'d Mutator<'static>, Case)> {
        if self.pending.is_empty() {
            let with_bulk = self.cycles.is_multiple_of(BULKY_INTERVAL);
            self.pending
                .extend(self.mutators.iter().filter(|it| with_bulk || !it.mutation.is_bulky()));
            self.chooser.shuffle(&mut self.pending);
            self.cycles += 1;
        }
        let mutator = self.pending.pop()?;
        Some((mutator, mutator.draw(&mut self.chooser)))
    }

    async fn send(&mut self, cases: &[(&Mutator<'_>, Case)], share: &mut Share) -> Step {
        for batch in cases.chunks(BATCH) {
            let mut outcomes = Vec::new();
            if self.probe.t.hub().is_distant() && !share.is_spent() {
                let cases: Vec<_> = batch.iter().map(|(_, case)| case).collect();
                outcomes = self.probe.attempt_together(&cases).await?;
            }
            self.settle(batch, outcomes, share).await?;
        }
        Ok(())
    }

    /// Notes the outcome of each case, and first sends those that have none yet.
    async fn settle(
        &mut self,
        cases: &[(&Mutator<'_>, Case)],
        outcomes: Vec<Option<Outcome>>,
        share: &mut Share,
    ) -> Step {
        let mut outcomes = outcomes.into_iter();
        for (mutator, case) in cases {
            let mut outcome = match outcomes.next().flatten() {
                Some(outcome) => outcome,
                None if share.is_spent() => continue,
                None => self.probe.attempt(case, false).await?,
            };
            if matches!(outcome, Outcome::Unjudged) && !case.noise.is_empty() {
                // The noise may have carried the body over the cap.
                let quiet = Case { noise: Vec::new(), ..case.clone() };
                outcome = self.probe.attempt(&quiet, false).await?;
            }
            if !matches!(outcome, Outcome::Unjudged) {
                share.count_case();
                self.probe.t.options().fuzz_log.count_case(self.route);
            }
            self.note(mutator, case, outcome).await?;
        }
        Ok(())
    }

    /// Looks for an effect of the refused cases, and if there is one, for the case that has it.
    async fn watch(&mut self, refused: &[(&Mutator<'_>, Case)]) -> Step {
        let t = self.probe.t.clone();
        if !self.probe.has_leaked().await? {
            let is_judged = self.probe.valid_call.has_visible_effect();
            return if is_judged { t.rule(WITHOUT_EFFECT).holds(true, "", "") } else { Ok(()) };
        }
        for (mutator, case) in refused {
            let outcome = self.probe.attempt(case, true).await?;
            self.note(mutator, case, outcome).await?;
        }
        let is_traced = self.causes.lock().iter().any(|cause| cause.1 == WITHOUT_EFFECT);
        let actual = "one of a series of refused requests has had the effect of the valid one";
        t.rule(WITHOUT_EFFECT).holds(is_traced, "no effect", actual)
    }

    /// Shrinks and reports the first case of each cause.
    async fn note(&mut self, mutator: &Mutator<'_>, case: &Case, outcome: Outcome) -> Step {
        let Outcome::Broken(breach) = outcome else {
            return Ok(());
        };
        let (rule, status) = symptom(&breach);
        if self.probe.t.is_held_back()
            || !self.causes.lock().insert((mutator.mutation.name, rule, status))
        {
            return Ok(());
        }
        let mut smallest = (case.clone(), breach);
        let shrunk = self.shrink(mutator, &mut smallest).await;
        self.probe.report(&smallest.0, &smallest.1).and(shrunk)
    }

    /// Replaces a case by the plainest one of its mutation that has the same symptom. If there is
    /// none, it drops each rewrite that the symptom does not need.
    async fn shrink(&mut self, mutator: &Mutator<'_>, smallest: &mut (Case, Box<Breach>)) -> Step {
        for plain in mutator.plain_cases().into_iter().take(PLAIN_ATTEMPTS) {
            if plain == smallest.0 || self.adopt(plain, smallest).await? {
                return Ok(());
            }
        }
        for index in (0..smallest.0.noise.len()).rev() {
            let mut quieter = smallest.0.clone();
            quieter.noise.remove(index);
            self.adopt(quieter, smallest).await?;
        }
        Ok(())
    }

    async fn adopt(&mut self, candidate: Case, smallest: &mut (Case, Box<Breach>)) -> Step<bool> {
        if smallest.1.is_final {
            return Ok(false);
        }
        let watched = smallest.1.rule == WITHOUT_EFFECT;
        match self.probe.attempt(&candidate, watched).await? {
            Outcome::Broken(breach) if symptom(&breach) == symptom(&smallest.1) => {
                *smallest = (candidate, breach);
                Ok(true)
            }
            _ => Ok(false),
        }
    }
}

fn symptom(breach: &Breach) -> (&'static str, Option<u16>) {
    (breach.rule, breach.evidence.as_ref().ok().map(|reply| reply.status()))
}
