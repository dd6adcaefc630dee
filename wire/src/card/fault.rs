//! Why a card is refused.

use std::fmt;

/// Displays as the value of `card_error`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CardFault {
    /// A rule is broken, in the way that the text says.
    #[error("{0}: {1}")]
    Broken(Code, String),
    /// The card states prices (CARD-13).
    #[error("price_in_public_card")]
    Priced,
}

/// The kind of rule that a card breaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    /// A size or a count is past its bound.
    TooLarge,
    /// The text is not I-JSON.
    MalformedJson,
    /// A member is missing, empty or of the wrong type.
    Invalid,
    /// There is no signature.
    Unsigned,
    /// The card, its key and its owner do not name one AID.
    BindingMismatch,
    /// `notBefore` is still to come.
    NotYetValid,
    /// A protected header is unusable.
    BadSignatureHeader,
    /// The signing key is not the current one.
    KeyNotCurrent,
    /// The signature is wrong.
    InvalidSignature,
    /// The card held is newer.
    SeqRollback,
    /// The card held has the same `seq` and another payload.
    SeqFork,
}

impl Code {
    pub(super) fn because(self, cause: impl fmt::Display) -> CardFault {
        CardFault::Broken(self, cause.to_string())
    }

    pub(super) fn unless(self, holds: bool, cause: &str) -> Result<(), CardFault> {
        holds.then_some(()).ok_or_else(|| self.because(cause))
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::TooLarge => "CARD_TOO_LARGE",
            Self::MalformedJson => "MALFORMED_JSON",
            Self::Invalid => "INVALID_CARD",
            Self::Unsigned => "UNSIGNED",
            Self::BindingMismatch => "BINDING_MISMATCH",
            Self::NotYetValid => "CARD_NOT_YET_VALID",
            Self::BadSignatureHeader => "BAD_SIGNATURE_HEADER",
            Self::KeyNotCurrent => "KEY_NOT_CURRENT",
            Self::InvalidSignature => "INVALID_SIGNATURE",
            Self::SeqRollback => "SEQ_ROLLBACK",
            Self::SeqFork => "SEQ_FORK",
        })
    }
}

impl From<serde_json::Error> for CardFault {
    fn from(error: serde_json::Error) -> Self {
        Code::MalformedJson.because(error)
    }
}
