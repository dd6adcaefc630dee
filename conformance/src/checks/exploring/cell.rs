//! One operation under one disturbance, as a check.

use hubcheck_targets::AMPLE;
use hubcheck_wire::registry::Bucket;

use super::disturbances::Disturbance;
use super::operations::{self, Operation};
use super::record::Record;
use super::{CARD_FEEDS, Order};
use crate::checks::prelude::*;

/// The sizes that shrinking tries. Two places take three rivals to overfill.
const SMALL_SIZES: [usize; 2] = [2, 3];

/// A cell of the table, whole or cut down.
#[derive(Clone, Copy)]
pub(crate) struct Cell {
    pub(super) operation: Operation,
    pub(super) disturbance: Disturbance,
    /// How many requests race, or how many changes are made.
    pub(super) size: usize,
    /// The only one of the disturbance's events, waits or numbers that is played.
    pub(super) step: Option<usize>,
}

impl Cell {
    pub(super) fn all() -> impl Iterator<Item = Self> {
        operations::all().into_iter().flat_map(|operation| {
            let applying = Disturbance::ALL.into_iter().filter(move |it| it.applies_to(&operation));
            applying.map(move |it| Self { operation, disturbance: it, size: it.size(), step: None })
        })
    }

    pub(super) fn id(&self) -> String {
        let Operation { area, name, .. } = self.operation;
        format!("{area}/explore/{name}/{}", self.disturbance.name())
    }

    pub(crate) fn check(self) -> Check {
        let check = Check { cell: Some(self), ..Check::new(self.id(), move |t| self.play(t)) };
        match (self.operation.needs)(self.disturbance.declare(check, &self.operation)) {
            check if self.is_shared() => check.agents(1),
            check if check.needs.own_hub || check.needs.runs_alone || self.floods() => {
                with_ample_tokens(check.newcomers())
            }
            check => check.newcomers(),
        }
    }

    /// The cut-down cells that may show the same fault, the smallest first.
    pub(crate) fn simpler(self) -> impl Iterator<Item = Self> {
        let sizes = SMALL_SIZES.into_iter().filter(move |&size| size < self.size);
        let steps = (0..self.disturbance.steps()).map(Some);
        sizes
            .map(move |size| Self { size, ..self })
            .chain(steps.map(move |step| Self { step, ..self }))
    }

    /// Those of `steps` that the cell plays.
    pub(super) fn chosen<T>(self, steps: impl IntoIterator<Item = T>) -> Vec<T> {
        let steps = steps.into_iter().enumerate();
        steps.filter(|&(at, _)| self.step.is_none_or(|step| step == at)).map(|it| it.1).collect()
    }

    /// Sets up so many changes to what `owner` holds.
    pub(super) async fn open(self, t: &Trial, owner: &Agent, count: usize) -> Step<Record> {
        Record::open(t, self.operation, owner, Order::of(count)).await
    }

    /// Whether it harms nothing, and so runs on a live hub too.
    fn is_shared(self) -> bool {
        self.operation.is_harmless && self.disturbance.leaves_the_owner_fit()
    }

    /// Whether it is better off on a hub of its own, since it would lengthen every shared listing.
    fn floods(self) -> bool {
        self.operation.rule == CARD_FEEDS
    }

    async fn play(self, t: Trial) -> Step {
        if self.operation.is_one_off {
            return self.round(&t, &mut t.stranger(), 0).await;
        }
        let rounds = 0..self.disturbance.rounds(&t);
        if !self.is_shared() {
            for round in rounds {
                self.round(&t, &mut t.newcomer().await?, round).await?;
            }
            return Ok(());
        }
        let mut owner = t.agent().await?;
        for round in rounds {
            let seq = owner.identity.seq();
            let ending = self.round(&t, &mut owner, round).await;
            if owner.identity.seq() != seq {
                owner.renew_keys().await?;
            }
            ending?;
        }
        Ok(())
    }

    async fn round(self, t: &Trial, owner: &mut Agent, round: usize) -> Step {
        t.begin_story();
        self.disturbance.play(self, t, owner, round).await
    }
}

/// A hub of the check's own starts with the usual buckets.
fn with_ample_tokens(check: Check) -> Check {
    let sizes = [Bucket::Register, Bucket::KelPush, Bucket::RefusedCapability].map(Bucket::burst);
    sizes.into_iter().fold(check, |check, size| check.prefers(size, AMPLE))
}
