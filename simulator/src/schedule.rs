//! A topology and its steps: everything that a run does, as data that can be saved and cut down.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU64;

use hubcheck_client::Fault;
use hubcheck_wire::registry::Limit;
use hubcheck_wire::time::DAY;
use serde::{Deserialize, Serialize};

/// The `format` of a saved schedule.
pub const FORMAT: &str = "hubcheck-schedule/1";
/// The most hubs of a topology.
pub const MOST_HUBS: usize = 1_000;
const MOST_FLOOD: usize = 10_000;
const LARGEST_BODY: usize = 1 << 20;
const LONGEST_SPAN: u64 = 366 * DAY;

pub(crate) type AgentId = usize;
pub(crate) type HubId = usize;

/// One run. Any subset of its steps is a valid run too.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Schedule {
    pub(crate) format: String,
    /// The source of all keys and content.
    pub(crate) seed: u64,
    pub(crate) hubs: usize,
    pub(crate) peerings: Vec<(HubId, HubId)>,
    /// Each agent's first hub.
    pub(crate) homes: BTreeMap<AgentId, HubId>,
    /// Set on each hub that allows it.
    pub(crate) limits: BTreeMap<Limit, u64>,
    pub(crate) steps: Vec<Step>,
}

/// Why a text is no schedule.
#[derive(Debug, thiserror::Error)]
#[error("not a usable schedule: {0}")]
pub struct ScheduleError(pub(crate) String);

/// Steps run one after another, and nothing is in flight between two of them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "step", rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum Step {
    /// The acts race. The faults hit the step's first calls from agents, and between hubs.
    Acts {
        acts: Vec<Act>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        agent_faults: Vec<Fault>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        hub_faults: Vec<Fault>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        crash: Option<Crash>,
    },
    Rotate {
        agent: AgentId,
    },
    Move {
        agent: AgentId,
        hub: HubId,
    },
    Advertise {
        agent: AgentId,
    },
    RaiseQuota {
        agent: AgentId,
    },
    Partition {
        between: (HubId, HubId),
    },
    Pause {
        hub: HubId,
        ms: u64,
    },
    Heal,
    Skew {
        hub: HubId,
        ms: u64,
    },
    Jump {
        ms: u64,
    },
    Restart {
        hub: HubId,
        crash: bool,
    },
}

/// A hub dies while a call to it or from it is in flight, and starts again.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Crash {
    pub hub: HubId,
    /// How many such calls of the step go before that one, whose answer is never passed on.
    pub call: usize,
    /// The time from the call's departure, unless it is answered sooner.
    pub after_ms: u64,
}

/// What an agent or an operator does under faults.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "act", rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum Act {
    /// A first contact that hands over a capability to reply with.
    Greet {
        from: AgentId,
        to: AgentId,
    },
    /// Under the capability that `to` handed over, or else a greeting.
    Write {
        from: AgentId,
        to: AgentId,
        bytes: usize,
    },
    Flood {
        from: AgentId,
        to: AgentId,
        lane: Lane,
        count: usize,
        bytes: usize,
    },
    LookUp {
        from: AgentId,
        to: AgentId,
    },
    /// Polls, opens and confirms.
    Collect {
        agent: AgentId,
    },
    /// Asks for the status of unconfirmed mail.
    Ask {
        agent: AgentId,
    },
    Revoke {
        owner: AgentId,
        holder: AgentId,
    },
    Pay {
        from: AgentId,
        to: AgentId,
        amount: u64,
    },
    Redeem {
        agent: AgentId,
        amount: u64,
    },
    /// Sends again whatever went unanswered.
    Retry {
        agent: AgentId,
    },
    Review {
        from: AgentId,
        to: AgentId,
        rating: u64,
    },
    Clear {
        debtor: HubId,
        creditor: HubId,
        amount: u64,
    },
    /// Reads on from its cursor, `limit` letters at a time, and acknowledges nothing.
    Page {
        agent: AgentId,
        limit: NonZeroU64,
    },
    /// Offers a rotation. Several in one step are rivals.
    Rotate {
        agent: AgentId,
        by_registering: bool,
    },
    /// Offers a key set. Several in one step are rivals.
    Publish {
        agent: AgentId,
    },
    /// Registers again, as it is.
    Register {
        agent: AgentId,
    },
    /// Offers the histories and key sets that have been replaced or beaten.
    Revert {
        agent: AgentId,
    },
    /// Sends its latest signed request again, byte for byte.
    Repeat {
        agent: AgentId,
    },
}

/// How a letter gets into a mailbox.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Lane {
    Contact,
    Stranger,
    FirstContact,
}

impl Schedule {
    /// Reads a saved schedule.
    pub fn parse(text: &str) -> Result<Self, ScheduleError> {
        let schedule: Self =
            serde_json::from_str(text).map_err(|error| ScheduleError(error.to_string()))?;
        schedule.validate().map_err(ScheduleError)?;
        Ok(schedule)
    }

