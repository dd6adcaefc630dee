//! What survives a restart, and what is lost (LIFE-01 to LIFE-05).
//!
//! A field that is taken from `self` belongs on a real hub's disk. Every field is named, so a new
//! one does not compile until it has been sorted. The hub's identity survives too.
//!
//! Whatever a handler changes under one hold of the lock is one transaction (LIFE-04).

use rand::RngExt;

use super::admissions::Admissions;
use super::agents::Agents;
use super::money::{Grants, Money};
use super::peers::{Federation, PeerRecord};
use super::relay::Relay;
use super::replay::Replay;
use super::{Secrets, State};
use crate::config::HubConfig;

impl State {
    /// Leaves nothing behind, not even a peer to call.
    pub(crate) fn take(&mut self, config: &HubConfig) -> Self {
        let empty = Self::new(self.now, config, self.rng.clone());
        std::mem::replace(self, Self { federation: Federation::default(), ..empty })
    }

    pub(crate) fn after_restart(mut self) -> Self {
        Self {
            // Survives.
            admissions: self.admissions.after_restart(),
            agents: self.agents.after_restart(),
            relay: self.relay.after_restart(),
            money: self.money.after_restart(),
            federation: self.federation.after_restart(),
            directory: self.directory,
            reviews: self.reviews,
            secrets: Secrets {
                reviewer_tags: self.secrets.reviewer_tags,
                // Lost (POW-03).
                pow_seeds: self.rng.random(),
                box_nonces: self.rng.random(),
            },
            // Lost.
            buckets: Default::default(),
            fail_next: false,
            // The used signing times are lost, so all up to now are refused (LIFE-02, AUTH-22).
            // This restart takes no time, and a real one would have ended this millisecond.
            replay: Replay::starting_at(self.now.saturating_add(1)),
            // Given to a hub at each start.
            now: self.now,
            limits: self.limits,
            rng: self.rng,
        }
    }
}

impl Admissions {
    fn after_restart(self) -> Self {
        Self {
            // Survives.
            mode: self.mode,
            listed: self.listed,
            window: self.window,
            // Lost (REG-25).
            signups: Default::default(),
        }
    }
}

impl Agents {
    /// All survives but the cache of notices, so none outlasts the hub's key (LIFE-06).
    fn after_restart(self) -> Self {
        self.iter().for_each(|agent| drop(agent.last_notice.take()));
        Self { registered: self.registered, tombstones: self.tombstones }
    }
}

impl Relay {
    fn after_restart(self) -> Self {
        Self {
            // Survives (BOX-12), with the last id that was given out (LIFE-03).
            mailboxes: self.mailboxes,
            queueings: self.queueings,
            confirmations: self.confirmations,
            revocations: self.revocations,
            quotas: self.quotas,
            // Lost (SESS-09).
            sessions: Default::default(),
            opened: Default::default(),
            verified_caps: Default::default(),
        }
    }
}

impl Money {
    fn after_restart(self) -> Self {
        Self {
            // Survives.
            ledger: self.ledger,
            settled: self.settled,
            guards: self.guards,
            presented: self.presented,
            redemptions: self.redemptions,
            recent_redemptions: self.recent_redemptions,
            epochs: self.epochs,
            attestations: self.attestations,
            debts: self.debts,
            grants: Grants {
                promised: self.grants.promised,
                paid: self.grants.paid,
                // Lost (PAY-49).
                trial_day: 0,
                trial_clients: Vec::new(),
            },
        }
    }
}

impl Federation {
    fn after_restart(self) -> Self {
        Self {
            // Given to a hub at each start.
            delivery: self.delivery,
            discovery: self.discovery,
            records: self.records.into_iter().map(PeerRecord::after_restart).collect(),
            // Lost.
            held_bodies: Vec::new(),
            homes: Default::default(),
            refused_caps: Default::default(),
        }
    }
}

impl PeerRecord {
    fn after_restart(self) -> Self {
        Self {
            // Survives (PEER-15, FSYNC-08).
            kel: self.kel,
            cursors: self.cursors,
            // Given to a hub at each start.
            address: self.address,
            // A real hub needs no record of this, as its clock moves on meanwhile (PEER-17).
            signed_at: self.signed_at,
            // Lost, so the history is read again (PEER-13).
            fetched_at: None,
            paused_at: None,
            max_bits: None,
        }
    }
}
