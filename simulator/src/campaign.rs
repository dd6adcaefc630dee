//! Many seeds, spread over threads; the first failure among them is shrunk.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicU64, Ordering};

use hubcheck_reports::{Exhibit, Report};
use parking_lot::Mutex;
use tokio::runtime::{Builder, Handle};
use tokio::sync::watch;

use crate::invariants::{self, Ruling};
use crate::report::Totals;
use crate::schedule::{MOST_HUBS, Schedule, ScheduleError};
use crate::shrink::shrink;
use crate::workload::{self, Scenario, Size};
use crate::world::{self, Halt, Recording, Traffic};
use crate::{Fleet, exhibit, rare_paths};

const EMBEDDED_ATTEMPTS: usize = 500;
const LIVE_ATTEMPTS: usize = 40;
/// An address gets 20 sign-ups a day (REG-25).
const GUESTS_PER_HUB: usize = 4;
/// Few enough to stay within half of each rate bucket of the address.
const GUEST_STEPS: usize = 80;

/// What to simulate.
#[derive(Clone)]
pub struct Campaign {
    /// The hubs.
    pub fleet: Fleet,
    /// The first seed; the others follow it.
    pub seed: u64,
    /// How many seeds.
    pub seeds: u64,
    /// Without one, each seed picks its own.
    pub scenario: Option<Scenario>,
    /// The size of each run.
    pub size: Size,
    /// How many seeds run at once. It changes no result.
    pub jobs: usize,
    /// Whether a broken `should` fails the run.
    pub strict: bool,
    /// Differs between runs on live hubs, which remember identities.
    pub nonce: u64,
    /// Ends the campaign early once it turns true.
    pub stop: watch::Receiver<bool>,
}

/// What a campaign found.
pub struct Outcome {
    /// The verdict and its figures.
    pub report: Report,
    /// The first failure, shrunk, for [`replay`].
    pub failure: Option<Schedule>,
}

/// One seed, judged. Its history is gone, so memory does not grow with the seeds.
pub(crate) struct JudgedSeed {
    pub rulings: Vec<Ruling>,
    pub traffic: Traffic,
    pub rare_paths: BTreeMap<String, u64>,
    pub left_out: BTreeSet<String>,
    pub halt: Option<Halt>,
}

/// Plays one saved schedule on the campaign's fleet, and tells its story if it fails.
///
/// # Panics
/// Like [`Campaign::run`].
pub fn replay(campaign: &Campaign, schedule: &Schedule) -> Outcome {
    let recording = campaign.play(schedule, true);
    let mut exhibit = exhibit::of(schedule, &campaign.fleet, &recording);
    let trial = JudgedSeed::of(recording);
    exhibit.moral = trial.rulings.iter().find_map(|ruling| ruling.violation.clone());
    if exhibit.moral.is_none() {
        exhibit.story.clear();
    }
    let mut totals = Totals::default();
    totals.add(schedule.seed, trial);
    let failure = exhibit.moral.is_some().then(|| schedule.clone());
    Outcome { report: totals.into_report(campaign, schedule.seed, exhibit), failure }
}

impl Default for Campaign {
    fn default() -> Self {
        Self {
            fleet: Fleet::default(),
            seed: 0,
            seeds: Scenario::ALL.len() as u64,
            scenario: None,
            size: Size::default(),
            jobs: 1,
            strict: false,
            nonce: 0,
            stop: watch::channel(false).1,
        }
    }
}

