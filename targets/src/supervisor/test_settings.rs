//! What a control API has set and no hub has to store: the clock, limits and peers.
//!
//! Nothing that must survive a restart (LIFE-01) belongs here, or a hub that forgot it would pass.

use std::collections::BTreeMap;

use hubcheck_client::Clock;
use hubcheck_client::operator::{Action, ActionKind, HubState, Operator, OperatorError, Peer};
use hubcheck_wire::registry::Limit;
use hubcheck_wire::time::SECOND;

#[derive(Clone, Default)]
pub(super) struct TestSettings {
    /// Follows the hub's clock, once that has been moved.
    clock: Option<Clock>,
    limits: BTreeMap<Limit, u64>,
    /// In the order of their first listing, which breaks ties (FWD-15).
    peers: Vec<Peer>,
}

impl TestSettings {
    /// Takes note of an action that has left the hub in `state`.
    pub fn note(&mut self, action: Action, state: &HubState) {
        let following = || {
            let clock = Clock::system();
            clock.set(state.now_ms, state.frozen);
            Some(clock)
        };
        match action {
            Action::Reset => *self = Self::default(),
            Action::SetClock { .. } | Action::AdvanceClock { .. } => self.clock = following(),
            // The hub's clock may have stood still while it was stopped.
            Action::Restart { .. } | Action::RotateKey if self.clock.is_some() => {
                self.clock = following();
            }
            Action::SetLimits { limits } => self.limits.extend(limits),
            Action::AddPeer { aid, endpoint } => {
                match self.peers.iter_mut().find(|peer| peer.aid == aid) {
                    Some(listed) => listed.endpoint = endpoint,
                    None => self.peers.push(Peer { aid, endpoint }),
                }
            }
            _ => {}
        }
    }

    /// The time of a clock that has been moved.
    pub fn now_ms(&self) -> Option<u64> {
        self.clock.as_ref().map(Clock::now_ms)
    }

    /// Sets again what a hub has lost, which was stopped at `stopped_at` and is now in `state`.
    pub async fn restore(
        self,
        operator: &dyn Operator,
        mut state: HubState,
        stopped_at: Option<u64>,
    ) -> Result<HubState, OperatorError> {
        let Self { clock, mut limits, peers } = self;
        let clock = clock.zip(stopped_at).and_then(|(clock, at)| correction(&clock, at, &state));
        limits.retain(|&limit, value| state.limits.get(limit) != *value);
        let limits = (!limits.is_empty()).then_some(Action::SetLimits { limits });
        let peers =
            peers.into_iter().map(|Peer { aid, endpoint }| Action::AddPeer { aid, endpoint });
        for action in clock.into_iter().chain(limits).chain(peers) {
            state = operator.perform(action).await?;
        }
        Ok(state)
    }
}

/// None for a clock that goes on from the stop, since setting it may lower the floor of AUTH-22.
fn correction(clock: &Clock, stopped_at: u64, state: &HubState) -> Option<Action> {
    let (now_ms, frozen) = (clock.now_ms(), clock.is_frozen());
    let latest = if frozen { now_ms } else { now_ms.saturating_add(SECOND) };
    if state.frozen == frozen && (stopped_at..=latest).contains(&state.now_ms) {
        None
    } else if state.actions.contains(&ActionKind::SetClock) {
        Some(Action::SetClock { now_ms, frozen })
    } else {
        now_ms.checked_sub(state.now_ms).map(|ms| Action::AdvanceClock { ms })
    }
}
