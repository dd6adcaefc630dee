//! Many seeds, spread over threads.

use std::sync::atomic::{AtomicU64, Ordering};

use hubcheck_client::operator::ActionKind;
use hubcheck_reports::Report;
use hubcheck_targets::Preparer;
use parking_lot::Mutex;
use tokio::runtime::{Builder, Handle};
use tokio::sync::watch;

use crate::Fleet;
use crate::fleet::Intake;
use crate::report::Totals;
use crate::schedule::{MOST_HUBS, Schedule, ScheduleError};
use crate::trial::Trial;
use crate::workload::{self, Scenario, Size};
use crate::world::{self, Manner, Restarts};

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
    /// Gives each trial its number. On live hubs, which remember identities, these must differ.
    pub nonces: fn() -> u64,
    /// Ends the campaign early once it turns true.
    pub stop: watch::Receiver<bool>,
}

/// What a campaign found.
pub struct Outcome {
    /// The verdict and its figures.
    pub report: Report,
    /// One for each broken invariant. The first is shrunk, and the report tells its story.
    pub failures: Vec<Failure>,
}

/// A broken invariant, and what breaks it again.
pub struct Failure {
    /// The id of the invariant's check.
    pub check: String,
    /// For [`replay`].
    pub schedule: Schedule,
}

/// Plays one saved schedule on the campaign's fleet, and tells its story if it fails.
///
/// # Panics
/// Like [`Campaign::run`].
pub fn replay(campaign: &Campaign, schedule: &Schedule) -> Outcome {
    let mut totals = Totals::starting_at(schedule.seed);
    totals.add(campaign.trial(schedule, true, Restarts::Real), None);
    campaign.conclude(totals, |_| schedule.clone(), 0)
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
            nonces: || 0,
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
        let (next, totals) = (AtomicU64::new(0), Mutex::new(Totals::starting_at(self.seed)));
        // What a live hub did may not happen again, so its story is kept at once.
        let is_live = !self.fleet.live.is_empty();
        let work = || loop {
            let offset = next.fetch_add(1, Ordering::Relaxed);
            if offset >= self.seed_count() || *self.stop.borrow() {
                break;
            }
            let seed = self.seed.wrapping_add(offset);
            let trial = self.trial(&self.draw(seed), is_live, Restarts::Real);
            totals.lock().add(trial, Some(self.scenario_of(seed)));
            progress();
        };
        // Live hubs are shared by all seeds, so those take turns.
        let helpers = if is_live { 0 } else { self.jobs.saturating_sub(1) };
        std::thread::scope(|scope| {
            (0..helpers.min(usize::try_from(self.seeds).unwrap_or(usize::MAX)))
                .for_each(|_| drop(scope.spawn(work)));
            work();
        });
        self.conclude(totals.into_inner(), |seed| self.draw(seed), self.shrinking_attempts())
    }

    /// How many seeds will run: one, on a hub that someone may rely on.
    pub fn seed_count(&self) -> u64 {
        if self.fleet.has_guests() { 1 } else { self.seeds }
    }

    /// Refuses a saved schedule that has no place for each live hub, or that is too much for a hub
    /// that someone may rely on.
    pub fn admits(&self, schedule: &Schedule) -> Result<(), ScheduleError> {
        let (hubs, given) = (schedule.hubs, self.fleet.live.len() + self.fleet.embedded);
        if given > hubs {
            return Err(ScheduleError(format!("{given} hubs were given, and it has {hubs}")));
        }
        let crowds = self.fleet.places(hubs).enumerate().any(|(place, hub)| {
            let guests = schedule.homes.values().filter(|&&home| home == place).count();
            !hub.target.disposable && (guests > GUESTS_PER_HUB || schedule.steps() > GUEST_STEPS)
        });
        if crowds {
            return Err(ScheduleError("it is too large for a hub that is not disposable".into()));
        }
        Ok(())
    }

    pub(crate) fn trial(&self, schedule: &Schedule, with_story: bool, restarts: Restarts) -> Trial {
        let mut stop = self.stop.clone();
        let interruption = async move {
            if stop.wait_for(|&stopped| stopped).await.is_err() {
                std::future::pending().await
            }
        };
        let restarts = if self.fleet.has_guests() { Restarts::Off } else { restarts };
        let nonce = (self.nonces)();
        let manner = Manner { nonce, with_story, restarts };
        Trial::of(schedule, self.block_on(world::play(schedule, &self.fleet, manner, interruption)))
    }

    fn scenario_of(&self, seed: u64) -> Scenario {
        let usual = if self.fleet.has_guests() { Scenario::Mix } else { Scenario::of_seed(seed) };
        self.scenario.unwrap_or(usual)
    }

    fn draw(&self, seed: u64) -> Schedule {
        let live = self.fleet.live.len();
        let Size { hubs, agents, steps } = self.size;
        let size = match self.fleet.has_guests() {
            true => Size {
                hubs: live,
                agents: agents.clamp(1, GUESTS_PER_HUB * live),
                steps: steps.min(GUEST_STEPS),
            },
            false => Size {
                hubs: hubs.max(live + self.fleet.embedded).clamp(1, MOST_HUBS),
                agents: agents.max(1),
                steps,
            },
        };
        // The trial meets the same error, and reports it.
        let intakes = self.block_on(self.fleet.intakes(size.hubs));
        let intakes = intakes.unwrap_or_else(|_| vec![Intake::Never; size.hubs]);
        workload::draw(seed, self.scenario_of(seed), size, &intakes, self.fleet.judged(size.hubs))
    }

    fn shrinking_attempts(&self) -> usize {
        if self.fleet.live.is_empty() {
            return EMBEDDED_ATTEMPTS;
        }
        // Elsewhere each attempt would use up sign-ups, or wear out the kept identities.
        let has_room = self.fleet.live.iter().map(|hub| &hub.target).all(|target| {
            let preparer = self.block_on(Preparer::of(target.operator.clone())).unwrap_or_default();
            let renews = [ActionKind::Admit, ActionKind::Reset].map(|it| preparer.offers(it));
            target.disposable && (target.factory.is_some() || renews.contains(&true))
        });
        if has_room { LIVE_ATTEMPTS } else { 0 }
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
