//! What hubs owe each other, and its discharge (FCLR-01 to FCLR-06).

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use hubcheck_client::Request;
use hubcheck_client::operator::OperatorError;
use hubcheck_wire::hash::sha256;
use hubcheck_wire::payment::{MOST_CREDITS, Receipt, network};
use hubcheck_wire::registry::{Reason, Route};
use hubcheck_wire::signed::{Signed, Statement};
use hubcheck_wire::{b64, cid, json};
use rand::RngExt;
use serde::Deserialize;
use serde_json::json;

use super::payment::{signed, unsigned};
use super::settlements::MAX_SETTLEMENTS;
use crate::Hub;
use crate::exchange::{Answer, Call, Refusal, json_reply};
use crate::federation::{Link, Switch, authenticate_peer, call_peer, peer_kel};
use crate::state::Aid;

/// FCLR-05.
const PATIENCE: Duration = Duration::from_secs(30);
const ANSWER_BYTES: usize = 64 << 10;

/// `due` is part of what was redeemed and `owed` of what was issued, so neither overflows.
#[derive(Default)]
pub(super) struct Debts {
    /// By this hub, to each peer.
    pub(super) due: BTreeMap<Aid, u64>,
    /// To this hub, by each peer.
    pub(super) owed: BTreeMap<Aid, u64>,
    /// The authorizations on peers' ledgers whose payees were credited here, for good (FSET-20).
    pub(super) credited: BTreeSet<Arc<str>>,
    /// The hashed ids of the discharges applied, for good.
    applied: BTreeSet<[u8; 32]>,
}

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
    let (creditor, statement) = draw_up(hub, peer, amount).map_err(OperatorError::Refused)?;
    let receipt = b64::encode(statement.sign(hub.identity()).encode());
    let request = Request::to(Route::FedClear)
        .json(json!({"peer_aid": hub.aid(), "receipt": receipt}))
        .answer_up_to(ANSWER_BYTES);
    match call_peer(hub, &creditor, request, PATIENCE).await {
        Some(reply) if reply.is_ok() && reply["peer"] == hub.aid() => {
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

fn draw_up(hub: &Hub, peer: &str, amount: u64) -> Result<(Link, Receipt), String> {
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
async fn read_statement(hub: &Hub, peer: &Link, request: ClearRequest) -> Result<Receipt, Refusal> {
    if *request.peer_aid != *peer.aid {
        return Err(Refusal::bad_request("peer_aid is not the signer"));
    }
    let statement = b64::decode(&request.receipt)
        .and_then(|bytes| Signed::<Receipt>::decode(&bytes))
        .map_err(|_| Refusal::bad_request("receipt is no signed receipt in base64url"))?;
    let body = &statement.body;
    if !(1..=MOST_CREDITS).contains(&body.amount) {
        return Err(Refusal::bad_request("the amount is not 1 to 2^63 - 1"));
    }
    if *body.payer != *peer.aid || body.pay_to != hub.aid() {
        return Err(Refusal::bad_request("the signer does not pay this hub"));
    }
    let kel = peer_kel(hub, peer, statement.attribution.key_state_seq).await;
    if kel.is_none_or(|kel| statement.verify(&kel, unsigned(body.settled_at)).is_err()) {
        return Err(Refusal::bad_request("the receipt's signature fails"));
    }
    Ok(statement.body)
}

impl Debts {
    pub(super) fn add_due(&mut self, peer: &Aid, amount: u64) {
        raise(&mut self.due, peer, amount);
    }

    pub(super) fn add_owed(&mut self, peer: &Aid, amount: u64) {
        raise(&mut self.owed, peer, amount);
    }

    /// FCLR-02 to FCLR-04. Says what the peer still owes.
    fn apply(&mut self, peer: &Aid, statement: &Receipt) -> Result<u64, Refusal> {
        let owed = self.owed.get(peer).copied().unwrap_or_default();
        let id = sha256(&[statement.auth_id.as_bytes()]);
        if self.applied.contains(&id) {
            return Ok(owed);
        }
        let left = owed.checked_sub(statement.amount);
        let left = left.ok_or_else(|| Refusal::bad_request("it discharges more than is owed"))?;
        if self.applied.len() >= MAX_SETTLEMENTS {
            let sentence = "This hub remembers all the discharges it can; ask its operator.";
            return Err(Refusal::new(Reason::Internal, sentence));
        }
        self.applied.insert(id);
        self.owed.insert(peer.clone(), left);
        Ok(left)
    }
}

fn raise(debts: &mut BTreeMap<Aid, u64>, peer: &Aid, amount: u64) {
    let debt = debts.entry(peer.clone()).or_default();
    *debt = debt.saturating_add(amount);
}
