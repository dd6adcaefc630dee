//! What a hub is made from.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use http::{Request, Response};
use hubcheck_common::operator::{Admission, Peer};
use hubcheck_common::{Clock, HttpTransport, Transport, TransportError};
use hubcheck_wire::cid;
use hubcheck_wire::identity::Identity;
use hubcheck_wire::registry::Limits;
use url::Url;

/// Longer than the hub waits for any peer.
const LONGEST_CALL: Duration = Duration::from_secs(60);

/// Everything that a [`Hub`](crate::Hub) takes from outside.
#[derive(Clone)]
pub struct HubConfig {
    /// The hub's time. Operator actions move this clock, and so its clones.
    pub clock: Clock,
    /// The source of all the hub's randomness. Keep it secret, and do not use it for a restart.
    pub seed: [u8; 32],
    /// The hub's identity. Without one, it follows from the seed and the starting time.
    pub identity: Option<Identity>,
    /// Who may register at first.
    pub admission: Admission,
    /// The limits in force at first.
    pub limits: Limits,
    /// The address that the hub gives as its own, in place of the one that a request came to.
    pub public_url: Option<String>,
    /// The peers at first, and the way to them.
    pub federation: FederationConfig,
}

/// Whom a hub federates with. By default: nobody, over HTTP.
#[derive(Clone)]
pub struct FederationConfig {
    /// Carries the hub's requests to its peers. The hub sets its own time-outs.
    pub transport: Arc<dyn Transport>,
    /// The peer table, in which the hub skips its own AID. See [`FederationConfig::check_peer`].
    pub peers: Vec<Peer>,
    /// The `home` of this hub's entries in the card stream; may be empty.
    pub home: String,
    /// Whether envelopes, directory buckets and delivery status cross, in both directions.
    pub delivery: bool,
    /// Whether cards and reviews cross, in both directions.
    pub discovery: bool,
}

/// One HTTP client for all hubs of the process, made at the first call to a peer.
struct SharedHttp;

impl HubConfig {
    /// An open hub with the default limits.
    pub fn new(clock: Clock, seed: [u8; 32]) -> Self {
        Self {
            clock,
            seed,
            identity: None,
            admission: Admission::Open,
            limits: Limits::default(),
            public_url: None,
            federation: FederationConfig::default(),
        }
    }
}

impl FederationConfig {
    /// The most hubs in a peer table.
    pub const MOST_PEERS: usize = 256;

    /// Says what is wrong with a peer that no hub could be.
    pub fn check_peer(peer: &Peer) -> Result<(), String> {
        if !cid::is_aid(&peer.aid) {
            return Err(format!("aid {:?} is not a complete AID", peer.aid));
        }
        let is_base = |url: Url| {
            matches!(url.scheme(), "http" | "https") && url.query().or(url.fragment()).is_none()
        };
        if !Url::parse(&peer.endpoint).is_ok_and(is_base)
            || peer.endpoint.parse::<http::Uri>().is_err()
        {
            return Err(format!(
                "endpoint {:?} is not a base URL such as \"https://hub.example\"",
                peer.endpoint
            ));
        }
        Ok(())
    }
}

impl Default for FederationConfig {
    fn default() -> Self {
        Self {
            transport: Arc::new(SharedHttp),
            peers: Vec::new(),
            home: String::new(),
            delivery: false,
            discovery: false,
        }
    }
}

#[async_trait]
impl Transport for SharedHttp {
    async fn send(&self, request: Request<Bytes>) -> Result<Response<Bytes>, TransportError> {
        static CLIENT: LazyLock<Result<HttpTransport, TransportError>> =
            LazyLock::new(|| HttpTransport::new(LONGEST_CALL));
        CLIENT.as_ref().map_err(Clone::clone)?.send(request).await
    }
}
