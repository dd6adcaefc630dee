//! The HTTP shell around a [`Hub`].

mod body_budget;
mod control_api;
mod embedded;

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use hubcheck_common::{Listener, Responder};
use tokio::task::JoinSet;

use self::body_budget::BodyBudget;
use self::control_api::ControlApi;
pub use self::embedded::EmbeddedHubs;
use crate::{Hub, HubConfig};

/// The pause between two rounds of pulling from peers (FSYNC-08).
const SYNC_PAUSE: Duration = Duration::from_secs(5);

/// A hub on a socket. Dropping it closes its listeners and their connections.
pub struct Server {
    hub: Hub,
    api: Listener,
    control: Option<Listener>,
    /// Ends its task when dropped.
    _sync: JoinSet<()>,
}

/// Where a [`Server`] listens, and the hub that it serves.
#[derive(Clone)]
pub struct ServerConfig {
    /// The hub.
    pub hub: HubConfig,
    /// The address of the hub API; port 0 picks a free one.
    pub listen: SocketAddr,
    /// The control API, which is off without this.
    pub control: Option<ControlConfig>,
}

/// Where the control API listens, and who may use it.
#[derive(Clone)]
pub struct ControlConfig {
    /// Its own address; port 0 picks a free one.
    pub listen: SocketAddr,
    /// The bearer token that every request must carry.
    pub token: String,
}

/// Why a [`Server`] did not start.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    /// An address could not be bound.
    #[error("cannot listen on {address}: {cause}")]
    Listen {
        /// The address asked for.
        address: SocketAddr,
        /// What the system said.
        cause: io::Error,
    },
    /// The token is empty, or could not be sent in a header.
    #[error("the control token must be one or more visible ASCII characters, without spaces")]
    UnusableToken,
}

impl ServerConfig {
    /// `hub` on a free loopback port, without the control API.
    pub fn loopback(hub: HubConfig) -> Self {
        Self { hub, listen: (Ipv4Addr::LOCALHOST, 0).into(), control: None }
    }
}

impl Server {
    /// Binds the addresses and serves them on the current tokio runtime, which must exist.
    /// Connections succeed as soon as this returns.
    pub fn start(config: ServerConfig) -> Result<Self, StartError> {
        let hub = Hub::new(config.hub);
        let api = listen(config.listen, BodyBudget::around(hub.clone()))?;
        let control = config
            .control
            .map(|control| listen(control.listen, ControlApi::new(hub.clone(), &control.token)?))
            .transpose()?;
        let mut _sync = JoinSet::new();
        _sync.spawn(keep_in_sync(hub.clone()));
        Ok(Self { hub, api, control, _sync })
    }

    /// The base URL of the hub API, without a trailing slash.
    pub fn url(&self) -> &str {
        self.api.url()
    }

    /// The base URL of the control API, if it is on.
    pub fn control_url(&self) -> Option<&str> {
        self.control.as_ref().map(Listener::url)
    }

    /// The hub being served.
    pub fn hub(&self) -> &Hub {
        &self.hub
    }
}

async fn keep_in_sync(hub: Hub) {
    loop {
        hub.sync_round().await;
        tokio::time::sleep(SYNC_PAUSE).await;
    }
}

fn listen(address: SocketAddr, responder: impl Responder) -> Result<Listener, StartError> {
    Listener::serve(address, responder).map_err(|cause| StartError::Listen { address, cause })
}
