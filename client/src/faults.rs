//! A transport that loses, delays and repeats what it carries.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

use crate::{Transport, TransportError};

/// What happens to one exchange.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fault {
    /// Nothing.
    None,
    /// The request arrives this many milliseconds late, even if its sender has given up by then.
    /// Beside other requests, this reorders them.
    Delay(u64),
    /// The request never arrives.
    LoseRequest,
    /// The work is done and the reply is lost.
    LoseReply,
    /// The request arrives twice, and its sender gets the second reply.
    Duplicate,
}

/// Counts the delayed requests of some [`FaultLayer`]s.
#[derive(Clone, Default)]
pub struct InFlight(watch::Sender<()>);

/// Applies a fault, chosen anew for each request, to another transport.
pub struct FaultLayer {
    inner: Arc<dyn Transport>,
    choose: Box<dyn Fn() -> Fault + Send + Sync>,
    in_flight: InFlight,
}

impl InFlight {
    /// Completes once every delayed request has arrived and been answered.
    pub async fn landed(&self) {
        self.0.closed().await;
    }
}

impl FaultLayer {
    /// A layer over `inner` that asks `choose` what to do.
    pub fn new(
        inner: Arc<dyn Transport>,
        in_flight: InFlight,
        choose: impl Fn() -> Fault + Send + Sync + 'static,
    ) -> Self {
        Self { inner, choose: Box::new(choose), in_flight }
    }
}

#[async_trait]
impl Transport for FaultLayer {
    async fn send(
        &self,
        request: http::Request<Bytes>,
    ) -> Result<http::Response<Bytes>, TransportError> {
        let lost = |what: &dyn fmt::Display| TransportError::Broken(what.to_string());
        match (self.choose)() {
            Fault::None => self.inner.send(request).await,
            Fault::Delay(ms) => {
                let (inner, ticket) = (self.inner.clone(), self.in_flight.0.subscribe());
                let late = tokio::spawn(async move {
                    let _ticket = ticket;
                    tokio::time::sleep(Duration::from_millis(ms)).await;
                    inner.send(request).await
                });
                late.await.map_err(|error| lost(&error))?
            }
            Fault::Duplicate => {
                let _first = self.inner.send(request.clone()).await;
                self.inner.send(request).await
            }
            fault @ Fault::LoseReply => self.inner.send(request).await.and(Err(lost(&fault))),
            fault @ Fault::LoseRequest => Err(lost(&fault)),
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => formatter.write_str("no fault"),
            Self::Delay(ms) => write!(formatter, "delayed {ms} ms"),
            Self::LoseRequest => formatter.write_str("request lost"),
            Self::LoseReply => formatter.write_str("reply lost"),
            Self::Duplicate => formatter.write_str("delivered twice"),
        }
    }
}
