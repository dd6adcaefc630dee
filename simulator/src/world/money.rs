//! Paying, redeeming, clearing debts, and reviewing what was paid for.

use hubcheck_client::operator::{Action, ActionKind};
use hubcheck_client::{Payment, Reply};
use hubcheck_wire::payment::REPLAYED_EXTENSION;

use super::actor::Actor;
use super::{Played, World};
use crate::history::{Answer, Event, Order, OrderId, Settlement};
use crate::schedule::{AgentId, HubId};

impl World {
    /// Pays `payee`, or without one redeems.
    pub(super) async fn pay(&self, from: AgentId, payee: Option<AgentId>, amount: u64) -> Played {
        let (payer, payee) = (self.actor(from), payee.map(|payee| self.actor(payee)));
        let hubs = [payer.hub(), payee.unwrap_or(payer).hub()];
        if self.able(hubs, ActionKind::Grant, "payments") {
            let pay_to = payee.map_or(payer.agent.hub().aid(), |payee| payee.agent.aid());
            let order = self.history.borrow().orders.len();
            let payee = payee.map(|payee| payee.account);
            self.history.borrow_mut().orders.push(Order { payer: payer.account, payee, amount });
            self.present(payer, order, payer.agent.payment(pay_to, amount)).await;
        }
        Ok(())
    }

    /// The orders stay pending meanwhile, so two retries at once present the same ones.
    pub(super) async fn present_again(&self, agent: AgentId) -> Played {
        let pending = self.actor(agent).memory.borrow().pending.clone();
        for (order, payment) in pending {
            self.present(self.actor(agent), order, payment).await;
        }
        Ok(())
    }

    pub(super) async fn clear(&self, debtor: HubId, creditor: HubId, amount: u64) -> Played {
        let hub = &self.hubs[debtor];
        if hub.peers.contains(&creditor)
            && self.able([debtor], ActionKind::ClearDebt, "clearing debts")
        {
            let peer = self.hubs[creditor].direct.aid().to_owned();
            let confirmed = hub.operate(Action::ClearDebt { peer, amount }).await.is_ok();
            self.record(Event::Cleared { debtor, creditor, amount, confirmed });
        }
        Ok(())
    }

    pub(super) async fn review(&self, from: AgentId, to: AgentId, rating: u64) -> Played {
        let (reviewer, provider) = (self.actor(from), self.actor(to));
        let hub = reviewer.hub();
        if self.able([hub], ActionKind::Admit, "cards and reviews") {
            self.news.borrow_mut().insert(hub);
            let task = reviewer.agent.task_done_by(&provider.agent.identity);
            let answer =
                Answer::of(&self.call(from, hub, reviewer.agent.review(&task, rating)).await);
            let expected_abroad = provider.hub() == hub && provider.card.is_some();
            self.record(Event::Reviewed { subject: to, hub, answer, expected_abroad });
        }
        Ok(())
    }

    async fn present(&self, payer: &Actor, order: OrderId, payment: Payment) {
        let Order { payer: from, payee, .. } = self.history.borrow().orders[order];
        [from].into_iter().chain(payee).for_each(|account| self.touch_balance(account));
        let request = if payee.is_some() { payment.settle() } else { payment.redeem("simulation") };
        let reply = self.call(from.agent, payee.unwrap_or(from).hub, request).await.ok();
        let outcome =
            reply.as_ref().map_or(Settlement::Unknown, |reply| settlement(reply, payee.is_none()));
        // The refusal of a second copy says nothing of a first one that is still on its way.
        let doubtful = self.refusals_are_doubtful && !matches!(outcome, Settlement::Settled { .. });
        let outcome = if doubtful { Settlement::Unknown } else { outcome };
        let issued_at = payment.authorization.body.issued_at.cast_unsigned();
        let age_ms = self.hubs[from.hub].now().saturating_sub(issued_at);
        let mut memory = payer.memory.borrow_mut();
        if outcome == Settlement::Unknown && age_ms <= crate::invariants::SETTLEMENT_MEMORY {
            memory.pending.insert(order, payment);
        } else {
            memory.pending.remove(&order);
        }
        self.record_from(reply.as_ref(), Event::Presented { order, outcome, age_ms });
    }
}

fn settlement(reply: &Reply, redemption: bool) -> Settlement {
    if reply.is_ok() && (redemption || reply["success"] == true) {
        return Settlement::Settled { repeat: reply["extensions"][REPLAYED_EXTENSION] == true };
    }
    // A redemption's cause stands before the colon of its sentence (PAY-41).
    let sentence =
        reply["error"].as_str().filter(|_| redemption).and_then(|it| it.split(':').next());
    match reply["errorReason"].as_str().or(sentence) {
        Some("insufficient_funds" | "expired_payment") => Settlement::Declined,
        // Even `settlement_failed` does not prove that the payer was not charged (FSET-26).
        None | Some("settlement_pending" | "settlement_failed") => Settlement::Unknown,
        Some(_) => Settlement::TurnedAway,
    }
}
