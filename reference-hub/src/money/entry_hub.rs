//! Settling for a local payee on a peer's ledger (FSET-02 to FSET-05, FSET-12 to FSET-20).

use bytes::Bytes;
use http::Response;
use hubcheck_wire::b64;
use hubcheck_wire::payment::{RECEIPT_EXTENSION, REPLAYED_EXTENSION, Receipt, network};
use hubcheck_wire::registry::{Limit, Reason, Route};
use hubcheck_wire::signed::Signed;
use hubcheck_wire::time::CLOCK_SKEW;
use serde_json::Value;

use super::payment::{Payment, unsigned};
use super::settlements::REMEMBERED_FOR;
use super::x402::X402Reason::*;
use super::x402::{X402Refusal, X402Request, refused, settled};
use crate::Hub;
use crate::exchange::json_reply;
use crate::federation::{PeerRequest, PeerResponse, call_peer, peer_kel};
use crate::ids::Aid;
use crate::state::State;
use crate::state::peers::{PeerAddress, Switch};
use crate::tables::MAX_ENTRIES;

const ANSWER_BYTES: usize = 1 << 20;
/// FSET-13: the refusals that prove that the peer's ledger was not reached.
const BEFORE_THE_LEDGER: [Reason; 10] = [
    Reason::NotPeer,
    Reason::Unauthorized,
    Reason::KeyRetired,
    Reason::TsStale,
    Reason::Replayed,
    Reason::BadRequest,
    Reason::TooLarge,
    Reason::NotFound,
    Reason::WireTooOld,
    Reason::WireTooNew,
];

/// A payment on its way through a peer.
struct RemotePayment<'a> {
    hub: &'a Hub,
    ledger_hub: &'a PeerAddress,
    payment: &'a Payment,
    payee: &'a Aid,
}

/// PAY-15. `None` leaves the payment to this hub's own ledger, to settle or to refuse.
pub(super) async fn settle_elsewhere(
    hub: &Hub,
    request: &X402Request,
    payee: &Aid,
) -> Result<Option<Response<Bytes>>, X402Refusal> {
    let asked = request.accepted()?.network;
    if asked == network(hub.aid()) {
        return Ok(None);
    }
    let peers = hub.lock().federation.peers(Switch::Either);
    if peers.is_empty() {
        return Ok(None);
    }
    let refuse = |refusal, payment| Ok(Some(json_reply(&refused(&refusal, asked, payment))));
    let payment = &match Payment::decode(request) {
        Ok(payment) => payment,
        Err(refusal) => return refuse(refusal, None),
    };
    let checked = (payment.check_window_length()).and_then(|()| payment.check_terms(request));
    if let Err(refusal) = checked {
        return refuse(refusal, Some(payment));
    }
    let Some(ledger_hub) = peers.iter().find(|peer| network(&peer.aid) == asked) else {
        return Ok(None);
    };
    let remote = RemotePayment { hub, ledger_hub, payment, payee };
    match remote.forward(request).await {
        Ok(answer) => Ok(Some(json_reply(&answer))),
        Err(refusal) => refuse(refusal, Some(payment)),
    }
}

