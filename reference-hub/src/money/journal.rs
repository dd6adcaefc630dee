//! Each account's rows of the last 14 days (LEDG-06, LEDG-07).

use std::collections::BTreeMap;

use hubcheck_wire::time::DAY;

use crate::state::Aid;
use crate::tables::Expiring;

/// How long a row is served.
pub(super) const WINDOW_DAYS: u64 = 14;
/// Past this, the oldest row is dropped early. No balance depends on a row.
const MAX_ROWS: usize = 1 << 22;

pub(super) struct Journal<T> {
    rows: Expiring<(Aid, u64), Row<T>>,
    /// Lets a page be served without visiting the whole window.
    tallies: BTreeMap<Aid, Tally>,
}

pub(super) struct Row<T> {
    pub(super) seq: u64,
    pub(super) at: u64,
    pub(super) amount: i128,
    pub(super) detail: T,
}

/// The count and the sum of an account's rows. [`MAX_ROWS`] amounts of 64 bits cannot overflow it.
#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    pub(super) total: usize,
    pub(super) sum: i128,
}

impl<T> Journal<T> {
    pub(super) fn new() -> Self {
        Self { rows: Expiring::new(MAX_ROWS), tallies: BTreeMap::new() }
    }

    pub(super) fn append(&mut self, aid: &Aid, row: Row<T>) {
        if !self.rows.has_room_for(1) {
            self.drop_oldest(u64::MAX);
        }
        let tally = self.tallies.entry(aid.clone()).or_default();
        tally.total += 1;
        tally.sum += row.amount;
        let deadline = row.at.saturating_add(WINDOW_DAYS * DAY + 1);
        self.rows.insert((aid.clone(), row.seq), row, deadline);
    }

    /// Oldest first.
    pub(super) fn rows(&self, aid: &Aid) -> impl DoubleEndedIterator<Item = &Row<T>> {
        self.rows.values_in((aid.clone(), 0)..=(aid.clone(), u64::MAX))
    }

    pub(super) fn tally(&self, aid: &str) -> Tally {
        self.tallies.get(aid).copied().unwrap_or_default()
    }

    pub(super) fn expire(&mut self, now: u64) {
        while self.drop_oldest(now).is_some() {}
    }

    fn drop_oldest(&mut self, due_by: u64) -> Option<()> {
        let ((aid, _), row) = self.rows.pop_due(due_by)?;
        let tally = self.tallies.get_mut(&aid)?;
        tally.total -= 1;
        tally.sum -= row.amount;
        if tally.total == 0 {
            self.tallies.remove(&aid);
        }
        Some(())
    }
}
