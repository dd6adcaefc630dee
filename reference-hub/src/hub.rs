//! One hub: its identity, its settings and the lock around its state.

use std::sync::Arc;

use hubcheck_common::Clock;
use hubcheck_wire::identity::Identity;
use hubcheck_wire::registry::Limit;
use parking_lot::{Mutex, MutexGuard};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha20Rng;

use crate::config::{FederationConfig, HubConfig};
use crate::exchange::Call;
use crate::state::State;

/// One hub. Clones are handles to the same one.
///
/// It is also its own [`Operator`](hubcheck_common::operator::Operator), and a
/// [`Transport`](hubcheck_common::Transport) that needs no socket.
#[derive(Clone)]
pub struct Hub(Arc<Shared>);

struct Shared {
    config: HubConfig,
    /// The time as it would be had no operator moved it.
    starting_clock: Clock,
    identity: Identity,
    state: Mutex<State>,
}

impl Hub {
    /// An empty hub.
    pub fn new(mut config: HubConfig) -> Self {
        let now = config.clock.now_ms();
        let mut rng = ChaCha20Rng::from_seed(config.seed);
        let identity = config.identity.take().unwrap_or_else(|| Identity::hub(rng.random(), now));
        config.federation.peers.retain(|peer| peer.aid != identity.aid());
        let state = Mutex::new(State::new(now, &config, rng));
        Self(Arc::new(Shared { starting_clock: config.clock.detached(), identity, state, config }))
    }

    /// The hub's own AID.
    pub fn aid(&self) -> &str {
        self.0.identity.aid()
    }

    /// The hub's time.
    pub fn clock(&self) -> &Clock {
        &self.0.config.clock
    }

    pub(crate) fn identity(&self) -> &Identity {
        &self.0.identity
    }

    /// The settings that the hub started with. The present peers and switches are in the state.
    pub(crate) fn federation(&self) -> &FederationConfig {
        &self.0.config.federation
    }

    /// The configured URL, else the one that the request came to (LIST-21).
    pub(crate) fn url_for(&self, call: &Call<'_>) -> String {
        let configured = self.0.config.public_url.as_deref();
        configured.map_or_else(|| call.origin(), |url| url.trim_end_matches('/').to_owned())
    }

    /// The value now in force. Call it without the lock.
    pub(crate) fn limit(&self, limit: Limit) -> u64 {
        self.0.state.lock().limits.get(limit)
    }

    /// The state, brought up to the clock. The guard cannot be held across an `await`.
    pub(crate) fn lock(&self) -> MutexGuard<'_, State> {
        let mut state = self.0.state.lock();
        state.advance_to(self.clock().now_ms(), self.identity());
        state
    }

    /// Puts the clock and `state` back to how they started. Randomness goes on, so that no earlier
    /// session or challenge comes round again.
    pub(crate) fn reset(&self, state: &mut State) {
        let Shared { config, starting_clock, .. } = &*self.0;
        config.clock.set(starting_clock.now_ms(), starting_clock.is_frozen());
        *state = State::new(config.clock.now_ms(), config, state.rng.clone());
    }
}
