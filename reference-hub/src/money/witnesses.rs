//! Witnesses' statements about the head of the supply chain (WIT-01 to WIT-05).

use std::collections::BTreeSet;

use hubcheck_wire::signed::Signed;
use hubcheck_wire::supply::HeadAttestation;
use hubcheck_wire::time::SECOND;
use hubcheck_wire::{b64, json};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::payment::unsigned;
use crate::Hub;
use crate::exchange::{Answer, Call, Refusal, ensure_form, json_reply};
use crate::state::State;
use crate::state::money::AttestedHead;
use crate::state::peers::Switch;

/// WIT-03.
const LONGEST_PAGE: usize = 100;
/// Anyone may post one. Past this, the one that is last in the listing is dropped.
const MAX_ATTESTATIONS: usize = 1 << 12;
const NOTE: &str = "The hub stores attestations as they come and vouches for none of them.";
const HOW_TO_VERIFY: &str = "Verify each attestation under its witness's key history, and \
                             compare its head_id with the record at that seq in /x402/issuance.";

#[derive(Default, Deserialize)]
#[serde(default)]
struct WitnessRequest {
    attestation: String,
}

/// `POST /x402/witness`. Readers verify the signature; the hub does not (WIT-02).
pub(crate) async fn witness(hub: &Hub, call: &mut Call<'_>) -> Answer {
    let WitnessRequest { attestation } = json::decode(&call.read_body().await?)?;
    let Signed { body, attribution } = b64::decode(&attestation)
        .and_then(|bytes| Signed::<HeadAttestation>::decode(&bytes))
        .map_err(|_| Refusal::bad_request("attestation is no head attestation in base64url"))?;
    ensure_form(body.chain == hub.aid(), "it attests another hub's chain")?;
    let witness = attribution.signer;
    let answer = json!({"status": "stored", "witness": witness, "seq": body.seq, "note": NOTE});
    let seen = AttestedHead {
        seq: body.seq,
        observed_at: body.observed_at,
        witness,
        head_id: body.head_id,
    };
    let held = &mut hub.lock().money.attestations;
    held.entry(seen).or_insert(attestation);
    if held.len() > MAX_ATTESTATIONS {
        held.pop_first();
    }
    Ok(json_reply(&answer))
}

/// `GET /x402/witnesses`.
pub(crate) fn witnesses(hub: &Hub) -> Answer {
    let state = hub.lock();
    let held = &state.money.attestations;
    let entry = |(seen, attestation): (&AttestedHead, _)| {
        json!({
            "witness_aid": seen.witness,
            "chain_did": hub.aid(),
            "seq": seen.seq,
            "head_id": seen.head_id,
            "observed_at": seen.observed_at,
            "attestation": attestation,
        })
    };
    let attestations: Value = held.iter().rev().take(LONGEST_PAGE).map(entry).collect();
    let signers: BTreeSet<_> = held.keys().map(|it| it.witness.as_str()).collect();
    let peers = state.federation.peers(Switch::Either);
    let endpoints: Map<_, _> = (peers.iter())
        .filter(|peer| signers.contains(&*peer.aid))
        .map(|peer| (peer.aid.to_string(), json!(peer.endpoint)))
        .collect();
    Ok(json_reply(&json!({
        "chain_did": hub.aid(),
        "attestations": attestations,
        "health": health(hub, &state, &signers),
        "witness_endpoints": endpoints,
        "verify": HOW_TO_VERIFY,
        "note": NOTE,
    })))
}

/// WIT-04 and WIT-05.
fn health(hub: &Hub, state: &State, signers: &BTreeSet<&str>) -> Value {
    let (held, now) = (&state.money.attestations, state.now);
    let head = state.money.epochs.chain.last().map(|head| head.seq);
    let attested = held.keys().next_back().map(|seen| seen.seq);
    let unwitnessed = match (head, attested) {
        (Some(head), Some(attested)) => head.saturating_sub(attested),
        (Some(head), None) => head + 1,
        (None, _) => 0,
    };
    let mut health = json!({
        "chain_did": hub.aid(),
        "witnesses": signers.len(),
        "attestations": held.len(),
        "latest_seq": attested.unwrap_or_default(),
        "unwitnessed_records": unwitnessed,
        "head_seq": head.unwrap_or_default(),
        "has_head": head.is_some(),
        "rolled_back": head < attested,
    });
    let times = held.keys().map(|seen| unsigned(seen.observed_at));
    if let Some(latest) = times.max().filter(|&latest| latest > 0) {
        health["latest_at"] = latest.into();
        if let stale @ 1.. = now.saturating_sub(latest) / SECOND {
            health["stale_seconds"] = stale.into();
        }
    }
    if !signers.is_empty() {
        health["witness_aids"] = json!(signers);
    }
    health
}
