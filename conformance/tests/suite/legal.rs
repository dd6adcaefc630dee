//! A hub that makes the other legal choices conforms too.

use std::io::Write;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use flate2::write::GzEncoder;
use hubcheck_client::operator::{Deployment, HubFactory, Operator, OperatorError, Setup};
use hubcheck_client::{Clock, Listener, Request, Transport, TransportError};
use hubcheck_conformance::{Options, Target};
use hubcheck_reference_hub::{Hub, HubConfig};
use hubcheck_reports::{Outcome, TargetKind};
use hubcheck_wire::registry::{Bucket, Limit, Limits, Route};
use hubcheck_wire::time::MINUTE;
use parking_lot::Mutex;
use serde_json::Value;

use crate::support::{assert_outcomes, http, judge, options};

const CURSOR_PREFIX: &str = "opaque-";

/// Other members, sentences, orders, cursors, headers, encodings, limits and time, all at once.
/// `HUBCHECK_LATENCY_MS=200` delays each answer too.
#[tokio::test(flavor = "multi_thread")]
async fn a_hub_with_other_habits_passes() {
    let hubs = Arc::new(OddHubs { limits: other_limits(), listeners: Mutex::default() });
    let target = Target::started_by(hubs, TargetKind::Started, http()).await.unwrap();
    let report = judge(target, Options { seed: 3, jobs: 32, ..options() }).await;
    // Where it follows upstream's code against the API page, it is warned.
    assert_outcomes(&report, &[Outcome::Passed, Outcome::Warned]);
}

/// Each run is a stranger's traffic to the other, and knows the hub's clock only by `Date`.
#[tokio::test(flavor = "multi_thread")]
async fn two_runs_share_one_such_hub() {
    let mut limits = other_limits();
    let sizes = Bucket::ALL.iter().flat_map(|bucket| [bucket.burst(), bucket.per_minute()]);
    sizes.chain([Limit::FirstContactsPerMinute]).for_each(|limit| limits.set(limit, 100_000));
    limits.set(Limit::PowBits, 8);
    let hubs = OddHubs { limits: limits.clone(), listeners: Mutex::default() };
    let hub = hubs.start(&Setup::default()).await.unwrap();
    let target = Target { limits, ..Target::at(&hub.url, http()) };
    let run = |seed| judge(target.clone(), Options { seed, ..options() });
    let reports = tokio::join!(run(4), run(5));
    for report in [reports.0, reports.1] {
        assert_outcomes(&report, &[Outcome::Passed, Outcome::Warned, Outcome::Skipped]);
    }
}

fn other_limits() -> Limits {
    let mut limits = Limits::default();
    limits.set(Limit::MailboxEnvelopes, 3_000);
    limits.set(Limit::EnvelopeBytes, 4 << 20);
    limits.set(Limit::RegisterBurst, 25);
    limits
}

struct OddHubs {
    limits: Limits,
    listeners: Mutex<Vec<(std::sync::Weak<dyn Operator>, Listener)>>,
}

#[async_trait]
impl HubFactory for OddHubs {
    async fn start(&self, setup: &Setup) -> Result<Deployment, OperatorError> {
        let mut config = HubConfig::new(Clock::system(), rand::random());
        config.clock.advance(MINUTE);
        config.limits = self.limits.clone();
        setup.limits.iter().for_each(|(&limit, &value)| config.limits.set(limit, value));
        config.federation.peers.clone_from(&setup.peers);
        (config.federation.delivery, config.federation.discovery) = (true, true);
        let hub = Hub::new(config);
        let listener = Listener::start((Ipv4Addr::LOCALHOST, 0).into(), Arc::new(Odd(hub.clone())))
            .await
            .unwrap();
        let deployment = Deployment { url: listener.url().to_owned(), operator: Arc::new(hub) };
        let mut listeners = self.listeners.lock();
        listeners.retain(|(operator, _)| operator.strong_count() > 0);
        listeners.push((Arc::downgrade(&deployment.operator), listener));
        Ok(deployment)
    }
}

struct Odd(Hub);

#[async_trait]
impl Transport for Odd {
    async fn send(
        &self,
        mut request: http::Request<Bytes>,
    ) -> Result<http::Response<Bytes>, TransportError> {
        let latency = std::env::var("HUBCHECK_LATENCY_MS").map_or(0, |ms| ms.parse().unwrap());
        if latency > 0 {
            tokio::time::sleep(Duration::from_millis(latency)).await;
        }
        let route = Request::from(request.clone()).route();
        adapt_request(route, &mut request);
        let (mut head, mut body) = self.0.send(request).await?.into_parts();
        // A card and a key set are served as they were signed or hashed.
        let verbatim =
            head.status.is_success() && matches!(route, Some(Route::A2aCard | Route::AgentJwks));
        if let (Ok(Value::Object(members)), false) = (serde_json::from_slice(&body), verbatim) {
            body = gzip(&serde_json::to_vec_pretty(&adapt_answer(route, members)).unwrap());
            head.headers.remove("content-length");
            head.headers.insert("content-encoding", "gzip".parse().unwrap());
        }
        let now = jiff::Timestamp::from_millisecond(self.0.clock().now_ms().cast_signed()).unwrap();
        let date =
            jiff::fmt::rfc2822::DateTimePrinter::new().timestamp_to_rfc9110_string(&now).unwrap();
        for (name, value) in
            [("date", &*date), ("connection", "close"), ("x-frame-options", "DENY")]
        {
            head.headers.insert(name, value.parse().unwrap());
        }
        Ok(http::Response::from_parts(head, body))
    }
}

fn adapt_request(route: Option<Route>, request: &mut http::Request<Bytes>) {
    if let (Some(Route::DirectoryBucket), Ok(text)) = (route, str::from_utf8(request.body())) {
        *request.body_mut() = text.replace(CURSOR_PREFIX, "").into();
    }
    if route == Some(Route::A2aAgents) {
        *request.uri_mut() = request.uri().to_string().replace(CURSOR_PREFIX, "").parse().unwrap();
    }
    // Upstream ignores identity headers on public reads (AUTH-04).
    if route.is_some_and(|route| route.method() == "GET" && route.action().is_none()) {
        for name in ["x-anet-aid", "x-anet-seq", "x-anet-sig"] {
            request.headers_mut().remove(name);
        }
    }
}

fn adapt_answer(route: Option<Route>, mut members: serde_json::Map<String, Value>) -> Value {
    use Route::*;
    if let Some(Value::String(sentence)) = members.get_mut("error") {
        sentence.push_str(" (said otherwise)");
    }
    for name in ["next", "nextCursor"] {
        if let (Some(DirectoryBucket | A2aAgents), Some(Value::String(cursor))) =
            (route, members.get_mut(name))
        {
            cursor.insert_str(0, CURSOR_PREFIX);
        }
    }
    // Upstream leaves these out (ERR-08, META-03).
    let unknown = members.get("reason").is_some_and(|it| it == "unknown_aid");
    match route {
        Some(Agent | AgentJwks) if unknown => drop(members.remove("reason")),
        Some(Stats) => members.retain(|name, _| name != "online_nodes" && name != "version"),
        _ => {}
    }
    members.insert("x_vendor".to_owned(), serde_json::json!({"trace": [1, null]}));
    members.into_iter().rev().collect()
}

fn gzip(bytes: &[u8]) -> Bytes {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::none());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap().into()
}
