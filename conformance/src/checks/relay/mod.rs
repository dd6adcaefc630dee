//! Sessions, sending and mailboxes.

mod ack;
mod after;
mod confirmations;
pub(super) mod duplicates;
mod expected_bucket;
pub(super) mod expiry;
mod headers;
mod lanes;
mod mailbox;
mod order;
pub(super) mod pasts;
mod poll;
mod privacy;
mod quota;
mod rates;
mod reading;
mod recipients;
mod restart;
mod retention;
mod revoke;
mod room;
mod session;
mod session_life;
mod status;
pub(super) mod steps;
mod strangers;

use crate::Check;

pub(super) fn checks() -> Vec<Check> {
    [
        session::checks(),
        session_life::checks(),
        headers::checks(),
        recipients::checks(),
        expiry::checks(),
        duplicates::checks(),
        rates::checks(),
        order::checks(),
        mailbox::checks(),
        strangers::checks(),
        room::checks(),
        quota::checks(),
        retention::checks(),
        poll::checks(),
        ack::checks(),
        status::checks(),
        confirmations::checks(),
        revoke::checks(),
        lanes::checks(),
        after::checks(),
        pasts::checks(pasts::Via::Client),
        privacy::checks(),
        restart::checks(),
    ]
    .concat()
}
