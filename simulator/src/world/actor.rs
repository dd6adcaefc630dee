//! An agent with what it remembers.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet};

use hubcheck_client::{Agent, Entropy, Error, Parcel, Payment, Reply, Request};
use hubcheck_wire::access::Capability;
use hubcheck_wire::dack::AckKey;
use hubcheck_wire::identity::Identity;
use hubcheck_wire::keyset::KeySet;
use hubcheck_wire::notice::Notice;
use hubcheck_wire::registry::Route;
use hubcheck_wire::seal::Credentials;

use crate::history::{Account, CapId, LetterId, OrderId};
use crate::schedule::{AgentId, HubId};

pub(super) struct Actor {
    pub agent: Agent,
    pub account: Account,
    pub entropy: Entropy,
    /// The hubs that it has left. It does not return.
    pub past_homes: BTreeSet<HubId>,
    /// The hub's latest word on its keys.
    notice: Option<Notice>,
    /// Made of that when it first writes.
    credentials: OnceCell<Credentials>,
    /// When its directory entry last changed, by its hub's clock.
    pub published_at: u64,
    /// Whether it has done so since the set-up.
    pub entry_has_changed: bool,
    /// The step of the history in which it last acted.
    pub last_step: usize,
    /// The `seq` of its card, if it has one.
    pub card: Option<u64>,
    pub quota_raised: bool,
    pub memory: RefCell<Memory>,
}

#[derive(Default)]
pub(super) struct Memory {
    pub addresses: BTreeMap<AgentId, Address>,
    /// What others have granted it.
    pub held: BTreeMap<AgentId, Capability>,
    /// What it has granted others.
    pub granted: BTreeMap<AgentId, Vec<CapId>>,
    pub unanswered: BTreeMap<LetterId, Outgoing>,
    pub unconfirmed: BTreeMap<LetterId, Tracked>,
    pub pending: BTreeMap<OrderId, Payment>,
    /// The last agent that it wrote to.
    pub correspondent: Option<AgentId>,
    /// The highest mailbox id that it has paged past.
    pub cursor: u64,
    /// Its latest signed request that was accepted.
    pub last_signed: Option<Request>,
    /// The updates that it has offered in the present step.
    pub offered: Versions,
    /// What the latest winners among those have replaced or beaten.
    pub outdated: Versions,
}

#[derive(Clone, Default)]
pub(super) struct Versions {
    pub histories: Vec<Identity>,
    pub key_sets: Vec<KeySet>,
}

/// What a directory entry says about where and how to write.
#[derive(Clone, Copy)]
pub(super) struct Address {
    pub account: Account,
    pub key: [u8; 32],
}

/// A sealed letter that may have to be sent again.
#[derive(Clone)]
pub(super) struct Outgoing {
    pub parcel: Parcel,
    pub to: Account,
    pub in_session: bool,
    pub ack_key: AckKey,
}

/// An accepted letter whose confirmation is awaited.
#[derive(Clone)]
pub(super) struct Tracked {
    pub rid: String,
    pub home: HubId,
    pub ack_key: AckKey,
}

impl Actor {
    pub fn new(agent: Agent, account: Account, entropy: Entropy) -> Self {
        let published_at = agent.hub().clock().now_ms();
        let (past_homes, notice, credentials, card, quota_raised, memory) = Default::default();
        Self {
            agent,
            account,
            entropy,
            past_homes,
            notice,
            credentials,
            published_at,
            entry_has_changed: false,
            last_step: 0,
            card,
            quota_raised,
            memory,
        }
    }

    pub fn hub(&self) -> HubId {
        self.account.hub
    }

    pub fn knows(&self, other: AgentId) -> bool {
        self.memory.borrow().addresses.contains_key(&other)
    }

    pub fn address_of(&self, other: AgentId) -> Option<Address> {
        self.memory.borrow().addresses.get(&other).copied()
    }

    /// Takes the witness notice of `reply` for the messages that follow.
    pub fn note_publication(&mut self, reply: &Reply) {
        let notice = reply.binary("/key_state_notice").ok().and_then(|it| Notice::decode(&it).ok());
        (self.notice, self.credentials) = (notice, OnceCell::new());
        self.published_at = self.agent.hub().clock().now_ms();
    }

    /// What its messages carry so that their readers can tell who wrote them.
    pub fn credentials(&self) -> Option<Credentials> {
        let (notice, agent) = (self.notice.as_ref()?, &self.agent);
        let made = || Credentials::new(&agent.identity, notice, agent.key_set());
        Some(self.credentials.get_or_init(made).clone())
    }

    pub async fn balance(&self) -> Result<(Reply, i64), Error> {
        let reply = self.agent.call(self.agent.signed(Route::Balance)).await?;
        let credits = reply["credits"].as_i64();
        let credits = credits.ok_or_else(|| reply.lacks("a whole number of credits"))?;
        Ok((reply, credits))
    }
}

impl Memory {
    /// Drops what means nothing at another hub.
    pub fn forget_home(&mut self) {
        (self.granted, self.cursor, self.last_signed, self.outdated) = Default::default();
    }
}
