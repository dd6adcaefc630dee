//! The store of waiting envelopes.

use std::collections::BTreeMap;
use std::ops::Bound;

use bytes::Bytes;

use crate::state::{Aid, CapId};
use crate::tables::{Expiring, Table};

const MAX_ROWS: usize = 1 << 21;
const MAX_BYTES: u64 = 4 << 30;

/// The name by which a sender asks after an envelope.
pub(crate) type Rid = [u8; 16];
/// An envelope's identity (ENV-24). It covers the recipient.
pub(crate) type Digest = [u8; 32];

/// Every mailbox that is not empty.
pub(crate) struct Mailboxes {
    boxes: Table<Aid, Mailbox>,
    /// Where each row is, until it expires.
    places: Expiring<Rid, (Aid, u64)>,
    by_digest: Table<Digest, Rid>,
    bytes: u64,
    last_id: u64,
}

/// What a credential entitles an envelope to (BOX-02).
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Lane {
    Contact,
    FirstContact,
    StrangerCapability(CapId),
}

pub(crate) struct Row {
    pub(crate) envelope: Bytes,
    pub(crate) digest: Digest,
    pub(crate) rid: Rid,
    pub(crate) lane: Lane,
    pub(crate) accepted_at: u64,
}

/// How much of a mailbox is taken.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Usage {
    pub(crate) rows: u64,
    pub(crate) bytes: u64,
}

#[derive(Default)]
pub(crate) struct Mailbox {
    pub(crate) whole: Usage,
    pub(crate) strangers: Usage,
    rows_by_capability: BTreeMap<CapId, u64>,
    rows: BTreeMap<u64, Row>,
}

static EMPTY: Mailbox = Mailbox {
    whole: Usage { rows: 0, bytes: 0 },
    strangers: Usage { rows: 0, bytes: 0 },
    rows_by_capability: BTreeMap::new(),
    rows: BTreeMap::new(),
};

impl Mailboxes {
    pub(crate) fn new() -> Self {
        Self {
            boxes: Table::default(),
            places: Expiring::new(MAX_ROWS),
            by_digest: Table::default(),
            bytes: 0,
            last_id: 0,
        }
    }

    pub(crate) fn of(&self, owner: &str) -> &Mailbox {
        self.boxes.get(owner).unwrap_or(&EMPTY)
    }

    /// Whether the hub as a whole can hold one more envelope.
    pub(crate) fn has_room_for(&self, bytes: u64) -> bool {
        self.places.has_room_for(1) && self.bytes.saturating_add(bytes) <= MAX_BYTES
    }

    pub(crate) fn holds(&self, rid: &Rid) -> bool {
        self.places.get(rid).is_some()
    }

    pub(crate) fn rid_of(&self, digest: &Digest) -> Option<Rid> {
        self.by_digest.get(digest).copied()
    }

    /// Adds a row, for which the caller has found room, until `deadline`.
    pub(crate) fn push(&mut self, owner: &Aid, row: Row, deadline: u64) {
        self.last_id += 1;
        self.bytes += row.size();
        self.by_digest.insert(row.digest, row.rid);
        self.places.insert(row.rid, (owner.clone(), self.last_id), deadline);
        self.boxes.entry(owner.clone()).or_default().push(self.last_id, row);
    }

    /// Deletes one of `owner`'s rows, and says whether it was there.
    pub(crate) fn remove(&mut self, owner: &str, id: u64) -> bool {
        let Some(mailbox) = self.boxes.get_mut(owner) else {
            return false;
        };
        let Some(row) = mailbox.remove(id) else {
            return false;
        };
        if mailbox.rows.is_empty() {
            self.boxes.swap_remove(owner);
        }
        self.forget(&row);
        true
    }

    /// Deletes all of `owner`'s rows, and says how many there were.
    pub(crate) fn clear(&mut self, owner: &str) -> u64 {
        let mailbox = self.boxes.swap_remove(owner).unwrap_or_default();
        mailbox.rows.values().for_each(|row| self.forget(row));
        mailbox.whole.rows
    }

