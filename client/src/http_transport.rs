//! The transport over real HTTP and HTTPS.

use std::error::Error;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use tokio::sync::Semaphore;

use crate::{AnswerLimit, Transport, TransportError};

const LARGE_ANSWER: usize = 1 << 20;
/// Large answers are read two at a time, so that memory does not grow with the number of jobs.
static LARGE_READS: Semaphore = Semaphore::const_new(2);

/// HTTP/1.1 with kept-alive connections. It follows no redirect and uses no proxy.
#[derive(Clone, Debug)]
pub struct HttpTransport {
    client: reqwest::Client,
}

/// What was given as a CA is none.
#[derive(Debug, thiserror::Error)]
#[error("it holds no readable certificate in PEM form")]
pub struct UnusableCa;

impl HttpTransport {
    /// A transport that gives each exchange `timeout`, from connecting to the last byte.
    pub fn new(timeout: Duration) -> Result<Self, TransportError> {
        Self::build(reqwest::Client::builder(), timeout)
    }

    /// Like [`HttpTransport::new`], trusting the certificates in `pem` instead of the system's.
    pub fn trusting(pem: &[u8], timeout: Duration) -> Result<Self, UnusableCa> {
        let roots = reqwest::Certificate::from_pem_bundle(pem).map_err(|_| UnusableCa)?;
        if roots.is_empty() {
            return Err(UnusableCa);
        }
        let builder = reqwest::Client::builder().tls_certs_only(roots);
        Self::build(builder, timeout).map_err(|_| UnusableCa)
    }

    fn build(builder: reqwest::ClientBuilder, timeout: Duration) -> Result<Self, TransportError> {
        let client = builder
            .user_agent(concat!("hubcheck/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .retry(reqwest::retry::never())
            .no_proxy()
            .timeout(timeout)
            .build()?;
        Ok(Self { client })
    }
}

#[async_trait]
impl Transport for HttpTransport {
    async fn send(
        &self,
        request: http::Request<Bytes>,
    ) -> Result<http::Response<Bytes>, TransportError> {
        let AnswerLimit(limit) = request.extensions().get().copied().unwrap_or_default();
        let mut incoming = self.client.execute(request.try_into()?).await?;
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
        let mut response = http::Response::new(chunks.concat().into());
        *response.status_mut() = incoming.status();
        *response.headers_mut() = std::mem::take(incoming.headers_mut());
        Ok(response)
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
