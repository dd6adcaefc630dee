//! A bounded map whose entries each have a deadline.

use std::borrow::Borrow;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

/// Holds an entry until [`Expiring::pop_due`] or [`Expiring::expire`] sees its deadline reached.
pub(crate) struct Expiring<K, V> {
    entries: BTreeMap<K, (V, u64)>,
    deadlines: BTreeSet<(u64, K)>,
    capacity: usize,
}

impl<K: Ord + Clone, V> Expiring<K, V> {
    pub(crate) fn new(capacity: usize) -> Self {
        Self { entries: BTreeMap::new(), deadlines: BTreeSet::new(), capacity }
    }

    pub(crate) fn has_room_for(&self, more: usize) -> bool {
        more <= self.capacity - self.entries.len()
    }

    pub(crate) fn len(&self) -> usize {
        self.entries.len()
    }

    pub(crate) fn keys(&self) -> impl Iterator<Item = &K> {
        self.entries.keys()
    }

    pub(crate) fn get<Q: Ord + ?Sized>(&self, key: &Q) -> Option<&V>
    where
        K: Borrow<Q>,
    {
        self.get_with_deadline(key).map(|(value, _)| value)
    }

    pub(crate) fn get_with_deadline<Q: Ord + ?Sized>(&self, key: &Q) -> Option<(&V, u64)>
    where
        K: Borrow<Q>,
    {
        self.entries.get(key).map(|(value, deadline)| (value, *deadline))
    }

    pub(crate) fn values_in(&self, keys: RangeInclusive<K>) -> impl DoubleEndedIterator<Item = &V> {
        self.entries.range(keys).map(|(_, (value, _))| value)
    }

    /// Adds or replaces an entry. Past the capacity, the entry due first is evicted and returned.
    pub(crate) fn insert(&mut self, key: K, value: V, deadline: u64) -> Option<V> {
        if let Some((_, former)) = self.entries.insert(key.clone(), (value, deadline)) {
            self.deadlines.remove(&(former, key.clone()));
        }
        self.deadlines.insert((deadline, key));
        if self.entries.len() <= self.capacity {
            return None;
        }
        self.pop_due(u64::MAX).map(|(_, value)| value)
    }

    pub(crate) fn remove<Q: Ord + ?Sized>(&mut self, key: &Q) -> Option<V>
    where
        K: Borrow<Q>,
    {
        let (key, (value, deadline)) = self.entries.remove_entry(key)?;
        self.deadlines.remove(&(deadline, key));
        Some(value)
    }

    pub(crate) fn remove_range(&mut self, keys: RangeInclusive<K>) {
        for (key, (_, deadline)) in self.entries.extract_if(keys, |_, _| true) {
            self.deadlines.remove(&(deadline, key));
        }
    }

    /// Visits every entry, so it is for operator actions only.
    pub(crate) fn retain(&mut self, keep: impl Fn(&K) -> bool) {
        self.entries.retain(|key, _| keep(key));
        self.deadlines.retain(|(_, key)| keep(key));
    }

    /// Removes the entry due first, if its deadline is `now` or earlier.
    pub(crate) fn pop_due(&mut self, now: u64) -> Option<(K, V)> {
        self.deadlines.first().filter(|(deadline, _)| *deadline <= now)?;
        let (_, key) = self.deadlines.pop_first()?;
        self.entries.remove(&key).map(|(value, _)| (key, value))
    }

    pub(crate) fn expire(&mut self, now: u64) {
        while self.pop_due(now).is_some() {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_lives_until_its_latest_deadline() {
        let mut table = Expiring::new(8);
        table.insert("key", 1, 10);
        table.insert("key", 2, 20);
        table.expire(19);
        assert_eq!(table.get_with_deadline("key"), Some((&2, 20)));
        table.expire(20);
        assert_eq!((table.len(), table.deadlines.len()), (0, 0));
    }

    #[test]
    fn a_full_table_evicts_what_is_due_first() {
        let mut table = Expiring::new(2);
        assert_eq!(table.insert("late", 1, 30), None);
        assert_eq!(table.insert("soon", 2, 10), None);
        assert_eq!(table.insert("late", 3, 30), None);
        assert_eq!(table.insert("new", 4, 20), Some(2));
        assert_eq!((table.len(), table.get("soon")), (2, None));
    }

    #[test]
    fn a_removed_entry_leaves_no_deadline_behind() {
        let mut table = Expiring::new(8);
        table.insert("removed", 1, 10);
        table.insert("dropped", 2, 10);
        assert_eq!(table.remove("removed"), Some(1));
        table.retain(|key| *key != "dropped");
        assert!(table.deadlines.is_empty());
    }
}
