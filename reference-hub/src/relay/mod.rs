//! Sessions, sending, mailboxes, confirmations and revocations.

mod capability;
mod collect;
mod confirmations;
mod delivery;
pub(crate) mod intake;
mod mailboxes;
mod quotas;
mod revocations;
mod send;
mod sessions;

pub(crate) use self::capability::{Denial, Permit};
pub(crate) use self::collect::{ack, poll};
pub(crate) use self::confirmations::{Progress, StatusQuery, status};
pub(crate) use self::delivery::{Letter, Receipt, deliver};
pub(crate) use self::mailboxes::Lane;
pub(crate) use self::quotas::StrangerQuota;
pub(crate) use self::revocations::revoke;
pub(crate) use self::send::{recipient_unknown, send};
pub(crate) use self::sessions::open_session;

/// The tables of this area.
pub(crate) struct Relay {
    pub(crate) sessions: sessions::Sessions,
    pub(crate) mailboxes: mailboxes::Mailboxes,
    pub(crate) revocations: revocations::Revocations,
    pub(crate) quotas: quotas::Quotas,
    redeliveries: delivery::Redeliveries,
    confirmations: confirmations::Confirmations,
    verified: capability::Verified,
}

impl Relay {
    pub(crate) fn new() -> Self {
        Self {
            sessions: sessions::Sessions::new(),
            mailboxes: mailboxes::Mailboxes::new(),
            revocations: revocations::Revocations::new(),
            quotas: quotas::Quotas::default(),
            redeliveries: delivery::Redeliveries::new(delivery::MAX_COUNTED_DIGESTS),
            confirmations: confirmations::Confirmations::new(),
            verified: capability::Verified::new(capability::MAX_VERIFIED),
        }
    }

    pub(crate) fn expire(&mut self, now: u64) {
        self.sessions.expire(now);
        self.mailboxes.expire(now);
        self.revocations.expire(now);
        self.redeliveries.expire(now);
        self.confirmations.expire(now);
    }
}
