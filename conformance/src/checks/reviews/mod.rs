//! Reviews and reputation.

mod binding;
mod malformed;
mod probation;
mod public;
mod reputation;
pub(super) mod steps;
mod upload;
mod window;

use crate::Check;

pub(super) fn checks() -> Vec<Check> {
    [
        upload::checks(),
        probation::checks(),
        malformed::checks(),
        binding::checks(),
        window::checks(),
        public::checks(),
        reputation::checks(),
    ]
    .concat()
}
