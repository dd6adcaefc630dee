//! x402 payments, the ledger, supply epochs, liability proofs and witnesses.

mod access;
mod chain;
mod credit;
mod faults;
mod ledger;
mod lifetime;
mod proofs;
mod races;
mod redemption;
mod refusals;
mod requests;
mod schedule;
mod settlement;
mod steps;
mod trial_credit;
mod witnesses;

use crate::Check;

pub(super) fn checks() -> Vec<Check> {
    [
        requests::checks(),
        refusals::checks(),
        settlement::checks(),
        lifetime::checks(),
        races::checks(),
        redemption::checks(),
        credit::checks(),
        trial_credit::checks(),
        access::checks(),
        ledger::checks(),
        chain::checks(),
        schedule::checks(),
        proofs::checks(),
        witnesses::checks(),
    ]
    .concat()
}
