//! Each account's rows of the last 14 days (LEDG-06, LEDG-07).

use std::collections::BTreeMap;

use hubcheck_wire::time::DAY;

use crate::state::Aid;
use crate::tables::{Expiring, Table};

/// How long a row is served.
pub(super) const WINDOW_DAYS: u64 = 14;
/// Past this, the oldest row is dropped early. No balance depends on a row.
const MAX_ROWS: usize = 1 << 22;

pub(super) struct Journal<T> {
    accounts: Table<Aid, Account<T>>,
    /// The account of each row, by its `seq`.
    owners: Expiring<u64, Aid>,
}

struct Account<T> {
    rows: BTreeMap<u64, Row<T>>,
    /// Lets a page be served without visiting the whole window.
    sum: i128,
}

pub(super) struct Row<T> {
    /// Unique in the journal.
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
        Self { accounts: Table::default(), owners: Expiring::new(MAX_ROWS) }
    }

    pub(super) fn append(&mut self, aid: &Aid, row: Row<T>) {
        if !self.owners.has_room_for(1) {
            self.drop_oldest(u64::MAX);
        }
        self.owners.insert(row.seq, aid.clone(), row.at.saturating_add(WINDOW_DAYS * DAY + 1));
        let empty = || Account { rows: BTreeMap::new(), sum: 0 };
        let account = self.accounts.entry(aid.clone()).or_insert_with(empty);
        account.sum += row.amount;
        account.rows.insert(row.seq, row);
    }

    /// Oldest first.
    pub(super) fn rows(&self, aid: &Aid) -> impl DoubleEndedIterator<Item = &Row<T>> {
        self.accounts.get(aid).into_iter().flat_map(|account| account.rows.values())
    }

    pub(super) fn tally(&self, aid: &str) -> Tally {
        let tally = |account: &Account<T>| Tally { total: account.rows.len(), sum: account.sum };
        self.accounts.get(aid).map(tally).unwrap_or_default()
    }

    pub(super) fn expire(&mut self, now: u64) {
        while self.drop_oldest(now).is_some() {}
    }

    fn drop_oldest(&mut self, due_by: u64) -> Option<()> {
        let (seq, aid) = self.owners.pop_due(due_by)?;
        let account = self.accounts.get_mut(&aid)?;
        account.sum -= account.rows.remove(&seq)?.amount;
        if account.rows.is_empty() {
            self.accounts.swap_remove(&aid);
        }
        Some(())
    }
}
