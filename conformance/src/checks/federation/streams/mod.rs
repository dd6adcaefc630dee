//! The streams of cards and reviews between hubs.

mod feed;
mod forged_cards;
mod forged_reviews;
mod histories;
mod learned;
mod merged;
mod pulled;
mod served;
mod victims;

use crate::Check;

pub(super) fn checks() -> Vec<Check> {
    [
        served::checks(),
        pulled::checks(),
        learned::checks(),
        merged::checks(),
        histories::checks(),
        victims::checks(),
        forged_cards::checks(),
        forged_reviews::checks(),
    ]
    .concat()
}
