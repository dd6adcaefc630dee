//! Why a recipient drops a message. None of these names is ever sent.

use crate::Invalid;
use crate::dack::AckKey;
use crate::envelope::OuterFault;
use crate::notice::NoticeFault;

/// The check that a message fails, in the order of the checks (SEAL-11, SEAL-13, SEAL-14).
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum MessageFault {
    /// The outer map is refused.
    #[error(transparent)]
    Outer(#[from] OuterFault),
    /// It is addressed to someone else.
    #[error("wrong-recipient")]
    WrongRecipient,
    /// The epoch key is not held.
    #[error("sealed-to-unknown-key")]
    UnknownKey,
    /// A layer does not decrypt.
    #[error("decrypt-failed")]
    Decryption,
    /// The first layer's plaintext is malformed.
    #[error("bad-wrap")]
    Wrap(#[source] Invalid),
    /// The interaction key is not held.
    #[error("sealed-to-closed-interaction")]
    ClosedInteraction,
    /// The inner map has an unknown key below 64.
    #[error("unknown-critical-field")]
    CriticalField,
    /// The inner map is malformed.
    #[error("bad-inner")]
    Inner(#[source] Invalid),
    /// The announced interaction key is not one of suite 1.
    #[error("bad-rk")]
    ReplyKey,
    /// The second layer's key belongs to another interaction or peer.
    #[error("ikey-mismatch")]
    OtherInteraction,
    /// The inner and outer recipients differ.
    #[error("to-mismatch")]
    OtherRecipient,
    /// The inner and outer expiries differ.
    #[error("exp-mismatch")]
    OtherExpiry,
    /// The sender's history is over a cap.
    #[error("kel-too-large")]
    HistoryTooLarge,
    /// The sender's history does not replay, or is another's.
    #[error("bad-kel")]
    History(#[source] Invalid),
    /// It expires before it was sent, or more than 15 days after.
    #[error("bad-lifetime")]
    Lifetime,
    /// Its expiry has passed.
    #[error("expired")]
    Expired,
    /// It is dated more than five minutes ahead.
    #[error("from-future")]
    FromFuture,
    /// It is a preview frame, which cannot vouch for its own sender.
    #[error("no-credentials")]
    NoCredentials,
    /// The witness notice does not hold.
    #[error(transparent)]
    Notice(#[from] NoticeFault),
    /// The key state that it names does not exist or may no longer sign.
    #[error("key-state")]
    KeyState,
    /// The signature does not verify.
    #[error("bad-signature")]
    Signature,
}

/// An envelope that did not open.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{fault}")]
pub struct Unopened {
    /// The first check that failed.
    pub fault: MessageFault,
    /// Known once the first layer has opened, so that the message can still be refused by a dack.
    pub ack_key: Option<AckKey>,
}
