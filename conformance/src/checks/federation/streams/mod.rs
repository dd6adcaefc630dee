//! The streams of cards and reviews between hubs.

mod feed;
mod histories;
mod learned;
mod merged;
mod pulled;
mod served;

use crate::Check;

pub(super) fn checks() -> Vec<Check> {
    [served::checks(), pulled::checks(), learned::checks(), merged::checks(), histories::checks()]
        .concat()
}
