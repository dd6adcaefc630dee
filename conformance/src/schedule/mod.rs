//! A run from pre-flight to report.

mod absent;
mod addresses;
mod advice;
mod attempts;
mod budget;
mod perform;
mod plan;
mod pool;
mod priority;
mod shrink;
mod stage;

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};

use hubcheck_client::Entropy;
use hubcheck_client::operator::ActionKind;
use hubcheck_reports::{Advice, CheckResult, FORMAT, Outcome, Problem, Report, Scope, Verdict};
use hubcheck_targets::AsFound;
use hubcheck_wire::registry::Route;
use rand::seq::SliceRandom;
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio::time::Instant;

pub(crate) use self::addresses::Addresses;
use self::plan::{Phase, Slot};
pub(crate) use self::pool::Pool;
use self::stage::Stage;
use crate::coverage::Tally;
use crate::preflight::{Survey, inconclusive};
use crate::{Check, Options, Target, absence, catalogue};

/// Hears of each check as it ends.
pub type Progress<'a> = &'a (dyn Fn(&CheckResult) + Sync);

/// Judges the target by `checks`. When `interruption` completes the run ends early, still
/// deregisters its agents, and reports what it has.
pub async fn run(
    target: Target,
    options: &Options,
    checks: &[Check],
    progress: Progress<'_>,
    interruption: impl Future<Output = ()>,
) -> Report {
    let started = Instant::now();
    let mut run = Run {
        pool: Arc::new(Pool::new()),
        target,
        options,
        checks,
        progress,
        survey: None,
        as_found: None,
        absent: BTreeSet::new(),
        advice: Vec::new(),
        results: Vec::new(),
        tally: Tally::default(),
        running: JoinSet::new(),
    };
    let outcome = tokio::select! {
        outcome = run.judge() => outcome,
        () = interruption => Err(inconclusive("interrupted")),
    };
    let tidied = run.tidy().await;
    run.report(outcome.and(tidied).err(), millis_since(started))
}

struct Run<'a> {
    target: Target,
    options: &'a Options,
    checks: &'a [Check],
    progress: Progress<'a>,
    pool: Arc<Pool>,
    survey: Option<Survey>,
    /// The settings of a disposable hub that cannot be reset.
    as_found: Option<AsFound>,
    absent: BTreeSet<Route>,
    advice: Vec<Advice>,
    /// One place for each check, once the pre-flight has passed.
    results: Vec<Option<CheckResult>>,
    tally: Tally,
    running: JoinSet<(usize, (crate::trial::Conclusion, Option<Problem>))>,
}

