//! Signing requests as one agent or peer hub (AUTH-08).

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use hubcheck_wire::identity::Identity;
use hubcheck_wire::relayauth::SignedRequest;
use hubcheck_wire::sign::SigningKey;
use hubcheck_wire::{b64, header};
use tokio::sync::{Mutex, RwLock, RwLockReadGuard, RwLockWriteGuard};
use tokio::time::{Instant, sleep_until};

use crate::{Clock, Connection, Request};

/// The time between overlapping requests, which keeps most of them in order on their way.
const HEADWAY: Duration = Duration::from_millis(4);

/// What goes into a signature. Change a field of a clone to make a faulty one.
#[derive(Clone)]
pub struct Signer {
    /// Sent as `X-ANet-AID`.
    pub aid: String,
    /// The key that signs.
    pub key: SigningKey,
    /// Sent as `X-ANet-Seq`.
    pub seq: u64,
    /// The receiving hub's AID.
    pub hub: String,
    /// Replaces the action of the request's route.
    pub action: Option<String>,
    clock: Clock,
    history: Arc<History>,
}

/// Shared by all clones, because a hub keeps one replay state for a signer.
#[derive(Default)]
struct History {
    latest_ts: AtomicU64,
    turn: RwLock<()>,
    latest_departure: Mutex<Option<Instant>>,
}

impl Signer {
    /// Signs for `hub`, by its clock, with the identity's current key.
    pub fn new(identity: &Identity, hub: &Connection) -> Self {
        Self {
            aid: identity.aid().to_owned(),
            key: identity.key().clone(),
            seq: identity.seq(),
            hub: hub.aid().to_owned(),
            action: None,
            clock: hub.clock().clone(),
            history: Arc::default(),
        }
    }

    /// A signer for the identity's current key that goes on from this one's signing times.
    pub fn following(&self, identity: &Identity) -> Self {
        Self { key: identity.key().clone(), seq: identity.seq(), ..self.clone() }
    }

    /// Signs now, at a time that this signer has not used.
    pub fn sign(&self, request: Request) -> Request {
        self.sign_at(request, self.next_ts())
    }

    /// Signs at a chosen time. Later calls of [`Signer::sign`] take no account of it.
    pub fn sign_at(&self, mut request: Request, ts: u64) -> Request {
        let routed = || request.route().and_then(|route| route.action());
        let signed = SignedRequest {
            action: self.action.as_deref().or_else(routed).unwrap_or_default(),
            signer: &self.aid,
            hub: &self.hub,
            ts,
            method: request.method.as_str(),
            target: &request.target,
            body: &request.body,
        };
        let signature = self.key.sign(signed.preimage().as_bytes());
        request.signer = None;
        request
            .header(header::AID, &self.aid)
            .header(header::TS, ts)
            .header(header::SEQ, self.seq)
            .header(header::SIG, b64::encode(signature))
    }

    /// Takes a signing time: the hub's clock, or just after the last one taken.
    pub fn next_ts(&self) -> u64 {
        let now = self.clock.now_ms();
        let after = |latest: u64| now.max(latest.saturating_add(1));
        let latest_ts = &self.history.latest_ts;
        after(latest_ts.update(Ordering::Relaxed, Ordering::Relaxed, after))
    }

    /// Keeps later signing times above `floor`.
    pub fn stay_above(&self, floor: u64) {
        self.history.latest_ts.fetch_max(floor, Ordering::Relaxed);
    }

    /// A hub may refuse times that arrive out of order (AUTH-23), so a signer takes turns.
    pub(crate) async fn turn(&self) -> RwLockWriteGuard<'_, ()> {
        self.history.turn.write().await
    }

    /// A turn that later requests may overlap, at the risk of overtaking this one.
    pub(crate) async fn shared_turn(&self) -> RwLockReadGuard<'_, ()> {
        let turn = self.history.turn.read().await;
        let mut latest = self.history.latest_departure.lock().await;
        if let Some(due) = latest.map(|it| it + HEADWAY).filter(|&due| due > Instant::now()) {
            sleep_until(due).await;
        }
        *latest = Some(Instant::now());
        turn
    }
}

impl fmt::Debug for Signer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Signer({}#{})", self.aid, self.seq)
    }
}
