//! An agent at one hub.
//!
//! Plain methods build values and requests without sending anything. `async` methods carry a step
//! of the protocol through, and fail unless the hub accepts it.

mod keys;
mod market;
mod recovery;
mod registration;
mod relay;

use hubcheck_wire::identity::Identity;
use hubcheck_wire::registry::Route;
use parking_lot::Mutex;

use self::keys::Keys;
pub use self::relay::Mail;
use self::relay::OpenSession;
use crate::{Connection, Entropy, Error, Reply, Request, Signer};

/// An identity with its encryption keys, mailbox key and session.
pub struct Agent {
    /// The key history. Requests are signed with its current key.
    pub identity: Identity,
    /// The `pow` member that [`Agent::registration`] includes.
    pub proof: Option<serde_json::Value>,
    hub: Connection,
    signer: Signer,
    entropy: Entropy,
    keys: Keys,
    session: Mutex<Option<OpenSession>>,
}

impl Agent {
    /// A new, unregistered agent whose history names the hub as its witness. That event is dated
    /// now, so the agent has five minutes to register (KEL-27).
    pub fn new(hub: &Connection, entropy: Entropy) -> Self {
        let now = hub.clock().now_ms();
        let mut identity = Identity::agent(entropy.array(), now.saturating_sub(1));
        identity.rotate(Some(hub.aid()), now);
        Self::with_identity(hub, identity, entropy)
    }

    /// An agent with a history of the caller's making.
    pub fn with_identity(hub: &Connection, identity: Identity, entropy: Entropy) -> Self {
        Self {
            signer: Signer::new(&identity, hub),
            keys: Keys::new(identity.aid(), hub.clock().now_ms(), &entropy),
            identity,
            proof: None,
            hub: hub.clone(),
            entropy,
            session: Mutex::default(),
        }
    }

    /// The agent's AID.
    pub fn aid(&self) -> &str {
        self.identity.aid()
    }

    /// The hub that the agent talks to.
    pub fn hub(&self) -> &Connection {
        &self.hub
    }

    /// Goes on through another connection to the same hub.
    pub fn reconnect(&mut self, hub: &Connection) {
        self.hub = hub.clone();
    }

    /// A signer for the current key. It keeps that key if the agent rotates later.
    pub fn signer(&self) -> Signer {
        self.signer.following(&self.identity)
    }

    /// A request to `route`, on the agent's own path, to be signed when it is sent.
    pub fn signed(&self, route: Route) -> Request {
        Request::about(route, self.aid()).signed_by(self.signer())
    }

    /// Sends a request that has to succeed.
    pub async fn call(&self, request: Request) -> Result<Reply, Error> {
        self.hub.send(request).await?.ok()
    }

    fn now(&self) -> u64 {
        self.hub.clock().now_ms()
    }
}
