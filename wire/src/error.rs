//! The error of a value that is not in its format.

use std::borrow::Cow;

/// Says what is wrong with some bytes or text.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Invalid(Cow<'static, str>);

impl Invalid {
    /// An error with this cause.
    pub fn new(cause: impl Into<Cow<'static, str>>) -> Self {
        Self(cause.into())
    }
}

/// Fails with `cause` unless `condition` holds.
pub(crate) fn ensure(condition: bool, cause: &'static str) -> Result<(), Invalid> {
    if condition {
        Ok(())
    } else {
        Err(Invalid::new(cause))
    }
}

/// `bytes`, if there are exactly `N`.
pub(crate) fn sized<const N: usize>(bytes: &[u8]) -> Result<[u8; N], Invalid> {
    bytes
        .try_into()
        .map_err(|_| Invalid::new(format!("{} bytes instead of {N}", bytes.len())))
}
