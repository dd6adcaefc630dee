//! An HTTP/1.1 listener: connections, time-outs, and what happens to an unread body.

mod pace;
mod socket;
mod upload;
mod whole_bodies;

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::task::{JoinHandle, JoinSet};

use self::socket::Socket;
pub use self::upload::Upload;
use self::whole_bodies::WholeBodies;
use crate::Transport;

const MAX_CONNECTIONS: usize = 4096;
/// What a connection buffers in each direction, and so the largest request head.
const BUFFER_BYTES: usize = 64 << 10;
const BACKLOG: u32 = 1024;
/// It also ends an idle connection, so it outlasts the 90 s for which common clients pool one.
const HEADER_TIMEOUT: Duration = Duration::from_secs(100);
/// Gives connections time to end when the process has run out of descriptors.
const PAUSE_AFTER_FAILED_ACCEPT: Duration = Duration::from_millis(20);

/// What answers a listener's requests.
pub trait Responder: Send + Sync + 'static {
    /// Answers a request from the TCP peer `client`, reading as much of its body as it needs.
    /// `None` closes the connection without an answer.
    fn respond(
        &self,
        request: Request<&mut Upload>,
        client: IpAddr,
    ) -> impl Future<Output = Option<Response<Bytes>>> + Send;
}

/// A bound socket, served on the current tokio runtime. Dropping it closes every connection.
pub struct Listener {
    url: String,
    task: JoinHandle<()>,
}

impl Listener {
    /// Hands each request, whose URI is its path and query, to `transport`. If that fails, or
    /// the request is too large or too slow, the connection is closed without an answer.
    pub fn start(address: SocketAddr, transport: Arc<dyn Transport>) -> io::Result<Self> {
        Self::serve(address, WholeBodies::new(transport))
    }

    /// Hands each request to `responder` as soon as its head has arrived.
    pub fn serve(address: SocketAddr, responder: impl Responder) -> io::Result<Self> {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        // On Windows the option would let two listeners share a port.
        socket.set_reuseaddr(cfg!(unix))?;
        socket.bind(address)?;
        let listener = socket.listen(BACKLOG)?;
        let url = format!("http://{}", listener.local_addr()?);
        Ok(Self { url, task: tokio::spawn(accept(listener, Arc::new(responder))) })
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

async fn accept(listener: TcpListener, responder: Arc<impl Responder>) {
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            biased;
            Some(_) = connections.join_next() => {}
            accepted = listener.accept(), if connections.len() < MAX_CONNECTIONS => match accepted {
                Ok((stream, peer)) => {
                    connections.spawn(converse(stream, peer.ip(), responder.clone()));
                }
                Err(_) => tokio::time::sleep(PAUSE_AFTER_FAILED_ACCEPT).await,
            },
        }
    }
}

/// An error concerns this connection alone, and there is no one left to tell.
async fn converse(
    stream: TcpStream,
    peer: IpAddr,
    responder: Arc<impl Responder>,
) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let service = service_fn(|request| answer(request, peer, &*responder));
    http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(HEADER_TIMEOUT)
        .max_buf_size(BUFFER_BYTES)
        .half_close(true)
        .serve_connection(TokioIo::new(Socket::new(stream)), service)
        .await
        .map_err(io::Error::other)
}

async fn answer(
    request: Request<Incoming>,
    peer: IpAddr,
    responder: &impl Responder,
) -> io::Result<Response<Full<Bytes>>> {
    let (head, body) = request.into_parts();
    let mut upload = Upload::new(body);
    let response = responder.respond(Request::from_parts(head, &mut upload), peer).await;
    let response = response.ok_or(io::ErrorKind::ConnectionAborted)?;
    upload.discard_rest();
    Ok(response.map(Full::new))
}
