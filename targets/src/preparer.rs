//! The one way to make a hub ready for checks, a simulation or a load.

use std::collections::BTreeMap;
use std::sync::Arc;

use hubcheck_client::operator::{
    Action, ActionKind, HubState, Operator, OperatorError, Peer, Setup,
};
use hubcheck_client::{Agent, Error};
use hubcheck_wire::registry::{Bucket, Limit};

/// The value of a limit that is to stay out of the way. It fits a 32-bit integer.
pub const AMPLE: u64 = 100_000_000;

/// Whether no run reaches a limit of `value`.
pub fn is_ample(value: u64) -> bool {
    value >= 1_000_000
}

/// Each of `limits` at [`AMPLE`].
pub fn ample(limits: impl IntoIterator<Item = Limit>) -> BTreeMap<Limit, u64> {
    limits.into_iter().map(|limit| (limit, AMPLE)).collect()
}

/// Every limit on a rate of requests at [`AMPLE`].
pub fn ample_rates() -> BTreeMap<Limit, u64> {
    let buckets = Bucket::ALL.iter().flat_map(|bucket| bucket.limits());
    ample(buckets.chain([Limit::FirstContactsPerMinute, Limit::SessionsPerHour]))
}

/// Takes those steps of a preparation that the hub's operator offers, and leaves out the others.
#[derive(Clone, Default)]
pub struct Preparer(Option<(Arc<dyn Operator>, Arc<HubState>)>);

impl Preparer {
    /// Asks `operator` what it offers.
    pub async fn of(operator: Option<Arc<dyn Operator>>) -> Result<Self, OperatorError> {
        let Some(operator) = operator else {
            return Ok(Self(None));
        };
        let state = operator.state().await?;
        Ok(Self(Some((operator, state.into()))))
    }

    /// For an operator that has already reported its `state`.
    pub fn knowing(operator: Option<Arc<dyn Operator>>, state: Option<Arc<HubState>>) -> Self {
        Self(operator.zip(state))
    }

    /// The hub's settings after the last step that changed them.
    pub fn state(&self) -> Option<&HubState> {
        self.0.as_ref().map(|(_, state)| &**state)
    }

    /// Whether the operator offers `action`.
    pub fn offers(&self, action: ActionKind) -> bool {
        self.state().is_some_and(|state| state.actions.contains(&action))
    }

    /// Has the operator act, and fails if there is none.
    pub async fn perform(&self, action: Action) -> Result<HubState, OperatorError> {
        let (operator, _) = self.0.as_ref().ok_or(OperatorError::Unsupported)?;
        operator.perform(action).await
    }

    /// Empties the hub.
    pub async fn reset(&mut self) -> Result<(), OperatorError> {
        if self.offers(ActionKind::Reset) { self.change(Action::Reset).await } else { Ok(()) }
    }

    /// Sets those of `limits` that are adjustable.
    pub async fn set_limits(
        &mut self,
        mut limits: BTreeMap<Limit, u64>,
    ) -> Result<(), OperatorError> {
        let state = self.state().filter(|_| self.offers(ActionKind::SetLimits));
        limits.retain(|limit, _| state.is_some_and(|it| it.adjustable_limits.contains(limit)));
        if limits.is_empty() { Ok(()) } else { self.change(Action::SetLimits { limits }).await }
    }

    /// Gives a running hub the limits and peers of `setup`. Its peers are never left out.
    pub async fn apply(&mut self, setup: Setup) -> Result<(), OperatorError> {
        self.set_limits(setup.limits).await?;
        for Peer { aid, endpoint } in setup.peers {
            self.change(Action::AddPeer { aid, endpoint }).await?;
        }
        Ok(())
    }

    /// Admits `aid`, with `grant` credits at its first registration.
    pub async fn admit(&self, aid: &str, grant: u64) -> Result<(), OperatorError> {
        if self.offers(ActionKind::Admit) {
            self.perform(Action::Admit { aid: aid.to_owned(), grant }).await?;
        }
        Ok(())
    }

    /// Admits `agent` and registers it. The inner error is the hub's, the outer its operator's.
    pub async fn join(
        &self,
        mut agent: Agent,
        grant: u64,
    ) -> Result<Result<Agent, Error>, OperatorError> {
        self.admit(agent.aid(), grant).await?;
        Ok(agent.join().await.map(|_| agent))
    }

    async fn change(&mut self, action: Action) -> Result<(), OperatorError> {
        let reported = self.perform(action).await?;
        if let Some((_, state)) = &mut self.0 {
            *state = reported.into();
        }
        Ok(())
    }
}
