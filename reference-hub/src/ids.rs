//! The identifiers that tables are keyed by.

use std::sync::Arc;

/// An agent's or a hub's identifier, shared between the tables that name it.
pub(crate) type Aid = Arc<str>;
/// A capability's id, unique only for one owner.
pub(crate) type CapId = [u8; 16];
/// A session's id.
pub(crate) type Sid = [u8; 16];
/// The name by which a sender asks after a waiting envelope.
pub(crate) type Rid = [u8; 16];
/// The name by which a sender fetches a delivery confirmation.
pub(crate) type Handle = [u8; 16];
/// An envelope's identity (ENV-24). It covers the recipient.
pub(crate) type Digest = [u8; 32];
