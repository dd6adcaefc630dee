//! Putting a [`Transport`] on a socket, so that a real hub can call it.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::task::{JoinHandle, JoinSet};

use crate::Transport;

/// Above the largest default envelope.
const LARGEST_BODY: usize = 128 << 20;
/// The most that the bodies still arriving may hold together.
const ARRIVING_BYTES: usize = 4 * LARGEST_BODY;
/// Further connections wait in the system's backlog.
const MOST_CONNECTIONS: usize = 1_024;
/// For a request's head, and again for its body. It also ends an idle connection, so it outlasts
/// the 90 s for which common clients pool one.
const PATIENCE: Duration = Duration::from_secs(100);
/// Gives connections time to end when the process has run out of descriptors.
const PAUSE_AFTER_FAILED_ACCEPT: Duration = Duration::from_millis(20);

type Failure = Box<dyn std::error::Error + Send + Sync>;

/// An HTTP/1.1 server. Dropping it closes the socket and its connections.
pub struct Listener {
    url: String,
    task: JoinHandle<()>,
}

impl Listener {
    /// Hands each request, whose URI is its path and query, to `handler`. If that fails, or
    /// the request is too large or too slow, the connection is closed without an answer.
    pub async fn start(address: SocketAddr, handler: Arc<dyn Transport>) -> io::Result<Self> {
        let socket = TcpListener::bind(address).await?;
        let url = format!("http://{}", socket.local_addr()?);
        Ok(Self { url, task: tokio::spawn(accept(socket, handler)) })
    }

    /// The base URL, without a trailing slash.
    pub fn url(&self) -> &str {
        &self.url
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn accept(socket: TcpListener, handler: Arc<dyn Transport>) {
    let (mut connections, room) = (JoinSet::new(), Arc::new(Semaphore::new(ARRIVING_BYTES)));
    loop {
        while connections.try_join_next().is_some() {}
        if connections.len() >= MOST_CONNECTIONS {
            connections.join_next().await;
        }
        match socket.accept().await {
            Ok((stream, _)) => {
                drop(connections.spawn(serve(stream, handler.clone(), room.clone())))
            }
            Err(_) => tokio::time::sleep(PAUSE_AFTER_FAILED_ACCEPT).await,
        }
    }
}

/// An error concerns this connection alone, and there is no one left to tell.
async fn serve(
    stream: TcpStream,
    handler: Arc<dyn Transport>,
    room: Arc<Semaphore>,
) -> Result<(), Failure> {
    stream.set_nodelay(true)?;
    let service = service_fn(|request| answer(request, &*handler, &room));
    let mut server = http1::Builder::new();
    server.timer(TokioTimer::new()).header_read_timeout(PATIENCE);
    Ok(server.serve_connection(TokioIo::new(stream), service).await?)
}

async fn answer(
    request: http::Request<Incoming>,
    handler: &dyn Transport,
    room: &Semaphore,
) -> Result<http::Response<Full<Bytes>>, Failure> {
    let (head, body) = request.into_parts();
    let body = tokio::time::timeout(PATIENCE, read(body, room)).await??;
    Ok(handler.send(http::Request::from_parts(head, body)).await?.map(Full::new))
}

/// Holds a permit of `room` for each byte until the body is whole.
async fn read(body: Incoming, room: &Semaphore) -> Result<Bytes, Failure> {
    let (mut body, mut bytes) = (Limited::new(body, LARGEST_BODY), Vec::new());
    let mut permits = room.try_acquire_many(0)?;
    while let Some(frame) = body.frame().await {
        let data = frame?.into_data().unwrap_or_default();
        permits.merge(room.try_acquire_many(data.len().try_into()?)?);
        bytes.extend_from_slice(&data);
    }
    Ok(bytes.into())
}

#[cfg(test)]
mod tests {
    use std::net::Ipv4Addr;

    use hubcheck_wire::identity::Identity;
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;
    use crate::PeerHub;

    #[tokio::test(start_paused = true)]
    async fn a_stalled_request_is_hung_up_on() {
        let identity = Identity::hub([1; 32], 0);
        let peer = PeerHub::listen(Ipv4Addr::LOCALHOST.into(), identity).await.unwrap();
        let address = peer.url().trim_start_matches("http://");
        for start in ["POST / HT", "POST / HTTP/1.1\r\ncontent-length: 2\r\n\r\n{"] {
            let mut stream = TcpStream::connect(address).await.unwrap();
            stream.write_all(start.as_bytes()).await.unwrap();
            assert!(stream.read_u8().await.is_err(), "{start:?} was answered");
        }
        assert!(peer.received().is_empty());
    }
}
