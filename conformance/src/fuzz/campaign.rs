//! A long run of the fuzzer, and how its routes share the cases and the time.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use tokio::time::Instant;

use super::pass::PARALLEL_PASSES;
use super::valid_call::is_federated;
use crate::{Check, Options, SelectionError};

/// The length of a long run. It ends at whichever bound it reaches first.
#[derive(Clone, Copy, Debug)]
pub struct Campaign {
    /// How many cases to send, over all routes.
    pub cases: u64,
    /// How long to send cases, over all routes.
    pub duration: Duration,
}

/// What is left of a campaign to one route.
pub(super) struct Share {
    cases: u64,
    time: Duration,
    /// A short pass goes once through the mutators, whatever became of its cases.
    is_one_round: bool,
    /// Whether this round has judged a case.
    has_advanced: bool,
    lap: Instant,
    /// The routes that are being fuzzed now.
    running: Arc<AtomicU32>,
}

impl Campaign {
    /// A check for each route. Those that `options` select share the campaign evenly, with at
    /// least one case each.
    pub fn checks(self, options: &Options) -> Result<Vec<Check>, SelectionError> {
        let mut selected = options.select(&super::checks())?;
        selected.retain(|check| options.lacks_before(check).is_empty());
        let (count, running) = (selected.len().max(1) as u64, Arc::<AtomicU32>::default());
        let check = |route| {
            let place = selected.iter().position(|it| it.id == super::check_id(route));
            let takes_remainder = place.is_some_and(|place| (place as u64) < self.cases % count);
            let cases = (self.cases / count + u64::from(takes_remainder)).max(1);
            let (time, running) = (self.duration / count as u32, running.clone());
            let share = move || Share::begin(cases, time, running.clone());
            let check = super::fuzzing(route, share).without_deadline();
            if is_federated(route) { check.peers(PARALLEL_PASSES) } else { check }
        };
        Ok(super::routes().map(check).collect())
    }
}

impl Share {
    /// One round of so many cases.
    pub fn one_round(cases: usize) -> Self {
        let mut share = Self::begin(cases as u64, Duration::MAX, Arc::default());
        share.is_one_round = true;
        share
    }

    /// Even parts, at most `most`, none of which has fewer than `least_cases`.
    pub fn split(self, most: u64, least_cases: u64) -> Vec<Self> {
        let count = (self.cases / least_cases).min(most);
        if self.is_one_round || count <= 1 {
            return vec![self];
        }
        let part = |number| {
            let cases = self.cases / count + u64::from(number < self.cases % count);
            Self::begin(cases, self.time / count as u32, self.running.clone())
        };
        (0..count).map(part).collect()
    }

    /// Time is charged case by case, so even the shortest share judges one.
    pub fn is_spent(&self) -> bool {
        self.cases == 0 || self.time.is_zero()
    }

    /// The cases that are left, up to `most`.
    pub fn at_most(&self, most: usize) -> usize {
        usize::try_from(self.cases).map_or(most, |cases| cases.min(most))
    }

    /// Routes that run together split the time between them, so the shares add up to the
    /// campaign's duration however many run at once.
    pub fn count_case(&mut self) {
        let lap = std::mem::replace(&mut self.lap, Instant::now()).elapsed();
        let running = self.running.load(Ordering::Relaxed).max(1);
        self.time = self.time.saturating_sub(lap / running);
        self.cases = self.cases.saturating_sub(1);
        self.has_advanced = true;
    }

    /// Tells whether this round was the last. A full one that judged nothing would only repeat.
    pub fn end_round(&mut self, was_full: bool) -> bool {
        let is_stuck = !std::mem::take(&mut self.has_advanced) && was_full;
        self.is_one_round || is_stuck
    }

    fn begin(cases: u64, time: Duration, running: Arc<AtomicU32>) -> Self {
        running.fetch_add(1, Ordering::Relaxed);
        let time = time.max(Duration::from_nanos(1));
        Self { cases, time, is_one_round: false, has_advanced: false, lap: Instant::now(), running }
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.running.fetch_sub(1, Ordering::Relaxed);
    }
}
