//! What a mailbox keeps, counts and refuses, crossed with all that came before.
//!
//! Each story uses every lane, and is told once for a client's sends and once for a peer's.

mod confirmations;
mod endings;
mod keeping;
mod post;
mod redelivery;
mod revocations;
mod room;

pub use self::post::Via;
use crate::Check;

pub fn checks(via: Via) -> Vec<Check> {
    [
        keeping::checks(via),
        redelivery::checks(via),
        room::checks(via),
        endings::checks(via),
        revocations::checks(via),
        confirmations::checks(via),
    ]
    .concat()
}
