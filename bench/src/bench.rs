//! Making a hub ready for load, and measuring one operation after another.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::try_join_all;
use hubcheck_client::operator::{Action, ActionKind, HubState, Operator, OperatorError};
use hubcheck_client::{Agent, Connection, Entropy, Error, Request};
use hubcheck_wire::kel::Kel;
use hubcheck_wire::registry::{Bucket, Limit, Reason, Route};

use crate::figures::Tally;
use crate::lane::Lane;
use crate::{Driver, Figures, Operation};

/// A limit that no load reaches.
const AMPLE: u64 = 1_000_000_000;
/// Four agents, since each costs a proof of work and one of the address's daily sign-ups.
const LANES_WITHOUT_ADMISSION: usize = 2;
/// Rounds grow until they last this long, which bounds the answers that wait to be verified.
const ROUND_TIME: Duration = Duration::from_millis(50);
/// Requests of one lane in one round. A mailbox takes 500 envelopes from strangers (BOX-04).
const LONGEST_ROUND: usize = 256;

/// A hub with the agents that load it.
pub struct Bench {
    stage: Stage,
    lanes: Vec<Lane>,
}

/// Why an operation has no figures.
#[derive(Debug, thiserror::Error)]
pub enum Halt {
    /// The target lacks something, or a limit of its own held the load back.
    #[error("{0}")]
    Skipped(String),
    /// An answer was not the right one.
    #[error("{0}")]
    Wrong(String),
    /// A request or an operator action got no answer.
    #[error("{0}")]
    Unanswered(String),
}

/// What the lanes share.
pub(crate) struct Stage {
    pub hub: Connection,
    pub kel: Kel,
    operator: Option<(Arc<dyn Operator>, HubState)>,
    entropy: Entropy,
}

impl Bench {
    /// Raises the hub's rate limits as far as `operator` can, and registers two agents for each
    /// connection. The hub has to be one that nobody relies on.
    pub async fn set_up(
        hub: Connection,
        operator: Option<Arc<dyn Operator>>,
        connections: usize,
        entropy: Entropy,
    ) -> Result<Self, Halt> {
        let identity = hub.send(Request::to(Route::HubIdentity)).await?.ok()?;
        let kel = Kel::decode(&identity.binary("/kel")?);
        let kel = kel.map_err(|_| identity.lacks("a key history that replays"))?;
        let operator = match operator {
            Some(operator) => Some((operator.clone(), operator.state().await?)),
            None => None,
        };
        let stage = Stage { hub, kel, operator, entropy };
        stage.raise_limits().await?;
        let most =
            if stage.offers(ActionKind::Admit) { connections } else { LANES_WITHOUT_ADMISSION };
        let mut lanes = Vec::new();
        for _ in 0..connections.min(most) {
            lanes.push(Lane::new(stage.member().await?, stage.member().await?));
        }
        Ok(Self { stage, lanes })
    }

    /// How many requests are in flight at once: fewer than asked for, if agents are scarce.
    pub fn connections(&self) -> usize {
        self.lanes.len()
    }

    /// Repeats rounds of `operation` for `duration`, their untimed parts included.
    pub async fn measure(
        &self,
        operation: Operation,
        duration: Duration,
        driver: &mut dyn Driver,
    ) -> Result<Figures, Halt> {
        if let Some(action) = operation.needs().filter(|&action| !self.stage.offers(action)) {
            return Err(Halt::Skipped(format!("needs the operator action `{action}`")));
        }
        let (started, mut tally, mut length) = (Instant::now(), Tally::new(), 1);
        loop {
            let prepared = self.lanes.iter().map(|it| it.prepare(&self.stage, operation, length));
            let (requests, expectations): (Vec<_>, Vec<_>) =
                try_join_all(prepared).await?.into_iter().unzip();
            let round = driver.drive(&self.stage.hub, requests).await?;
            let lanes = self.lanes.iter().zip(&expectations).zip(&round.lanes);
            let verified = lanes.map(|((lane, expected), replies)| {
                lane.verify(&self.stage, expected, replies.iter().map(|it| &it.0).collect())
            });
            try_join_all(verified).await?;
            // The first round opens the connections, and counts only if it is the only one.
            let is_last = started.elapsed() >= duration;
            if length > 1 || is_last {
                tally.add(&round);
            }
            if is_last {
                return Ok(tally.figures());
            }
            if length == 1 || round.elapsed < ROUND_TIME {
                length = LONGEST_ROUND.min(2 * length);
            }
        }
    }

    /// Deregisters the agents that sent and received. Those that `register` made stay.
    pub async fn dismiss(self) -> Result<(), Error> {
        try_join_all(self.lanes.iter().flat_map(Lane::agents).map(Agent::leave)).await.map(drop)
    }
}

impl Stage {
    /// A new agent that the hub has admitted, if its operator can.
    pub async fn applicant(&self) -> Result<Agent, OperatorError> {
        let agent = Agent::new(&self.hub, self.entropy.fork());
        if self.offers(ActionKind::Admit) {
            self.operate(Action::Admit { aid: agent.aid().to_owned(), grant: 0 }).await?;
        }
        Ok(agent)
    }

    pub async fn operate(&self, action: Action) -> Result<(), OperatorError> {
        let (operator, _) = self.operator.as_ref().ok_or(OperatorError::Unsupported)?;
        operator.perform(action).await.map(drop)
    }

    fn offers(&self, action: ActionKind) -> bool {
        self.operator.as_ref().is_some_and(|(_, state)| state.actions.contains(&action))
    }

    async fn member(&self) -> Result<Agent, Halt> {
        let mut agent = self.applicant().await?;
        let joined = agent.join().await;
        joined.map_err(|error| Halt::Skipped(format!("no agent could register: {error}")))?;
        Ok(agent)
    }

    async fn raise_limits(&self) -> Result<(), OperatorError> {
        let Some((_, state)) =
            self.operator.as_ref().filter(|_| self.offers(ActionKind::SetLimits))
        else {
            return Ok(());
        };
        let sizes = Bucket::ALL.iter().flat_map(|bucket| bucket.limits());
        let wanted = sizes.chain([Limit::FirstContactsPerMinute]);
        let adjustable = wanted.filter(|limit| state.adjustable_limits.contains(limit));
        let limits: BTreeMap<_, _> = adjustable.map(|limit| (limit, AMPLE)).collect();
        self.operate(Action::SetLimits { limits }).await
    }
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        let is_limit = |reason: Reason| {
            reason == Reason::MailboxFull || reason.status() == Reason::RateLimited.status()
        };
        match &error {
            Error::NoAnswer { .. } => Self::Unanswered(error.to_string()),
            Error::Refused(reply) if reply.reason().is_some_and(is_limit) => {
                Self::Skipped(format!("{error}; raise that limit, or pass --control"))
            }
            _ => Self::Wrong(error.to_string()),
        }
    }
}

impl From<OperatorError> for Halt {
    fn from(error: OperatorError) -> Self {
        Self::Unanswered(format!("an operator action failed: {error}"))
    }
}
