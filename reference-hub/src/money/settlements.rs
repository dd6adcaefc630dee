//! What has been settled, and the checks that depend on it (PAY-30 to PAY-38).

use std::sync::Arc;

use hubcheck_wire::payment::settle_guard;
use hubcheck_wire::time::DAY;

use super::payment::{Payment, unknown_payer};
use super::x402::{Fault, Why};
use crate::state::{Aid, State};
use crate::tables::Expiring;

/// PAY-38.
pub(super) const REMEMBERED_FOR: u64 = 7 * DAY;
const GUARDED_FOR: u64 = 30 * DAY;
/// Forgetting a settlement early would let it be charged twice, so a full table refuses.
pub(super) const MAX_SETTLEMENTS: usize = 1 << 22;
/// Past this, the authorization that would end first loses PAY-32's exception.
const MAX_PRESENTED: usize = 1 << 20;

pub(super) struct Settlements {
    settled: Expiring<Arc<str>, Settled>,
    /// The authorization that paid for each task of each payer.
    guards: Expiring<[u8; 32], Arc<str>>,
    /// The key state of each authorization that was shown while that key was current.
    presented: Expiring<Arc<str>, u64>,
}

#[derive(Clone)]
struct Settled {
    at: u64,
    /// The peer that asked for it.
    via: Option<Aid>,
}

/// Where a payment's credit goes.
#[derive(Clone, Copy)]
pub(super) enum Destination<'a> {
    Agent(&'a Aid),
    /// An agent of this peer.
    Peer(&'a Aid),
    /// Out of circulation.
    Hub,
}

/// A settlement, made now or found.
pub(super) struct Outcome {
    pub(super) settled_at: u64,
    pub(super) is_repeat: bool,
}

impl Settlements {
    pub(super) fn new() -> Self {
        Self {
            settled: Expiring::new(MAX_SETTLEMENTS),
            guards: Expiring::new(MAX_SETTLEMENTS),
            presented: Expiring::new(MAX_PRESENTED),
        }
    }

    pub(super) fn expire(&mut self, now: u64) {
        self.settled.expire(now);
        self.guards.expire(now);
        self.presented.expire(now);
    }

    pub(super) fn remembers(&self, id: &str) -> bool {
        self.settled.get(id).is_some()
    }

    /// PAY-33.
    fn check_guard(&self, payment: &Payment) -> Result<(), Fault> {
        let is_text = !payment.order().interaction_id.contains('\0');
        Why::MalformedPayment.unless(is_text, "interaction_id holds U+0000")?;
        let holder = guard_of(payment).and_then(|guard| self.guards.get(&guard));
        // An authorization whose own settlement is forgotten is no second payment; it has expired.
        let Some(first) = holder.filter(|first| **first != payment.id) else {
            return Ok(());
        };
        Err(Fault {
            original: self.remembers(first).then(|| first.clone()),
            ..Why::DuplicateBinding.because("the payer has already paid for this interaction")
        })
    }

    fn record(&mut self, payment: &Payment, settled: Settled) {
        if let Some(guard) = guard_of(payment) {
            let deadline = settled.at.saturating_add(GUARDED_FOR);
            self.guards.insert(guard, payment.id.clone(), deadline);
        }
        let deadline = payment.past_window(REMEMBERED_FOR + 1);
        self.settled.insert(payment.id.clone(), settled, deadline);
        self.presented.remove(&payment.id);
    }
}

impl State {
    /// Verify's order: PAY-30, 33, 31, 32, 34.
    pub(super) fn check_spendable(&mut self, payment: &Payment) -> Result<(), Fault> {
        let settlements = &self.money.settlements;
        let is_new = !settlements.remembers(&payment.id);
        Why::DuplicateNonce.unless(is_new, "the authorization has been settled")?;
        settlements.check_guard(payment)?;
        self.check_time_and_key(payment, true)?;
        let order = payment.order();
        let is_covered = self.money.ledger.balance(&order.payer) >= order.amount;
        is_covered.then_some(()).ok_or_else(insufficient_funds)
    }

    /// Settle's order, PAY-30 to PAY-34, and then the one step that moves the credit.
    pub(super) fn settle(
        &mut self,
        payment: &Payment,
        payer: &Aid,
        to: Destination<'_>,
    ) -> Result<Outcome, Fault> {
        let via = match to {
            Destination::Peer(peer) => Some(peer.clone()),
            Destination::Agent(_) | Destination::Hub => None,
        };
        if let Some(first) = self.money.settlements.settled.get(&payment.id) {
            // FSET-09.
            Why::DuplicateNonce.unless(first.via == via, "it was settled by another way")?;
            return Ok(Outcome { settled_at: first.at, is_repeat: true });
        }
        // PAY-42.
        self.check_time_and_key(payment, !matches!(to, Destination::Hub))?;
        let (money, at) = (&mut self.money, self.now);
        let settlements = &mut money.settlements;
        settlements.check_guard(payment)?;
        let has_room = settlements.settled.has_room_for(1) && settlements.guards.has_room_for(1);
        Why::SettlementFailed.unless(has_room, "the hub remembers all the settlements it can")?;

        let movement = payment.movement(at);
        match to {
            Destination::Agent(payee) => money.ledger.transfer(payer, payee, &movement),
            Destination::Peer(_) | Destination::Hub => money.ledger.redeem(payer, &movement),
        }
        .ok_or_else(insufficient_funds)?;
        if let Some(peer) = &via {
            money.debts.add_due(peer, movement.amount);
        }
        settlements.record(payment, Settled { at, via });
        Ok(Outcome { settled_at: at, is_repeat: false })
    }

    /// PAY-31 and PAY-32. The payer may have rotated or left since its signature was verified.
    fn check_time_and_key(&mut self, payment: &Payment, excuse: bool) -> Result<(), Fault> {
        let payer = self.agents.get(&payment.order().payer);
        let current = payer.ok_or_else(unknown_payer)?.kel.tip().seq;
        payment.check_time(self.now)?;
        let presented = &mut self.money.settlements.presented;
        if payment.key_state_seq() == current {
            presented.insert(payment.id.clone(), current, payment.closed_from());
            return Ok(());
        }
        let is_excused = excuse && presented.get(&payment.id) == Some(&payment.key_state_seq());
        Why::InvalidSignature.unless(is_excused, "the signing key has been retired")
    }
}

fn guard_of(payment: &Payment) -> Option<[u8; 32]> {
    let order = payment.order();
    let task = &order.interaction_id;
    (!task.is_empty()).then(|| settle_guard(&order.payer, task))
}

fn insufficient_funds() -> Fault {
    Why::InsufficientFunds.because("the payer's balance is below the signed amount")
}