impl RemotePayment<'_> {
    async fn forward(&self, request: &X402Request) -> Result<Value, X402Refusal> {
        // The payer is not charged for credit that could not be issued here.
        self.hub.lock().check_room_for(self.payment)?;
        let outgoing =
            PeerRequest::json(Route::FedSettle, &request.for_peer()).answer_up_to(ANSWER_BYTES);
        let patience = self.hub.patience(Limit::SettleTimeoutMs);
        let reply = call_peer(self.hub, self.ledger_hub, outgoing, patience).await;
        let answer = read_verdict(reply)?;
        if answer["success"] != true {
            // FSET-14.
            return Ok(answer);
        }
        let extensions = &answer["extensions"];
        let receipt = extensions[RECEIPT_EXTENSION].as_str();
        let text = receipt.unwrap_or_default();
        Ok(match self.accept_receipt(text).await {
            Ok(is_new) => {
                let is_repeat = !is_new || extensions[REPLAYED_EXTENSION] == true;
                settled(self.payment, text, is_repeat)
            }
            Err(refusal) => {
                let mut answer =
                    refused(&refusal, &self.payment.order().network, Some(self.payment));
                if let Some(receipt) = receipt {
                    answer["extensions"][RECEIPT_EXTENSION] = receipt.into();
                }
                answer
            }
        })
    }

    /// FSET-15 to FSET-19. Says whether this call was the one that credited the payee.
    async fn accept_receipt(&self, receipt: &str) -> Result<bool, X402Refusal> {
        let signed = b64::decode_standard(receipt)
            .and_then(|bytes| Signed::<Receipt>::decode(&bytes))
            .map_err(|_| SettlementFailed.because("the payer's hub sent no receipt"))?;
        let (receipt, order) = (&signed.body, self.payment.order());
        let is_ours = *receipt.auth_id == *self.payment.id
            && receipt.payer == order.payer
            && receipt.network == order.network;
        SettlementFailed.unless(is_ours, "the receipt is for another payment")?;
        PayeeMismatch.unless(receipt.pay_to == order.pay_to, "the receipt pays another")?;
        InvalidAmount.unless(receipt.amount == order.amount, "the receipt's sum differs")?;
        let settled_at = unsigned(receipt.settled_at);
        let kel = peer_kel(self.hub, self.ledger_hub, signed.attribution.key_state_seq).await;
        let verifies = kel.is_some_and(|kel| signed.verify(&kel, settled_at).is_ok());
        SettlementPending.unless(verifies, "the receipt does not verify; send it again")?;
        self.credit(&mut self.hub.lock(), settled_at)
    }

    /// FSET-18, FSET-20 and FSET-22.
    fn credit(&self, state: &mut State, settled_at: u64) -> Result<bool, X402Refusal> {
        let (now, payment) = (state.now, self.payment);
        if state.money.debts.credited.contains(&payment.id) {
            return Ok(false);
        }
        let timely = now.saturating_sub(REMEMBERED_FOR)..=now.saturating_add(CLOCK_SKEW);
        let is_timely = timely.contains(&settled_at);
        SettlementFailed.unless(is_timely, "the receipt is too old, or from the future")?;
        let (money, movement) = (&mut state.money, payment.movement(now));
        (money.ledger.issue(self.payee, &movement)).ok_or_else(no_room)?;
        *money.debts.owed.entry(self.ledger_hub.aid.clone()).or_default() += movement.amount;
        money.debts.credited.insert(payment.id.clone());
        Ok(true)
    }
}

impl State {
    fn check_room_for(&self, payment: &Payment) -> Result<(), X402Refusal> {
        let (credited, ledger) = (&self.money.debts.credited, &self.money.ledger);
        let fits = credited.len() < MAX_ENTRIES && payment.order().amount <= ledger.room();
        let has_room = fits || credited.contains(&payment.id);
        has_room.then_some(()).ok_or_else(no_room)
    }
}

/// FSET-12 and FSET-13: the peer's body, if it states a success or a reason.
fn read_verdict(reply: Option<PeerResponse>) -> Result<Value, X402Refusal> {
    let pending = || SettlementPending.because("the payer's hub gave no verdict; send it again");
    let reply = reply.ok_or_else(pending)?;
    if reply.success().is_none() {
        let is_refused = BEFORE_THE_LEDGER.iter().any(|&reason| reply.is(reason));
        SettlementFailed.unless(!is_refused, "the payer's hub refused this hub")?;
        return Err(pending());
    }
    let has_verdict = |answer: &Value| {
        let reason = answer["errorReason"].as_str().unwrap_or_default();
        answer["success"] == true || (answer["success"] == false && !reason.is_empty())
    };
    Some(reply.json()).filter(has_verdict).ok_or_else(pending)
}

fn no_room() -> X402Refusal {
    SettlementFailed.because("this hub can take no more credit from its peers")
}
