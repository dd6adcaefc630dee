//! Credit: accounts, x402 payments, supply epochs, and what hubs owe each other.

mod clearing;
mod entry_hub;
mod grants;
mod payment;
mod redeem;
mod settle;
mod settlements;
mod statements;
mod supply;
mod witnesses;
mod x402;

use std::collections::BTreeMap;

pub(crate) use self::clearing::{clear, clear_debt};
pub(crate) use self::redeem::redeem;
pub(crate) use self::settle::{settle, settle_for_peer, supported, verify};
pub(crate) use self::statements::{balance, ledger, redemptions};
pub(crate) use self::supply::{issuance, issuance_head, liability_proof, supply};
pub(crate) use self::witnesses::{witness, witnesses};
use crate::Hub;
use crate::ids::Aid;
use crate::state::money::Money;

/// A hub's totals at one instant. No route shows them (SUP-01).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Books {
    /// Grants, trials and payments from peers' agents.
    pub issued: u64,
    /// Redemptions and payments to peers' agents.
    pub redeemed: u64,
    /// The sum of all balances, those of departed agents included, counted account by account.
    pub balances: u128,
    /// What this hub has to pay each peer, by the peer's AID (FSET-21).
    pub due: BTreeMap<String, u64>,
    /// What each peer has to pay this hub (FSET-22).
    pub owed: BTreeMap<String, u64>,
}

impl Hub {
    /// The hub's totals, for checking that credit is conserved (FSET-23 to FSET-25).
    pub fn books(&self) -> Books {
        let by_peer = |debts: &BTreeMap<Aid, u64>| {
            debts.iter().map(|(peer, &amount)| (peer.to_string(), amount)).collect()
        };
        self.read(|state| {
            let Money { ledger, debts, .. } = &state.money;
            let (issued, redeemed, balances) = ledger.totals();
            Books {
                issued,
                redeemed,
                balances,
                due: by_peer(&debts.due),
                owed: by_peer(&debts.owed),
            }
        })
    }
}
