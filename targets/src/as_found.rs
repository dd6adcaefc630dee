//! Putting back what a command has changed at a disposable hub.

use std::sync::Arc;

use hubcheck_client::Clock;
use hubcheck_client::operator::{Action, ActionKind, Operator, OperatorError};

use crate::Preparer;

/// A hub's settings before a command changed them.
pub struct AsFound {
    preparer: Preparer,
    /// Reads as the hub's would, had it been left alone.
    clock: Clock,
}

impl AsFound {
    /// Reads the settings.
    pub async fn note(operator: Arc<dyn Operator>) -> Result<Self, OperatorError> {
        let (state, clock) = (operator.state().await?, Clock::system());
        clock.set(state.now_ms, state.frozen);
        Ok(Self { preparer: Preparer::knowing(Some(operator), Some(state.into())), clock })
    }

    /// Resets the hub. One that has no reset gets its limits and its clock back.
    pub async fn restore(self) -> Result<(), OperatorError> {
        let Self { mut preparer, clock } = self;
        if preparer.offers(ActionKind::Reset) {
            return preparer.reset().await;
        }
        let found = preparer.state().into_iter().flat_map(|state| {
            state.adjustable_limits.iter().map(|&limit| (limit, state.limits.get(limit)))
        });
        let found = found.collect();
        preparer.set_limits(found).await?;
        if preparer.offers(ActionKind::SetClock) {
            let (now_ms, frozen) = (clock.now_ms(), clock.is_frozen());
            preparer.perform(Action::SetClock { now_ms, frozen }).await?;
        }
        Ok(())
    }
}
