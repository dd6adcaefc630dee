//! Making a hub ready for load, and measuring one operation after another.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::try_join_all;
use hubcheck_client::operator::{ActionKind, Operator, OperatorError};
use hubcheck_client::{Agent, Connection, Entropy, Error, Request};
use hubcheck_targets::{Preparer, ample_rates};
use hubcheck_wire::kel::Kel;
use hubcheck_wire::registry::{Reason, Route};

use crate::figures::Totals;
use crate::pair::Pair;
use crate::{Driver, Figures, Operation};

/// Four agents, since each costs a proof of work and one of the address's daily sign-ups.
const PAIRS_WITHOUT_ADMISSION: usize = 2;
/// Rounds grow until they last this long, which bounds the answers that wait to be verified.
const ROUND_TIME: Duration = Duration::from_millis(50);
/// Requests of one pair in one round. A mailbox takes 500 envelopes from strangers (BOX-04).
const LONGEST_ROUND: usize = 256;

/// A hub with the agents that load it.
pub struct Bench {
    hub: LoadedHub,
    pairs: Vec<Pair>,
}

/// Why an operation has no figures.
#[derive(Debug, thiserror::Error)]
pub enum Unmeasured {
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

/// What the pairs share.
pub(crate) struct LoadedHub {
    pub connection: Connection,
    pub kel: Kel,
    pub preparer: Preparer,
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
    ) -> Result<Self, Unmeasured> {
        let identity = hub.send(Request::to(Route::HubIdentity)).await?.ok()?;
        let kel = Kel::decode(&identity.binary("/kel")?);
        let kel = kel.map_err(|_| identity.lacks("a key history that replays"))?;
        let mut preparer = Preparer::of(operator).await?;
        preparer.set_limits(ample_rates()).await?;
        let most =
            if preparer.offers(ActionKind::Admit) { connections } else { PAIRS_WITHOUT_ADMISSION };
        let (hub, mut pairs) = (LoadedHub { connection: hub, kel, preparer, entropy }, Vec::new());
        for _ in 0..connections.min(most) {
            pairs.push(Pair::new(hub.member().await?, hub.member().await?));
        }
        Ok(Self { hub, pairs })
    }

    /// How many requests are in flight at once: fewer than asked for, if agents are scarce.
    pub fn connections(&self) -> usize {
        self.pairs.len()
    }

    /// Repeats rounds of `operation` for `duration`, their untimed parts included.
    pub async fn measure(
        &self,
        operation: Operation,
        duration: Duration,
        driver: &mut dyn Driver,
    ) -> Result<Figures, Unmeasured> {
        if let Some(action) = operation.needs().filter(|&action| !self.hub.preparer.offers(action))
        {
            return Err(Unmeasured::Skipped(format!("needs the operator action `{action}`")));
        }
        let (started, mut totals, mut length) = (Instant::now(), Totals::new(), 1);
        loop {
            let prepared = self.pairs.iter().map(|it| it.prepare(&self.hub, operation, length));
            let (requests, expectations): (Vec<_>, Vec<_>) =
                try_join_all(prepared).await?.into_iter().unzip();
            let round = driver.drive(&self.hub.connection, requests).await?;
            let pairs = self.pairs.iter().zip(&expectations).zip(&round.replies);
            let verified = pairs.map(|((pair, expected), replies)| {
                pair.verify(&self.hub, expected, replies.iter().map(|it| &it.0).collect())
            });
            try_join_all(verified).await?;
            // The first round opens the connections, and counts only if it is the only one.
            let is_last = started.elapsed() >= duration;
            if length > 1 || is_last {
                totals.add(&round);
            }
            if is_last {
                return Ok(totals.figures());
            }
            if length == 1 || round.elapsed < ROUND_TIME {
                length = LONGEST_ROUND.min(2 * length);
            }
        }
    }

    /// Deregisters the agents that sent and received. Those that `register` made stay.
    pub async fn dismiss(self) -> Result<(), Error> {
        try_join_all(self.pairs.iter().flat_map(Pair::agents).map(Agent::leave)).await.map(drop)
    }
}

impl LoadedHub {
    /// An agent that the hub does not know.
    pub fn newcomer(&self) -> Agent {
        Agent::new(&self.connection, self.entropy.fork())
    }

    async fn member(&self) -> Result<Agent, Unmeasured> {
        let joined = self.preparer.join(self.newcomer(), 0).await?;
        joined.map_err(|error| Unmeasured::Skipped(format!("no agent could register: {error}")))
    }
}

impl From<Error> for Unmeasured {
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

impl From<OperatorError> for Unmeasured {
    fn from(error: OperatorError) -> Self {
        Self::Unanswered(format!("an operator action failed: {error}"))
    }
}
