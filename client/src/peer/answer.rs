//! What a played peer hub answers, faults included.

use bytes::Bytes;
use hubcheck_wire::header;
use hubcheck_wire::registry::{Reason, WIRE_VERSION};
use serde_json::{Value, json};

use crate::TransportError;

/// An answer of a [`PeerHub`](super::PeerHub). It has the wire header unless that is removed.
#[derive(Clone, Debug)]
pub struct PeerAnswer {
    delivery: Delivery,
    status: u16,
    headers: Vec<(String, String)>,
    body: Bytes,
}

#[derive(Clone, Copy, Debug)]
enum Delivery {
    Sent,
    Never,
    HungUp,
}

impl PeerAnswer {
    /// 200 with a JSON body.
    pub fn ok(body: Value) -> Self {
        Self::raw(http::StatusCode::OK.as_u16(), body.to_string())
    }

    /// A refusal with its own status, and no `Retry-After` until one is added.
    pub fn refusal(reason: Reason) -> Self {
        Self::refusal_with(reason, json!({}))
    }

    /// A refusal with extra members.
    pub fn refusal_with(reason: Reason, mut members: Value) -> Self {
        members["reason"] = reason.code().into();
        members["error"] = "The test peer refuses this request; nothing is to be done.".into();
        Self::raw(reason.status(), members.to_string())
    }

    /// Any status and body, labelled as JSON.
    pub fn raw(status: u16, body: impl Into<Bytes>) -> Self {
        let bare =
            Self { delivery: Delivery::Sent, status, headers: Vec::new(), body: body.into() };
        bare.header(header::WIRE, WIRE_VERSION).header("content-type", "application/json")
    }

    /// Keeps the connection open and never answers.
    pub fn silence() -> Self {
        Self { delivery: Delivery::Never, ..Self::ok(Value::Null) }
    }

    /// Closes the connection after reading the request, as when a reply is lost.
    pub fn hang_up() -> Self {
        Self { delivery: Delivery::HungUp, ..Self::ok(Value::Null) }
    }

    /// Replaces the status.
    pub fn status(self, status: u16) -> Self {
        Self { status, ..self }
    }

    /// Sets a header.
    pub fn header(self, name: &str, value: impl ToString) -> Self {
        let mut answer = self.without_header(name);
        answer.headers.push((name.to_owned(), value.to_string()));
        answer
    }

    /// Removes a header.
    pub fn without_header(mut self, name: &str) -> Self {
        self.headers.retain(|(present, _)| !present.eq_ignore_ascii_case(name));
        self
    }

    pub(super) async fn deliver(self) -> Result<http::Response<Bytes>, TransportError> {
        match self.delivery {
            Delivery::Sent => {}
            Delivery::Never => std::future::pending().await,
            Delivery::HungUp => return Err(TransportError::Broken("the peer hung up".to_owned())),
        }
        let start = http::Response::builder().status(self.status);
        let headed =
            self.headers.iter().fold(start, |so_far, (name, value)| so_far.header(name, value));
        headed.body(self.body).map_err(|error| TransportError::Broken(error.to_string()))
    }
}
