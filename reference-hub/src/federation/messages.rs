//! A request to a peer hub, and its response.

use bytes::Bytes;
use http::header::{CONTENT_TYPE, RETRY_AFTER};
use http::{Response, StatusCode};
use hubcheck_wire::registry::{Reason, Route};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::exchange::JSON;

/// Room for a short answer, or for a proxy's error page.
const SHORT_ANSWER_BYTES: usize = 64 << 10;

/// What the hub asks of a peer, before it is signed.
pub(crate) struct PeerRequest {
    pub(crate) route: Route,
    /// Empty, or `?` and an escaped query.
    pub(crate) query: String,
    pub(crate) headers: Vec<(&'static str, String)>,
    pub(crate) body: Bytes,
    /// The largest response body to read.
    pub(crate) answer_bytes: usize,
}

/// What a peer answered, whatever the status.
pub(crate) struct PeerResponse(pub(super) Response<Bytes>);

impl PeerRequest {
    pub(crate) fn to(route: Route) -> Self {
        let (query, headers, body) = Default::default();
        Self { route, query, headers, body, answer_bytes: SHORT_ANSWER_BYTES }
    }

    pub(crate) fn json(route: Route, body: &Value) -> Self {
        let headers = vec![(CONTENT_TYPE.as_str(), JSON.to_owned())];
        Self { headers, body: body.to_string().into(), ..Self::to(route) }
    }

    pub(crate) fn answer_up_to(self, answer_bytes: usize) -> Self {
        Self { answer_bytes, ..self }
    }
}

impl PeerResponse {
    pub(crate) fn status(&self) -> u16 {
        self.0.status().as_u16()
    }

    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.0.headers().get(name)?.to_str().ok()
    }

    /// The body of a 200.
    pub(crate) fn success(&self) -> Option<&Bytes> {
        (self.0.status() == StatusCode::OK).then(|| self.0.body())
    }

    /// The body of a 200, decoded strictly.
    pub(crate) fn decode<T: DeserializeOwned>(&self) -> Option<T> {
        hubcheck_wire::json::decode(self.success()?).ok()
    }

    /// The body as JSON; null if it is not JSON.
    pub(crate) fn json(&self) -> Value {
        serde_json::from_slice(self.0.body()).unwrap_or_default()
    }

    /// The registered reason that a refusal names, whatever its status.
    pub(crate) fn reason(&self) -> Option<Reason> {
        let refusal = (!self.0.status().is_success()).then(|| self.json())?;
        Reason::from_code(refusal["reason"].as_str()?)
    }

    /// Whether this is a refusal with that reason and the reason's status.
    pub(crate) fn is(&self, reason: Reason) -> bool {
        self.status() == reason.status() && self.reason() == Some(reason)
    }

    pub(crate) fn retry_after_seconds(&self) -> Option<u64> {
        self.header(RETRY_AFTER.as_str())?.parse().ok()
    }
}
