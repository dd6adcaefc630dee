//! A gateway in front of a served hub or its control API.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use http::{Request, Response};
use hubcheck_client::{HttpTransport, Listener, Transport, TransportError};

/// Given a request's path and the answer to it, gives the answer to pass on, or `None` to stall.
pub trait Meddling: Fn(&str, Response<Bytes>) -> Option<Response<Bytes>> + Send + Sync {}
impl<F: Fn(&str, Response<Bytes>) -> Option<Response<Bytes>> + Send + Sync> Meddling for F {}

struct Gateway<M> {
    behind: String,
    http: HttpTransport,
    meddle: M,
}

pub async fn before(behind: &str, meddle: impl Meddling + 'static) -> Listener {
    let http = HttpTransport::new(Duration::from_secs(60)).unwrap();
    let gateway = Gateway { behind: behind.to_owned(), http, meddle };
    Listener::start((Ipv4Addr::LOCALHOST, 0).into(), Arc::new(gateway)).unwrap()
}

#[async_trait]
impl<M: Meddling> Transport for Gateway<M> {
    async fn send(&self, mut request: Request<Bytes>) -> Result<Response<Bytes>, TransportError> {
        let path = request.uri().path().to_owned();
        *request.uri_mut() = format!("{}{}", self.behind, request.uri()).parse().unwrap();
        let mut response = self.http.send(request).await?;
        response.headers_mut().remove("content-length");
        match (self.meddle)(&path, response) {
            Some(response) => Ok(response),
            None => std::future::pending().await,
        }
    }
}
