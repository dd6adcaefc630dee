//! A front that gives the reference hub bugs.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use http::response::Parts;
use http::{HeaderValue, Method, StatusCode};
use hubcheck_client::{Request, Transport, TransportError};
use hubcheck_wire::header;
use hubcheck_wire::registry::{Reason, Route};
use parking_lot::Mutex;
use serde_json::{Value, json};

/// The header by which an answer names each bug that has altered it.
pub const MARK: &str = "x-bug";

/// One small fault of a hub.
pub struct Bug {
    pub name: &'static str,
    /// What the title of its cause has to hold.
    pub title: &'static [&'static str],
    pub place: Place,
    pub alter: fn(&mut Answer),
}

/// The answers that a bug alters.
#[derive(Clone, Copy)]
pub enum Place {
    Successes(&'static [Route]),
    Refusal(Reason),
    Refusals,
}

/// An answer on its way to the runner.
pub struct Answer<'a> {
    pub route: Option<Route>,
    pub head: Parts,
    pub body: Value,
    /// What the bugs remember of the request's signer.
    pub memory: &'a mut Value,
    latest_success: Option<Value>,
}

pub struct Front {
    sound: Arc<dyn Transport>,
    bugs: Vec<&'static Bug>,
    /// The latest of each route, for each signer and for anyone.
    successes: Mutex<BTreeMap<(Option<Route>, String), Value>>,
    memories: Mutex<BTreeMap<String, Value>>,
}

impl Place {
    pub fn overlaps(self, other: Self) -> bool {
        match (self, other) {
            (Self::Successes(one), Self::Successes(other)) => {
                one.iter().any(|it| other.contains(it))
            }
            (Self::Refusal(one), Self::Refusal(other)) => one == other,
            (Self::Refusals, Self::Refusals) => true,
            _ => false,
        }
    }
}

impl Front {
    pub fn new(sound: Arc<dyn Transport>, bugs: &[&'static Bug]) -> Self {
        Self { sound, bugs: bugs.to_vec(), successes: Mutex::default(), memories: Mutex::default() }
    }
}

#[async_trait]
impl Transport for Front {
    async fn send(
        &self,
        request: http::Request<Bytes>,
    ) -> Result<http::Response<Bytes>, TransportError> {
        let sent = Request::from(request.clone());
        let (head, bytes) = self.sound.send(request).await?.into_parts();
        let (route, status) = (sent.route(), head.status);
        let body: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        let signer = sent.header_value(header::AID).or(body["aid"].as_str()).unwrap_or_default();
        let places = [signer, "anyone"].map(|it| (route, it.to_owned()));
        let is_head = sent.method == Method::HEAD;
        let is_success = status == StatusCode::OK && (body.is_object() || is_head);
        let mut successes = self.successes.lock();
        if is_success && !is_head {
            successes.extend(places.clone().map(|place| (place, body.clone())));
        }
        let applies = |bug: &&&Bug| match bug.place {
            Place::Successes(routes) => is_success && routes.iter().any(|&it| route == Some(it)),
            Place::Refusal(reason) => body["reason"] == reason.code(),
            Place::Refusals => body["reason"].is_string(),
        };
        let bugs: Vec<_> = self.bugs.iter().filter(applies).collect();
        if bugs.is_empty() {
            return Ok(http::Response::from_parts(head, bytes));
        }
        let mut memories = self.memories.lock();
        let memory = memories.entry(signer.to_owned()).or_insert(json!({}));
        let latest_success = places.iter().find_map(|place| successes.get(place).cloned());
        let mut answer = Answer { route, head, body: body.clone(), memory, latest_success };
        for bug in bugs {
            (bug.alter)(&mut answer);
            answer.head.headers.append(MARK, HeaderValue::from_static(bug.name));
        }
        let bytes =
            if answer.body == body || is_head { bytes } else { answer.body.to_string().into() };
        Ok(http::Response::from_parts(answer.head, bytes))
    }
}

impl Answer<'_> {
    /// Changes each value that `path` leads to. A `*` stands for every item of a list.
    pub fn edit(&mut self, path: &str, change: impl Fn(&Value) -> Value + Copy) {
        visit(&mut self.body, path, &mut |value| *value = change(value));
    }

    /// Takes `member` out of each object that `path` leads to.
    pub fn remove(&mut self, path: &str, member: &str) {
        visit(&mut self.body, path, &mut |value| {
            value.as_object_mut().and_then(|members| members.shift_remove(member));
        });
    }

    pub fn drop_header(&mut self, name: &str) {
        self.head.headers.remove(name);
    }

    pub fn refuse(&mut self, reason: Reason) {
        self.head.status = StatusCode::from_u16(reason.status()).unwrap();
        self.body = json!({"reason": reason.code(), "error": "That will not do."});
    }

    /// Answers as the route did when it last succeeded.
    pub fn accept(&mut self) {
        if let Some(body) = self.latest_success.take() {
            (self.head.status, self.body) = (StatusCode::OK, body);
            self.drop_header("retry-after");
            // It may be about another agent.
            self.remove("", "key_state_notice");
        }
    }
}

fn visit(value: &mut Value, path: &str, action: &mut dyn FnMut(&mut Value)) {
    let (step, rest) = path.split_once('/').unwrap_or((path, ""));
    match (step, value) {
        ("", value) => action(value),
        ("*", Value::Array(items)) => items.iter_mut().for_each(|it| visit(it, rest, action)),
        (name, value) => value.get_mut(name).into_iter().for_each(|it| visit(it, rest, action)),
    }
}
