//! Fresh hubs inside this process.

use std::sync::Arc;

use async_trait::async_trait;
use hubcheck_common::Clock;
use hubcheck_common::operator::{
    Action, Deployment, HubFactory, HubState, Operator, OperatorError, Setup,
};
use parking_lot::Mutex;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha20Rng;

use super::{Server, ServerConfig};
use crate::{FederationConfig, HubConfig};

/// Starts reference hubs on loopback ports.
pub struct EmbeddedHubs {
    template: HubConfig,
    seeds: Mutex<ChaCha20Rng>,
}

impl EmbeddedHubs {
    /// Each hub is like `template`, but with its own clock and identity, and a seed drawn from that
    /// one.
    pub fn new(template: HubConfig) -> Self {
        Self { seeds: Mutex::new(ChaCha20Rng::from_seed(template.seed)), template }
    }
}

impl Default for EmbeddedHubs {
    /// Open hubs with the default limits, on the machine's clock and with random identities.
    #[expect(clippy::disallowed_methods, reason = "the shell seeds the core")]
    fn default() -> Self {
        Self::new(HubConfig::new(Clock::system(), rand::random()))
    }
}

#[async_trait]
impl HubFactory for EmbeddedHubs {
    async fn start(&self, setup: &Setup) -> Result<Deployment, OperatorError> {
        let mut config = HubConfig {
            clock: self.template.clock.detached(),
            seed: self.seeds.lock().random(),
            identity: None,
            ..self.template.clone()
        };
        for (&limit, &value) in &setup.limits {
            config.limits.set(limit, value);
        }
        let federation = &mut config.federation;
        for peer in &setup.peers {
            FederationConfig::check_peer(peer).map_err(OperatorError::Refused)?;
            federation.peers.push(peer.clone());
            (federation.delivery, federation.discovery) = (true, true);
        }
        let server = Server::start(ServerConfig::loopback(config))
            .map_err(|error| OperatorError::Failed(error.to_string()))?;
        Ok(Deployment { url: server.url().to_owned(), operator: Arc::new(server) })
    }
}

#[async_trait]
impl Operator for Server {
    async fn state(&self) -> Result<HubState, OperatorError> {
        self.hub.state().await
    }

    async fn perform(&self, action: Action) -> Result<HubState, OperatorError> {
        self.hub.perform(action).await
    }
}