    /// BOX-08 and BOX-09.
    pub(crate) fn expire(&mut self, now: u64) {
        while let Some((_, (owner, id))) = self.places.pop_due(now) {
            self.remove(&owner, id);
        }
    }

    fn forget(&mut self, row: &Row) {
        self.bytes -= row.size();
        self.by_digest.swap_remove(&row.digest);
        self.places.remove(&row.rid);
    }
}

impl Mailbox {
    /// The rows with a higher id, in order of acceptance.
    pub(crate) fn after(&self, id: u64) -> impl Iterator<Item = (u64, &Row)> {
        self.rows.range((Bound::Excluded(id), Bound::Unbounded)).map(|(&id, row)| (id, row))
    }

    pub(crate) fn rows_under(&self, capability: &CapId) -> u64 {
        self.rows_by_capability.get(capability).copied().unwrap_or_default()
    }

    fn push(&mut self, id: u64, row: Row) {
        self.whole.add(&row);
        if row.lane != Lane::Contact {
            self.strangers.add(&row);
        }
        if let Lane::StrangerCapability(capability) = row.lane {
            *self.rows_by_capability.entry(capability).or_default() += 1;
        }
        self.rows.insert(id, row);
    }

    fn remove(&mut self, id: u64) -> Option<Row> {
        let row = self.rows.remove(&id)?;
        self.whole.subtract(&row);
        if row.lane != Lane::Contact {
            self.strangers.subtract(&row);
        }
        if let Lane::StrangerCapability(capability) = row.lane {
            match self.rows_by_capability.get_mut(&capability) {
                Some(count) if *count > 1 => *count -= 1,
                _ => drop(self.rows_by_capability.remove(&capability)),
            }
        }
        Some(row)
    }
}

impl Row {
    pub(crate) fn size(&self) -> u64 {
        self.envelope.len() as u64
    }
}

impl Usage {
    /// Whether one more envelope of `bytes` stays within `most`; reaching it exactly does.
    pub(crate) fn has_room_for(self, bytes: u64, most: Self) -> bool {
        self.rows < most.rows && self.bytes.saturating_add(bytes) <= most.bytes
    }

    fn add(&mut self, row: &Row) {
        self.rows += 1;
        self.bytes += row.size();
    }

    fn subtract(&mut self, row: &Row) {
        self.rows -= 1;
        self.bytes -= row.size();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CAPABILITY: CapId = [9; 16];

    fn row(tag: u8, lane: Lane) -> Row {
        let envelope = vec![tag; tag.into()].into();
        Row { envelope, digest: [tag; 32], rid: [tag; 16], lane, accepted_at: 0 }
    }

    #[test]
    fn every_way_out_frees_all_that_a_row_took() {
        let (mut store, owner) = (Mailboxes::new(), Aid::from("a"));
        store.push(&owner, row(1, Lane::Contact), 50);
        store.push(&owner, row(2, Lane::FirstContact), 10);
        store.push(&owner, row(4, Lane::StrangerCapability(CAPABILITY)), 50);
        assert_eq!(store.of("a").strangers, Usage { rows: 2, bytes: 6 });
        assert_eq!(store.of("a").rows_under(&CAPABILITY), 1);

        store.expire(10);
        assert!(!store.remove("b", 3) && store.remove("a", 3) && !store.remove("a", 3));
        assert_eq!(store.of("a").whole, Usage { rows: 1, bytes: 1 });
        assert_eq!(store.of("a").strangers, Usage::default());
        assert!(store.of("a").rows_by_capability.is_empty());

        assert_eq!(store.clear("a"), 1);
        assert!(store.boxes.is_empty() && store.by_digest.is_empty());
        assert_eq!((store.bytes, store.places.len()), (0, 0));
    }

    #[test]
    fn the_hub_as_a_whole_has_a_bound() {
        let mut store = Mailboxes { places: Expiring::new(2), ..Mailboxes::new() };
        store.push(&"a".into(), row(5, Lane::Contact), 50);
        assert!(store.has_room_for(MAX_BYTES - 5) && !store.has_room_for(MAX_BYTES - 4));
        store.push(&"b".into(), row(6, Lane::Contact), 50);
        assert!(!store.has_room_for(1));
    }
}
