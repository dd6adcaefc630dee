//! `POST /x402/redeem` (PAY-40 to PAY-44).

use std::collections::BTreeMap;
use std::sync::Arc;

use hubcheck_wire::registry::Reason;
use serde_json::{Value, json};

use super::journal::{Journal, Row};
use super::payment::Payment;
use super::settlements::{Destination, MAX_SETTLEMENTS};
use super::statements::stamp;
use super::x402::{Fault, Request, Why};
use crate::Hub;
use crate::exchange::{Answer, Call, Refusal, json_reply};
use crate::state::{Aid, State};

/// Each reference may take a whole body.
const MAX_REFERENCE_BYTES: usize = 256 << 20;

pub(super) struct Redemptions {
    /// By authorization id, for good (PAY-43).
    all: BTreeMap<Arc<str>, Arc<Redemption>>,
    reference_bytes: usize,
    pub(super) recent: Journal<Arc<Redemption>>,
}

pub(super) struct Redemption {
    seq: u64,
    auth_id: Arc<str>,
    aid: Aid,
    amount: u64,
    reference: String,
    at: u64,
}

pub(crate) async fn redeem(hub: &Hub, call: &mut Call<'_>) -> Answer {
    let request = Request::read(call).await.map_err(refusal)?;
    let reference = request.reference().map_err(refusal)?;
    let answer = redeem_payment(hub, &request, reference).map_err(|fault| {
        let none =
            json!({"seq": 0, "auth_id": "", "aid": "", "amount": 0, "reference": "", "at": ""});
        refusal(fault).with("redemption", none)
    })?;
    Ok(json_reply(&answer))
}

/// PAY-42.
fn redeem_payment(hub: &Hub, request: &Request, reference: &str) -> Result<Value, Fault> {
    let payment = Payment::on_own_ledger(hub, request)?;
    let payer = payment.authenticate(hub)?;
    let pays_hub = payment.order().pay_to == hub.aid();
    Why::PayeeMismatch.unless(pays_hub, "a redemption has to pay the hub's own AID")?;
    let mut state = hub.lock();
    let record = state.redeem(&payment, payer, reference)?;
    let has_receipt = state.money.settlements.remembers(&payment.id);
    drop(state);
    let mut answer = record.to_json();
    if has_receipt {
        answer["receipt"] = payment.receipt(hub, record.at).into();
    }
    Ok(answer)
}

/// PAY-41: x402's reason leads the sentence.
fn refusal(Fault { reason, detail, .. }: Fault) -> Refusal {
    Refusal::new(Reason::BadRequest, format!("{reason}: {detail}"))
}

impl State {
    fn redeem(
        &mut self,
        payment: &Payment,
        payer: Aid,
        reference: &str,
    ) -> Result<Arc<Redemption>, Fault> {
        let held = &self.money.redemptions;
        if let Some(first) = held.all.get(&payment.id) {
            return Ok(first.clone());
        }
        let reference_bytes = held.reference_bytes.saturating_add(reference.len());
        let has_room = held.all.len() < MAX_SETTLEMENTS && reference_bytes <= MAX_REFERENCE_BYTES;
        Why::SettlementFailed.unless(has_room, "the hub holds all the redemptions it can")?;
        let at = self.settle(payment, &payer, Destination::Hub)?.settled_at;

        let held = &mut self.money.redemptions;
        let record = Arc::new(Redemption {
            seq: held.all.len() as u64 + 1,
            auth_id: payment.id.clone(),
            aid: payer,
            amount: payment.order().amount,
            reference: reference.to_owned(),
            at,
        });
        let row = Row { seq: record.seq, at, amount: record.amount.into(), detail: record.clone() };
        held.recent.append(&record.aid, row);
        held.all.insert(payment.id.clone(), record.clone());
        held.reference_bytes = reference_bytes;
        Ok(record)
    }
}

impl Redemptions {
    pub(super) fn new() -> Self {
        Self { all: BTreeMap::new(), reference_bytes: 0, recent: Journal::new() }
    }
}

impl Redemption {
    pub(super) fn to_json(&self) -> Value {
        json!({
            "seq": self.seq,
            "auth_id": self.auth_id,
            "aid": self.aid,
            "amount": self.amount,
            "reference": self.reference,
            "at": stamp(self.at),
        })
    }
}
