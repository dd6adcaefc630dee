//! What a recipient takes from strangers (BOX-10).

use std::collections::BTreeMap;

use hubcheck_wire::registry::{Limit, Limits};

use super::mailboxes::Usage;
use crate::state::Aid;
use crate::tables::Meter;

const MAX_RAISED: usize = 1 << 20;
const LARGEST_COUNT: u64 = (1 << 31) - 1;
/// The byte share is counted in MiB where its bound is stated.
const LARGEST_BYTES: u64 = LARGEST_COUNT << 20;

#[derive(Clone, Copy, Default)]
pub(crate) struct StrangerQuota {
    pub(crate) first_contacts_per_minute: u64,
    pub(crate) stranger_envelopes: u64,
    pub(crate) stranger_bytes: u64,
}

/// The quotas that the operator has raised.
#[derive(Default)]
pub(crate) struct Quotas(BTreeMap<Aid, StrangerQuota>);

impl StrangerQuota {
    pub(crate) fn first_contacts(self, recipient: Aid) -> Meter {
        Meter::first_contacts(recipient, self.first_contacts_per_minute)
    }

    pub(super) fn share(self) -> Usage {
        Usage { rows: self.stranger_envelopes, bytes: self.stranger_bytes }
    }
}

impl Quotas {
    pub(super) fn of(&self, recipient: &str, limits: &Limits) -> StrangerQuota {
        let raised = self.0.get(recipient).copied().unwrap_or_default();
        let at_least = |limit, value| limits.get(limit).max(value);
        StrangerQuota {
            first_contacts_per_minute: at_least(
                Limit::FirstContactsPerMinute,
                raised.first_contacts_per_minute,
            ),
            stranger_envelopes: at_least(Limit::StrangerEnvelopes, raised.stranger_envelopes),
            stranger_bytes: at_least(Limit::StrangerBytes, raised.stranger_bytes),
        }
    }

    pub(crate) fn raise(
        &mut self,
        aid: Aid,
        quota: StrangerQuota,
        limits: &Limits,
    ) -> Result<(), String> {
        for (limit, value, largest) in [
            (Limit::FirstContactsPerMinute, quota.first_contacts_per_minute, LARGEST_COUNT),
            (Limit::StrangerEnvelopes, quota.stranger_envelopes, LARGEST_COUNT),
            (Limit::StrangerBytes, quota.stranger_bytes, LARGEST_BYTES),
        ] {
            let least = limits.get(limit);
            if value < least || value > largest.max(least) {
                return Err(format!("{limit} must be from the hub's own {least} up to {largest}"));
            }
        }
        if self.0.len() >= MAX_RAISED && !self.0.contains_key(&aid) {
            return Err(format!("{MAX_RAISED} quotas have been raised already"));
        }
        self.0.insert(aid, quota);
        Ok(())
    }

    pub(crate) fn remove(&mut self, aid: &str) {
        self.0.remove(aid);
    }
}
