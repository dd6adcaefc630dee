//! Everything between hubs. The runner plays the peers.

mod buckets;
mod entries;
mod extremes;
mod home;
mod home_access;
mod home_limits;
pub(crate) mod inbound;
mod merging;
mod origin;
mod origin_faults;
mod origin_pasts;
mod pins;
mod privacy;
mod replay;
mod resolution;
mod restart;
mod settlement;
mod signatures;
mod status;
mod steps;
mod streams;
mod via_hub;

use super::relay::pasts;
use crate::Check;

pub(super) fn checks() -> Vec<Check> {
    [
        inbound::checks(),
        signatures::checks(),
        replay::checks(),
        pins::checks(),
        home::checks(),
        home_access::checks(),
        home_limits::checks(),
        origin::checks(),
        origin_faults::checks(),
        origin_pasts::checks(),
        pasts::checks(pasts::Via::Peer),
        resolution::checks(),
        entries::checks(),
        privacy::checks(),
        extremes::checks(),
        buckets::checks(),
        merging::checks(),
        status::checks(),
        via_hub::checks(),
        settlement::checks(),
        streams::checks(),
        restart::checks(),
    ]
    .concat()
}