impl Run<'_> {
    async fn judge(&mut self) -> Result<(), Problem> {
        let target = self.target.clone();
        let mut survey =
            Survey::of(target.transport.clone(), &target.url, target.operator.clone()).await?;
        if target.operator.is_none() {
            survey.limits = target.limits.clone();
        }
        self.survey = Some(survey.clone());
        let changes_it = target.disposable && !self.options.read_only;
        let operator = target.operator.clone().filter(|_| !survey.offers(ActionKind::Reset));
        if let Some(operator) = operator.filter(|_| changes_it && target.factory.is_none()) {
            self.as_found = Some(AsFound::note(operator).await.map_err(inconclusive)?);
        }
        let (options, pool) = (self.options.clone(), self.pool.clone());
        let stage = Arc::new(Stage::set(target, options, survey, self.checks, pool).await?);
        self.results = vec![None; self.checks.len()];

        self.absent.clone_from(&stage.options.absent);

        let (checks, mut slots, mut skipped) = (self.checks, Vec::new(), Vec::new());
        for (index, slot) in plan::plan(&stage, checks).into_iter().enumerate() {
            let check = &checks[index];
            match (slot, stage.options.held_back(check, &stage.options.lacks_before(check))) {
                (Ok(slot), None) => slots.push((index, slot)),
                (Ok(_), Some(waiting)) => self.record(index, waiting),
                (Err(why), _) => {
                    skipped.push(index);
                    self.record(index, check.result(Outcome::Skipped, Some(why)));
                }
            }
        }
        self.advice = advice::advise(&stage, checks, &skipped);
        Entropy::derived_from(&[&self.options.seed.to_be_bytes()]).with(|rng| slots.shuffle(rng));
        // Checks that ruin pooled agents were granted them on the promise of this order.
        slots.sort_by_key(|&(index, slot)| {
            let spare = self.checks[index].needs.agents;
            (slot.phase, std::cmp::Reverse(if slot.phase == Phase::Last { spare } else { 0 }))
        });
        self.perform(&stage, slots).await?;
        match &stage.filling.shortfall {
            Some(cause) if stage.filling.agents == 0 => {
                Err(inconclusive(format!("no agent could register: {cause}")))
            }
            Some(cause) => Err(inconclusive(format!("too few agents could register: {cause}"))),
            None => Ok(()),
        }
    }

    async fn perform(
        &mut self,
        stage: &Arc<Stage>,
        slots: Vec<(usize, Slot)>,
    ) -> Result<(), Problem> {
        let jobs = Arc::new(Semaphore::new(stage.jobs().clamp(1, Semaphore::MAX_PERMITS)));
        for (index, slot) in slots {
            if slot.phase != Phase::Together {
                self.collect().await?;
            }
            let (stage, jobs, check) = (stage.clone(), jobs.clone(), self.checks[index].clone());
            let task = async move { (index, perform::perform(&stage, &check, slot, &jobs).await) };
            self.running.spawn(task);
        }
        self.collect().await
    }

    async fn collect(&mut self) -> Result<(), Problem> {
        while let Some(finished) = self.running.join_next().await {
            let (index, (conclusion, problem)) =
                finished.map_err(|error| inconclusive(format!("a fault in hubcheck: {error}")))?;
            self.tally.absorb(conclusion.tally);
            self.record(index, conclusion.result);
            problem.map_or(Ok(()), Err)?;
        }
        Ok(())
    }

    fn record(&mut self, index: usize, result: CheckResult) {
        (self.progress)(&result);
        self.results[index] = Some(result);
    }

    /// Leaves the hub as it was found, as far as the target allows.
    async fn tidy(&mut self) -> Result<(), Problem> {
        self.running.shutdown().await;
        let resettable = self.survey.as_ref().filter(|hub| hub.offers(ActionKind::Reset));
        if let Some(hub) = resettable.filter(|_| self.target.disposable && !self.options.read_only)
        {
            let _ = hub.preparer().reset().await;
            return Ok(());
        }
        let left = self.pool.dismiss().await;
        if let Some(as_found) = self.as_found.take() {
            let _ = as_found.restore().await;
        }
        if let Some(hub) = self.survey.as_mut().filter(|_| !self.target.disposable) {
            let unrevoked = |error| inconclusive(format!("an admission was not revoked: {error}"));
            self.pool.revoke_admissions(hub).await.map_err(unrevoked)?;
        }
        let cannot_leave =
            self.absent.contains(&Route::Deregister) || self.options.lacks(Route::Deregister);
        if left.is_empty() || self.target.disposable || cannot_leave {
            return Ok(());
        }
        Err(inconclusive(format!("the hub did not deregister these agents: {}", left.join(" "))))
    }

    fn report(self, problem: Option<Problem>, duration_ms: u64) -> Report {
        let unfinished = || Some("the run ended before this check did".to_owned());
        let checks: Vec<_> = (self.results.into_iter().zip(self.checks))
            .map(|(result, check)| {
                result.unwrap_or_else(|| check.result(Outcome::Blocked, unfinished()))
            })
            .collect();
        let complete = !checks.is_empty() && checks.iter().all(CheckResult::is_complete);
        let partial = !(complete && covers_catalogue(self.checks));
        let coverage = self.tally.coverage(&self.options.contract);
        let hub = self.survey.as_ref();
        Report {
            format: FORMAT.to_owned(),
            tool_version: env!("CARGO_PKG_VERSION").to_owned(),
            registry_digest: self.options.contract.golden.registry_digest.clone(),
            target: hubcheck_reports::Target {
                kind: self.target.kind,
                url: Some(self.target.url),
                aid: hub.and_then(Survey::aid).map(str::to_owned),
                version: hub.and_then(|hub| hub.version.clone()),
                commit: hub.and_then(|hub| hub.commit.clone()),
            },
            verdict: Verdict::of(&checks, problem.as_ref(), self.options.strict),
            scope: if partial { Scope::Partial } else { Scope::Full },
            seed: self.options.seed,
            strict: self.options.strict,
            duration_ms,
            problem,
            absent: absence::describe(&self.absent, &checks),
            advice: self.advice,
            checks,
            promises: coverage.standings(),
            coverage,
            started_at: None,
            options: None,
            gate: None,
            shard: None,
            simulation: None,
        }
    }
}

/// Whether a run of `checks` has full scope, if each of them runs.
pub fn covers_catalogue(checks: &[Check]) -> bool {
    static REQUIRED: LazyLock<Vec<String>> = LazyLock::new(|| {
        catalogue().into_iter().filter(|check| !check.is_slow()).map(|check| check.id).collect()
    });
    let ids: BTreeSet<_> = checks.iter().map(|check| &check.id).collect();
    REQUIRED.iter().all(|id| ids.contains(id))
}

fn millis_since(start: Instant) -> u64 {
    u64::try_from(start.elapsed().as_millis()).unwrap_or(u64::MAX)
}
