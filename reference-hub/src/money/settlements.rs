//! What has been settled, and the checks that depend on it (PAY-30 to PAY-38).

use hubcheck_wire::payment::settle_guard;
use hubcheck_wire::time::DAY;

use super::payment::{Payment, unknown_payer};
use super::x402::X402Reason::*;
use super::x402::X402Refusal;
use crate::ids::Aid;
use crate::state::State;
use crate::state::money::{Money, Settled};

/// PAY-38.
pub(super) const REMEMBERED_FOR: u64 = 7 * DAY;
const GUARDED_FOR: u64 = 30 * DAY;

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
pub(super) struct Settlement {
    pub(super) record: Settled,
    pub(super) is_repeat: bool,
}

impl Money {
    /// PAY-33.
    fn check_guard(&self, payment: &Payment) -> Result<(), X402Refusal> {
        let is_text = !payment.order().interaction_id.contains('\0');
        MalformedPayment.unless(is_text, "interaction_id holds U+0000")?;
        let holder = guard_of(payment).and_then(|guard| self.guards.get(&guard));
        // An authorization whose own settlement is forgotten is no second payment; it has expired.
        let Some(first) = holder.filter(|first| **first != payment.id) else {
            return Ok(());
        };
        Err(X402Refusal {
            original: self.settled.get(first).map(|_| first.clone()),
            ..DuplicateBinding.because("the payer has already paid for this interaction")
        })
    }

    fn record_settlement(&mut self, payment: &Payment, settled: Settled) {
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
    /// What `/x402/verify` checks: a repeat, the task, the time, the key and the funds.
    pub(super) fn check_spendable(&mut self, payment: &Payment) -> Result<(), X402Refusal> {
        let is_new = self.money.settled.get(&payment.id).is_none();
        DuplicateNonce.unless(is_new, "the authorization has been settled")?;
        self.money.check_guard(payment)?;
        self.check_time_and_key(payment, true)?;
        let order = payment.order();
        let is_covered = self.money.ledger.balance(&order.payer) >= order.amount;
        is_covered.then_some(()).ok_or_else(insufficient_funds)
    }

    /// Checks a repeat, the time, the key, the task and the funds, and then moves the credit.
    pub(super) fn settle(
        &mut self,
        payment: &Payment,
        payer: &Aid,
        to: Destination<'_>,
        hub_key_state: u64,
    ) -> Result<Settlement, X402Refusal> {
        let via = match to {
            Destination::Peer(peer) => Some(peer.clone()),
            Destination::Agent(_) | Destination::Hub => None,
        };
        if let Some(first) = self.money.settled.get(&payment.id) {
            // FSET-09.
            DuplicateNonce.unless(first.via == via, "it was settled by another way")?;
            return Ok(Settlement { record: first.clone(), is_repeat: true });
        }
        // PAY-42: a redemption needs the current key, even if it was shown before a rotation.
        self.check_time_and_key(payment, !matches!(to, Destination::Hub))?;
        let (money, at) = (&mut self.money, self.now);
        money.check_guard(payment)?;
        let has_room = money.settled.has_room_for(1) && money.guards.has_room_for(1);
        SettlementFailed.unless(has_room, "the hub remembers all the settlements it can")?;

        let movement = payment.movement(at);
        match to {
            Destination::Agent(payee) => money.ledger.transfer(payer, payee, &movement),
            Destination::Peer(_) | Destination::Hub => money.ledger.redeem(payer, &movement),
        }
        .ok_or_else(insufficient_funds)?;
        if let Some(peer) = &via {
            *money.debts.due.entry(peer.clone()).or_default() += movement.amount;
        }
        let record = Settled { at, hub_key_state, via };
        money.record_settlement(payment, record.clone());
        Ok(Settlement { record, is_repeat: false })
    }

    /// PAY-31 and PAY-32. The payer may have rotated or left since its signature was verified.
    fn check_time_and_key(
        &mut self,
        payment: &Payment,
        may_be_retired: bool,
    ) -> Result<(), X402Refusal> {
        let payer = self.agents.get(&payment.order().payer);
        let current = payer.ok_or_else(unknown_payer)?.kel.tip().seq;
        payment.check_time(self.now)?;
        let presented = &mut self.money.presented;
        if payment.key_state_seq() == current {
            presented.insert(payment.id.clone(), current, payment.closed_from());
            return Ok(());
        }
        let was_shown =
            may_be_retired && presented.get(&payment.id) == Some(&payment.key_state_seq());
        InvalidSignature.unless(was_shown, "the signing key has been retired")
    }
}

fn guard_of(payment: &Payment) -> Option<[u8; 32]> {
    let order = payment.order();
    let task = &order.interaction_id;
    (!task.is_empty()).then(|| settle_guard(&order.payer, task))
}

fn insufficient_funds() -> X402Refusal {
    InsufficientFunds.because("the payer's balance is below the signed amount")
}
