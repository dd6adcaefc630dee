//! One hub as an actor sees it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use hubcheck_wire::registry::{Reason, Route};
use hubcheck_wire::time::MINUTE;
use tokio::sync::Mutex;

use crate::{Clock, Error, Reply, Request, Transport, TransportError};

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
            lines: Arc::new(Route::ALL.iter().map(|&route| (route, Mutex::new(()))).collect()),
        }
    }

    /// Names the hub that signatures are made for.
    pub fn with_aid(self, aid: &str) -> Self {
        Self { aid: aid.into(), ..self }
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
        let mut front_of_line = None;
        loop {
            let reply = match &signer {
                Some(signer) => {
                    let _turn = signer.turn().await;
                    self.exchange(signer.sign(request.clone())).await?
                }
                None => self.exchange(request.clone()).await?,
            };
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
        let values = || response.body().iter().filter(|byte| b",[{".contains(byte)).count();
        if response.body().len() > MOST_JSON_VALUES && values() > MOST_JSON_VALUES {
            return Err(TransportError::Broken(format!(
                "the answer has over {MOST_JSON_VALUES} JSON values"
            )));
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
