//! Balances, and the three movements that change them. A refused movement changes nothing.

use std::sync::Arc;

use hubcheck_wire::payment::MOST_CREDITS;
use hubcheck_wire::registry::constant::LEDGER_WINDOW_DAYS;
use hubcheck_wire::time::DAY;

use crate::ids::Aid;
use crate::tables::{PerAgent, Table};

/// The balances always add up to `issued - redeemed`, and `issued` is at most [`MOST_CREDITS`].
#[derive(Default)]
pub(crate) struct Ledger {
    /// Every account that has ever held credit (LIAB-03). It outlives the registration.
    pub(super) balances: Table<Aid, u64>,
    pub(super) issued: u64,
    pub(super) redeemed: u64,
    pub(super) last_seq: u64,
    /// How often the supply has changed.
    pub(super) supply_events: u64,
    pub(super) first_supply_day: Option<u64>,
    /// Those still served, by `seq`. No balance depends on them.
    pub(crate) entries: PerAgent<u64, LedgerEntry>,
}

pub(crate) struct LedgerEntry {
    pub(crate) delta: i128,
    pub(crate) reason: Arc<str>,
    pub(crate) at: u64,
}

/// An amount, with what its entries say.
pub(crate) struct Movement {
    pub(crate) amount: u64,
    pub(crate) reason: Arc<str>,
    pub(crate) at: u64,
}

/// When a statement stops listing what happened `at` (LEDG-06, LEDG-07).
pub(crate) fn served_until(at: u64) -> u64 {
    at.saturating_add(LEDGER_WINDOW_DAYS * DAY + 1)
}

impl Ledger {
    pub(crate) fn balance(&self, aid: &str) -> u64 {
        self.balances.get(aid).copied().unwrap_or_default()
    }

    /// What has been issued, what has been redeemed, and the sum of the balances.
    pub(crate) fn totals(&self) -> (u64, u64, u128) {
        (self.issued, self.redeemed, self.balances.values().copied().map(u128::from).sum())
    }

    /// How much can still be issued. Redemptions give no room back (PAY-51).
    pub(crate) fn room(&self) -> u64 {
        MOST_CREDITS.saturating_sub(self.issued)
    }

    /// Makes new credit, if there is room.
    pub(crate) fn issue(&mut self, to: &Aid, movement: &Movement) -> Option<()> {
        let issued = self.issued.checked_add(movement.amount)?;
        let balance = self.balance(to).checked_add(movement.amount)?;
        self.issued = Some(issued).filter(|&issued| issued <= MOST_CREDITS)?;
        self.post_to_hub(movement);
        self.post(to, balance, movement);
        Some(())
    }

    /// Takes credit out of circulation, if the account holds it.
    pub(crate) fn redeem(&mut self, from: &Aid, movement: &Movement) -> Option<()> {
        let balance = self.balance(from).checked_sub(movement.amount)?;
        self.redeemed = self.redeemed.checked_add(movement.amount)?;
        self.post(from, balance, movement);
        self.post_to_hub(movement);
        Some(())
    }

    /// Moves credit, if the payer holds it. The two accounts may be one (PAY-37).
    pub(crate) fn transfer(&mut self, from: &Aid, to: &Aid, movement: &Movement) -> Option<()> {
        let left = self.balance(from).checked_sub(movement.amount)?;
        let before = if from == to { left } else { self.balance(to) };
        let after = before.checked_add(movement.amount)?;
        self.post(from, left, movement);
        self.post(to, after, movement);
        Some(())
    }

    fn post(&mut self, aid: &Aid, balance: u64, movement: &Movement) {
        let before = self.balances.insert(aid.clone(), balance);
        self.last_seq += 1;
        let delta = i128::from(balance) - i128::from(before.unwrap_or_default());
        let entry = LedgerEntry { delta, reason: movement.reason.clone(), at: movement.at };
        self.entries.insert(aid, self.last_seq, entry, served_until(movement.at));
    }

    /// The hub's side of a change in supply is served to nobody, but takes a number (LEDG-09).
    fn post_to_hub(&mut self, movement: &Movement) {
        self.last_seq += 1;
        self.supply_events += 1;
        self.first_supply_day.get_or_insert(movement.at / DAY);
    }
}
