//! A played peer hub: it signs requests to the hub under test, and answers that hub as told.

mod answer;
mod ledger;

use std::collections::BTreeMap;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use hubcheck_wire::b64;
use hubcheck_wire::identity::Identity;
use hubcheck_wire::registry::{Reason, Route, WIRE_VERSION};
use parking_lot::Mutex;
use serde_json::json;

pub use self::answer::PeerAnswer;
use crate::operator::Peer;
use crate::{Connection, Listener, Request, Signer, Transport, TransportError};

/// A hub that calls without end cannot fill the memory.
const MOST_RECORDED: usize = 10_000;
const MOST_RECORDED_BYTES: usize = 512 << 20;

type Script = Arc<dyn Fn(&Request) -> PeerAnswer + Send + Sync>;

/// A listener with a hub's identity.
///
/// Until told otherwise it is a correct hub with no agents: it serves its identity, empty buckets
/// and empty streams, and refuses the rest with `not_found`.
pub struct PeerHub {
    listener: Listener,
    aid: String,
    desk: Arc<Desk>,
    /// Signs for the hub that it has met.
    signer: Mutex<Option<Signer>>,
    /// Its answers as a ledger, by authorization id.
    settlements: Arc<Mutex<BTreeMap<String, PeerAnswer>>>,
}

struct Desk {
    identity: Mutex<Identity>,
    scripts: Mutex<BTreeMap<Route, Script>>,
    received: Mutex<Received>,
}

#[derive(Default)]
struct Received {
    requests: Vec<Request>,
    bytes: usize,
}

impl PeerHub {
    /// Listens on a free port of `address`.
    pub async fn listen(address: IpAddr, identity: Identity) -> io::Result<Self> {
        let aid = identity.aid().to_owned();
        let (scripts, received) = Default::default();
        let desk = Arc::new(Desk { identity: Mutex::new(identity), scripts, received });
        let listener = Listener::start(SocketAddr::new(address, 0), desk.clone())?;
        Ok(Self { listener, aid, desk, signer: Mutex::default(), settlements: Arc::default() })
    }

    /// The peer's AID.
    pub fn aid(&self) -> &str {
        &self.aid
    }

    /// The peer's base URL.
    pub fn url(&self) -> &str {
        self.listener.url()
    }

    /// The peer's line in a hub's peer table.
    pub fn entry(&self) -> Peer {
        Peer { aid: self.aid.clone(), endpoint: self.url().to_owned() }
    }

    /// The peer's history as it is now.
    pub fn identity(&self) -> Identity {
        self.desk.identity.lock().clone()
    }

    /// Serves and signs with another history of the same AID, such as a longer one.
    pub fn assume(&self, identity: Identity) {
        *self.desk.identity.lock() = identity;
    }

    /// A signer for requests to `hub`, with the current key. A peer talks to one hub.
    pub fn signer(&self, hub: &Connection) -> Signer {
        let identity = self.desk.identity.lock();
        self.signer.lock().get_or_insert_with(|| Signer::new(&identity, hub)).following(&identity)
    }

    /// Answers each later request to `route` by `script`.
    pub fn on(
        &self,
        route: Route,
        script: impl Fn(&Request) -> PeerAnswer + Send + Sync + 'static,
    ) {
        self.desk.scripts.lock().insert(route, Arc::new(script));
    }

    /// Gives each later request to `route` this answer.
    pub fn always(&self, route: Route, answer: PeerAnswer) {
        self.on(route, move |_| answer.clone());
    }

    /// Every request that has come so far, in order.
    pub fn received(&self) -> Vec<Request> {
        self.desk.received.lock().requests.clone()
    }

    /// The requests that have come to `route`.
    pub fn received_at(&self, route: Route) -> Vec<Request> {
        let received = self.desk.received.lock();
        received.requests.iter().filter(|request| request.route() == Some(route)).cloned().collect()
    }
}

impl Desk {
    fn unscripted(&self, route: Option<Route>) -> PeerAnswer {
        PeerAnswer::ok(match route {
            Some(Route::HubIdentity) => {
                let identity = self.identity.lock();
                let kel = b64::encode(identity.kel_bytes());
                json!({"aid": identity.aid(), "kel": kel, "wire": WIRE_VERSION, "dir_max_bits": 0})
            }
            Some(Route::FedBucket) => json!({"max_bits": 0, "entries": []}),
            Some(Route::FedCards) => json!({"cursor": 0, "cards": []}),
            Some(Route::FedReviews) => json!({"cursor": 0, "reviews": []}),
            Some(Route::IssuanceHead) => json!({}),
            _ => return PeerAnswer::refusal(Reason::NotFound),
        })
    }
}

impl Received {
    fn add(&mut self, request: Request) {
        if self.requests.len() < MOST_RECORDED && self.bytes < MOST_RECORDED_BYTES {
            let headers = request.headers.iter().map(|(name, value)| name.len() + value.len());
            self.bytes += request.target.len() + headers.sum::<usize>() + request.body.len();
            self.requests.push(request);
        }
    }
}

#[async_trait]
impl Transport for Desk {
    async fn send(
        &self,
        request: http::Request<Bytes>,
    ) -> Result<http::Response<Bytes>, TransportError> {
        let request = Request::from(request);
        let script = request.route().and_then(|route| self.scripts.lock().get(&route).cloned());
        let answer =
            script.map_or_else(|| self.unscripted(request.route()), |script| script(&request));
        self.received.lock().add(request);
        answer.deliver().await
    }
}
