//! What hubs owe each other, and its discharge (FCLR-01 to FCLR-06).

use std::time::Duration;

use hubcheck_common::operator::OperatorError;
use hubcheck_wire::hash::sha256;
use hubcheck_wire::payment::{MOST_CREDITS, Receipt, network};
use hubcheck_wire::registry::{Reason, Route};
use hubcheck_wire::signed::{Signed, Statement};
use hubcheck_wire::{b64, cid, json};
use rand::RngExt;
use serde::Deserialize;
use serde_json::json;

use super::payment::{signed, unsigned};
use crate::Hub;
use crate::exchange::{Answer, Call, Refusal, ensure_form, json_reply};
use crate::federation::{PeerRequest, authenticate_peer, call_peer, peer_kel};
use crate::ids::Aid;
use crate::state::money::Debts;
use crate::state::peers::{PeerAddress, Switch};
use crate::tables::MAX_ENTRIES;

/// FCLR-05.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Default, Deserialize)]
#[serde(default)]
struct ClearRequest {
    peer_aid: String,
    receipt: String,
}

/// `POST /fed/v3/clear`.
pub(crate) async fn clear(hub: &Hub, call: &mut Call<'_>) -> Answer {
    let from = authenticate_peer(hub, call).await?;
    let statement = read_statement(hub, &from.peer, json::decode(&from.body)?).await?;
    let owed = hub.lock().money.debts.apply(&from.peer.aid, &statement)?;
    Ok(json_reply(&json!({"peer": from.peer.aid, "owed": owed})))
}

/// The operator's action. Each call is a discharge of its own, never a retry (FCLR-06).
pub(crate) async fn clear_debt(hub: &Hub, peer: &str, amount: u64) -> Result<(), OperatorError> {
    let (creditor, statement) = new_discharge(hub, peer, amount).map_err(OperatorError::Refused)?;
    let receipt = b64::encode(statement.sign(hub.identity()).encode());
    let request =
        PeerRequest::json(Route::FedClear, &json!({"peer_aid": hub.aid(), "receipt": receipt}));
    match call_peer(hub, &creditor, request, PATIENCE).await {
        Some(reply) if reply.success().is_some() && reply.json()["peer"] == hub.aid() => {
            if let Some(due) = hub.lock().money.debts.due.get_mut(peer) {
                *due = due.saturating_sub(amount);
            }
            Ok(())
        }
        Some(reply) => Err(OperatorError::Refused(format!(
            "the peer did not accept the discharge; it answered {}",
            reply.status()
        ))),
        None => Err(OperatorError::Failed(
            "the peer gave no answer, and may have applied the discharge".to_owned(),
        )),
    }
}

fn new_discharge(hub: &Hub, peer: &str, amount: u64) -> Result<(PeerAddress, Receipt), String> {
    let state = &mut *hub.lock();
    let creditor = state.federation.peer(peer, Switch::Either);
    let creditor = creditor.ok_or("peer is not in the peer table")?;
    let due = state.money.debts.due.get(peer).copied().unwrap_or_default();
    if !(1..=due).contains(&amount) {
        return Err(format!("a discharge is at least 1 credit, and {due} are due to this peer"));
    }
    let statement = Receipt {
        auth_id: cid::of(&state.rng.random::<[u8; 32]>()),
        payer: hub.aid().to_owned(),
        pay_to: peer.to_owned(),
        amount,
        network: network(hub.aid()),
        settled_at: signed(state.now),
    };
    Ok((creditor, statement))
}

/// FCLR-01.
async fn read_statement(
    hub: &Hub,
    peer: &PeerAddress,
    request: ClearRequest,
) -> Result<Receipt, Refusal> {
    ensure_form(*request.peer_aid == *peer.aid, "peer_aid is not the signer")?;
    let statement = b64::decode(&request.receipt)
        .and_then(|bytes| Signed::<Receipt>::decode(&bytes))
        .map_err(|_| Refusal::bad_request("receipt is no signed receipt in base64url"))?;
    let body = &statement.body;
    ensure_form((1..=MOST_CREDITS).contains(&body.amount), "the amount is not 1 to 2^63 - 1")?;
    let pays_this_hub = *body.payer == *peer.aid && body.pay_to == hub.aid();
    ensure_form(pays_this_hub, "the signer does not pay this hub")?;
    let kel = peer_kel(hub, peer, statement.attribution.key_state_seq).await;
    let verifies = kel.is_some_and(|kel| statement.verify(&kel, unsigned(body.settled_at)).is_ok());
    ensure_form(verifies, "the receipt's signature fails")?;
    Ok(statement.body)
}

impl Debts {
    /// FCLR-02 to FCLR-04. Says what the peer still owes.
    fn apply(&mut self, peer: &Aid, statement: &Receipt) -> Result<u64, Refusal> {
        let owed = self.owed.get(peer).copied().unwrap_or_default();
        let id = sha256(&[statement.auth_id.as_bytes()]);
        if self.discharges.contains(&id) {
            return Ok(owed);
        }
        let left = owed.checked_sub(statement.amount);
        let left = left.ok_or_else(|| Refusal::bad_request("it discharges more than is owed"))?;
        if self.discharges.len() >= MAX_ENTRIES {
            return Err(Refusal::naming(Reason::Internal, "it holds all the discharges it can"));
        }
        self.discharges.insert(id);
        self.owed.insert(peer.clone(), left);
        Ok(left)
    }
}
