//! One hub as an actor sees it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use hubcheck_wire::header;
use hubcheck_wire::registry::{Reason, Route};
use hubcheck_wire::time::MINUTE;
use tokio::sync::Mutex;

use crate::retry::back_off;
use crate::{Clock, Error, MOST_TRIES, Reply, Request, Transport, TransportError};

/// The longest `Retry-After` worth waiting for; the slowest default bucket refills in 6 s.
const LONGEST_WAIT_SECONDS: u64 = 10;
/// How often one request is sent again.
const RETRIES: u32 = 16;

/// A parsed value takes up to a hundred times its text, so the size limit alone bounds too little.
const MOST_JSON_VALUES: usize = 200_000;

/// Sees every exchange of a [`Connection`], retried ones too.
pub trait Observer: Send + Sync {
    /// Called once for each response.
    fn observe(&self, reply: &Reply);

    /// Called before a request is first sent. The number comes back in [`Observer::miss`].
    fn number(&self, _request: &Request) -> u32 {
        0
    }

    /// Called once for each exchange without a response. `given_up` has the request's number if
    /// it is not sent again.
    fn miss(&self, _request: &Request, _cause: &TransportError, _given_up: Option<u32>) {}
}

/// A hub's address, identity and clock, and the way there. Cheap to clone.
#[derive(Clone)]
pub struct Connection {
    transport: Arc<dyn Transport>,
    url: Arc<str>,
    aid: Arc<str>,
    clock: Clock,
    headers: Arc<Vec<(String, String)>>,
    observer: Option<Arc<dyn Observer>>,
    on_a_real_network: bool,
    is_distant: bool,
    /// For each route, the line of requests that wait for a token, so that none is starved.
    lines: Arc<BTreeMap<Route, Mutex<()>>>,
}

impl Connection {
    /// A connection to a hub whose AID is not known yet.
    pub fn new(transport: Arc<dyn Transport>, url: &str, clock: Clock) -> Self {
        let url = url.trim_end_matches('/').into();
        Self {
            transport,
            url,
            aid: "".into(),
            clock,
            headers: Arc::default(),
            observer: None,
            on_a_real_network: false,
            is_distant: false,
            lines: Arc::new(Route::ALL.iter().map(|&route| (route, Mutex::new(()))).collect()),
        }
    }

    /// Names the hub that signatures are made for.
    pub fn with_aid(self, aid: &str) -> Self {
        Self { aid: aid.into(), ..self }
    }

    /// Takes a gateway's own 502, 503 or 504 for no answer, and asks a lost question again.
    pub fn on_a_real_network(self) -> Self {
        Self { on_a_real_network: true, ..self }
    }

    /// Lets an agent's signed requests overlap. One that was overtaken is signed and sent again.
    pub fn distant(self) -> Self {
        Self { is_distant: true, ..self }
    }

    /// Whether round trips are worth saving.
    pub fn is_distant(&self) -> bool {
        self.is_distant
    }

    /// A connection to another hub by the same transport and clock, with no header or observer.
    pub fn towards(&self, url: &str, aid: &str) -> Self {
        Self::new(self.transport.clone(), url, self.clock.clone()).with_aid(aid)
    }

    /// Adds a header to each request that does not set it. It is left out of the record, since
    /// it may be a secret.
    pub fn with_header(mut self, name: &str, value: impl ToString) -> Self {
        Arc::make_mut(&mut self.headers).push((name.to_owned(), value.to_string()));
        self
    }

    /// Shows each exchange to `observer`, in place of any other.
    pub fn observed_by(self, observer: Arc<dyn Observer>) -> Self {
        Self { observer: Some(observer), ..self }
    }

    /// The base URL, without a trailing slash.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The hub's AID.
    pub fn aid(&self) -> &str {
        &self.aid
    }

    /// The hub's clock, as far as it is known.
    pub fn clock(&self) -> &Clock {
        &self.clock
    }

