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
/// The hash of a key history or a key set.
pub(crate) type Version = [u8; 32];

/// Stands where an event speaks of no hub.
pub(crate) const NO_HUB: HubId = HubId::MAX;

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
    /// The set-up is step 0.
    pub steps: Vec<PlayedStep>,
    /// The hubs below this are the ones that the verdict is about.
    pub judged_hubs: usize,
}

/// It ends with an audit, free of faults, of all that it may have changed.
#[derive(Debug)]
pub(crate) struct PlayedStep {
    /// How many steps of the schedule had begun.
    pub scheduled: usize,
    /// In the order they ended.
    pub events: Vec<(Origin, Event)>,
}

/// Where an event stands in the history, and whom it speaks of.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Origin {
    pub step: usize,
    pub number: usize,
    /// The hub that was called, and the one that it may have had to ask.
    pub hubs: [HubId; 2],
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

/// One answer to a reader who follows `after_id`.
#[derive(Debug)]
pub(crate) struct Page {
    pub after_id: u64,
    pub rows: Vec<Row>,
    pub more: bool,
}

/// What a hub holds of an agent, and moves only forward.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Record {
    History,
    KeySet,
}

/// How an offered version stands to the one held when its step began.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Direction {
    Forward,
    Level,
    Backward,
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
        via: HubId,
        answer: Answer,
        duplicate: bool,
        forwarded: bool,
    },
    Polled {
        mailbox: Account,
        rows: Vec<Row>,
    },
    Paged {
        mailbox: Account,
        page: Page,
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
        via: HubId,
        status: Option<Status>,
        now: u64,
    },
    Revoked {
        hub: HubId,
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
    ServerError {
        hub: HubId,
        exchange: String,
    },
    Offered {
        account: Account,
        record: Record,
        version: Version,
        direction: Direction,
        answer: Answer,
    },
    /// What the hub serves after a step, beside what it held before.
    Held {
        account: Account,
        record: Record,
        before: Version,
        now: Option<Version>,
    },
    /// A signed request that had been accepted came again, and was answered.
    Repeated {
        account: Account,
        accepted: bool,
    },
    Restarted {
        hub: HubId,
        same_aid: bool,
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
        source: HubId,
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
    pub fn events(&self) -> impl Iterator<Item = (Origin, &Event)> {
        self.steps.iter().flat_map(|step| &step.events).map(|(origin, event)| (*origin, event))
    }

    pub fn begin_step(&mut self, scheduled: usize) {
        self.steps.push(PlayedStep { scheduled, events: Vec::new() });
    }

    /// Adds `event` to the step that has begun last.
    pub fn record(&mut self, event: Event) -> Origin {
        let (step, hubs) = (self.steps.len() - 1, self.hubs_of(&event));
        let events = &mut self.steps[step].events;
        events.push_mut((Origin { step, number: events.len(), hubs }, event)).0
    }

    pub fn is_judged(&self, origin: Origin) -> bool {
        origin.hubs.iter().any(|&hub| hub < self.judged_hubs)
    }

    fn hubs_of(&self, event: &Event) -> [HubId; 2] {
        use Event::*;
        match *event {
            Sent { letter, via, .. } | Asked { letter, via, .. } => {
                [via, self.letters[letter].to.hub]
            }
            Presented { order, .. } => {
                let Order { payer, payee, .. } = self.orders[order];
                [payee.unwrap_or(payer).hub, payer.hub]
            }
            LookedUp { subject, asked, .. } => [asked, subject.hub],
            Cleared { debtor, creditor, .. } => [debtor, creditor],
            Greeted { from, to, .. } => [from.hub, to.hub],
            Card { hub, source, .. } | Reputation { hub, source, .. } => [hub, source],
            Polled { mailbox: account, .. }
            | Paged { mailbox: account, .. }
            | Audited { mailbox: account, .. }
            | Acked { mailbox: account, .. }
            | Left { account }
            | Granted { account, .. }
            | Balance { account, .. }
            | Offered { account, .. }
            | Held { account, .. }
            | Repeated { account, .. } => [account.hub; 2],
            Revoked { hub, .. }
            | Reviewed { hub, .. }
            | ServerError { hub, .. }
            | Restarted { hub, .. }
            | Supply { hub, .. }
            | Books { hub, .. } => [hub; 2],
            Calmed => [NO_HUB; 2],
        }
    }
}

impl Origin {
    /// The same event, as a fact about `hub` alone.
    pub fn about(self, hub: HubId) -> Self {
        Self { hubs: [hub; 2], ..self }
    }
}

impl Event {
    /// Whether it can be judged in a step that never got to its audit.
    pub fn stands_alone(&self) -> bool {
        use Event::{Held, Offered, Repeated, Restarted, ServerError};
        matches!(
            self,
            Held { .. } | Offered { .. } | Repeated { .. } | Restarted { .. } | ServerError { .. }
        )
    }
}

impl Order {
    pub fn crosses_hubs(&self) -> bool {
        self.payee.is_some_and(|payee| payee.hub != self.payer.hub)
    }
}

impl Row {
    pub fn is(&self, other: &Self) -> bool {
        (self.id, self.letter) == (other.id, other.letter)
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

impl fmt::Display for Record {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::History => "key history",
            Self::KeySet => "key set",
        })
    }
}
