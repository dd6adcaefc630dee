//! The rows of the table.

mod cards;
mod credit;
mod identity;
mod mail;
mod reviews;

use futures_util::future::BoxFuture;

use super::disturbances::Disturbance;
use super::{Offer, Order};
use crate::Area;
use crate::checks::prelude::*;

/// Sets up changes to what an agent, the owner, holds.
type SetUp = for<'a> fn(&'a Trial, &'a Agent, Order) -> BoxFuture<'a, Step<Offer>>;

/// A row. Its traits decide which [disturbances](Disturbance::applies_to) it gets, and the method
/// that sets a trait says what it means.
#[derive(Clone, Copy)]
pub(super) struct Operation {
    pub area: Area,
    pub name: &'static str,
    /// The rule of the promise that is at stake.
    pub rule: &'static str,
    pub offer: SetUp,
    pub needs: fn(Check) -> Check,
    pub allows: fn(Disturbance) -> bool,
    pub author: Author,
    pub after_rotation: Fate,
    pub after_departure: Fate,
    pub largest_number: u64,
    pub has_owner: bool,
    pub has_reader: bool,
    pub piles_up: bool,
    pub is_contest: bool,
    pub is_harmless: bool,
    pub is_one_off: bool,
}

/// Who has to sign a change's request.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Author {
    Anyone,
    Owner,
    Peer,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fate {
    Stays,
    Ends,
    /// No promise says.
    Open,
}

/// A row whose changes `$offer` sets up: an async function of the trial, the owner and an order,
/// and of any further arguments.
macro_rules! operation {
    ($area:ident, $name:literal, $rule:expr, $offer:ident $(, $more:expr)*) => {
        $crate::checks::exploring::operations::Operation::new(
            $crate::Area::$area,
            $name,
            $rule,
            |t, owner, order| Box::pin($offer(t, owner, order $(, $more)*)),
        )
    };
}
use operation;

pub(super) fn all() -> Vec<Operation> {
    let areas = [
        identity::operations,
        cards::operations,
        mail::operations,
        credit::operations,
        reviews::operations,
    ];
    areas.into_iter().flat_map(|operations| operations()).collect()
}

impl Operation {
    fn new(area: Area, name: &'static str, rule: &'static str, offer: SetUp) -> Self {
        Self {
            area,
            name,
            rule,
            offer,
            needs: |check| check,
            allows: |_| true,
            author: Author::Anyone,
            after_rotation: Fate::Open,
            after_departure: Fate::Open,
            largest_number: 0,
            has_owner: true,
            has_reader: false,
            piles_up: false,
            is_contest: false,
            is_harmless: false,
            is_one_off: false,
        }
    }

    fn needing(self, needs: fn(Check) -> Check) -> Self {
        Self { needs, ..self }
    }

    /// Leaves out disturbances that its traits would allow.
    fn only(self, allows: fn(Disturbance) -> bool) -> Self {
        Self { allows, ..self }
    }

    fn signed_by(self, author: Author) -> Self {
        Self { author, ..self }
    }

    /// What becomes of the effects when the owner rotates its key, and when it leaves.
    fn with_fates(self, after_rotation: Fate, after_departure: Fate) -> Self {
        Self { after_rotation, after_departure, ..self }
    }

    /// A change has a `seq` or an amount, which may be as large as this.
    fn numbered_up_to(self, largest_number: u64) -> Self {
        Self { largest_number, ..self }
    }

    /// Its changes are to something that is not the owner's.
    fn ownerless(self) -> Self {
        Self { has_owner: false, ..self }
    }

    /// Its changes are appended to a feed, which a reader follows.
    fn followed(self) -> Self {
        Self { has_reader: true, ..self.piling_up() }
    }

    /// A hub takes any number of its changes, and keeps each.
    fn piling_up(self) -> Self {
        Self { piles_up: true, ..self }
    }

    /// Its changes are those of another row, and compete for a few places.
    fn contest(self) -> Self {
        Self { is_contest: true, ..self }
    }

    /// A contest for something that a copy may use up, and that a restart may lose (LIFE-05).
    fn contest_in_memory(self) -> Self {
        self.contest().only(|it| it == Disturbance::RacesItsRivals)
    }

    /// Its races harm nothing, and so run on a live hub too.
    fn harmless(self) -> Self {
        Self { is_harmless: true, ..self }
    }

    /// A contest for places of the hub or the address. A race cannot be run again, no owner is
    /// registered, who would take a place, and a restart voids the proofs of work (POW-03).
    fn one_off(self) -> Self {
        Self { is_one_off: true, ..self.contest().only(|it| it != Disturbance::Restart) }
    }
}
