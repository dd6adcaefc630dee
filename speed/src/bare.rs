//! The least that a hyper server can do, and a core to run a server on.

use std::convert::Infallible;
use std::net::Ipv4Addr;

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;
use tokio::runtime::{Builder, Handle, Runtime};

/// A runtime with one worker thread, as `hubcheck serve` has in these measurements.
pub struct Core(Option<Runtime>);

impl Core {
    pub fn new() -> std::io::Result<Self> {
        Ok(Self(Some(Builder::new_multi_thread().worker_threads(1).enable_all().build()?)))
    }

    pub fn handle(&self) -> &Handle {
        self.0.as_ref().expect("a core has its runtime until it is dropped").handle()
    }

    /// Serves a route that reads the body and gives a fixed JSON object. Returns its URL.
    pub async fn serve_bare(&self) -> anyhow::Result<String> {
        let listener = self.handle().spawn(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))).await??;
        let url = format!("http://{}", listener.local_addr()?);
        self.handle().spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                stream.set_nodelay(true).ok();
                let stream = TokioIo::new(stream);
                tokio::spawn(http1::Builder::new().serve_connection(stream, service_fn(answer)));
            }
        });
        Ok(url)
    }
}

impl Drop for Core {
    /// Dropping a runtime outright would block the async caller.
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

async fn answer(
    request: http::Request<Incoming>,
) -> Result<http::Response<Full<Bytes>>, Infallible> {
    request.into_body().collect().await.ok();
    let mut response = http::Response::new(Full::from(r#"{"status":"ok"}"#));
    let json = http::HeaderValue::from_static("application/json");
    response.headers_mut().insert(http::header::CONTENT_TYPE, json);
    Ok(response)
}
