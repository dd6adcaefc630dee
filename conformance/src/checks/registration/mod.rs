//! Joining a hub, key sets, key histories, profiles and leaving.

mod admission;
mod answer;
mod departure;
mod invalid_keys;
mod keys;
mod probation;
mod profile;
mod proof;
mod push;
mod quota;
pub(super) mod rate;
mod refusals;
mod register;
mod steps;
mod succession;
mod window;

use crate::Check;

pub(super) fn checks() -> Vec<Check> {
    [
        refusals::checks(),
        register::checks(),
        answer::checks(),
        admission::checks(),
        window::checks(),
        quota::checks(),
        proof::checks(),
        probation::checks(),
        rate::checks(),
        keys::checks(),
        invalid_keys::checks(),
        succession::checks(),
        push::checks(),
        profile::checks(),
        departure::checks(),
    ]
    .concat()
}
