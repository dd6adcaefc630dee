//! A hub that people rely on is left as it was found.

use std::collections::BTreeSet;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use hubcheck_client::operator::{Action, Admission, Deployment, Setup};
use hubcheck_client::{
    Clock, Connection, ExtraHeaders, KeptIdentities, Reply, Request, Transport, TransportError,
};
use hubcheck_conformance::{Options, Target, catalogue, run};
use hubcheck_reports::Outcome;
use hubcheck_targets::{AMPLE, ample};
use hubcheck_wire::registry::{Bucket, Limit, Route};
use hubcheck_wire::time::DAY;
use parking_lot::Mutex;

use crate::support::{assert_outcomes, embedded, http, judge};

/// Carries requests, and keeps every exchange.
struct Tap(Arc<dyn Transport>, Mutex<Vec<Reply>>);

#[async_trait]
impl Transport for Tap {
    async fn send(
        &self,
        request: http::Request<Bytes>,
    ) -> Result<http::Response<Bytes>, TransportError> {
        let response = self.0.send(request.clone()).await?;
        self.1.lock().push(Reply::new(request.into(), response.clone()));
        Ok(response)
    }
}

impl Tap {
    fn new() -> Arc<Self> {
        Arc::new(Self(http(), Mutex::default()))
    }

    fn accepted(&self) -> Vec<Reply> {
        self.1.lock().iter().filter(|it| it.is_ok()).cloned().collect()
    }
}

/// A hub with default buckets and an easy proof of work.
async fn hub() -> Deployment {
    let setup = Setup { limits: [(Limit::PowBits, 8)].into(), peers: Vec::new() };
    embedded().await.factory.unwrap().start(&setup).await.unwrap()
}

