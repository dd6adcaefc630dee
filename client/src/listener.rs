//! Putting a [`Transport`] on a socket, so that a real hub can call it.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;
use tokio::task::{JoinHandle, JoinSet};

use crate::{Transport, TransportError};

/// Above the largest default envelope.
const LARGEST_BODY: usize = 128 << 20;

/// An HTTP/1.1 server. Dropping it closes the socket and its connections.
pub struct Listener {
    url: String,
    task: JoinHandle<()>,
}

impl Listener {
    /// Hands each request, whose URI is its path and query, to `handler`. If that fails, the
    /// connection is closed without an answer.
    pub async fn start(address: SocketAddr, handler: Arc<dyn Transport>) -> io::Result<Self> {
        let socket = TcpListener::bind(address).await?;
        let url = format!("http://{}", socket.local_addr()?);
        Ok(Self { url, task: tokio::spawn(serve(socket, handler)) })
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

async fn serve(socket: TcpListener, handler: Arc<dyn Transport>) {
    let mut connections = JoinSet::new();
    while let Ok((stream, _)) = socket.accept().await {
        while connections.try_join_next().is_some() {}
        let handler = handler.clone();
        let service = service_fn(move |request| answer(handler.clone(), request));
        // Without it answers are only slower.
        let _ = stream.set_nodelay(true);
        connections.spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
    }
}

async fn answer(
    handler: Arc<dyn Transport>,
    request: http::Request<Incoming>,
) -> Result<http::Response<Full<bytes::Bytes>>, TransportError> {
    let (head, body) = request.into_parts();
    let body = Limited::new(body, LARGEST_BODY).collect().await;
    let body = body.map_err(|error| TransportError::Broken(error.to_string()))?.to_bytes();
    Ok(handler.send(http::Request::from_parts(head, body)).await?.map(Full::new))
}
