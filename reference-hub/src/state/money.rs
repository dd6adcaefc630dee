//! The tables about credit. Those that stop a payment from counting twice refuse when they are
//! full, and forget nothing early.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::sync::Arc;

use super::epochs::Epochs;
use super::ledger::Ledger;
use crate::ids::Aid;
use crate::tables::{Expiring, PerAgent};

/// The CID of a payment authorization.
pub(crate) type AuthId = Arc<str>;

#[derive(Default)]
pub(crate) struct Money {
    pub(crate) ledger: Ledger,
    pub(crate) grants: Grants,
    pub(crate) settled: Expiring<AuthId, Settled>,
    /// The authorization that paid for each task of each payer (PAY-33).
    pub(crate) guards: Expiring<[u8; 32], AuthId>,
    /// The key state of each authorization that was shown while that key was current (PAY-32).
    pub(crate) presented: Expiring<AuthId, u64>,
    /// Kept for good (PAY-43).
    pub(crate) redemptions: BTreeMap<AuthId, Arc<Redemption>>,
    /// Those that an account's statement still lists, by `seq`.
    pub(crate) recent_redemptions: PerAgent<u64, Arc<Redemption>>,
    pub(crate) epochs: Epochs,
    /// Witnesses' attestations in base64url.
    pub(crate) attestations: BTreeMap<AttestedHead, String>,
    pub(crate) debts: Debts,
}

/// The admission list bounds `promised`, and the table of agents bounds `paid`.
#[derive(Default)]
pub(crate) struct Grants {
    /// Admission grants that wait for a registration.
    pub(crate) promised: BTreeMap<Aid, u64>,
    pub(crate) paid: BTreeSet<Aid>,
    pub(crate) trial_day: u64,
    /// Where each of that day's trials went.
    pub(crate) trial_clients: Vec<IpAddr>,
}

#[derive(Clone)]
pub(crate) struct Settled {
    pub(crate) at: u64,
    /// The hub's key state that signs the receipt, also after a rotation (PAY-30).
    pub(crate) hub_key_state: u64,
    /// The peer that asked for it.
    pub(crate) via: Option<Aid>,
}

pub(crate) struct Redemption {
    pub(crate) seq: u64,
    pub(crate) auth_id: AuthId,
    pub(crate) aid: Aid,
    pub(crate) amount: u64,
    pub(crate) reference: String,
    pub(crate) at: u64,
}

/// What a witness saw of the supply chain. The fields are in the order of the listing.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct AttestedHead {
    pub(crate) seq: u64,
    pub(crate) observed_at: i64,
    pub(crate) witness: String,
    pub(crate) head_id: String,
}

/// `due` is part of what was redeemed and `owed` of what was issued, so neither overflows.
#[derive(Default)]
pub(crate) struct Debts {
    /// By this hub, to each peer.
    pub(crate) due: BTreeMap<Aid, u64>,
    /// To this hub, by each peer.
    pub(crate) owed: BTreeMap<Aid, u64>,
    /// The authorizations on peers' ledgers whose payees were credited here, for good (FSET-20).
    pub(crate) credited: BTreeSet<AuthId>,
    /// The hashed ids of the discharges applied, for good.
    pub(crate) discharges: BTreeSet<[u8; 32]>,
}

impl Money {
    pub(super) fn expire(&mut self, now: u64) {
        self.ledger.entries.expire(now);
        self.settled.expire(now);
        self.guards.expire(now);
        self.presented.expire(now);
        self.recent_redemptions.expire(now);
    }
}
