//! Joining a hub, key sets, key histories, profiles and leaving.

mod admission;
mod answer;
mod departure;
mod floors;
mod impersonation;
mod invalid_keys;
mod keys;
mod places;
mod probation;
mod profile;
mod proof;
mod push;
mod quota;
pub(super) mod rate;
mod refusals;
mod register;
mod restart;
mod steps;
mod succession;
pub(super) mod turns;
mod updates;
mod window;

use crate::Check;

pub(super) fn checks() -> Vec<Check> {
    [
        refusals::checks(),
        register::checks(),
        answer::checks(),
        updates::checks(),
        impersonation::checks(),
        admission::checks(),
        window::checks(),
        quota::checks(),
        places::checks(),
        proof::checks(),
        probation::checks(),
        rate::checks(),
        keys::checks(),
        invalid_keys::checks(),
        succession::checks(),
        floors::checks(),
        push::checks(),
        profile::checks(),
        departure::checks(),
        restart::checks(),
    ]
    .concat()
}
