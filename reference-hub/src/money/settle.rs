//! The x402 facilitator: `supported`, `verify` and `settle`, for a merchant or for a peer.

use bytes::Bytes;
use http::Response;
use hubcheck_wire::payment::{RECEIPT_EXTENSION, SCHEME, X402_VERSION, network};
use hubcheck_wire::registry::Route;
use serde_json::json;

use super::entry_hub;
use super::payment::{Payment, check_network};
use super::settlements::Destination;
use super::x402::X402Reason::*;
use super::x402::{X402Refusal, X402Request, refused, settled};
use crate::Hub;
use crate::exchange::{Answer, Call, json_reply};
use crate::federation::authenticate_peer;
use crate::ids::Aid;
use crate::state::peers::Switch;

/// `GET /x402/supported` (PAY-06, FSET-01).
pub(crate) fn supported(hub: &Hub, call: &Call<'_>) -> Answer {
    let peers = hub.lock().federation.peers(Switch::Either);
    let peers = peers.iter().map(|peer| (&*peer.aid, &*peer.endpoint));
    let origin = hub.url_for(call);
    let (mut kinds, mut signers, mut histories) = (Vec::new(), json!({}), json!({}));
    for (aid, origin) in std::iter::once((hub.aid(), &*origin)).chain(peers) {
        kinds.push(json!({"x402Version": X402_VERSION, "scheme": SCHEME, "network": network(aid)}));
        signers[network(aid)] = json!([aid]);
        histories[aid] = format!("{origin}{}", Route::HubIdentity.path()).into();
    }
    Ok(json_reply(&json!({
        "kinds": kinds,
        "extensions": [RECEIPT_EXTENSION],
        "signers": signers,
        "anet.signer_kel": histories,
    })))
}

/// `POST /x402/verify`. It never asks a peer (FSET-04).
pub(crate) async fn verify(hub: &Hub, call: &mut Call<'_>) -> Response<Bytes> {
    let opened = X402Request::read(call).await.and_then(|request| {
        local_payee(hub, &request)?;
        check_network(hub, request.accepted()?.network)?;
        Ok((Payment::on_own_ledger(hub, &request)?, request))
    });
    let (payment, request) = match opened {
        Ok(opened) => opened,
        Err(refusal) => {
            return refusal.reply(&json!({"isValid": false, "invalidReason": refusal.reason}));
        }
    };
    let verdict = (payment.authenticate(hub))
        .and_then(|_| payment.check_terms(&request))
        .and_then(|()| hub.lock().check_spendable(&payment));
    let mut answer = json!({"isValid": verdict.is_ok(), "payer": payment.order().payer});
    if let Err(refusal) = verdict {
        answer["invalidReason"] = json!(refusal.reason);
    }
    json_reply(&answer)
}

/// `POST /x402/settle`.
pub(crate) async fn settle(hub: &Hub, call: &mut Call<'_>) -> Response<Bytes> {
    let answer = async {
        let request = X402Request::read(call).await?;
        let payee = local_payee(hub, &request)?;
        match entry_hub::settle_elsewhere(hub, &request, &payee).await? {
            Some(answer) => Ok(answer),
            None => settle_here(hub, &request, Destination::Agent(&payee)),
        }
    };
    let answer = answer.await;
    answer.unwrap_or_else(|refusal| refusal.reply(&refused(&refusal, &network(hub.aid()), None)))
}

/// `POST /fed/v3/settle`: this hub holds the payer's account (FSET-06 to FSET-11).
pub(crate) async fn settle_for_peer(hub: &Hub, call: &mut Call<'_>) -> Answer {
    let from = authenticate_peer(hub, call).await?;
    let answer = X402Request::decode(&from.body).and_then(|request| {
        let payee = request.required()?.pay_to;
        request.accepted()?;
        let is_a_hub = payee == hub.aid() || *payee == *from.peer.aid;
        let is_elsewhere = !is_a_hub && hub.lock().agents.get(payee).is_none();
        PayeeMismatch.unless(is_elsewhere, "the payee is no agent of the calling hub")?;
        settle_here(hub, &request, Destination::Peer(&from.peer.aid))
    });
    Ok(answer.unwrap_or_else(|refusal| json_reply(&refused(&refusal, &network(hub.aid()), None))))
}

/// PAY-11 to PAY-14.
fn local_payee(hub: &Hub, request: &X402Request) -> Result<Aid, X402Refusal> {
    request.accepted()?;
    let payee = request.required()?.pay_to;
    PayeeMismatch.unless(payee != hub.aid(), "the hub is paid at /x402/redeem")?;
    let local = hub.lock().agents.get(payee).map(|agent| agent.aid.clone());
    local.ok_or_else(|| PayeeNotLocal.because("the payee is not registered here"))
}

/// Settles on this hub's own ledger. An error is a refusal that cannot name the payment (PAY-10).
fn settle_here(
    hub: &Hub,
    request: &X402Request,
    to: Destination,
) -> Result<Response<Bytes>, X402Refusal> {
    let payment = Payment::on_own_ledger(hub, request)?;
    let outcome = payment.authenticate(hub).and_then(|payer| {
        payment.check_terms(request)?;
        hub.lock().settle(&payment, &payer, to, hub.identity().seq())
    });
    Ok(json_reply(&match outcome {
        Ok(outcome) => {
            let receipt = payment.receipt(hub, &outcome.record);
            settled(&payment, &receipt, outcome.is_repeat)
        }
        Err(refusal) => refused(&refusal, &network(hub.aid()), Some(&payment)),
    }))
}
