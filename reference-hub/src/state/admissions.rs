//! Who may register, and who has signed up today (REG-20 to REG-25).

use std::collections::BTreeSet;

use hubcheck_common::operator::Admission;

use crate::ids::Aid;
use crate::tables::{Expiring, Network};

pub(crate) struct Admissions {
    pub(crate) mode: Admission,
    pub(crate) listed: BTreeSet<Aid>,
    pub(crate) window: Option<EnrolmentWindow>,
    /// Open sign-ups by UTC day and network.
    pub(crate) signups: Expiring<(u64, Network), u64>,
}

pub(crate) struct EnrolmentWindow {
    pub(crate) opens_at: u64,
    pub(crate) closes_at: u64,
    pub(crate) places: u64,
}

impl Admissions {
    pub(super) fn new(mode: Admission) -> Self {
        Self { mode, listed: BTreeSet::new(), window: None, signups: Expiring::default() }
    }

    pub(super) fn expire(&mut self, now: u64) {
        self.signups.expire(now);
        self.window.take_if(|window| window.closes_at <= now);
    }
}
