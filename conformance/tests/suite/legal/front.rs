//! A chain of habits between the runner and a reference hub.
//!
//! A front cannot change a signed request. Where a habit accepts what the hub has refused, it
//! writes the answer itself, after the hub has checked the signature.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use http::response::Parts;
use http::{HeaderValue, Response, StatusCode};
use hubcheck_client::{Request, Transport};
use hubcheck_reference_hub::Hub;
use hubcheck_wire::header;
use hubcheck_wire::identity::Identity;
use hubcheck_wire::registry::{Reason, Route, WIRE_VERSION};
use serde_json::{Value, json};

use super::accounts::Tally;

/// One way to differ from the reference hub.
#[async_trait]
pub trait Habit: Send + Sync {
    async fn answer(&self, call: &Call, rest: Rest<'_>) -> Answer;
}

/// The hub behind a front.
pub struct Site {
    pub hub: Hub,
    pub identity: Identity,
    pub started_at: u64,
    pub tally: Arc<Tally>,
}

/// The habits nearer to the hub, and the hub.
#[derive(Clone, Copy)]
pub struct Rest<'a> {
    pub habits: &'a [Arc<dyn Habit>],
    pub site: &'a Site,
}

/// A request, read once for all habits.
pub struct Call {
    pub request: Request,
    pub route: Option<Route>,
    /// Null if the body is not JSON.
    pub body: Value,
}

/// A response whose members can be edited.
pub struct Answer {
    pub head: Parts,
    /// Replaces `bytes` if it is an object.
    pub body: Value,
    pub bytes: Bytes,
}

impl Rest<'_> {
    pub async fn answer(self, call: &Call) -> Answer {
        if let Some((habit, habits)) = self.habits.split_first() {
            return habit.answer(call, Self { habits, ..self }).await;
        }
        let response = self.site.hub.send(call.request.to_http("").unwrap()).await.unwrap();
        let (head, bytes) = response.into_parts();
        // A card and a key set are served as they were signed or hashed.
        let verbatim =
            head.status.is_success() && (call.is(Route::A2aCard) || call.is(Route::AgentJwks));
        let body = serde_json::from_slice(&bytes).ok().filter(|_| !verbatim).unwrap_or_default();
        Answer { head, body, bytes }
    }

    /// The hub's time.
    pub fn now(self) -> u64 {
        self.site.hub.clock().now_ms()
    }

    /// Records that a habit has made a difference.
    pub fn note(self, habit: &'static str) {
        self.site.tally.note(habit);
    }
}

impl Call {
    pub fn new(request: Request) -> Self {
        let body = serde_json::from_slice(&request.body).unwrap_or_default();
        Self { route: request.route(), body, request }
    }

    pub fn is(&self, route: Route) -> bool {
        self.route == Some(route)
    }

    /// Whether the body is meant to be an envelope.
    pub fn carries_mail(&self) -> bool {
        self.is(Route::RelaySend) || self.is(Route::FedForward)
    }

    pub fn is_from_peer(&self) -> bool {
        self.route.is_some_and(|route| route.path().starts_with("/fed/"))
    }

    /// The claimed signer; empty if there is none.
    pub fn signer(&self) -> String {
        self.request.header_value(header::AID).unwrap_or_default().to_owned()
    }

    pub fn signing_time(&self) -> Option<u64> {
        self.request.header_value(header::TS)?.parse().ok()
    }
}

impl Answer {
    /// A refusal that the hub has had no part in, on a route that is open to browsers.
    pub fn refusal(reason: Reason) -> Self {
        let response = Response::builder()
            .header(header::WIRE, WIRE_VERSION)
            .header("content-type", "application/json")
            .header("access-control-allow-origin", "*");
        let (head, bytes) = response.body(Bytes::new()).unwrap().into_parts();
        let mut answer = Self { head, body: Value::Null, bytes };
        answer.refuse(reason);
        answer
    }

    pub fn is_ok(&self) -> bool {
        self.head.status == StatusCode::OK && self.body.is_object()
    }

    pub fn is(&self, reason: Reason) -> bool {
        self.body["reason"] == reason.code()
    }

    /// Turns the answer into a 200.
    pub fn accept(&mut self, body: Value) {
        self.replace(StatusCode::OK, body);
    }

    /// Turns the answer into a refusal.
    pub fn refuse(&mut self, reason: Reason) {
        let status = StatusCode::from_u16(reason.status()).unwrap();
        self.replace(status, json!({"reason": reason.code(), "error": "That will not do."}));
        if reason.waits() {
            self.head.headers.insert("retry-after", HeaderValue::from_static("60"));
        }
    }

    /// Turns the answer into `ts_stale`.
    pub fn refuse_below(&mut self, floor: u64) {
        self.refuse(Reason::TsStale);
        self.body["floor"] = floor.into();
        self.head.headers.insert(header::TS_FLOOR, floor.into());
    }

    /// Takes a member out, and says whether it was there.
    pub fn remove(&mut self, member: &str) -> bool {
        self.body.as_object_mut().and_then(|members| members.shift_remove(member)).is_some()
    }

    /// The items of a list member; none if there is no such list.
    pub fn items(&mut self, member: &str) -> &mut [Value] {
        self.body.get_mut(member).and_then(Value::as_array_mut).map_or(&mut [], |items| items)
    }

    fn replace(&mut self, status: StatusCode, body: Value) {
        (self.head.status, self.body) = (status, body);
        for name in ["retry-after", header::TS_FLOOR] {
            self.head.headers.remove(name);
        }
    }
}
