//! A hub that lacks routes is told so once, and the checks that need them wait.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use http::StatusCode;
use hubcheck_client::{Transport, TransportError};
use hubcheck_conformance::{ApiPart, Campaign, Options, Target, catalogue, count_opened, run};
use hubcheck_reports::{KnownFailures, Outcome, Reach, Report, Verdict, terminal};
use hubcheck_wire::header;
use hubcheck_wire::registry::{Reason, Route};
use rstest::rstest;
use serde_json::json;

use crate::support::{embedded, http, judge};

/// A few checks from each stage of building a hub.
const SAMPLE: &str = "META-01,*/hub-identity/the-smallest-request,*/register/again,\
    PUSH-21,\
    */leaves-a-tombstone,*/duplicate-keeps-rid,*/card/is-served-as-sent,PAY-06";

/// The reference hub without some routes. It may also know no other 404 than `not_found`.
struct Unfinished {
    sound: Arc<dyn Transport>,
    absent: Vec<Route>,
    has_one_404: bool,
}

#[async_trait]
impl Transport for Unfinished {
    async fn send(
        &self,
        request: http::Request<Bytes>,
    ) -> Result<http::Response<Bytes>, TransportError> {
        let route = Route::find(request.method().as_str(), request.uri().path());
        if !route.is_some_and(|(route, _)| self.absent.contains(&route)) {
            let response = self.sound.send(request).await?;
            if !(self.has_one_404 && response.status() == StatusCode::NOT_FOUND) {
                return Ok(response);
            }
        }
        let body = json!({"reason": Reason::NotFound.code(), "error": "There is no such thing."});
        let response = http::Response::builder().status(StatusCode::NOT_FOUND);
        let response =
            response.header(header::WIRE, "3").header("content-type", "application/json");
        Ok(response.body(body.to_string().into()).unwrap())
    }
}

async fn lacking(absent: Vec<Route>, has_one_404: bool) -> Target {
    Target {
        transport: Arc::new(Unfinished { sound: http(), absent, has_one_404 }),
        ..embedded().await
    }
}

/// The routes of every part from the one with this name on.
fn from_part(name: &str) -> Vec<Route> {
    let parts = ApiPart::ALL.iter().skip_while(|part| part.name != name);
    parts.flat_map(|part| part.routes).copied().collect()
}

fn only(globs: &str) -> Options {
    Options { only: globs.split(',').map(str::to_owned).collect(), ..Options::default() }
}

fn ran(report: &Report) -> usize {
    report.checks.iter().filter(|check| check.outcome.ran()).count()
}

#[rstest]
#[case("hub-identity", "register")]
#[case("register", "leaving")]
#[case("cards", "pages")]
#[tokio::test(flavor = "multi_thread")]
async fn the_next_part_opens_as_many_checks_as_the_report_says(
    #[case] next: &str,
    #[case] later: &str,
) {
    let options = only(SAMPLE);
    let mut report = judge(lacking(from_part(next), false).await, options.clone()).await;
    let checks = options.select(&catalogue()).unwrap();
    count_opened(&mut report, embedded().await, &options, &checks, std::future::pending()).await;
    let text = terminal::render(&report);
    assert!(report.checks.iter().all(|check| check.findings.is_empty()), "{text}");
    assert_eq!((report.verdict, &report.problem), (Verdict::Fails, &None));

    let absent = report.absent.as_ref().unwrap();
    assert_eq!(absent.routes, Vec::from_iter(from_part(next).iter().map(Route::to_string)));
    assert_eq!(report.coverage.routes[&absent.routes[0]], Reach::Unreached);
    let built = judge(lacking(from_part(later), false).await, options).await;
    assert!(ran(&built) > ran(&report));
    assert_eq!((&*absent.next.name, absent.next.opens), (next, Some(ran(&built) - ran(&report))));
}

#[tokio::test(flavor = "multi_thread")]
async fn not_found_for_an_unknown_agent_is_no_absent_route() {
    let report = judge(
        lacking(vec![Route::AgentJwks], true).await,
        only("*/jwks/holds-the-agents-key,*/keys/of-no-agent"),
    )
    .await;
    assert_eq!(report.absent.as_ref().unwrap().routes, [Route::AgentJwks.to_string()]);
    assert_ne!(report.checks_with(Outcome::Failed).count(), 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn known_failures_excuse_exactly_the_routes_that_they_list() {
    let judged = async |absent| judge(lacking(absent, false).await, only(SAMPLE)).await;
    let first = judged(from_part("cards")).await;
    let mut known = KnownFailures::default();
    known.update(&first);
    let file = tempfile::NamedTempFile::new().unwrap();
    known.write(file.path()).unwrap();
    let known = KnownFailures::read(file.path(), &Default::default()).unwrap();
    let excused = |mut report: Report| {
        known.apply(&mut report);
        (report.verdict, report.stale_entries().count() > 0)
    };

    assert_eq!(excused(first), (Verdict::Conforms, false));
    assert_eq!(excused(judged(from_part("pages")).await), (Verdict::Conforms, true));
    // No check of the sample calls this route.
    let worse = [from_part("cards"), vec![Route::MailboxRevoke]].concat();
    assert_eq!(excused(judged(worse).await), (Verdict::Fails, false));
}

#[rstest]
#[case("cards", Verdict::Conforms)]
#[case("get /a2a/v1/agents", Verdict::Fails)]
#[tokio::test(flavor = "multi_thread")]
async fn without_excuses_only_what_it_names(#[case] name: &str, #[case] verdict: Verdict) {
    let options = Options { without: vec![name.parse().unwrap()], ..only("CARD-3*,REG-39") };
    let cards = vec![Route::A2aAgents, Route::A2aCard, Route::AgentJwks];
    let report = judge(lacking(cards, false).await, options).await;
    assert_eq!(report.verdict, verdict, "{}", terminal::render(&report));
}

#[rstest]
#[tokio::test(flavor = "multi_thread")]
async fn the_fuzzer_leaves_lacking_routes_alone(#[values(true, false)] is_left_out: bool) {
    let without = Vec::from_iter(is_left_out.then(|| "status".parse().unwrap()));
    let options = Options { without, ..only("transport/fuzz/relay-status") };
    let campaign = Campaign { cases: 50, duration: std::time::Duration::MAX };
    let checks = options.select(&campaign.checks(&options).unwrap()).unwrap();
    let target = lacking(vec![Route::RelayStatus], false).await;
    let report = run(target, &options, &checks, &|_| {}, std::future::pending()).await;
    assert_eq!(report.checks[0].waits(), !is_left_out);
    assert!(options.fuzz_log.cases().is_empty() && options.fuzz_log.findings().is_empty());
}
