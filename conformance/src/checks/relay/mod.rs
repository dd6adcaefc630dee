//! Sessions, sending and mailboxes.

mod duplicates;

use crate::Check;

pub(super) fn checks() -> Vec<Check> {
    [duplicates::checks()].concat()
}
