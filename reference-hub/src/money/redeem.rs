//! `POST /x402/redeem` (PAY-40 to PAY-44).

use std::sync::Arc;

use hubcheck_wire::registry::Reason;
use serde_json::{Value, json};

use super::payment::Payment;
use super::settlements::Destination;
use super::statements::shown;
use super::x402::X402Reason::{PayeeMismatch, SettlementFailed};
use super::x402::{X402Refusal, X402Request};
use crate::Hub;
use crate::exchange::{Answer, Call, Refusal, json_reply};
use crate::state::ledger::served_until;
use crate::state::money::Redemption;
use crate::tables::MAX_ENTRIES;

pub(crate) async fn redeem(hub: &Hub, call: &mut Call<'_>) -> Answer {
    let request = X402Request::read(call).await.map_err(as_bad_request)?;
    let reference = request.reference().map_err(as_bad_request)?;
    let answer = redeem_payment(hub, &request, reference).map_err(|refusal| {
        let none =
            json!({"seq": 0, "auth_id": "", "aid": "", "amount": 0, "reference": "", "at": ""});
        as_bad_request(refusal).with("redemption", none)
    })?;
    Ok(json_reply(&answer))
}

/// PAY-42. A repeat is answered with the first record.
fn redeem_payment(hub: &Hub, request: &X402Request, reference: &str) -> Result<Value, X402Refusal> {
    let payment = Payment::on_own_ledger(hub, request)?;
    let aid = payment.authenticate(hub)?;
    let (auth_id, amount) = (payment.id.clone(), payment.order().amount);
    PayeeMismatch.unless(payment.order().pay_to == hub.aid(), "a redemption has to pay the hub")?;
    let state = &mut *hub.lock();
    if !state.money.redemptions.contains_key(&auth_id) {
        let count = state.money.redemptions.len();
        SettlementFailed.unless(count < MAX_ENTRIES, "the hub holds all the redemptions it can")?;
        let at = state.settle(&payment, &aid, Destination::Hub, hub.identity().seq())?.record.at;
        let (seq, reference) = (count as u64 + 1, reference.to_owned());
        let record = Arc::new(Redemption { seq, auth_id, aid, amount, reference, at });
        state.money.recent_redemptions.insert(&record.aid, seq, record.clone(), served_until(at));
        state.money.redemptions.insert(payment.id.clone(), record);
    }
    let record = &state.money.redemptions[&payment.id];
    let mut answer = shown(record);
    if let Some(settled) = state.money.settled.get(&payment.id) {
        answer["receipt"] = payment.receipt(hub, settled).into();
    }
    Ok(answer)
}

/// PAY-41: x402's reason leads the sentence.
fn as_bad_request(X402Refusal { reason, detail, .. }: X402Refusal) -> Refusal {
    Refusal::new(Reason::BadRequest, format!("{reason}: {detail}"))
}
