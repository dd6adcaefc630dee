//! `POST /mailbox/revoke`.

use std::collections::BTreeSet;

use hubcheck_wire::registry::bound::MAILBOX_REVOKE_CAP_IDS_MAX_ITEMS as MOST_IDS;
use hubcheck_wire::registry::constant::REVOCATION_LIFETIME_MS;
use hubcheck_wire::registry::{Bucket, Limit, Reason};
use hubcheck_wire::{b64, json};
use serde::Deserialize;
use serde_json::json;

use crate::Hub;
use crate::auth::authenticate;
use crate::exchange::{Answer, Call, Refusal, ensure, ensure_form, json_reply};
use crate::ids::CapId;
use crate::tables::BucketOwner;

/// REVK-01.
const IDS_PER_TOKEN: u64 = 100;

#[derive(Default, Deserialize)]
#[serde(default)]
struct RevokeRequest {
    cap_ids: Vec<String>,
}

pub(crate) async fn revoke(hub: &Hub, call: &mut Call<'_>) -> Answer {
    let signed = authenticate(hub, call).await?;
    let RevokeRequest { cap_ids } = json::decode(&signed.body)?;
    let (owner, state) = (&signed.aid, &mut *signed.lock(hub)?);
    let bucket = state.bucket(Bucket::Revoke, BucketOwner::Signer(owner.clone()));
    // A full bucket pays for any request, so that waiting always helps.
    let cost = (1 + (cap_ids.len() as u64).div_ceil(IDS_PER_TOKEN)).min(bucket.burst.max(1));
    state.buckets.take(&bucket, cost, state.now)?;
    let mut ids = parse_ids(&cap_ids)?;

    // REVK-04: all the new ids are stored or none. No revocation is ever evicted for another.
    let revocations = &mut state.relay.revocations;
    ids.retain(|id| !revocations.of(owner).contains_key(id));
    let total = (revocations.of(owner).len() + ids.len()) as u64;
    let fits = total <= state.limits.get(Limit::Revocations) && revocations.has_room_for(ids.len());
    ensure(fits || ids.is_empty(), Reason::RevocationListFull)?;
    for &id in &ids {
        revocations.insert(owner, id, (), state.now.saturating_add(REVOCATION_LIFETIME_MS));
    }
    Ok(json_reply(&json!({"revoked": ids.len(), "total": total})))
}

/// REVK-02 and REVK-03.
fn parse_ids(texts: &[String]) -> Result<BTreeSet<CapId>, Refusal> {
    let is_in_range = (1..=MOST_IDS).contains(&texts.len());
    ensure_form(is_in_range, format_args!("cap_ids must hold 1 to {MOST_IDS} ids"))?;
    let ids: Result<_, _> = texts.iter().map(|text| b64::decode_array(text)).collect();
    ids.map_err(|_| Refusal::bad_request("an id in cap_ids is not 16 bytes of base64url"))
}
