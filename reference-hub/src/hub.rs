//! One hub: its identity, its settings, the lock around its state, and its restarts.

use std::sync::Arc;

use hubcheck_common::Clock;
use hubcheck_wire::identity::Identity;
use hubcheck_wire::kel::Kel;
use hubcheck_wire::registry::Limit;
use parking_lot::{Mutex, MutexGuard};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha20Rng;
use tokio::sync::SetOnce;

use crate::config::{FederationConfig, HubConfig};
use crate::exchange::Call;
use crate::state::State;

/// One hub. Clones are handles to the same one.
///
/// It is also its own [`Operator`](hubcheck_common::operator::Operator), and a
/// [`Transport`](hubcheck_common::Transport) that needs no socket.
#[derive(Clone)]
pub struct Hub {
    shared: Arc<Shared>,
    /// The life that this handle works in. It may be over, so no public method relies on it.
    life: Arc<Life>,
}

struct Shared {
    config: HubConfig,
    /// The time as it would be had no operator moved it.
    starting_clock: Clock,
    current: Mutex<Arc<Life>>,
}

/// What a process is to a real hub: the time from one start to the next stop.
///
/// A restart takes the state away, so work that another thread is still doing has no effect.
struct Life {
    identity: Identity,
    state: Mutex<State>,
    end: SetOnce<()>,
}

impl Life {
    fn new(identity: Identity, state: State) -> Arc<Self> {
        Arc::new(Self { identity, state: Mutex::new(state), end: SetOnce::new() })
    }
}

impl Hub {
    /// An empty hub.
    pub fn new(mut config: HubConfig) -> Self {
        let now = config.clock.now_ms();
        let mut rng = ChaCha20Rng::from_seed(config.seed);
        let identity = config.identity.take().unwrap_or_else(|| Identity::hub(rng.random(), now));
        config.federation.peers.retain(|peer| peer.aid != identity.aid());
        let life = Life::new(identity, State::new(now, &config, rng));
        let (starting_clock, current) = (config.clock.detached(), Mutex::new(life.clone()));
        Self { shared: Arc::new(Shared { config, starting_clock, current }), life }
    }

    /// The hub's own AID.
    pub fn aid(&self) -> &str {
        self.life.identity.aid()
    }

    /// The hub's time.
    pub fn clock(&self) -> &Clock {
        &self.shared.config.clock
    }

    pub(crate) fn identity(&self) -> &Identity {
        &self.life.identity
    }

    /// The settings that the hub started with. The present peers and switches are in the state.
    pub(crate) fn federation(&self) -> &FederationConfig {
        &self.shared.config.federation
    }

    /// The configured URL, else the one that the request came to (LIST-21).
    pub(crate) fn url_for(&self, call: &Call<'_>) -> String {
        let configured = self.shared.config.public_url.as_deref();
        configured.map_or_else(|| call.origin(), |url| url.trim_end_matches('/').to_owned())
    }

    /// The value now in force. Call it without the lock.
    pub(crate) fn limit(&self, limit: Limit) -> u64 {
        self.life.state.lock().limits.get(limit)
    }

    /// The state, brought up to the clock. The guard cannot be held across an `await`.
    pub(crate) fn lock(&self) -> MutexGuard<'_, State> {
        let mut state = self.life.state.lock();
        state.advance_to(self.clock().now_ms(), self.identity());
        state
    }

    /// Puts the clock and `state` back to how they started. Randomness goes on, so that no earlier
    /// session or challenge comes round again.
    pub(crate) fn reset(&self, state: &mut State) {
        let Shared { config, starting_clock, .. } = &*self.shared;
        config.clock.set(starting_clock.now_ms(), starting_clock.is_frozen());
        *state = State::new(config.clock.now_ms(), config, state.rng.clone());
    }

    /// A handle in the life that runs now.
    pub(crate) fn current(&self) -> Self {
        self.living(&self.shared.current.lock())
    }

    /// Reads the state, which no restart takes away meanwhile.
    pub(crate) fn read<T>(&self, read: impl FnOnce(&State) -> T) -> T {
        let current = self.shared.current.lock();
        read(&self.living(&current).lock())
    }

    fn living(&self, life: &Arc<Life>) -> Self {
        Self { shared: self.shared.clone(), life: life.clone() }
    }

    /// False once a restart has ended this handle's life.
    pub(crate) fn is_alive(&self) -> bool {
        !self.life.end.initialized()
    }

    /// The outcome of `work`, or `None` if a restart cuts it off, wherever it is waiting.
    pub(crate) async fn unless_restarted<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            _ = self.life.end.wait() => None,
            outcome = work => self.is_alive().then_some(outcome),
        }
    }

    /// Ends the current life, and begins one with what survives. It takes no time.
    pub(crate) fn restart(&self, rotates_key: bool) -> Result<(), String> {
        let mut current = self.shared.current.lock();
        let old = self.living(&current);
        let (mut state, mut identity) = (old.lock(), old.identity().clone());
        if rotates_key {
            // What the old key has signed in this very millisecond has to verify too (KEL-31).
            identity.rotate(None, state.now.saturating_add(1));
            Kel::decode(&identity.kel_bytes()).map_err(|it| format!("no rotation fits: {it}"))?;
        }
        let _ = old.life.end.set(());
        *current = Life::new(identity, state.take(&self.shared.config).after_restart());
        Ok(())
    }
}
