//! Balances, and the three movements that change them. A refused movement changes nothing.

use std::sync::Arc;

use hubcheck_wire::payment::MOST_CREDITS;
use hubcheck_wire::time::DAY;

use super::journal::{Journal, Row};
use crate::state::Aid;
use crate::tables::Table;

/// The balances always add up to `issued - redeemed`, and `issued` is at most [`MOST_CREDITS`].
pub(super) struct Ledger {
    /// Every account that has ever held credit (LIAB-03). It outlives the registration.
    balances: Table<Aid, u64>,
    issued: u64,
    redeemed: u64,
    last_seq: u64,
    supply_events: u64,
    first_supply_day: Option<u64>,
    /// Each entry's detail is its reason.
    pub(super) entries: Journal<Arc<str>>,
}

/// An amount, with what its entries say.
pub(super) struct Movement {
    pub(super) amount: u64,
    pub(super) reason: Arc<str>,
    pub(super) at: u64,
}

impl Ledger {
    pub(super) fn new() -> Self {
        Self {
            balances: Table::default(),
            issued: 0,
            redeemed: 0,
            last_seq: 0,
            supply_events: 0,
            first_supply_day: None,
            entries: Journal::new(),
        }
    }

    pub(super) fn balance(&self, aid: &str) -> u64 {
        self.balances.get(aid).copied().unwrap_or_default()
    }

    pub(super) fn balances(&self) -> &Table<Aid, u64> {
        &self.balances
    }

    pub(super) fn issued(&self) -> u64 {
        self.issued
    }

    pub(super) fn redeemed(&self) -> u64 {
        self.redeemed
    }

    pub(super) fn last_seq(&self) -> u64 {
        self.last_seq
    }

    /// How often the supply has changed.
    pub(super) fn supply_events(&self) -> u64 {
        self.supply_events
    }

    pub(super) fn first_supply_day(&self) -> Option<u64> {
        self.first_supply_day
    }

    /// How much can still be issued. Redemptions give no room back (PAY-51).
    pub(super) fn room(&self) -> u64 {
        MOST_CREDITS.saturating_sub(self.issued)
    }

    /// Makes new credit, if there is room.
    pub(super) fn issue(&mut self, to: &Aid, movement: &Movement) -> Option<()> {
        let issued = self.issued.checked_add(movement.amount)?;
        let balance = self.balance(to).checked_add(movement.amount)?;
        self.issued = Some(issued).filter(|&issued| issued <= MOST_CREDITS)?;
        self.post_to_hub(movement);
        self.post(to, balance, movement);
        Some(())
    }

    /// Takes credit out of circulation, if the account holds it.
    pub(super) fn redeem(&mut self, from: &Aid, movement: &Movement) -> Option<()> {
        let balance = self.balance(from).checked_sub(movement.amount)?;
        self.redeemed = self.redeemed.checked_add(movement.amount)?;
        self.post(from, balance, movement);
        self.post_to_hub(movement);
        Some(())
    }

    /// Moves credit, if the payer holds it. The two accounts may be one (PAY-37).
    pub(super) fn transfer(&mut self, from: &Aid, to: &Aid, movement: &Movement) -> Option<()> {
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
        let row = Row {
            seq: self.last_seq,
            at: movement.at,
            amount: i128::from(balance) - i128::from(before.unwrap_or_default()),
            detail: movement.reason.clone(),
        };
        self.entries.append(aid, row);
    }

    /// The hub's side of a change in supply is served to nobody, but takes a number (LEDG-09).
    fn post_to_hub(&mut self, movement: &Movement) {
        self.last_seq += 1;
        self.supply_events += 1;
        self.first_supply_day.get_or_insert(movement.at / DAY);
    }
}
