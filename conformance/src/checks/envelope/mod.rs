//! Checks of the envelope area.

use crate::Check;

pub(super) fn checks() -> Vec<Check> {
    Vec::new()
}
