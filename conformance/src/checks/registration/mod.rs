//! Checks of the registration area.

use crate::Check;

pub(super) fn checks() -> Vec<Check> {
    Vec::new()
}
