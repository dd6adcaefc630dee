//! Bytes that requests hold for a while, counted hub-wide.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// The sum of all its shares.
#[derive(Clone, Default)]
pub(crate) struct Budget(Arc<AtomicU64>);

/// A part of a budget, given back when this is dropped.
pub(crate) struct Share {
    budget: Budget,
    bytes: u64,
}

impl Budget {
    /// Whether `bytes` more would keep the sum within `most` at this moment.
    pub(crate) fn has_room_for(&self, bytes: u64, most: u64) -> bool {
        self.0.load(Relaxed).saturating_add(bytes) <= most
    }

    /// A share of no bytes yet.
    pub(crate) fn share(&self) -> Share {
        Share { budget: self.clone(), bytes: 0 }
    }
}

impl Share {
    /// Raises the share to at least `bytes`, unless that takes the sum past `most`.
    pub(crate) fn grow_to(&mut self, bytes: u64, most: u64) -> bool {
        let more = bytes.saturating_sub(self.bytes);
        let add = |sum: u64| sum.checked_add(more).filter(|&sum| sum <= most);
        let fits = more == 0 || self.budget.0.try_update(Relaxed, Relaxed, add).is_ok();
        if fits {
            self.bytes += more;
        }
        fits
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.budget.0.fetch_sub(self.bytes, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refused_share_keeps_its_size_and_a_dropped_one_frees_it() {
        let budget = Budget::default();
        let (mut first, mut second) = (budget.share(), budget.share());
        assert!(first.grow_to(6, 10) && second.grow_to(4, 10) && second.grow_to(3, 10));
        assert!(!second.grow_to(5, 10) && !budget.has_room_for(1, 10));
        drop(first);
        assert!(budget.has_room_for(6, 10) && !budget.has_room_for(7, 10));
    }
}
