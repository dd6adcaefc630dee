//! The streams of cards and reviews between hubs.

mod pulled;
mod served;

use crate::Check;

pub(super) fn checks() -> Vec<Check> {
    [served::checks(), pulled::checks()].concat()
}
