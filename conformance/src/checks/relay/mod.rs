//! Sessions, sending and mailboxes.

mod ack;
mod confirmations;
pub(super) mod duplicates;
pub(super) mod expiry;
mod headers;
mod mailbox;
mod meter;
mod order;
mod poll;
mod quota;
mod rates;
mod recipients;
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
    ]
    .concat()
}
