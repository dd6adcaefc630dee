//! Headers that a gateway in front of the hub asks for.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use http::HeaderMap;

use crate::{Transport, TransportError};

/// A shorter value is no secret, and may occur in an answer by chance.
const SHORTEST_SECRET: usize = 8;

/// A [`Transport`] that adds headers beneath the record of exchanges, so no report shows them.
pub struct ExtraHeaders {
    /// Carries the requests.
    pub transport: Arc<dyn Transport>,
    /// Added to each request that does not set them.
    pub headers: HeaderMap,
}

#[async_trait]
impl Transport for ExtraHeaders {
    async fn send(
        &self,
        mut request: http::Request<Bytes>,
    ) -> Result<http::Response<Bytes>, TransportError> {
        for (name, value) in &self.headers {
            request.headers_mut().entry(name).or_insert(value.clone());
        }
        let response = self.transport.send(request).await?;
        Ok(match response.status().is_success() {
            true => response,
            false => response.map(|body| self.without_secrets(body)),
        })
    }
}

impl ExtraHeaders {
    /// An error page may quote the request, or just the credential after a word like `Bearer`.
    fn without_secrets(&self, body: Bytes) -> Bytes {
        let Ok(text) = std::str::from_utf8(&body) else {
            return body;
        };
        let values = self.headers.values().filter_map(|it| it.to_str().ok());
        let secrets = values.flat_map(str::split_whitespace);
        (secrets.filter(|secret| secret.len() >= SHORTEST_SECRET))
            .fold(text.to_owned(), |text, secret| text.replace(secret, "[hidden]"))
            .into()
    }
}
