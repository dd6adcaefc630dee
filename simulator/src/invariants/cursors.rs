//! What must hold for a reader who follows `after_id`.

use std::collections::BTreeMap;

use super::{Docket, Facts};
use crate::history::Row;

pub(super) fn ids_grow(facts: &Facts, docket: &mut Docket) {
    let mut highest = BTreeMap::new();
    for change in &facts.transitions {
        let highest = highest.entry(change.mailbox).or_insert(0);
        let is_new = |row: &&Row| !change.before.iter().any(|it| it.is(row));
        for row in change.after.iter().filter(is_new).filter(|_| *highest > 0) {
            docket.require(change.audit, row.id > *highest, || {
                let (mailbox, id) = (change.mailbox, row.id);
                format!("a new letter for {mailbox} has the id {id}, after one with {highest}")
            });
        }
        *highest = change.ever_waiting().into_keys().fold(*highest, u64::max);
    }
}

pub(super) fn pages_are_whole(facts: &Facts, docket: &mut Docket) {
    for change in &facts.transitions {
        for &(origin, page) in &change.during.pages {
            let (mailbox, after_id) = (change.mailbox, page.after_id);
            for row in &page.rows {
                docket.require(origin, row.id > after_id, || {
                    format!("a page after {after_id} gives {mailbox} the letter {}", row.id)
                });
            }
            // The reader's cursor passes these, or it is told that there is nothing beyond.
            let last = page.rows.iter().map(|row| row.id).max().unwrap_or(after_id);
            let is_due = |row: &&Row| {
                let waited = || change.before.iter().any(|it| it.is(row));
                row.id > after_id && (row.id <= last || !page.more && waited())
            };
            for row in change.after.iter().filter(is_due) {
                docket.require(origin, page.rows.iter().any(|it| it.id == row.id), || {
                    format!("a page after {after_id} keeps the letter {} from {mailbox}", row.id)
                });
            }
        }
    }
}