impl Campaign {
    /// Runs every seed, calling `progress` after each. This blocks.
    ///
    /// # Panics
    /// On a thread that drives async tasks; and with live hubs, outside a tokio runtime. Call it
    /// from `spawn_blocking`.
    pub fn run(&self, progress: &(dyn Fn() + Sync)) -> Outcome {
        let (next, totals) = (AtomicU64::new(0), Mutex::new(Totals::default()));
        let exhibit = Mutex::new(Exhibit::default());
        let work = || loop {
            let offset = next.fetch_add(1, Ordering::Relaxed);
            if offset >= self.seed_count() || *self.stop.borrow() {
                break;
            }
            let schedule = self.draw(self.seed.wrapping_add(offset));
            let recording = self.play(&schedule, self.has_guests());
            if offset == 0 {
                *exhibit.lock() = exhibit::of(&schedule, &self.fleet, &recording);
            }
            let trial = JudgedSeed::of(recording);
            totals.lock().add(schedule.seed, trial);
            progress();
        };
        // Live hubs are shared by all seeds, so those take turns.
        let helpers = if self.fleet.live.is_empty() { self.jobs.saturating_sub(1) } else { 0 };
        std::thread::scope(|scope| {
            (0..helpers.min(usize::try_from(self.seeds).unwrap_or(usize::MAX)))
                .for_each(|_| drop(scope.spawn(work)));
            work();
        });
        let (totals, mut exhibit) = (totals.into_inner(), exhibit.into_inner());
        let failure = totals.first_failure().map(|(seed, invariant, violation)| {
            let schedule = self.shrunk(self.draw(seed), invariant);
            exhibit.moral = Some(violation);
            if !self.has_guests() {
                let recording = self.play(&schedule, true);
                let moral = invariants::judge(&recording.history).swap_remove(invariant).violation;
                exhibit = Exhibit {
                    moral: moral.or(exhibit.moral.take()),
                    ..exhibit::of(&schedule, &self.fleet, &recording)
                };
            }
            schedule
        });
        if failure.is_none() {
            exhibit.story.clear();
        }
        Outcome { report: totals.into_report(self, self.seed, exhibit), failure }
    }

    /// How many seeds will run: one, on a hub that someone may rely on.
    pub fn seed_count(&self) -> u64 {
        if self.has_guests() { 1 } else { self.seeds }
    }

    /// Refuses a saved schedule that is too much for a hub that someone may rely on.
    pub fn admits(&self, schedule: &Schedule) -> Result<(), ScheduleError> {
        let guests = schedule.homes.values().filter(|&&hub| hub < self.fleet.live.len()).count();
        if self.has_guests()
            && (guests > GUESTS_PER_HUB * self.fleet.live.len() || schedule.steps() > GUEST_STEPS)
        {
            return Err(ScheduleError("it is too large for a hub without --control".to_owned()));
        }
        Ok(())
    }

    /// Whether some hub came without an operator.
    pub(crate) fn has_guests(&self) -> bool {
        self.fleet.live.iter().any(|hub| hub.operator.is_none())
    }

    fn draw(&self, seed: u64) -> Schedule {
        let live = self.fleet.live.len();
        let Size { hubs, agents, steps } = self.size;
        let size = match self.has_guests() {
            true => Size {
                hubs: live,
                agents: agents.clamp(1, GUESTS_PER_HUB * live),
                steps: steps.min(GUEST_STEPS),
            },
            false => {
                Size { hubs: hubs.clamp(1, MOST_HUBS).max(live), agents: agents.max(1), steps }
            }
        };
        let scenario = self.scenario.unwrap_or(if self.has_guests() {
            Scenario::Mix
        } else {
            Scenario::of_seed(seed)
        });
        workload::draw(seed, scenario, size, &self.block_on(self.fleet.federating(size.hubs)))
    }

    fn shrunk(&self, schedule: Schedule, invariant: usize) -> Schedule {
        let attempts = match self.fleet.live.is_empty() {
            true => EMBEDDED_ATTEMPTS,
            // Each attempt would use up sign-ups.
            false if self.has_guests() => 0,
            false => LIVE_ATTEMPTS,
        };
        shrink(schedule, attempts, |candidate| {
            !*self.stop.borrow()
                && invariants::judge(&self.play(candidate, false).history)[invariant]
                    .violation
                    .is_some()
        })
    }

    fn play(&self, schedule: &Schedule, with_story: bool) -> Recording {
        let mut stop = self.stop.clone();
        let interruption = async move {
            if stop.wait_for(|&stopped| stopped).await.is_err() {
                std::future::pending().await
            }
        };
        self.block_on(world::play(schedule, &self.fleet, self.nonce, with_story, interruption))
    }

    /// Embedded hubs get a runtime of their own whose time is virtual.
    fn block_on<T>(&self, future: impl Future<Output = T>) -> T {
        if !self.fleet.live.is_empty() {
            return Handle::current().block_on(future);
        }
        let runtime = Builder::new_current_thread().enable_time().start_paused(true).build();
        runtime.expect("a runtime without I/O needs nothing from the system").block_on(future)
    }
}

impl JudgedSeed {
    fn of(recording: Recording) -> Self {
        let Recording { history, traffic, left_out, halt, .. } = recording;
        Self {
            rulings: invariants::judge(&history),
            rare_paths: rare_paths::count(&history),
            traffic,
            left_out,
            halt,
        }
    }
}
