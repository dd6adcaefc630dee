//! The error body (ERR-01 to ERR-05).

use std::borrow::Cow;
use std::fmt::Display;

use bytes::Bytes;
use http::header::RETRY_AFTER;
use http::{Response, StatusCode};
use hubcheck_wire::header;
use hubcheck_wire::json::JsonError;
use hubcheck_wire::registry::Reason;
use hubcheck_wire::time::{DAY, MINUTE, SECOND};
use serde_json::{Value, json};

use super::json_reply;

/// A reason code with the hub's own sentence: what happened, a semicolon, what to do.
#[derive(Debug)]
pub(crate) struct Refusal {
    pub(crate) reason: Reason,
    sentence: Cow<'static, str>,
    extras: Vec<(&'static str, Value)>,
    wait_ms: u64,
}

impl Refusal {
    pub(crate) fn new(reason: Reason, sentence: impl Into<Cow<'static, str>>) -> Self {
        Self { reason, sentence: sentence.into(), extras: Vec::new(), wait_ms: MINUTE }
    }

    pub(crate) fn bad_request(fault: impl Display) -> Self {
        let sentence = format!("The request is malformed: {fault}; correct it and send it again.");
        Self::new(Reason::BadRequest, sentence)
    }

    pub(crate) fn no_route() -> Self {
        Self::new(Reason::NotFound, "No route has this method and path; check both.")
    }

    pub(crate) fn unknown_aid() -> Self {
        Self::new(Reason::UnknownAid, "This hub does not know the AID; ask the agent's own hub.")
    }

    /// Adds one of the reason's extra members.
    pub(crate) fn with(mut self, member: &'static str, value: impl Into<Value>) -> Self {
        self.extras.push((member, value.into()));
        self
    }

    /// Names the wait of a reason that carries `Retry-After`.
    pub(crate) fn retry_in(self, wait_ms: u64) -> Self {
        Self { wait_ms, ..self }
    }

    pub(crate) fn into_response(self) -> Response<Bytes> {
        let mut body = json!({"reason": self.reason.code(), "error": self.sentence});
        for (member, value) in self.extras {
            body[member] = value;
        }
        let mut response = json_reply(&body);
        *response.status_mut() =
            StatusCode::from_u16(self.reason.status()).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let headers = response.headers_mut();
        if self.reason.waits() {
            headers.insert(RETRY_AFTER, self.wait_ms.clamp(1, DAY).div_ceil(SECOND).into());
        }
        // AUTH-20: the header repeats the member.
        if let Some(floor) = body["floor"].as_u64() {
            headers.insert(header::TS_FLOOR, floor.into());
        }
        response
    }
}

impl From<JsonError> for Refusal {
    fn from(error: JsonError) -> Self {
        Self::bad_request(error)
    }
}
