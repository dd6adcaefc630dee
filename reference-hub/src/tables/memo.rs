//! A bounded memory of results that can be worked out again.

use std::hash::Hash;
use std::mem;

use super::Table;

/// Keeps what was used lately. An entry is lost once a whole generation has filled without it.
pub(crate) struct Memo<K, V> {
    young: Table<K, V>,
    old: Table<K, V>,
    generation: usize,
}

impl<K: Hash + Eq, V: Clone> Memo<K, V> {
    /// A memory of at most `capacity` entries.
    pub(crate) fn new(capacity: usize) -> Self {
        Self { young: Table::default(), old: Table::default(), generation: capacity / 2 }
    }

    pub(crate) fn get(&mut self, key: &K) -> Option<V> {
        if let Some(value) = self.young.get(key) {
            return Some(value.clone());
        }
        let (key, value) = self.old.swap_remove_entry(key)?;
        self.insert(key, value.clone());
        Some(value)
    }

    pub(crate) fn insert(&mut self, key: K, value: V) {
        if self.young.len() >= self.generation {
            self.old = mem::take(&mut self.young);
        }
        self.young.insert(key, value);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_what_is_used_and_stays_bounded() {
        let mut memo = Memo::new(8);
        memo.insert(0, "used");
        for key in 1..100 {
            memo.insert(key, "idle");
            assert_eq!(memo.get(&0), Some("used"));
            assert!(memo.young.len() + memo.old.len() <= 8);
        }
        assert_eq!(memo.get(&1), None);
    }
}
