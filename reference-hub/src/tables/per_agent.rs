//! A bounded table with an ordered map for each agent, whose entries each have a deadline.

use std::collections::BTreeMap;
use std::hash::Hash;

use super::{Expiring, Table};
use crate::ids::Aid;

pub(crate) struct PerAgent<K, V> {
    maps: Table<Aid, BTreeMap<K, V>>,
    deadlines: Expiring<(Aid, K), ()>,
    empty: BTreeMap<K, V>,
}

impl<K: Hash + Ord + Copy, V> PerAgent<K, V> {
    pub(crate) fn of(&self, aid: &str) -> &BTreeMap<K, V> {
        self.maps.get(aid).unwrap_or(&self.empty)
    }

    pub(crate) fn has_room_for(&self, more: usize) -> bool {
        self.deadlines.has_room_for(more)
    }

    /// Adds an entry. In a full table, the entry due first makes way and is returned.
    pub(crate) fn insert(&mut self, aid: &Aid, key: K, value: V, deadline: u64) -> Option<V> {
        let evicted = if self.has_room_for(1) { None } else { self.pop_due(u64::MAX) };
        self.deadlines.insert((aid.clone(), key), (), deadline);
        self.maps.entry(aid.clone()).or_default().insert(key, value);
        evicted.map(|(_, value)| value)
    }

    pub(crate) fn remove(&mut self, aid: &Aid, key: K) -> Option<V> {
        self.deadlines.remove(&(aid.clone(), key));
        let map = self.maps.get_mut(aid)?;
        let value = map.remove(&key);
        if map.is_empty() {
            self.maps.swap_remove(aid);
        }
        value
    }

    /// Removes and returns all of an agent's entries.
    pub(crate) fn clear(&mut self, aid: &Aid) -> Vec<V> {
        let keys: Vec<_> = self.of(aid).keys().copied().collect();
        keys.into_iter().filter_map(|key| self.remove(aid, key)).collect()
    }

    /// Removes the entry due first, if its deadline is `now` or earlier.
    pub(crate) fn pop_due(&mut self, now: u64) -> Option<(Aid, V)> {
        let ((aid, key), ()) = self.deadlines.pop_due(now)?;
        self.remove(&aid, key).map(|value| (aid, value))
    }

    pub(crate) fn expire(&mut self, now: u64) {
        while self.pop_due(now).is_some() {}
    }
}

impl<K, V> Default for PerAgent<K, V> {
    fn default() -> Self {
        Self { maps: Table::default(), deadlines: Expiring::default(), empty: BTreeMap::new() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_table_evicts_the_entry_due_first_and_an_emptied_one_holds_nothing() {
        let mut table = PerAgent { deadlines: Expiring::holding(3), ..PerAgent::default() };
        let (a, b) = (Aid::from("a"), Aid::from("b"));
        let entries = [(&a, 1, 30), (&b, 1, 10), (&b, 2, 20), (&a, 2, 40)];
        let evicted = entries.map(|(aid, key, due)| table.insert(aid, key, due, due));
        assert_eq!(evicted, [None, None, None, Some(10)]);
        assert_eq!(table.clear(&a), [30, 40]);
        table.expire(20);
        assert!(table.maps.is_empty() && table.has_room_for(3));
    }
}