    /// Sends a request as a well-behaved client does: unless it is marked [`Request::once`], a
    /// short `Retry-After` is waited out, and a stale time is signed again above the floor.
    pub async fn send(&self, mut request: Request) -> Result<Reply, Error> {
        let signer = request.signer.take();
        let mut retries = if request.patient { RETRIES } else { 0 };
        let (mut front_of_line, mut tries) = (None, 0);
        let number = self.observer.as_ref().map(|observer| observer.number(&request));
        let mut overlaps = self.is_distant && signer.is_some() && may_be_overtaken(&request);
        loop {
            let outcome = match &signer {
                Some(signer) if overlaps => {
                    let _turn = signer.shared_turn().await;
                    self.exchange(signer.sign(request.clone())).await
                }
                Some(signer) => {
                    let _turn = signer.turn().await;
                    self.exchange(signer.sign(request.clone())).await
                }
                None => self.exchange(request.clone()).await,
            };
            if let Err(Error::NoAnswer { request: sent, cause }) = &outcome {
                tries += 1;
                let repeats = self.on_a_real_network && request.is_repeatable();
                let again = repeats && cause.is_quick_loss() && tries < MOST_TRIES;
                if let Some(observer) = &self.observer {
                    observer.miss(sent, cause, number.filter(|_| !again));
                }
                if again {
                    back_off(tries).await;
                    continue;
                }
            }
            let reply = outcome?;
            if overlaps && reply.is(Reason::TsStale) {
                overlaps = false;
                continue;
            }
            if retries == 0 {
                return Ok(reply);
            }
            retries -= 1;
            match (self.short_wait(&reply), &signer, self.near_floor(&reply)) {
                (Some(wait), _, _) => {
                    let refilled = tokio::time::sleep(wait);
                    let line = request.route().and_then(|route| self.lines.get(&route));
                    if let (None, Some(line)) = (&front_of_line, line) {
                        front_of_line = Some(line.lock().await);
                    }
                    refilled.await;
                }
                (None, Some(signer), Some(floor)) => signer.stay_above(floor),
                _ => return Ok(reply),
            }
        }
    }

    async fn exchange(&self, request: Request) -> Result<Reply, Error> {
        match self.carry(&request).await {
            Ok(response) => {
                let reply = Reply::new(request, response);
                if let Some(observer) = &self.observer {
                    observer.observe(&reply);
                }
                Ok(reply)
            }
            Err(cause) => Err(Error::NoAnswer { request: Box::new(request), cause }),
        }
    }

    async fn carry(
        &self,
        request: &Request,
    ) -> Result<http::Response<bytes::Bytes>, TransportError> {
        let unsendable = |error: http::Error| TransportError::Unreachable(error.to_string());
        let mut outgoing = request.to_http(&self.url).map_err(unsendable)?;
        for (name, value) in self.headers.iter() {
            let name =
                http::HeaderName::try_from(name).map_err(|error| unsendable(error.into()))?;
            let value = value.parse().map_err(http::Error::from).map_err(unsendable)?;
            outgoing.headers_mut().entry(name).or_insert(value);
        }
        let response = self.transport.send(outgoing).await?;
        if self.on_a_real_network && is_a_gateways(&response) {
            return Err(TransportError::Gateway(response.status().as_u16()));
        }
        if has_too_many_values(response.body()) {
            return Err(TransportError::TooManyValues(MOST_JSON_VALUES));
        }
        Ok(response)
    }

    fn short_wait(&self, reply: &Reply) -> Option<Duration> {
        let refills = reply.status() == Reason::RateLimited.status() && !self.clock.is_frozen();
        let seconds = reply.retry_after().filter(|&wait| refills && wait <= LONGEST_WAIT_SECONDS);
        seconds.map(Duration::from_secs)
    }

    /// A floor far ahead is not followed: signing there would leave the clock window (AUTH-14).
    fn near_floor(&self, reply: &Reply) -> Option<u64> {
        let floor = reply.is(Reason::TsStale).then(|| reply["floor"].as_u64())??;
        (floor.saturating_sub(self.clock.now_ms()) <= MINUTE).then_some(floor)
    }
}

fn has_too_many_values(body: &[u8]) -> bool {
    body.len() > MOST_JSON_VALUES
        && memchr::memchr3_iter(b',', b'[', b'{', body).nth(MOST_JSON_VALUES).is_some()
}

/// Not a registration, whose refusal costs a scarce token, nor a peer's request, whose stale time
/// may be called `unauthorized` (AUTH-30).
fn may_be_overtaken(request: &Request) -> bool {
    let fits = |route: Route| route != Route::Register && !route.path().starts_with("/fed");
    request.patient && request.route().is_some_and(fits)
}

/// Whether a gateway says that it has no answer. The hub's own 5xx has the wire header or a reason.
pub(crate) fn is_a_gateways(response: &http::Response<bytes::Bytes>) -> bool {
    let body = || serde_json::from_slice::<serde_json::Value>(response.body()).unwrap_or_default();
    (502..=504).contains(&response.status().as_u16())
        && !response.headers().contains_key(header::WIRE)
        && body()["reason"].is_null()
}
