//! A bounded map whose entries each have a deadline.

use std::borrow::Borrow;
use std::collections::BTreeSet;
use std::hash::Hash;

use indexmap::map::Entry;

use super::Table;

/// Holds an entry until [`Expiring::pop_due`] or [`Expiring::expire`] sees its deadline reached.
pub(crate) struct Expiring<K, V> {
    entries: Table<K, Held<V>>,
    /// When each entry is next looked at. Most requests put some deadline off, and that leaves
    /// this alone: the entry is booked anew when its old time comes.
    agenda: BTreeSet<(u64, K)>,
    /// Nothing on the agenda is earlier.
    idle_until: u64,
    capacity: usize,
}

struct Held<V> {
    value: V,
    deadline: u64,
    /// Its time on the agenda, which is not after the deadline.
    booked: u64,
}

impl<K: Hash + Ord + Clone, V> Expiring<K, V> {
    pub(crate) fn new(capacity: usize) -> Self {
        Self { entries: Table::default(), agenda: BTreeSet::new(), idle_until: u64::MAX, capacity }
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

    pub(crate) fn get<Q: Hash + Eq + ?Sized>(&self, key: &Q) -> Option<&V>
    where
        K: Borrow<Q>,
    {
        self.get_with_deadline(key).map(|(value, _)| value)
    }

    pub(crate) fn get_with_deadline<Q: Hash + Eq + ?Sized>(&self, key: &Q) -> Option<(&V, u64)>
    where
        K: Borrow<Q>,
    {
        self.entries.get(key).map(|held| (&held.value, held.deadline))
    }

    /// Adds or replaces an entry. Past the capacity, the entry due first is evicted and returned.
    pub(crate) fn insert(&mut self, key: K, value: V, deadline: u64) -> Option<V> {
        let key = match self.entries.entry(key) {
            Entry::Occupied(mut entry) if entry.get().booked <= deadline => {
                let held = entry.get_mut();
                (held.value, held.deadline) = (value, deadline);
                return None;
            }
            Entry::Occupied(mut entry) => {
                let former = entry.insert(Held { value, deadline, booked: deadline });
                self.agenda.remove(&(former.booked, entry.key().clone()));
                entry.key().clone()
            }
            Entry::Vacant(entry) => {
                let key = entry.key().clone();
                entry.insert(Held { value, deadline, booked: deadline });
                key
            }
        };
        self.agenda.insert((deadline, key));
        self.idle_until = self.idle_until.min(deadline);
        if self.entries.len() <= self.capacity {
            return None;
        }
        self.pop_due(u64::MAX).map(|(_, value)| value)
    }

    pub(crate) fn remove<Q: Hash + Eq + ?Sized>(&mut self, key: &Q) -> Option<V>
    where
        K: Borrow<Q>,
    {
        let (key, held) = self.entries.swap_remove_entry(key)?;
        self.agenda.remove(&(held.booked, key));
        Some(held.value)
    }

    /// Visits every entry, so it is for operator actions only.
    pub(crate) fn retain(&mut self, keep: impl Fn(&K) -> bool) {
        self.entries.retain(|key, _| keep(key));
        self.agenda.retain(|(_, key)| keep(key));
    }

    /// Removes the entry due first, if its deadline is `now` or earlier.
    pub(crate) fn pop_due(&mut self, now: u64) -> Option<(K, V)> {
        while self.idle_until <= now {
            self.idle_until = self.agenda.first().map_or(u64::MAX, |&(booked, _)| booked);
            if self.idle_until > now {
                break;
            }
            let (booked, key) = self.agenda.pop_first()?;
            let held = self.entries.get_mut(&key)?;
            if held.deadline == booked {
                return self.entries.swap_remove(&key).map(|held| (key, held.value));
            }
            held.booked = held.deadline;
            self.agenda.insert((held.booked, key));
        }
        None
    }

    pub(crate) fn expire(&mut self, now: u64) {
        while self.pop_due(now).is_some() {}
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha20Rng;

    use super::*;

    #[test]
    fn it_behaves_like_a_list_that_is_searched_for_the_first_deadline() {
        const CAPACITY: usize = 6;
        let mut rng = ChaCha20Rng::seed_from_u64(1);
        let (mut table, mut model) = (Expiring::new(CAPACITY), BTreeMap::<u8, (u64, u32)>::new());
        let pop = |model: &mut BTreeMap<u8, (u64, u32)>, now| {
            let first = model.iter().map(|(&key, &(deadline, _))| (deadline, key)).min();
            let (_, key) = first.filter(|&(deadline, _)| deadline <= now)?;
            model.remove(&key).map(|(_, value)| (key, value))
        };
        for value in 0..5_000 {
            let (key, time) = (rng.random_range(0..10), rng.random_range(0..20));
            match rng.random_range(0..8) {
                0 => assert_eq!(table.remove(&key), model.remove(&key).map(|it| it.1)),
                1 => assert_eq!(table.pop_due(time), pop(&mut model, time)),
                2 => {
                    table.retain(|&other| other != key);
                    model.remove(&key);
                }
                _ => {
                    model.insert(key, (time, value));
                    let evicted = (model.len() > CAPACITY).then(|| pop(&mut model, u64::MAX));
                    assert_eq!(table.insert(key, value, time), evicted.flatten().map(|it| it.1));
                }
            }
            let held = table.get_with_deadline(&key).map(|(&value, deadline)| (deadline, value));
            assert_eq!(held, model.get(&key).copied());
            assert_eq!((table.len(), table.agenda.len()), (model.len(), model.len()));
        }
    }
}
