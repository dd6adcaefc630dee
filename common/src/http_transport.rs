//! The transport over real HTTP and HTTPS.

use std::error::Error;
use std::io::Read;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use flate2::read::MultiGzDecoder;
use http::HeaderValue;
use http::header::{ACCEPT_ENCODING, CONTENT_ENCODING, CONTENT_LENGTH};
use tokio::sync::Semaphore;

use crate::proxies::{Proxies, Proxy};
use crate::tls::{Trust, UnusableCa};
use crate::{AnswerLimit, StartingPlace, Transport, TransportError};

/// Below the keep-alive time of any usual server, so that no request meets a closing connection.
const LONGEST_IDLE: Duration = Duration::from_millis(750);
const LARGE_ANSWER: usize = 1 << 20;
/// Large answers are read two at a time, so that memory does not grow with the number of jobs.
static LARGE_READS: Semaphore = Semaphore::const_new(2);

/// HTTP/1.1 with kept-alive connections. It follows no redirect, and reaches a remote host through
/// the proxy that the environment names.
#[derive(Clone)]
pub struct HttpTransport {
    client: reqwest::Client,
    proxies: Arc<Proxies>,
}

impl HttpTransport {
    /// A transport that gives each exchange `timeout`, from connecting to the last byte.
    pub fn new(timeout: Duration) -> Result<Self, TransportError> {
        Self::build(Trust::system(), timeout)
    }

    /// Like [`HttpTransport::new`], trusting the certificates in `pem` instead of the system's.
    pub fn trusting(pem: &[u8], timeout: Duration) -> Result<Self, UnusableCa> {
        Self::build(Trust::only(pem)?, timeout).map_err(|_| UnusableCa)
    }

    fn build(trust: Trust, timeout: Duration) -> Result<Self, TransportError> {
        let tls = trust.into_config().map_err(|it| TransportError::Unreachable(it.to_string()))?;
        let proxies = Arc::new(Proxies::from_environment());
        let chosen = proxies.clone();
        let choose =
            move |url: &reqwest::Url| chosen.serving(&url.as_str().parse().ok()?)?.url.clone();
        let client = reqwest::Client::builder()
            .user_agent(concat!("hubcheck/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .retry(reqwest::retry::never())
            .tls_backend_preconfigured(tls)
            .proxy(reqwest::Proxy::custom(choose))
            .pool_idle_timeout(LONGEST_IDLE)
            .timeout(timeout)
            .build()?;
        Ok(Self { client, proxies })
    }

    async fn execute(
        &self,
        mut request: http::Request<Bytes>,
    ) -> Result<reqwest::Response, TransportError> {
        let proxy = self.proxies.serving(request.uri());
        if let Some(Proxy { variable, url: None, .. }) = proxy {
            let cause = format!("{variable} is not the URL of an HTTP proxy");
            return Err(TransportError::Unreachable(cause));
        }
        request.headers_mut().entry(ACCEPT_ENCODING).or_insert(HeaderValue::from_static("gzip"));
        let request = match request.extensions_mut().remove::<StartingPlace>() {
            Some(place) => {
                let length = request.body().len().into();
                request.headers_mut().insert(CONTENT_LENGTH, length);
                let is_signed = request.headers().contains_key(hubcheck_wire::header::SIG);
                request.map(|body| place.holding_back(body, is_signed))
            }
            None => request.map(reqwest::Body::from),
        };
        self.client.execute(request.try_into()?).await.map_err(|error| {
            match (error.into(), proxy) {
                (TransportError::Unreachable(cause), Some(Proxy { variable, .. })) => {
                    TransportError::Unreachable(format!("{cause}, through the proxy in {variable}"))
                }
                (error, _) => error,
            }
        })
    }
}

#[async_trait]
impl Transport for HttpTransport {
    async fn send(
        &self,
        request: http::Request<Bytes>,
    ) -> Result<http::Response<Bytes>, TransportError> {
        let AnswerLimit(limit) = request.extensions().get().copied().unwrap_or_default();
        let mut incoming = self.execute(request).await?;
        if incoming.content_length().is_some_and(|declared| declared > limit as u64) {
            return Err(TransportError::Oversized(limit));
        }
        // A buffer that doubles as it grows would leave the allocator several times the limit.
        let (mut chunks, mut size, mut turn) = (Vec::new(), 0, None);
        while let Some(chunk) = incoming.chunk().await? {
            size += chunk.len();
            if size > limit {
                return Err(TransportError::Oversized(limit));
            }
            if turn.is_none() && size > LARGE_ANSWER {
                turn = Some(LARGE_READS.acquire().await);
            }
            chunks.push(chunk);
        }
        let (mut headers, mut body) = (std::mem::take(incoming.headers_mut()), chunks.concat());
        if headers.get(CONTENT_ENCODING).is_some_and(is_gzip) && !body.is_empty() {
            body = gunzip(&body, limit)?;
            headers.remove(CONTENT_ENCODING);
            headers.remove(CONTENT_LENGTH);
        }
        let mut response = http::Response::new(body.into());
        (*response.status_mut(), *response.headers_mut()) = (incoming.status(), headers);
        Ok(response)
    }
}

fn is_gzip(coding: &HeaderValue) -> bool {
    ["gzip", "x-gzip"].iter().any(|name| coding.as_bytes().eq_ignore_ascii_case(name.as_bytes()))
}

/// Reads every member, where reqwest's own decoder stops after the first.
fn gunzip(packed: &[u8], limit: usize) -> Result<Vec<u8>, TransportError> {
    let mut body = Vec::new();
    let read =
        MultiGzDecoder::new(packed).take((limit as u64).saturating_add(1)).read_to_end(&mut body);
    match read.map_err(|error| TransportError::Broken(error.to_string()))? {
        size if size > limit => Err(TransportError::Oversized(limit)),
        _ => Ok(body),
    }
}

impl From<reqwest::Error> for TransportError {
    fn from(error: reqwest::Error) -> Self {
        // The outer layers repeat the URL; the innermost one names the cause.
        let layers = std::iter::successors(Some(&error as &dyn Error), |&layer| layer.source());
        let cause = layers.last().map(ToString::to_string).unwrap_or_default();
        if error.is_timeout() {
            Self::TimedOut
        } else if error.is_connect() || error.is_builder() {
            Self::Unreachable(cause)
        } else {
            Self::Broken(cause)
        }
    }
}
