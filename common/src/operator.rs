//! What an operator can do to a hub, and where fresh hubs come from.
//!
//! The JSON forms of [`Action`] and [`HubState`] are the control API's contract.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use hubcheck_wire::registry::{Limit, Limits};
use serde::{Deserialize, Serialize};

/// The control API's one resource: `GET` reads a [`HubState`], `POST` performs an [`Action`].
pub const CONTROL_PATH: &str = "/control/v1";

/// Performs operator actions on one hub, by whatever means the target offers.
#[async_trait]
pub trait Operator: Send + Sync {
    /// The hub's present settings, and what can be changed.
    async fn state(&self) -> Result<HubState, OperatorError>;

    /// Returns once the action has taken effect.
    async fn perform(&self, action: Action) -> Result<HubState, OperatorError>;

    /// Gives a hub without agents its peers. One that reads them only at its start is started
    /// again, and may then have another AID.
    async fn take_peers(&self, peers: &[Peer]) -> Result<(), OperatorError> {
        add_peers(self, peers).await
    }

    /// False if [`HubState::now_ms`] is only this machine's time.
    fn reads_the_clock(&self) -> bool {
        true
    }

    /// The end of the hub's log, where that is at hand.
    fn log(&self) -> Option<String> {
        None
    }
}

/// Performs [`Action::AddPeer`] for each of `peers`.
pub async fn add_peers(
    operator: &(impl Operator + ?Sized),
    peers: &[Peer],
) -> Result<(), OperatorError> {
    for Peer { aid, endpoint } in peers.iter().cloned() {
        operator.perform(Action::AddPeer { aid, endpoint }).await?;
    }
    Ok(())
}

/// Starts empty hubs.
#[async_trait]
pub trait HubFactory: Send + Sync {
    /// Returns once the hub answers.
    async fn start(&self, setup: &Setup) -> Result<Deployment, OperatorError>;
}

/// What a fresh hub starts with, since some hubs take these only at start.
#[derive(Clone, Debug, Default)]
pub struct Setup {
    /// The limits that differ from the hub's own.
    pub limits: BTreeMap<Limit, u64>,
    /// Its peers, with delivery and discovery on if there are any.
    pub peers: Vec<Peer>,
}

/// A line of a hub's peer table.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Peer {
    /// The peer's AID.
    pub aid: String,
    /// Its base URL, without a trailing slash.
    pub endpoint: String,
}

/// A started hub. It stops when the last clone of its operator is dropped.
#[derive(Clone)]
pub struct Deployment {
    /// The base URL, without a trailing slash.
    pub url: String,
    /// Acts on this hub.
    pub operator: Arc<dyn Operator>,
}

/// One thing an operator does.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "snake_case", deny_unknown_fields)]
pub enum Action {
    /// Empties the hub and restores its starting clock, mode and limits. Its identity stays.
    Reset,
    /// Moves the clock.
    SetClock {
        /// The new time.
        now_ms: u64,
        /// Whether time then stands still.
        #[serde(default)]
        frozen: bool,
    },
    /// Jumps ahead; whatever falls due in between has happened when this returns.
    AdvanceClock {
        /// The length of the jump.
        ms: u64,
    },
    /// Opens or closes registration.
    SetAdmission {
        /// The new mode.
        mode: Admission,
    },
    /// Opens the enrolment window of a closed hub, replacing any other.
    OpenWindow {
        /// How long it stays open.
        duration_ms: u64,
        /// How many newcomers it takes.
        places: u64,
    },
    /// Changes some limits and leaves the others.
    SetLimits {
        /// The new values.
        limits: BTreeMap<Limit, u64>,
    },
    /// Puts an AID on the admission list.
    Admit {
        /// The agent.
        aid: String,
        /// Credits paid once, at its first registration.
        #[serde(default)]
        grant: u64,
    },
    /// Takes an AID off the admission list and deregisters it.
    RevokeAdmission {
        /// The agent.
        aid: String,
    },
    /// Raises what one recipient takes from strangers.
    SetQuota {
        /// The recipient.
        aid: String,
        /// First contacts a minute.
        first_contacts_per_minute: u64,
        /// Waiting envelopes from strangers.
        stranger_envelopes: u64,
        /// Waiting bytes from strangers.
        stranger_bytes: u64,
    },
    /// Issues credit to a registered agent.
    Grant {
        /// The agent.
        aid: String,
        /// Whole credits, at least 1.
        amount: u64,
    },
    /// Lists a peer, or gives a listed one another endpoint, and turns delivery and discovery on.
    AddPeer {
        /// The peer's AID.
        aid: String,
        /// Its base URL.
        endpoint: String,
    },
    /// Sends a peer a discharge, and lowers what is due to it once it accepts (FCLR-05).
    ClearDebt {
        /// The peer's AID.
        peer: String,
        /// Whole credits, at most what is due.
        amount: u64,
    },
    /// Makes the hub answer its next request with `internal`.
    FailNext,
    /// Stops the hub at once, and starts it again. It is done when the hub serves, with its test
    /// clock, limits and peers as they were.
    Restart {
        /// Whether the hub gets no time to finish its work: SIGKILL in place of SIGTERM.
        #[serde(default)]
        crash: bool,
    },
    /// Like [`Action::Restart`], and rotates the hub's key while it is stopped (LIFE-06).
    RotateKey,
}

