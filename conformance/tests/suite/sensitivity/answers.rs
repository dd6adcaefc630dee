//! Some alteration of what the hub answers breaks one of each check's own rules.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use async_trait::async_trait;
use bytes::Bytes;
use http::StatusCode;
use hubcheck_client::{Request, Transport, TransportError};
use hubcheck_conformance::{Check, Options, Target, catalogue, run};
use hubcheck_reports::{Part, Report};
use hubcheck_wire::registry::{Reason, Route};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::conduct::MISCONDUCT;
use super::noticed;
use crate::support::{embedded, http, options};

const SAMPLE: Part = Part { index: 1, count: 8 };
/// How many of a stubborn check's last answers are altered one at a time.
const LAST_ANSWERS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Change {
    /// A refusal becomes a success.
    Leniency,
    /// A success becomes a refusal.
    Refusal,
    /// Each member of a success gets another value, signatures too.
    Members,
    /// A success loses all headers but the wire version.
    Headers,
    /// Each list in a success holds its items twice.
    Repeats,
    /// A success names everyone who has signed a request.
    Leak,
    /// Any answer becomes a 500.
    Crash,
}

/// Which of the stories' exchanges are changed.
#[derive(Clone, Copy, Debug)]
enum Place {
    /// All but the refusals by which the runner finds its way in.
    Everywhere,
    On(Route),
    Number(usize),
}

/// Broad alterations come first, since each run moves many checks at once.
/// `HUBCHECK_ONLY='*'` takes every check, where a plain run takes a sample.
#[tokio::test(flavor = "multi_thread")]
async fn every_check_notices_an_altered_answer() {
    let mut unmoved = options().select(&catalogue()).unwrap();
    if options().only.is_empty() {
        unmoved.retain(|check| SAMPLE.holds(&check.id));
    }
    unmoved.retain(|check| MISCONDUCT.iter().all(|(id, _)| *id != check.id));
    let about_crashes: Vec<_> = unmoved.extract_if(.., |check| is_about_crashes(check)).collect();
    let first = altered(Change::Leniency, Place::Everywhere, &unmoved).await.0;
    drop_noticed(&mut unmoved, &first);
    let uses = |check: &Check, route: Route| {
        let result = first.checks.iter().find(|result| result.id == check.id).unwrap();
        result.reached.iter().any(|reached| reached.route == route.to_string())
    };
    // Nearly every check registers, and few are about that.
    let mut routes = Route::ALL.to_vec();
    routes.sort_by_key(|&route| route == Route::Register);
    for change in [Change::Members, Change::Refusal, Change::Headers, Change::Repeats, Change::Leak]
    {
        for &route in &routes {
            let users: Vec<_> =
                unmoved.iter().filter(|check| uses(check, route)).cloned().collect();
            if !users.is_empty() {
                drop_noticed(&mut unmoved, &altered(change, Place::On(route), &users).await.0);
            }
        }
    }
    let mut stubborn = Vec::new();
    for check in unmoved.into_iter().chain(about_crashes) {
        if !notices_one_answer(&check).await {
            stubborn.push(check.id);
        }
    }
    assert!(stubborn.is_empty(), "no alteration broke a rule of {stubborn:#?}");
}

/// Such a check takes any answer but a 5xx.
fn is_about_crashes(check: &Check) -> bool {
    check.rules.iter().all(|rule| rule.starts_with("STAB-"))
}

async fn notices_one_answer(check: &Check) -> bool {
    let changes: &[_] = match is_about_crashes(check) {
        true => &[Change::Crash],
        false => &[Change::Leniency, Change::Refusal, Change::Members],
    };
    let alone = std::slice::from_ref(check);
    let exchanges = altered(Change::Refusal, Place::Number(usize::MAX), alone).await.1;
    for number in (0..exchanges).rev().take(LAST_ANSWERS) {
        for &change in changes {
            if altered(change, Place::Number(number), alone).await.0.checks.iter().any(noticed) {
                return true;
            }
        }
    }
    false
}

