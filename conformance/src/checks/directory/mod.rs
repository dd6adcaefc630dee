//! Sealed buckets, listings, A2A cards and the informational routes.

mod a2a;
mod agents;
mod buckets;
mod card_faults;
mod card_floor;
mod card_forgeries;
mod card_signatures;
mod cards;
mod entries;
mod lifecycle;
mod liveness;
pub(super) mod lookup;
mod pages;
mod retirement;
mod serving;
pub(super) mod steps;

use crate::Check;

pub(super) fn checks() -> Vec<Check> {
    [
        buckets::checks(),
        entries::checks(),
        agents::checks(),
        a2a::checks(),
        liveness::checks(),
        cards::checks(),
        card_floor::checks(),
        card_forgeries::checks(),
        card_faults::checks(),
        card_signatures::checks(),
        serving::checks(),
        lifecycle::checks(),
        retirement::checks(),
        pages::checks(),
    ]
    .concat()
}