    /// The text of its file.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a schedule has only text keys") + "\n"
    }

    /// The seed that drew it.
    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// How many steps it has.
    pub fn steps(&self) -> usize {
        self.steps.len()
    }

    /// The agents that some step names.
    pub(crate) fn cast(&self) -> BTreeSet<AgentId> {
        self.steps.iter().flat_map(|step| step.names().0).collect()
    }

    fn validate(&self) -> Result<(), String> {
        if self.format != FORMAT {
            return Err(format!("its format is {:?}, and only {FORMAT:?} is known", self.format));
        }
        if !(1..=MOST_HUBS).contains(&self.hubs) {
            return Err(format!("it must have 1 to {MOST_HUBS} hubs"));
        }
        let paired = self.peerings.iter().flat_map(|&(one, other)| [one, other]);
        let named = self.steps.iter().flat_map(|step| step.names().1);
        let mut hubs = paired.chain(self.homes.values().copied()).chain(named);
        if let Some(hub) = hubs.find(|&hub| hub >= self.hubs) {
            return Err(format!("it names hub {hub}, and has only {}", self.hubs));
        }
        if let Some(agent) = self.cast().into_iter().find(|it| !self.homes.contains_key(it)) {
            return Err(format!("agent {agent} has no home"));
        }
        match self.steps.iter().position(|step| !step.is_bounded()) {
            Some(index) => Err(format!("step {} is too large or too long", index + 1)),
            None => Ok(()),
        }
    }
}

impl Step {
    /// One act without faults.
    pub fn plain(act: Act) -> Self {
        Self::racing(vec![act])
    }

    pub fn racing(acts: Vec<Act>) -> Self {
        Self::Acts { acts, agent_faults: Vec::new(), hub_faults: Vec::new(), crash: None }
    }

    fn names(&self) -> (Vec<AgentId>, Vec<HubId>) {
        match *self {
            Self::Acts { ref acts, crash, .. } => {
                let hubs = acts.iter().flat_map(|act| match *act {
                    Act::Clear { debtor, creditor, .. } => vec![debtor, creditor],
                    _ => Vec::new(),
                });
                (
                    acts.iter().flat_map(Act::agents).collect(),
                    hubs.chain(crash.map(|it| it.hub)).collect(),
                )
            }
            Self::Rotate { agent } | Self::Advertise { agent } | Self::RaiseQuota { agent } => {
                (vec![agent], Vec::new())
            }
            Self::Move { agent, hub } => (vec![agent], vec![hub]),
            Self::Partition { between } => (Vec::new(), vec![between.0, between.1]),
            Self::Pause { hub, .. } | Self::Skew { hub, .. } | Self::Restart { hub, .. } => {
                (Vec::new(), vec![hub])
            }
            Self::Heal | Self::Jump { .. } => Default::default(),
        }
    }

    fn is_bounded(&self) -> bool {
        match self {
            Self::Acts { acts, agent_faults, hub_faults, crash } => {
                let mut faults = agent_faults.iter().chain(hub_faults);
                faults.all(|fault| !matches!(fault, Fault::Delay(ms) if *ms > LONGEST_SPAN))
                    && crash.is_none_or(|it| it.after_ms <= LONGEST_SPAN)
                    && acts.iter().all(|act| match *act {
                        Act::Write { bytes, .. } => bytes <= LARGEST_BODY,
                        Act::Flood { count, bytes, .. } => {
                            count <= MOST_FLOOD && bytes <= LARGEST_BODY
                        }
                        _ => true,
                    })
            }
            Self::Pause { ms, .. } | Self::Skew { ms, .. } | Self::Jump { ms } => {
                *ms <= LONGEST_SPAN
            }
            _ => true,
        }
    }
}

impl Act {
    pub fn agents(&self) -> Vec<AgentId> {
        match *self {
            Self::Greet { from, to }
            | Self::Write { from, to, .. }
            | Self::Flood { from, to, .. }
            | Self::LookUp { from, to }
            | Self::Pay { from, to, .. }
            | Self::Review { from, to, .. }
            | Self::Revoke { owner: from, holder: to } => vec![from, to],
            Self::Collect { agent }
            | Self::Ask { agent }
            | Self::Redeem { agent, .. }
            | Self::Retry { agent }
            | Self::Page { agent, .. }
            | Self::Rotate { agent, .. }
            | Self::Publish { agent }
            | Self::Register { agent }
            | Self::Revert { agent }
            | Self::Repeat { agent } => {
                vec![agent]
            }
            Self::Clear { .. } => Vec::new(),
        }
    }

    /// The agent whose key history or key set it may change.
    pub fn rekeys(&self) -> Option<AgentId> {
        match *self {
            Self::Rotate { agent, .. }
            | Self::Publish { agent }
            | Self::Register { agent }
            | Self::Revert { agent } => Some(agent),
            _ => None,
        }
    }
}
