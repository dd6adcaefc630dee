//! The relay's tables.

use std::num::NonZero;

use hubcheck_wire::session::SessionKey;
use hubcheck_wire::sign::VerifyingKey;
use lru::LruCache;

use super::mailboxes::Mailboxes;
use super::quotas::Quotas;
use crate::ids::{Aid, CapId, Digest, Handle, Sid};
use crate::tables::{Expiring, PerAgent};

const MAX_VERIFIED_CAPS: NonZero<usize> = NonZero::new(1 << 18).unwrap();

/// A delivery confirmation, sealed for the sender.
pub(crate) type Dack = [u8; 80];

#[derive(Default)]
pub(crate) struct Relay {
    /// The live sessions, each with its agent.
    pub(crate) sessions: Expiring<Sid, (Aid, SessionKey)>,
    /// Each agent's recent sessions, live or not, numbered in the order of their opening.
    pub(crate) opened: PerAgent<u64, OpenedSession>,
    pub(crate) mailboxes: Mailboxes,
    pub(crate) quotas: Quotas,
    /// How often each envelope has been queued, until its count starts again (SEND-28).
    pub(crate) queueings: Expiring<Digest, u64>,
    pub(crate) confirmations: Expiring<Handle, Dack>,
    pub(crate) revocations: PerAgent<CapId, ()>,
    pub(crate) verified_caps: VerifiedCaps,
}

pub(crate) struct OpenedSession {
    pub(crate) sid: Sid,
    pub(crate) ends_at: u64,
}

/// Capabilities whose signature has verified, by a digest of the capability and the mailbox key,
/// each with its holder's key if that is usable. Epoch, expiry and revocation are never cached.
pub(crate) struct VerifiedCaps(pub(crate) LruCache<[u8; 32], Option<VerifyingKey>>);

impl Relay {
    pub(super) fn expire(&mut self, now: u64) {
        self.sessions.expire(now);
        self.opened.expire(now);
        self.mailboxes.expire(now);
        self.queueings.expire(now);
        self.confirmations.expire(now);
        self.revocations.expire(now);
    }
}

impl Default for VerifiedCaps {
    fn default() -> Self {
        Self(LruCache::sparse(MAX_VERIFIED_CAPS))
    }
}
