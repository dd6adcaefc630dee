//! Everything between hubs. The runner plays the peer.

mod settlement;
mod streams;

use crate::Check;

pub(super) fn checks() -> Vec<Check> {
    [settlement::checks(), streams::checks()].concat()
}
