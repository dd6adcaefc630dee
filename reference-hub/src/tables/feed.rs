//! A list that readers follow with a cursor.

use std::collections::BTreeMap;
use std::ops::Bound;

/// FSYNC-02.
const PAGE_ENTRIES: usize = 100;

/// Entries under rising numbers, the first of which is 1. No number is used twice.
pub(crate) struct Feed<T> {
    entries: BTreeMap<u64, T>,
    last: u64,
}

impl<T> Feed<T> {
    /// Says which number the entry got.
    pub(crate) fn push(&mut self, entry: T) -> u64 {
        self.last += 1;
        self.entries.insert(self.last, entry);
        self.last
    }

    pub(crate) fn get(&self, position: u64) -> Option<&T> {
        self.entries.get(&position)
    }

    pub(crate) fn remove(&mut self, position: u64) {
        self.entries.remove(&position);
    }

    /// One page of the entries above `cursor`.
    pub(crate) fn page(&self, cursor: u64) -> impl Iterator<Item = (u64, &T)> {
        let later = self.entries.range((Bound::Excluded(cursor), Bound::Unbounded));
        later.take(PAGE_ENTRIES).map(|(&position, entry)| (position, entry))
    }
}

impl<T> Default for Feed<T> {
    fn default() -> Self {
        Self { entries: BTreeMap::new(), last: 0 }
    }
}
