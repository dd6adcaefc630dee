//! An agent with what it remembers.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use hubcheck_client::{Agent, Entropy, Parcel, Payment};
use hubcheck_wire::access::Capability;
use hubcheck_wire::dack::AckKey;
use hubcheck_wire::seal::Credentials;

use crate::history::{Account, CapId, LetterId, OrderId};
use crate::schedule::{AgentId, HubId};

pub(super) struct Actor {
    pub agent: Agent,
    pub account: Account,
    pub entropy: Entropy,
    /// The hubs that it has left. It does not return.
    pub past_homes: BTreeSet<HubId>,
    /// What its messages carry so that their readers can tell who wrote them.
    pub credentials: Option<Credentials>,
    /// When its directory entry last changed, by its hub's clock.
    pub published_at: u64,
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
        let (past_homes, credentials, card, quota_raised, memory) = Default::default();
        Self {
            agent,
            account,
            entropy,
            past_homes,
            credentials,
            published_at,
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
}
