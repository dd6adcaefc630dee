//! Everything between hubs. The runner plays the peers.

mod buckets;
mod home;
mod home_limits;
pub(crate) mod inbound;
mod merging;
mod origin;
mod origin_faults;
mod pins;
mod replay;
mod resolution;
mod settlement;
mod status;
mod steps;
mod streams;
mod via_hub;

use crate::Check;

pub(super) fn checks() -> Vec<Check> {
    [
        inbound::checks(),
        replay::checks(),
        pins::checks(),
        home::checks(),
        home_limits::checks(),
        origin::checks(),
        origin_faults::checks(),
        resolution::checks(),
        buckets::checks(),
        merging::checks(),
        status::checks(),
        via_hub::checks(),
        settlement::checks(),
        streams::checks(),
    ]
    .concat()
}
