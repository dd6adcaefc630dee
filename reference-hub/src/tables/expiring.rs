//! A bounded map whose entries each have a deadline.

use std::collections::BTreeSet;
use std::hash::Hash;

use indexmap::Equivalent;

use super::{MAX_ENTRIES, Table};

/// Holds an entry until [`Expiring::pop_due`] or [`Expiring::expire`] sees its deadline reached.
pub(crate) struct Expiring<K, V> {
    entries: Table<K, (V, u64)>,
    by_deadline: BTreeSet<(u64, K)>,
    capacity: usize,
}

impl<K, V> Expiring<K, V> {
    pub(crate) fn holding(capacity: usize) -> Self {
        Self { entries: Table::default(), by_deadline: BTreeSet::new(), capacity }
    }
}

impl<K, V> Default for Expiring<K, V> {
    fn default() -> Self {
        Self::holding(MAX_ENTRIES)
    }
}

impl<K: Hash + Ord + Clone, V> Expiring<K, V> {
    pub(crate) fn has_room_for(&self, more: usize) -> bool {
        more <= self.capacity - self.entries.len()
    }

    pub(crate) fn get(&self, key: &(impl Hash + Equivalent<K> + ?Sized)) -> Option<&V> {
        self.entries.get(key).map(|(value, _)| value)
    }

    pub(crate) fn get_with_deadline(&self, key: &K) -> Option<(&V, u64)> {
        self.entries.get(key).map(|(value, deadline)| (value, *deadline))
    }

    /// Adds or replaces an entry. Past the capacity, the entry due first is evicted and returned.
    pub(crate) fn insert(&mut self, key: K, value: V, deadline: u64) -> Option<V> {
        self.remove(&key);
        self.by_deadline.insert((deadline, key.clone()));
        self.entries.insert(key, (value, deadline));
        self.evict_down_to(self.capacity as u64)
    }

    pub(crate) fn remove(&mut self, key: &(impl Hash + Equivalent<K> + ?Sized)) -> Option<V> {
        let (key, (value, deadline)) = self.entries.swap_remove_entry(key)?;
        self.by_deadline.remove(&(deadline, key));
        Some(value)
    }

    /// Evicts the entries due first until `most` are left, and returns the last of them.
    pub(crate) fn evict_down_to(&mut self, most: u64) -> Option<V> {
        let excess = most..self.entries.len() as u64;
        excess.filter_map(|_| self.pop_due(u64::MAX)).fold(None, |_, (_, value)| Some(value))
    }

    /// Visits every entry, so it is for operator actions only.
    pub(crate) fn retain(&mut self, keep: impl Fn(&K) -> bool) {
        self.entries.retain(|key, _| keep(key));
        self.by_deadline.retain(|(_, key)| keep(key));
    }

    /// Removes the entry due first, if its deadline is `now` or earlier.
    pub(crate) fn pop_due(&mut self, now: u64) -> Option<(K, V)> {
        let (_, key) = self.by_deadline.first().filter(|(deadline, _)| *deadline <= now)?.clone();
        self.remove(&key).map(|value| (key, value))
    }

    pub(crate) fn expire(&mut self, now: u64) {
        while self.pop_due(now).is_some() {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_latest_deadline_given_decides_eviction_and_expiry() {
        let mut table = Expiring::holding(2);
        let entries = [('a', 10), ('b', 20), ('a', 30), ('c', 40), ('c', 5)];
        let evicted = entries.map(|(key, deadline)| table.insert(key, deadline, deadline));
        assert_eq!(evicted, [None, None, None, Some(20), None]);
        let popped = [4, 5, 29, 30].map(|now| table.pop_due(now));
        assert_eq!(popped, [None, Some(('c', 5)), None, Some(('a', 30))]);
        assert!(table.entries.is_empty() && table.by_deadline.is_empty());
    }
}
