//! Checks of the identity area.

use crate::Check;

pub(super) fn checks() -> Vec<Check> {
    Vec::new()
}
