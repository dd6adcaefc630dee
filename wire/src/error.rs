//! The error of a value that is not in its format.

use std::borrow::Cow;

/// Says what is wrong with some bytes or text.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Invalid(Cow<'static, str>);

impl Invalid {
    /// Text holds the character that separates the parts of a hash input.
    pub const NUL: Self = Self(Cow::Borrowed("a text holds U+0000"));

    /// An error with this cause.
    pub fn new(cause: impl Into<Cow<'static, str>>) -> Self {
        Self(cause.into())
    }
}

/// Fails with `cause` unless `condition` holds.
pub(crate) fn ensure(condition: bool, cause: &'static str) -> Result<(), Invalid> {
    require(condition, Invalid::new(cause))
}

/// Fails with `fault` unless `condition` holds.
pub(crate) fn require<E>(condition: bool, fault: E) -> Result<(), E> {
    if condition { Ok(()) } else { Err(fault) }
}

/// Refuses U+0000, with which two different lists of texts could join to the same bytes.
pub(crate) fn without_nul(texts: &[&str]) -> Result<(), Invalid> {
    require(!texts.iter().any(|text| text.contains('\0')), Invalid::NUL)
}

/// `bytes`, if there are exactly `N`.
pub(crate) fn sized<const N: usize>(bytes: &[u8]) -> Result<[u8; N], Invalid> {
    bytes.try_into().map_err(|_| Invalid::new(format!("{} bytes instead of {N}", bytes.len())))
}
