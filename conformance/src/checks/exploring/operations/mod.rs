//! The rows of the table.

mod credit;
mod identity;
mod mail;
mod reviews;

use super::disturbances::Disturbance::{self, *};
use super::{Fate, Operation};
use crate::Area;

/// For changes that compete for a few places.
const CONTESTS: &[Disturbance] = &[RacesItsRivals];
/// The same where a copy could take a second place.
const CONTESTS_AND_COPIES: &[Disturbance] = &[RacesItsRivals, RacesItsCopies];

/// A row whose changes `$offer` sets up: an async function of the trial, the owner and a count,
/// and of any further arguments.
macro_rules! operation {
    ($area:ident, $name:literal, $rule:expr, $disturbances:expr, $offer:ident $(, $more:expr)*) => {
        $crate::checks::exploring::Operation::new(
            $crate::Area::$area,
            $name,
            $rule,
            $disturbances,
            |t, owner, count| Box::pin($offer(t, owner, count $(, $more)*)),
        )
    };
}
use operation;

pub(super) fn all() -> Vec<Operation> {
    [identity::operations(), mail::operations(), credit::operations(), reviews::operations()]
        .concat()
}

impl Operation {
    fn new(
        area: Area,
        name: &'static str,
        rule: &'static str,
        disturbances: &'static [Disturbance],
        offer: super::SetUp,
    ) -> Self {
        Self {
            area,
            name,
            rule,
            offer,
            disturbances,
            needs: |check| check,
            after_rotation: Fate::Open,
            after_departure: Fate::Open,
            is_harmless: false,
            is_one_off: false,
        }
    }

    fn needing(self, needs: fn(crate::Check) -> crate::Check) -> Self {
        Self { needs, ..self }
    }

    fn with_fates(self, after_rotation: Fate, after_departure: Fate) -> Self {
        Self { after_rotation, after_departure, ..self }
    }

    fn harmless(self) -> Self {
        Self { is_harmless: true, ..self }
    }

    fn one_off(self) -> Self {
        Self { is_one_off: true, ..self }
    }
}
