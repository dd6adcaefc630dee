//! The seam between an actor and whatever carries its requests.

use async_trait::async_trait;
use bytes::Bytes;

/// Carries one request to the absolute URI that it names, without retries or redirects.
#[async_trait]
pub trait Transport: Send + Sync {
    /// Returns the whole response, whatever its status.
    async fn send(
        &self,
        request: http::Request<Bytes>,
    ) -> Result<http::Response<Bytes>, TransportError>;
}

/// A request extension: the largest response body to read, in bytes.
#[derive(Clone, Copy, Debug)]
pub struct AnswerLimit(pub usize);

impl Default for AnswerLimit {
    /// Twice the largest directory page.
    fn default() -> Self {
        Self(16 << 20)
    }
}

/// Why there is no response. Unless nothing connected, the request may still have had its effect.
#[derive(Clone, Debug, thiserror::Error)]
pub enum TransportError {
    /// The request never left.
    #[error("could not connect: {0}")]
    Unreachable(String),
    /// The response was not complete in time.
    #[error("no complete answer in time")]
    TimedOut,
    /// The connection ended, or did not speak HTTP.
    #[error("the connection broke: {0}")]
    Broken(String),
    /// A gateway gave this status, since it had no answer from the hub.
    #[error("a proxy answers in the hub's place with {0}")]
    Gateway(u16),
    /// The response body passed the [`AnswerLimit`].
    #[error("the answer is larger than {0} bytes")]
    Oversized(usize),
    /// The response body would take too much memory to parse.
    #[error("the answer has over {0} JSON values")]
    TooManyValues(usize),
}

impl TransportError {
    /// Whether the network may be at fault, so that another try can fare better.
    pub fn is_loss(&self) -> bool {
        !matches!(self, Self::Oversized(_) | Self::TooManyValues(_))
    }

    /// Whether the exchange was lost without a long wait.
    pub fn is_quick_loss(&self) -> bool {
        self.is_loss() && !matches!(self, Self::TimedOut)
    }
}
