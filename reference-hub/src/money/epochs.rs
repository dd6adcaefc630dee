//! Publishing supply epochs (SUP-01 to SUP-03, LIAB-03).
//!
//! No timer runs. Nothing changes between two holders of the lock, so the next holder can do what
//! each midnight since the last would have done.

use std::collections::BTreeMap;
use std::sync::Arc;

use hubcheck_wire::identity::Identity;
use hubcheck_wire::liability::{Leaf, Sibling, Tree};
use hubcheck_wire::supply::{Epoch, Record};
use hubcheck_wire::time::DAY;

use super::journal::WINDOW_DAYS;
use crate::state::State;
use crate::tables::Expiring;

/// SUP-02: what ends an epoch.
const MOST_DAYS: u64 = 7;
const MOST_EVENTS: u64 = 20;
/// Over 44 years of daily epochs. It also bounds the work of one jump of the clock.
const MAX_EPOCHS: usize = 1 << 14;

pub(super) struct Epochs {
    pub(super) chain: Vec<Record>,
    /// By `to_day` (LIAB-08).
    liabilities: Expiring<u64, Arc<Liabilities>>,
    /// The day whose opening midnight was the last to be tested.
    today: u64,
    /// The ledger's count of supply events at the last publication.
    events_published: u64,
}

/// What the proofs of one epoch are made from.
pub(super) struct Liabilities {
    pub(super) record: Record,
    pub(super) ledger_hw: u64,
    tree: Tree,
    /// The accounts' positions in the tree, in the order of their AIDs.
    positions: Vec<usize>,
}

impl Epochs {
    pub(super) fn starting_at(now: u64) -> Self {
        Self {
            chain: Vec::new(),
            liabilities: Expiring::new(WINDOW_DAYS as usize),
            today: now / DAY,
            events_published: 0,
        }
    }

    pub(super) fn expire(&mut self, now: u64) {
        self.liabilities.expire(now);
    }

    /// Of the epoch that ends on `to_day`, or of the latest.
    pub(super) fn liabilities(&self, to_day: Option<u64>) -> Option<Arc<Liabilities>> {
        let to_day = to_day.or(self.chain.last().map(|head| head.epoch.to_day))?;
        self.liabilities.get(&to_day).cloned()
    }
}

impl Liabilities {
    pub(super) fn proof(&self, aid: &str) -> Option<(&Leaf, Vec<Sibling>)> {
        let leaves = self.tree.leaves();
        let found = (self.positions).binary_search_by_key(&aid, |&at| &leaves[at].aid);
        let position = self.positions[found.ok()?];
        Some((&leaves[position], self.tree.path(position)))
    }

    fn new(record: Record, ledger_hw: u64, tree: Tree) -> Self {
        let leaves = tree.leaves();
        let is_account = |&at: &usize| !leaves[at].aid.is_empty();
        let mut positions: Vec<_> = (0..leaves.len()).filter(is_account).collect();
        positions.sort_unstable_by_key(|&at| &leaves[at].aid);
        Self { record, ledger_hw, tree, positions }
    }
}

impl State {
    /// Runs SUP-02's test for each midnight that has passed since the last call.
    pub(crate) fn publish_epochs(&mut self, hub: &Identity, now: u64) {
        let tested = std::mem::replace(&mut self.money.epochs.today, now / DAY);
        // The first midnight that has not been tested ends the day `tested`.
        while let Some((from_day, to_day)) = self.next_epoch(tested) {
            if to_day >= now / DAY || self.publish(hub, from_day, to_day).is_none() {
                break;
            }
        }
    }

    /// The days of the next epoch if no further event comes, ending no sooner than `earliest_end`.
    fn next_epoch(&self, earliest_end: u64) -> Option<(u64, u64)> {
        let (epochs, ledger) = (&self.money.epochs, &self.money.ledger);
        let after_head = epochs.chain.last().map(|head| head.epoch.to_day + 1);
        let from_day = after_head.or(ledger.first_supply_day())?;
        let is_busy = ledger.supply_events() - epochs.events_published >= MOST_EVENTS;
        let days = if is_busy { 1 } else { MOST_DAYS };
        let to_day = earliest_end.max(from_day + days - 1);
        (epochs.chain.len() < MAX_EPOCHS).then_some((from_day, to_day))
    }

    /// Publishes as of the midnight that ends `to_day`, unless the books do not add up (SUP-03).
    fn publish(&mut self, hub: &Identity, from_day: u64, to_day: u64) -> Option<()> {
        let (epochs, ledger) = (&mut self.money.epochs, &self.money.ledger);
        let registered = self.agents.iter().map(|agent| (&agent.aid, 0));
        let funded = ledger.balances().iter().map(|(aid, &held)| (aid, held));
        let accounts: BTreeMap<_, _> = registered.chain(funded).collect();
        let accounts = accounts.iter().map(|(aid, &held)| (aid.to_string(), held));
        let tree = Tree::build(accounts.collect(), to_day, &mut self.rng).ok()?;
        let outstanding = ledger.issued().checked_sub(ledger.redeemed());
        let epoch = Epoch {
            from_day,
            to_day,
            outstanding: outstanding.filter(|&total| total == tree.root().sum)?,
            root: tree.root().hash,
            depth: tree.depth(),
        };
        let midnight = (to_day + 1) * DAY;
        let record = Record::publish(hub, epochs.chain.last(), epoch, midnight);
        epochs.chain.push(record.clone());
        epochs.events_published = ledger.supply_events();
        let liabilities = Arc::new(Liabilities::new(record, ledger.last_seq(), tree));
        let deadline = midnight.saturating_add(WINDOW_DAYS * DAY);
        epochs.expire(midnight);
        epochs.liabilities.insert(to_day, liabilities, deadline);
        Some(())
    }
}
