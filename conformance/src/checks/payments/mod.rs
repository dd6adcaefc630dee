//! x402 payments, the ledger, supply epochs, liability proofs and witnesses.

mod access;
pub(super) mod amounts;
pub(super) mod books;
mod chain;
mod credit;
pub(super) mod draft;
pub(super) mod faults;
pub(super) mod keys;
mod ledger;
pub(super) mod lifetime;
pub(super) mod privacy;
mod proofs;
mod races;
mod redemption;
mod refusals;
pub(super) mod repeats;
mod requests;
mod restart;
mod schedule;
mod settlement;
pub(super) mod shown;
pub(super) mod steps;
pub(super) mod sweep;
mod trial_credit;
mod witnesses;

use crate::Check;

pub(super) fn checks() -> Vec<Check> {
    [
        amounts::checks(),
        requests::checks(),
        refusals::checks(),
        settlement::checks(),
        repeats::checks(),
        lifetime::checks(),
        shown::checks(),
        keys::checks(),
        races::checks(),
        redemption::checks(),
        credit::checks(),
        trial_credit::checks(),
        access::checks(),
        privacy::checks(),
        ledger::checks(),
        chain::checks(),
        schedule::checks(),
        proofs::checks(),
        witnesses::checks(),
        restart::checks(),
    ]
    .concat()
}
