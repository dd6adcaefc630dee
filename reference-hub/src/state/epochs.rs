//! Publishing supply epochs (SUP-01 to SUP-03, LIAB-03).
//!
//! No timer runs. Nothing changes between two holders of the lock, so the next holder can do what
//! each midnight since the last would have done.

use std::collections::BTreeMap;

use hubcheck_wire::identity::Identity;
use hubcheck_wire::liability::Tree;
use hubcheck_wire::registry::constant::LEDGER_WINDOW_DAYS;
use hubcheck_wire::supply::{Epoch, Record};
use hubcheck_wire::time::DAY;
use rand_chacha::ChaCha20Rng;

use super::agents::Agents;
use super::ledger::Ledger;

/// SUP-02: what ends an epoch.
const MOST_DAYS: u64 = 7;
const MOST_EVENTS: u64 = 20;
/// Over 44 years of daily epochs. It also bounds the work of one jump of the clock.
const MAX_EPOCHS: usize = 1 << 14;

#[derive(Default)]
pub(crate) struct Epochs {
    pub(crate) chain: Vec<Record>,
    /// Of the epochs whose proofs are still served, by `to_day` (LIAB-08).
    pub(crate) liabilities: BTreeMap<u64, Liabilities>,
    /// The day whose opening midnight was the last to be tested.
    today: u64,
    /// The ledger's count of supply events at the last publication.
    events_published: u64,
}

/// What the proofs of one epoch are made from.
pub(crate) struct Liabilities {
    pub(crate) record: Record,
    /// The `seq` of the last ledger entry that the epoch counts.
    pub(crate) ledger_hw: u64,
    pub(crate) tree: Tree,
}

impl Epochs {
    /// Runs SUP-02's test for each midnight that has passed since the last call.
    pub(super) fn catch_up(
        &mut self,
        now: u64,
        hub: &Identity,
        ledger: &Ledger,
        agents: &Agents,
        rng: &mut ChaCha20Rng,
    ) {
        // The first midnight that has not been tested ends the day `tested`.
        let tested = std::mem::replace(&mut self.today, now / DAY);
        while let Some((from_day, to_day)) = self.next_days(ledger, tested)
            && let Some(tree) = tree_of_balances(ledger, agents, to_day, rng)
        {
            let (root, depth) = (tree.root(), tree.depth());
            let epoch = Epoch { from_day, to_day, outstanding: root.sum, root: root.hash, depth };
            let record = Record::publish(hub, self.chain.last(), epoch, (to_day + 1) * DAY);
            self.chain.push(record.clone());
            self.events_published = ledger.supply_events;
            self.liabilities
                .insert(to_day, Liabilities { record, ledger_hw: ledger.last_seq, tree });
            self.drop_old_liabilities();
        }
        self.drop_old_liabilities();
    }

    /// The days of the next epoch, if it has ended. It ends no sooner than `earliest_end`.
    fn next_days(&self, ledger: &Ledger, earliest_end: u64) -> Option<(u64, u64)> {
        let after_head = self.chain.last().map(|head| head.epoch.to_day + 1);
        let from_day = after_head.or(ledger.first_supply_day)?;
        let is_busy = ledger.supply_events - self.events_published >= MOST_EVENTS;
        let to_day = earliest_end.max(from_day + if is_busy { 0 } else { MOST_DAYS - 1 });
        (to_day < self.today && self.chain.len() < MAX_EPOCHS).then_some((from_day, to_day))
    }

    fn drop_old_liabilities(&mut self) {
        self.liabilities.retain(|to_day, _| self.today <= to_day + LEDGER_WINDOW_DAYS);
    }
}

/// Every account that is registered or has held credit, unless the books do not add up (SUP-03).
fn tree_of_balances(
    ledger: &Ledger,
    agents: &Agents,
    to_day: u64,
    rng: &mut ChaCha20Rng,
) -> Option<Tree> {
    let registered = agents.iter().map(|agent| (agent.aid.to_string(), 0));
    let funded = ledger.balances.iter().map(|(aid, &held)| (aid.to_string(), held));
    let accounts: BTreeMap<_, _> = registered.chain(funded).collect();
    let tree = Tree::build(accounts.into_iter().collect(), to_day, rng).ok()?;
    (ledger.issued.checked_sub(ledger.redeemed)? == tree.root().sum).then_some(tree)
}