async fn live(hub: &Deployment, transport: Arc<dyn Transport>) -> Target {
    Target { limits: hub.operator.state().await.unwrap().limits, ..Target::at(&hub.url, transport) }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_default_run_leaves_nothing_and_drains_no_bucket() {
    let (hub, tap) = (hub().await, Tap::new());
    let report = judge(live(&hub, tap.clone()).await, Options::default()).await;
    assert_outcomes(&report, &[Outcome::Passed, Outcome::Skipped]);

    let accepted = tap.accepted();
    let at = |route| accepted.iter().filter(move |it| it.request().route() == Some(route));
    let agents: BTreeSet<_> = at(Route::Register).filter_map(|it| it["aid"].as_str()).collect();
    assert_eq!(agents.len(), 4);
    let hub = Connection::new(http(), &hub.url, Clock::system());
    for aid in agents {
        let held = hub.send(Request::about(Route::AgentKel, aid)).await.unwrap();
        assert_eq!(held["registered"], false);
    }
    let lasting = ["/reviews", "/x402/witness"];
    let lasts = |it: &&Reply| lasting.contains(&it.request().path()) || it["success"] == true;
    assert_eq!(accepted.iter().find(lasts).map(Reply::summary), None);

    // No bucket of the address ran empty, and each still has tokens for others there.
    for (bucket, route) in [
        (Bucket::Register, Route::Register),
        (Bucket::KelPush, Route::KelPush),
        (Bucket::Directory, Route::DirectoryBucket),
        (Bucket::Status, Route::RelayStatus),
    ] {
        let limited = |it: &Reply| it.status() == 429 && it.request().route() == Some(route);
        assert!(!tap.1.lock().iter().any(limited), "{bucket}");
        for _ in 0..bucket.burst().default_value() / 3 {
            let reply = hub.send(Request::to(route).once()).await.unwrap();
            assert_ne!(reply.status(), 429, "{bucket}");
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_read_only_run_has_nothing_accepted_but_questions() {
    let (hub, tap) = (hub().await, Tap::new());
    // Wide buckets let every check run that --read-only allows.
    let limits = ample(Bucket::ALL.iter().map(|it| it.burst()));
    hub.operator.perform(Action::SetLimits { limits }).await.unwrap();
    let options = Options { read_only: true, ..Options::default() };
    let target = live(&hub, tap.clone()).await.controlled_by(hub.operator.clone());
    assert_outcomes(&judge(target, options).await, &[Outcome::Passed, Outcome::Skipped]);

    let questions = ["/directory:bucket", "/relay/status", "/x402/verify"];
    for reply in tap.accepted() {
        let request = reply.request();
        let asks = request.method.is_safe() || questions.contains(&request.path());
        let only_checks = reply["status"] == "open" || reply["success"] == false;
        assert!(asks || only_checks, "{}: {}", request.summary(), reply.json());
    }
    // A reset would have restored the default.
    let limits = hub.operator.state().await.unwrap().limits;
    assert_eq!(limits.get(Limit::RegisterBurst), AMPLE);
}

/// Each day the rotations of the day before are too old to be shown for the first time (REG-14).
#[tokio::test(flavor = "multi_thread")]
async fn kept_identities_return_on_later_days() {
    let hub = hub().await;
    let kept = KeptIdentities { seed: [7; 32], created_ms: 1 };
    let mode = Admission::Closed;
    let admissions = kept.aids().map(|aid| Action::Admit { aid, grant: 0 });
    for action in admissions.chain([Action::SetAdmission { mode }]) {
        hub.operator.perform(action).await.unwrap();
    }
    let connection = Connection::new(http(), &hub.url, Clock::system());
    let hub_aid = connection.send(Request::to(Route::HubIdentity)).await.unwrap();
    let connection = connection.with_aid(hub_aid.text("/aid").unwrap());
    let entropy = hubcheck_client::Entropy::derived_from(&[]);
    for day in 1..=3 {
        let returning = kept.return_to(&connection, &entropy).await.unwrap();
        assert_eq!(returning.len(), kept.aids().count());
        for mut agent in returning.into_iter().map(|it| it.agent) {
            assert_eq!(agent.identity.seq(), day);
            agent.join().await.unwrap();
            agent.rotate().await.unwrap();
            agent.leave().await.unwrap();
        }
        let state = hub.operator.perform(Action::AdvanceClock { ms: DAY }).await;
        connection.clock().set(state.unwrap().now_ms, false);
    }
}

/// Refuses a poll with a page that quotes the request's headers.
struct Gateway(Arc<dyn Transport>);

#[async_trait]
impl Transport for Gateway {
    async fn send(
        &self,
        request: http::Request<Bytes>,
    ) -> Result<http::Response<Bytes>, TransportError> {
        assert!(request.headers().contains_key("authorization"));
        if request.uri().path() != Route::RelayPoll.path() {
            return self.0.send(request).await;
        }
        let page = format!("you sent {:?}", request.headers()).into();
        Ok(http::Response::builder().status(403).body(page).unwrap())
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_extra_header_is_sent_and_never_reported() {
    let header = (http::header::AUTHORIZATION, "Bearer open-sesame".parse().unwrap());
    let transport = Arc::new(ExtraHeaders {
        transport: Arc::new(Gateway(http())),
        headers: [header].into_iter().collect(),
    });
    let hub = hub().await;
    let options = Options { only: vec!["SEND-24".to_owned()], ..Options::default() };
    let report = judge(live(&hub, transport).await, options).await;
    let report = serde_json::to_string(&report).unwrap();
    assert!(report.contains("you sent") && !report.contains("sesame"));
}

#[tokio::test]
async fn peer_checks_are_skipped_for_a_hub_that_cannot_reach_loopback() {
    /// Takes a request for any host to the hub on loopback.
    struct Tunnel(String);

    #[async_trait]
    impl Transport for Tunnel {
        async fn send(
            &self,
            request: http::Request<Bytes>,
        ) -> Result<http::Response<Bytes>, TransportError> {
            http().send(Request::from(request).to_http(&self.0).unwrap()).await
        }
    }

    let hub = hub().await;
    let target = Target::at("http://hub.invalid", Arc::new(Tunnel(hub.url.clone())));
    let mut checks = catalogue();
    checks.retain(|check| check.id == "federation/bucket/query-is-checked");
    let target = target.controlled_by(hub.operator);
    let report = run(target, &Options::default(), &checks, &|_| {}, std::future::pending()).await;
    assert!(report.checks[0].message.as_ref().unwrap().contains("`peer_address`"));
}
