//! Putting a [`Transport`], which takes a request whole, behind a listener.

use std::net::IpAddr;
use std::sync::Arc;

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::{BodyExt, Limited};
use tokio::sync::Semaphore;

use super::{Responder, Upload};
use crate::Transport;

/// Above the largest default envelope.
const LARGEST_BODY: usize = 128 << 20;
/// The most that the bodies still arriving may hold together.
const ARRIVING_BYTES: usize = 4 * LARGEST_BODY;

pub(super) struct WholeBodies {
    transport: Arc<dyn Transport>,
    /// One permit for each byte.
    room: Semaphore,
}

impl WholeBodies {
    pub(super) fn new(transport: Arc<dyn Transport>) -> Self {
        Self { transport, room: Semaphore::new(ARRIVING_BYTES) }
    }

    async fn read(&self, body: &mut Upload) -> Option<Bytes> {
        let (mut body, mut bytes) = (Limited::new(body, LARGEST_BODY), Vec::new());
        let mut permits = self.room.try_acquire_many(0).ok()?;
        while let Some(frame) = body.frame().await {
            let data = frame.ok()?.into_data().unwrap_or_default();
            permits.merge(self.room.try_acquire_many(data.len().try_into().ok()?).ok()?);
            bytes.extend_from_slice(&data);
        }
        Some(bytes.into())
    }
}

impl Responder for WholeBodies {
    async fn respond(&self, request: Request<&mut Upload>, _: IpAddr) -> Option<Response<Bytes>> {
        let (head, body) = request.into_parts();
        let body = self.read(body).await?;
        self.transport.send(Request::from_parts(head, body)).await.ok()
    }
}

#[cfg(test)]
mod tests {
    use std::net::Ipv4Addr;

    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio::net::TcpStream;

    use super::*;
    use crate::{Listener, TransportError};

    struct Agreeable;

    #[async_trait::async_trait]
    impl Transport for Agreeable {
        async fn send(&self, _: Request<Bytes>) -> Result<Response<Bytes>, TransportError> {
            Ok(Response::default())
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_stalled_request_is_hung_up_on() {
        let listener = Listener::start((Ipv4Addr::LOCALHOST, 0).into(), Arc::new(Agreeable));
        let listener = listener.unwrap();
        let address = listener.url().trim_start_matches("http://");
        for start in ["POST / HT", "POST / HTTP/1.1\r\ncontent-length: 2\r\n\r\n{"] {
            let mut stream = TcpStream::connect(address).await.unwrap();
            stream.write_all(start.as_bytes()).await.unwrap();
            assert!(stream.read_u8().await.is_err(), "{start:?} was answered");
        }
    }
}