fn drop_noticed(checks: &mut Vec<Check>, report: &Report) {
    checks.retain(|check| {
        !report.checks.iter().any(|result| result.id == check.id && noticed(result))
    });
}

/// The report of a run under one alteration, and how many exchanges could have been altered.
async fn altered(change: Change, place: Place, checks: &[Check]) -> (Report, usize) {
    let (seen, signers) = Default::default();
    let altering = Arc::new(Altering { sound: http(), change, place, seen, signers });
    let target = Target { transport: altering.clone(), ..embedded().await };
    let options = Options { jobs: Some(32), ..Options::default() };
    let report = run(target, &options, checks, &|_| {}, std::future::pending()).await;
    (report, altering.seen.load(Ordering::Relaxed))
}

struct Altering {
    sound: Arc<dyn Transport>,
    change: Change,
    place: Place,
    seen: AtomicUsize,
    signers: Mutex<BTreeSet<String>>,
}

#[async_trait]
impl Transport for Altering {
    async fn send(
        &self,
        request: http::Request<Bytes>,
    ) -> Result<http::Response<Bytes>, TransportError> {
        let record = Request::from(request.clone());
        let (mut head, bytes) = self.sound.send(request).await?.into_parts();
        let mut body: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        let applies = head.status.is_client_error() || head.status.is_server_error();
        let applies = applies == (self.change == Change::Leniency) || self.change == Change::Crash;
        if !self.is_chosen(&record, &body) || !applies {
            return Ok(http::Response::from_parts(head, bytes));
        }
        match self.change {
            Change::Leniency => (head.status, body) = (StatusCode::OK, json!({})),
            Change::Refusal => {
                (head.status, body) =
                    (StatusCode::CONFLICT, json!({"reason": "kel_fork", "error": "altered"}))
            }
            Change::Crash => head.status = StatusCode::INTERNAL_SERVER_ERROR,
            Change::Members => alter(&mut body, self.seen.load(Ordering::Relaxed)),
            Change::Headers => {
                head.headers = [("x-anet-wire".parse().unwrap(), 3.into())].into_iter().collect()
            }
            Change::Repeats => {
                let members = body.as_object_mut().into_iter().flat_map(|it| it.values_mut());
                members.filter_map(Value::as_array_mut).for_each(|list| list.extend(list.clone()));
            }
            Change::Leak => body
                .as_object_mut()
                .into_iter()
                .for_each(|it| drop(it.insert("by".into(), json!(*self.signers.lock())))),
        }
        Ok(http::Response::from_parts(head, body.to_string().into()))
    }
}

impl Altering {
    fn is_chosen(&self, request: &Request, body: &Value) -> bool {
        // Only a story's requests have an address of their own; the pre-flight stays unharmed.
        if request.header_value("x-real-ip").is_none() {
            return false;
        }
        self.signers.lock().extend(request.header_value("x-anet-aid").map(str::to_owned));
        let number = self.seen.fetch_add(1, Ordering::Relaxed);
        let probe =
            request.route() == Some(Route::KelPush) && body["reason"] == Reason::RateLimited.code();
        match self.place {
            Place::Everywhere => !probe && body["reason"] != Reason::PowRequired.code(),
            Place::On(route) => request.route() == Some(route),
            Place::Number(wanted) => number == wanted,
        }
    }
}

/// `turn` makes the same text come out differently in each answer.
fn alter(value: &mut Value, turn: usize) {
    match value {
        Value::Null => {}
        Value::Bool(truth) => *truth = !*truth,
        Value::Number(number) => {
            *value = number.as_u64().map_or(1, |number| number.wrapping_add(1_000_003)).into()
        }
        Value::String(text) => {
            let letters = ('A'..='Z').filter(|&letter| !text.starts_with(letter));
            let first = letters.cycle().nth(turn % 25).unwrap();
            *text = format!("{first}{}", text.get(1..).unwrap_or_default());
        }
        Value::Array(items) if items.is_empty() => items.push(json!({})),
        Value::Array(items) => items.iter_mut().for_each(|it| alter(it, turn)),
        Value::Object(members) => members.values_mut().for_each(|it| alter(it, turn)),
    }
}
