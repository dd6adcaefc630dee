//! What a run recorded, for the invariants to judge afterwards.

use std::collections::BTreeMap;
use std::fmt;

use hubcheck_client::{Error, Reply};
use hubcheck_wire::registry::Reason;
use serde_json::Value;

use crate::schedule::{AgentId, HubId, Lane};

pub(crate) type LetterId = usize;
pub(crate) type OrderId = usize;
pub(crate) type CapId = [u8; 16];

/// An agent at one hub: a mailbox and a balance. An agent that moves gets a new one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Account {
    pub agent: AgentId,
    pub hub: HubId,
}

#[derive(Debug, Default)]
pub(crate) struct History {
    pub letters: Vec<Letter>,
    pub orders: Vec<Order>,
    /// The events of each step, in the order they ended. The set-up is step 0. Each step ends with
    /// an audit, free of faults, of every mailbox and balance that it may have changed.
    pub steps: Vec<Vec<Event>>,
}

/// One sealed envelope, however often it is sent.
#[derive(Debug)]
pub(crate) struct Letter {
    pub from: AgentId,
    pub to: Account,
    pub bytes: u64,
    pub lane: Lane,
    pub capability: Option<CapId>,
}

/// One authorization, however often it is presented.
#[derive(Debug)]
pub(crate) struct Order {
    pub payer: Account,
    /// None for a redemption.
    pub payee: Option<Account>,
    pub amount: u64,
}

/// What a caller learned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Answer {
    Accepted,
    Refused(Reason),
    /// No answer, or one that leaves open whether the work was done.
    Unknown,
}

/// What became of one presentation of an order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Settlement {
    Settled {
        repeat: bool,
    },
    /// The payer's ledger has looked at the order and does not hold it.
    Declined,
    /// Refused before any ledger was asked, so an earlier attempt may still have been charged.
    TurnedAway,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    Queued,
    Done { genuine: bool },
    Unknown,
}

/// An entry of a poll; `letter` is none for bytes that nobody sent.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Row {
    pub id: u64,
    pub letter: Option<LetterId>,
    pub accepted_at: u64,
}

/// The limits of one mailbox, as counts and bytes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Room {
    pub whole: (u64, u64),
    pub strangers: (u64, u64),
    pub ttl_ms: u64,
    /// Whether the rate of first contacts is too high to explain a `strangers_busy`.
    pub unthrottled: bool,
}

/// A hub's own totals.
#[derive(Debug)]
pub(crate) struct Books {
    pub issued: u64,
    pub redeemed: u64,
    pub balances: u128,
    pub due: BTreeMap<HubId, u64>,
    pub owed: BTreeMap<HubId, u64>,
}

#[derive(Debug)]
pub(crate) enum Event {
    Sent {
        letter: LetterId,
        answer: Answer,
        duplicate: bool,
        forwarded: bool,
    },
    Polled {
        mailbox: Account,
        rows: Vec<Row>,
    },
    /// `now` is the hub's time just after the poll.
    Audited {
        mailbox: Account,
        rows: Vec<Row>,
        now: u64,
        room: Room,
    },
    Acked {
        mailbox: Account,
        rows: Vec<Row>,
        answer: Answer,
    },
    /// `status` is none if the hub gave none.
    Asked {
        letter: LetterId,
        status: Option<Status>,
        now: u64,
    },
    Revoked {
        capability: CapId,
        answer: Answer,
    },
    /// A bucket was read for an agent that has long been at the hub asked or at a peer of it.
    LookedUp {
        subject: Account,
        asked: HubId,
        found: bool,
        partial: bool,
    },
    Left {
        account: Account,
    },
    Granted {
        account: Account,
        amount: u64,
    },
    /// `age_ms` is the order's age at this presentation.
    Presented {
        order: OrderId,
        outcome: Settlement,
        age_ms: u64,
    },
    Balance {
        account: Account,
        credits: i64,
    },
    Cleared {
        debtor: HubId,
        creditor: HubId,
        amount: u64,
        confirmed: bool,
    },
    /// `expected_abroad`: the subject was at that hub with a card, so its peers must learn of it.
    Reviewed {
        subject: AgentId,
        hub: HubId,
        answer: Answer,
        expected_abroad: bool,
    },
    /// A valid request drew a 5xx that the API does not provide for.
    Crashed {
        exchange: String,
    },
    /// The faults have ended, and everything unanswered has been sent again.
    Calmed,
    /// A fresh first contact after that.
    Greeted {
        from: Account,
        to: Account,
        delivered: bool,
    },
    /// The card that a hub serves, against the one that the agent last published.
    Card {
        subject: AgentId,
        hub: HubId,
        served: Option<u64>,
        published: u64,
    },
    /// How many of the reviews uploaded at `source` a peer of it counts.
    Reputation {
        subject: AgentId,
        source: HubId,
        hub: HubId,
        reviews: u64,
    },
    /// The answers of `/hub/identity` and `/x402/issuance`, and each present account's proof.
    Supply {
        hub: HubId,
        identity: Value,
        chain: Value,
        proofs: Vec<(Account, String, Value)>,
    },
    Books {
        hub: HubId,
        books: Books,
    },
}

impl History {
    /// Every event with the number of its step.
    pub fn events(&self) -> impl Iterator<Item = (usize, &Event)> {
        let steps = self.steps.iter().enumerate();
        steps.flat_map(|(step, events)| events.iter().map(move |event| (step, event)))
    }
}

impl Answer {
    pub fn of(outcome: &Result<Reply, Error>) -> Self {
        let Ok(reply) = outcome else {
            return Self::Unknown;
        };
        match reply.reason() {
            _ if reply.is_ok() => Self::Accepted,
            // A repeated request is refused although its first copy did the work.
            None
            | Some(
                Reason::HomeUnreachable | Reason::Replayed | Reason::TsStale | Reason::Internal,
            ) => Self::Unknown,
            Some(reason) => Self::Refused(reason),
        }
    }
}

impl fmt::Display for Account {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "agent {} at hub {}", self.agent, self.hub)
    }
}
