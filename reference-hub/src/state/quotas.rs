//! What a recipient takes from strangers (BOX-10).

use std::collections::BTreeMap;

use hubcheck_wire::registry::{Limit, Limits};

use super::mailboxes::Usage;
use crate::ids::Aid;
use crate::tables::MAX_RECORDS;

const LARGEST_COUNT: u64 = (1 << 31) - 1;
/// The byte share is counted in MiB where its bound is stated.
const LARGEST_BYTES: u64 = LARGEST_COUNT << 20;

#[derive(Clone, Copy, Default)]
pub(crate) struct StrangerQuota {
    pub(crate) first_contacts_per_minute: u64,
    /// How much of the mailbox strangers may fill.
    pub(crate) share: Usage,
}

/// The quotas that the operator has raised.
#[derive(Default)]
pub(crate) struct Quotas(BTreeMap<Aid, StrangerQuota>);

impl Quotas {
    pub(crate) fn of(&self, recipient: &str, limits: &Limits) -> StrangerQuota {
        let raised = self.0.get(recipient).copied().unwrap_or_default();
        let at_least = |limit, value| limits.get(limit).max(value);
        let first_contacts_per_minute =
            at_least(Limit::FirstContactsPerMinute, raised.first_contacts_per_minute);
        let envelopes = at_least(Limit::StrangerEnvelopes, raised.share.envelopes);
        let bytes = at_least(Limit::StrangerBytes, raised.share.bytes);
        StrangerQuota { first_contacts_per_minute, share: Usage { envelopes, bytes } }
    }

    pub(crate) fn raise(
        &mut self,
        aid: Aid,
        quota: StrangerQuota,
        limits: &Limits,
    ) -> Result<(), String> {
        for (limit, value, largest) in [
            (Limit::FirstContactsPerMinute, quota.first_contacts_per_minute, LARGEST_COUNT),
            (Limit::StrangerEnvelopes, quota.share.envelopes, LARGEST_COUNT),
            (Limit::StrangerBytes, quota.share.bytes, LARGEST_BYTES),
        ] {
            let least = limits.get(limit);
            if value < least || value > largest.max(least) {
                return Err(format!("{limit} must be from the hub's own {least} up to {largest}"));
            }
        }
        if self.0.len() >= MAX_RECORDS && !self.0.contains_key(&aid) {
            return Err(format!("{MAX_RECORDS} quotas have been raised already"));
        }
        self.0.insert(aid, quota);
        Ok(())
    }

    pub(crate) fn remove(&mut self, aid: &str) {
        self.0.remove(aid);
    }
}
