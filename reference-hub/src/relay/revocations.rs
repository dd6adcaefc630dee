//! Revoked capabilities, and `POST /mailbox/revoke`.

use std::collections::BTreeSet;

use hubcheck_wire::registry::{Bucket, Limit, Reason};
use hubcheck_wire::time::DAY;
use hubcheck_wire::{b64, json};
use serde::Deserialize;
use serde_json::json;

use crate::Hub;
use crate::auth::authenticate;
use crate::exchange::{Answer, Call, Refusal, json_reply};
use crate::state::{Aid, CapId};
use crate::tables::{Expiring, Holder, Table};

/// Over all owners. A revocation is never evicted, so further ones are refused.
const MAX_REVOCATIONS: usize = 1 << 22;
/// REVK-07.
const KEPT: u64 = 31 * DAY;
/// REVK-01 and REVK-02.
const IDS_PER_TOKEN: u64 = 100;
const MOST_IDS: usize = 1000;

pub(crate) struct Revocations {
    ids: Expiring<(Aid, CapId), ()>,
    by_owner: Table<Aid, BTreeSet<CapId>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RevokeRequest {
    cap_ids: Vec<String>,
}

pub(crate) async fn revoke(hub: &Hub, call: &mut Call<'_>) -> Answer {
    let signed = authenticate(hub, call).await?;
    let RevokeRequest { cap_ids } = json::decode(&signed.body)?;
    let ids = parse_ids(&cap_ids);

    let mut state = signed.lock(hub)?;
    let (now, most) = (state.now, state.limits.get(Limit::Revocations));
    let meter = state.meter(Bucket::Revoke, Holder::Signer(signed.aid.clone()));
    // A full bucket pays for any request, so that waiting always helps.
    let cost = (1 + (cap_ids.len() as u64).div_ceil(IDS_PER_TOKEN)).min(meter.burst().max(1));
    state.buckets.take(&meter, cost, now)?;
    let revocations = &mut state.relay.revocations;
    let revoked = revocations.add(&signed.aid, ids?, now, most)?;
    Ok(json_reply(&json!({"revoked": revoked, "total": revocations.total(&signed.aid)})))
}

/// REVK-02 and REVK-03.
fn parse_ids(texts: &[String]) -> Result<BTreeSet<CapId>, Refusal> {
    if !(1..=MOST_IDS).contains(&texts.len()) {
        return Err(Refusal::bad_request(format!("cap_ids must hold 1 to {MOST_IDS} ids")));
    }
    let ids: Result<_, _> = texts.iter().map(|text| b64::decode_array(text)).collect();
    ids.map_err(|_| Refusal::bad_request("an id in cap_ids is not 16 bytes of base64url"))
}

impl Revocations {
    pub(super) fn new() -> Self {
        Self { ids: Expiring::new(MAX_REVOCATIONS), by_owner: Table::default() }
    }

    pub(super) fn holds(&self, owner: &Aid, id: CapId) -> bool {
        self.by_owner.get(owner).is_some_and(|ids| ids.contains(&id))
    }

    pub(crate) fn total(&self, owner: &str) -> u64 {
        self.by_owner.get(owner).map_or(0, |ids| ids.len() as u64)
    }

    pub(crate) fn clear(&mut self, owner: &Aid) {
        for id in self.by_owner.swap_remove(owner).unwrap_or_default() {
            self.ids.remove(&(owner.clone(), id));
        }
    }

    pub(super) fn expire(&mut self, now: u64) {
        while let Some(((owner, id), ())) = self.ids.pop_due(now) {
            let held = self.by_owner.get_mut(&owner);
            if held.is_some_and(|ids| ids.remove(&id) && ids.is_empty()) {
                self.by_owner.swap_remove(&owner);
            }
        }
    }

    /// Adds all the new ids or none (REVK-04), and says how many were new.
    fn add(
        &mut self,
        owner: &Aid,
        mut ids: BTreeSet<CapId>,
        now: u64,
        most: u64,
    ) -> Result<usize, Refusal> {
        ids.retain(|&id| !self.holds(owner, id));
        if ids.is_empty() {
            return Ok(0);
        }
        let total = self.total(owner) + ids.len() as u64;
        if total > most || !self.ids.has_room_for(ids.len()) {
            return Err(Refusal::new(
                Reason::RevocationListFull,
                "There is no room for more revocations; start a new mailbox epoch, which voids \
                 every capability and empties the list.",
            ));
        }
        self.by_owner.entry(owner.clone()).or_default().extend(&ids);
        for &id in &ids {
            self.ids.insert((owner.clone(), id), (), now.saturating_add(KEPT));
        }
        Ok(ids.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ids(tags: &[u8]) -> BTreeSet<CapId> {
        tags.iter().map(|&tag| [tag; 16]).collect()
    }

    #[test]
    fn a_full_hub_refuses_instead_of_forgetting_a_revocation() {
        let mut list = Revocations { ids: Expiring::new(3), by_owner: Table::default() };
        let (a, b) = (Aid::from("a"), Aid::from("b"));
        assert_eq!(list.add(&a, ids(&[0, 255]), 0, 10).unwrap(), 2);
        let refusal = list.add(&b, ids(&[0, 1]), 0, 10).unwrap_err();
        assert_eq!(refusal.reason, Reason::RevocationListFull);
        assert_eq!(list.add(&b, ids(&[0]), 0, 10).unwrap(), 1);
        assert!(list.holds(&a, [0; 16]));

        list.clear(&a);
        assert_eq!((list.ids.len(), list.total(&a), list.total(&b)), (1, 0, 1));
        list.expire(KEPT);
        assert!(list.by_owner.is_empty());
    }
}
