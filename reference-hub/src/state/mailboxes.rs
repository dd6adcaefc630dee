//! The waiting envelopes.

use std::collections::BTreeMap;

use bytes::Bytes;

use crate::ids::{Aid, CapId, Digest, Rid};
use crate::tables::{PerAgent, Table};

/// Of all mailboxes together.
const MAX_BYTES: u64 = 4 << 30;

#[derive(Default)]
pub(crate) struct Mailboxes {
    /// By id, which rises in the order of acceptance.
    mail: PerAgent<u64, Mail>,
    last_id: u64,
    pub(crate) by_digest: Table<Digest, Rid>,
    pub(crate) rids: Table<Rid, ()>,
    /// Of each mailbox that is not empty.
    usage: Table<Aid, MailboxUsage>,
    bytes: u64,
}

pub(crate) struct Mail {
    pub(crate) envelope: Bytes,
    pub(crate) digest: Digest,
    pub(crate) rid: Rid,
    pub(crate) sender: SenderKind,
    pub(crate) accepted_at: u64,
}

/// What a sender's credential makes it to the recipient (BOX-02).
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum SenderKind {
    Contact,
    /// A stranger with a session.
    FirstContact,
    /// A stranger with this capability.
    StrangerCapability(CapId),
}

#[derive(Clone, Copy, Default)]
pub(crate) struct MailboxUsage {
    pub(crate) whole: Usage,
    pub(crate) strangers: Usage,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Usage {
    pub(crate) envelopes: u64,
    pub(crate) bytes: u64,
}

impl Mailboxes {
    pub(crate) fn of(&self, owner: &str) -> &BTreeMap<u64, Mail> {
        self.mail.of(owner)
    }

    pub(crate) fn usage(&self, owner: &str) -> MailboxUsage {
        self.usage.get(owner).copied().unwrap_or_default()
    }

    /// Whether the hub as a whole can hold one more envelope.
    pub(crate) fn has_room_for(&self, bytes: u64) -> bool {
        self.mail.has_room_for(1) && self.bytes.saturating_add(bytes) <= MAX_BYTES
    }

    /// Adds mail, for which the caller has found room, until `deadline`.
    pub(crate) fn push(&mut self, owner: &Aid, mail: Mail, deadline: u64) {
        self.last_id += 1;
        self.by_digest.insert(mail.digest, mail.rid);
        self.rids.insert(mail.rid, ());
        self.count(owner, &mail, u64::saturating_add);
        self.mail.insert(owner, self.last_id, mail, deadline);
    }

    /// Deletes one of `owner`'s envelopes, and says whether it was there.
    pub(crate) fn remove(&mut self, owner: &Aid, id: u64) -> bool {
        self.mail.remove(owner, id).map(|mail| self.forget(owner, &mail)).is_some()
    }

    /// Deletes all of `owner`'s envelopes, and says how many there were.
    pub(crate) fn clear(&mut self, owner: &Aid) -> usize {
        let cleared = self.mail.clear(owner);
        cleared.iter().for_each(|mail| self.forget(owner, mail));
        cleared.len()
    }

    /// BOX-08 and BOX-09.
    pub(super) fn expire(&mut self, now: u64) {
        while let Some((owner, mail)) = self.mail.pop_due(now) {
            self.forget(&owner, &mail);
        }
    }

    fn forget(&mut self, owner: &Aid, mail: &Mail) {
        self.by_digest.swap_remove(&mail.digest);
        self.rids.swap_remove(&mail.rid);
        self.count(owner, mail, u64::saturating_sub);
    }

    /// Adds `mail` to every total that it belongs to, or subtracts it.
    fn count(&mut self, owner: &Aid, mail: &Mail, apply: fn(u64, u64) -> u64) {
        let size = mail.envelope.len() as u64;
        self.bytes = apply(self.bytes, size);
        let MailboxUsage { whole, strangers } = self.usage.entry(owner.clone()).or_default();
        let strangers = (mail.sender != SenderKind::Contact).then_some(strangers);
        for usage in strangers.into_iter().chain([&mut *whole]) {
            *usage =
                Usage { envelopes: apply(usage.envelopes, 1), bytes: apply(usage.bytes, size) };
        }
        if whole.envelopes == 0 {
            self.usage.swap_remove(owner);
        }
    }
}

impl Usage {
    /// Whether one more envelope of `bytes` stays within `most`; reaching it exactly does.
    pub(crate) fn has_room_for(self, bytes: u64, most: Self) -> bool {
        self.envelopes < most.envelopes && self.bytes.saturating_add(bytes) <= most.bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_total_is_bounded_and_every_way_out_frees_all_that_mail_took() {
        let (mut store, owner) = (Mailboxes::default(), Aid::from("a"));
        for (tag, deadline) in [(1, 50), (2, 10), (4, 50)] {
            let (envelope, sender) = (vec![0; tag.into()].into(), SenderKind::FirstContact);
            let mail = Mail { envelope, digest: [tag; 32], rid: [tag; 16], sender, accepted_at: 0 };
            store.push(&owner, mail, deadline);
        }
        assert!(store.has_room_for(MAX_BYTES - 7) && !store.has_room_for(MAX_BYTES - 6));
        store.expire(10);
        assert!(!store.remove(&"b".into(), 3) && store.remove(&owner, 3));
        assert_eq!((store.usage("a").strangers.bytes, store.clear(&owner), store.bytes), (1, 1, 0));
        assert!(store.usage.is_empty() && store.by_digest.is_empty() && store.rids.is_empty());
    }
}