impl Action {
    /// Whether doing it twice comes to the same as doing it once.
    pub fn is_idempotent(&self) -> bool {
        use Action::{AdvanceClock, ClearDebt, Grant};
        !matches!(self, AdvanceClock { .. } | Grant { .. } | ClearDebt { .. }) && !self.restarts()
    }

    /// Whether it stops the hub and starts it again.
    pub fn restarts(&self) -> bool {
        matches!(self, Self::Restart { .. } | Self::RotateKey)
    }
}

/// The name of an [`Action`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ActionKind {
    /// [`Action::Reset`].
    Reset,
    /// [`Action::SetClock`].
    SetClock,
    /// [`Action::AdvanceClock`].
    AdvanceClock,
    /// [`Action::SetAdmission`].
    SetAdmission,
    /// [`Action::OpenWindow`].
    OpenWindow,
    /// [`Action::SetLimits`].
    SetLimits,
    /// [`Action::Admit`].
    Admit,
    /// [`Action::RevokeAdmission`].
    RevokeAdmission,
    /// [`Action::SetQuota`].
    SetQuota,
    /// [`Action::Grant`].
    Grant,
    /// [`Action::AddPeer`], or the peers of a [`Setup`].
    AddPeer,
    /// [`Action::ClearDebt`].
    ClearDebt,
    /// [`Action::FailNext`].
    FailNext,
    /// [`Action::Restart`].
    Restart,
    /// [`Action::RotateKey`].
    RotateKey,
}

impl fmt::Display for ActionKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// Who may register (REG-20).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Admission {
    /// Anyone with a proof of work.
    Open,
    /// Listed AIDs, and newcomers through an enrolment window.
    Closed,
}

impl fmt::Display for Admission {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// A hub's settings, and what its operator can change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HubState {
    /// The hub's AID, by which a control API is known to be its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub aid: Option<String>,
    /// The actions on offer; each is optional.
    pub actions: BTreeSet<ActionKind>,
    /// The hub's time.
    pub now_ms: u64,
    /// Whether that time stands still.
    #[serde(default)]
    pub frozen: bool,
    /// The admission mode.
    pub admission: Admission,
    /// The limits in force; one that is not named has its default.
    #[serde(default)]
    pub limits: Limits,
    /// The limits that [`Action::SetLimits`] or a [`Setup`] can change.
    #[serde(default)]
    pub adjustable_limits: BTreeSet<Limit>,
}

/// Why an operator action did not happen.
#[derive(Clone, Debug, thiserror::Error)]
pub enum OperatorError {
    /// The target does not offer the action.
    #[error("the target does not offer this action")]
    Unsupported,
    /// The hub understood the action and would not do it.
    #[error("{0}")]
    Refused(String),
    /// The action could not be delivered, or its outcome not read.
    #[error("{0}")]
    Failed(String),
    /// The network lost the action or its answer.
    #[error("{0}")]
    Lost(String),
    /// A fresh hub never answered, or a stopped one did not come back.
    #[error("the hub did not start: {cause}")]
    NotStarted {
        /// What happened instead.
        cause: String,
        /// The end of its log.
        log: Option<String>,
    },
}
