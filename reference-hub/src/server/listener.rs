//! One HTTP/1.1 listener: connections, time-outs, and what happens to an unread body.

use std::convert::Infallible;
use std::io;
use std::net::{IpAddr, SocketAddr};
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

use super::socket::Socket;
use super::upload::Upload;

const MAX_CONNECTIONS: usize = 4096;
/// What a connection buffers in each direction, and so the largest request head.
const BUFFER_BYTES: usize = 64 << 10;
const BACKLOG: u32 = 1024;
/// It also ends an idle connection, so it outlasts the 90 s for which common clients pool one.
const HEADER_TIMEOUT: Duration = Duration::from_secs(100);
/// Gives connections time to end when the process has run out of descriptors.
const PAUSE_AFTER_FAILED_ACCEPT: Duration = Duration::from_millis(20);

/// What answers a listener's requests.
pub(super) trait Responder: Clone + Send + Sync + 'static {
    fn respond(
        &self,
        request: Request<&mut Upload>,
        peer: IpAddr,
    ) -> impl Future<Output = Response<Bytes>> + Send;
}

/// A bound socket. Dropping it ends the task that serves it, and every connection.
pub(super) struct Listener {
    pub(super) url: String,
    task: JoinHandle<()>,
}

impl Listener {
    pub(super) fn start(address: SocketAddr, responder: impl Responder) -> io::Result<Self> {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        // On Windows the option would let two hubs share a port.
        socket.set_reuseaddr(cfg!(unix))?;
        socket.bind(address)?;
        let listener = socket.listen(BACKLOG)?;
        let url = format!("http://{}", listener.local_addr()?);
        Ok(Self { url, task: tokio::spawn(accept(listener, responder)) })
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn accept(listener: TcpListener, responder: impl Responder) {
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            biased;
            Some(_) = connections.join_next() => {}
            accepted = listener.accept(), if connections.len() < MAX_CONNECTIONS => match accepted {
                Ok((stream, peer)) => {
                    connections.spawn(serve(stream, peer.ip(), responder.clone()));
                }
                Err(_) => tokio::time::sleep(PAUSE_AFTER_FAILED_ACCEPT).await,
            },
        }
    }
}

/// An error concerns this connection alone, and there is no one left to tell.
async fn serve(stream: TcpStream, peer: IpAddr, responder: impl Responder) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let service = service_fn(|request| answer(request, peer, &responder));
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
) -> Result<Response<Full<Bytes>>, Infallible> {
    let (head, body) = request.into_parts();
    let mut upload = Upload::new(body);
    let response = responder.respond(Request::from_parts(head, &mut upload), peer).await;
    upload.discard_rest();
    Ok(response.map(Full::new))
}
