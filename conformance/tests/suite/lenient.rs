//! The fuzzer's short pass finds and shrinks the faults of lenient and fragile hubs.
//!
//! Each hub here is the reference hub behind a front that decodes requests in its own way. A front
//! cannot change a signed body, so the lenient ones decode status queries, which nobody signs.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use http::StatusCode;
use hubcheck_client::{Transport, TransportError};
use hubcheck_conformance::{Options, SavedCase, Target, run};
use hubcheck_reports::{Finding, Outcome, Report, Verdict, terminal};
use hubcheck_wire::registry::Route;
use rstest::rstest;
use serde_json::{Value, json};

use crate::support::{assert_outcomes, embedded, http, judge};

const ITEM: &str = r#""rid":"AQIDBAUGBwgJCgsMDQ4PEA","handle":"ERITFBUWFxgZGhscHR4fIA""#;

/// Each expected body has `ITEM` for the members of the valid item.
#[rstest]
#[case::ignores_unknown_members("JSON-01.a", known_members, r#"{"zz":0,"items":[{ITEM}]}"#)]
#[case::matches_names_without_case("JSON-02", any_case, r#"{"Items":[{ITEM}]}"#)]
#[case::lets_the_last_duplicate_win("JSON-03.a", last_wins, r#"{"items":[],"items":[{ITEM}]}"#)]
#[case::ignores_trailing_data("JSON-06.a", first_value, r#"{"items":[{ITEM}]}{}"#)]
#[case::accepts_padded_base64(
    "JSON-18.a",
    unpadded,
    r#"{"items":[{"rid":"AQIDBAUGBwgJCgsMDQ4PEA==","handle":"ERITFBUWFxgZGhscHR4fIA"}]}"#
)]
#[case::is_strict_at_the_top_only("JSON-01.b", known_item_members, r#"{"items":[{"zz":0,ITEM}]}"#)]
#[tokio::test(flavor = "multi_thread")]
async fn a_lenient_decoder_is_found_shrunk_and_replayed(
    #[case] rule: &str,
    #[case] decoder: Decoder,
    #[case] shrunk: &str,
    #[values(1, 2, 3)] seed: u64,
) {
    let options = fuzzing("relay-status", seed);
    let report = judge(behind(Front::Decodes(decoder)).await, options.clone()).await;
    let body = |it: &Finding| it.exchange.clone().unwrap().request.body.content;
    let bodies: Vec<_> = failures(&report, rule).into_iter().map(body).collect();
    assert!(bodies.contains(&shrunk.replace("ITEM", ITEM)), "{bodies:?}");

    let findings = options.fuzz_log.findings();
    let saved = findings.iter().find(|it| it.rule() == rule).unwrap();
    let saved: SavedCase = serde_json::from_str(&serde_json::to_string(saved).unwrap()).unwrap();
    failures(&replay(&saved, behind(Front::Decodes(decoder)).await).await, rule);
    assert_outcomes(&replay(&saved, embedded().await).await, &[Outcome::Passed]);
}

#[rstest]
#[case::crashes("FUZZ-01", "relay-poll", Front::CrashesOn("[[["), "500 internal")]
#[case::hangs_up("FUZZ-01", "relay-poll", Front::HangsUpOn("null"), "each time: the connection")]
#[case::acts_and_refuses("FUZZ-02", "profile", Front::RefusesAfterActing, "profile has changed")]
#[case::chokes_on_escapes("FUZZ-03", "relay-status", Front::Decodes(no_escapes), "400 bad_request")]
#[tokio::test(flavor = "multi_thread")]
async fn a_fragile_hub_fails(
    #[case] rule: &str,
    #[case] route: &str,
    #[case] front: Front,
    #[case] actual: &str,
) {
    let report = judge(behind(front).await, fuzzing(route, 1)).await;
    assert!(failures(&report, rule)[0].actual.contains(actual), "{}", terminal::render(&report));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_429_is_no_refusal() {
    let report = judge(behind(Front::Throttles).await, fuzzing("relay-status", 1)).await;
    assert_eq!(report.verdict, Verdict::Inconclusive, "{}", terminal::render(&report));
}

fn fuzzing(route: &str, seed: u64) -> Options {
    Options { only: vec![format!("transport/fuzz/{route}")], seed, ..Options::default() }
}

async fn behind(front: Front) -> Target {
    Target { transport: Arc::new(Fronted { hub: http(), front }), ..embedded().await }
}

async fn replay(saved: &SavedCase, target: Target) -> Report {
    run(target, &Options::default(), &[saved.check()], &|_| {}, std::future::pending()).await
}

/// The findings under `rule` of a hub that has failed; there must be one.
#[track_caller]
fn failures<'r>(report: &'r Report, rule: &str) -> Vec<&'r Finding> {
    let findings = report.checks.iter().flat_map(|check| &check.findings);
    let found: Vec<_> = findings.filter(|it| it.rule == rule).collect();
    let has_failed = report.verdict == Verdict::Fails && !found.is_empty();
    assert!(has_failed, "no failure of {rule}:\n{}", terminal::render(report));
    found
}

/// Gives the body that it understands a status query to mean; `None` leaves the body as it is.
type Decoder = fn(&[u8]) -> Option<String>;

enum Front {
    Decodes(Decoder),
    CrashesOn(&'static str),
    HangsUpOn(&'static str),
    /// Stores a profile without the space that was added after signing, and yet refuses it.
    RefusesAfterActing,
    Throttles,
}

struct Fronted {
    hub: Arc<dyn Transport>,
    front: Front,
}

#[async_trait]
impl Transport for Fronted {
    async fn send(
        &self,
        mut request: http::Request<Bytes>,
    ) -> Result<http::Response<Bytes>, TransportError> {
        let is_query = request.uri().path() == Route::RelayStatus.path();
        let holds = |text| String::from_utf8_lossy(request.body()).contains(text);
        match self.front {
            Front::Decodes(decode) if is_query => {
                if let Some(body) = decode(request.body()) {
                    *request.body_mut() = body.into();
                }
            }
            Front::CrashesOn(text) if holds(text) => {
                return Ok(refusal(StatusCode::INTERNAL_SERVER_ERROR, "internal"));
            }
            Front::HangsUpOn(text) if holds(text) => {
                return Err(TransportError::Broken("reset".to_owned()));
            }
            Front::Throttles if is_query => {
                return Ok(refusal(StatusCode::TOO_MANY_REQUESTS, "revocation_list_full"));
            }
            Front::RefusesAfterActing if request.uri().path() == Route::Profile.path() => {
                if let Some(signed) = request.body().strip_suffix(b" ") {
                    let signed = Bytes::copy_from_slice(signed);
                    self.hub.send(request.clone().map(|_| signed)).await?;
                }
            }
            _ => {}
        }
        self.hub.send(request).await
    }
}

fn refusal(status: StatusCode, reason: &str) -> http::Response<Bytes> {
    let mut head = http::Response::builder()
        .status(status)
        .header("x-anet-wire", 3)
        .header("content-type", "application/json")
        .header("access-control-allow-origin", "*");
    if status == StatusCode::TOO_MANY_REQUESTS {
        head = head.header("retry-after", 60);
    }
    head.body(json!({"reason": reason, "error": "no"}).to_string().into()).unwrap()
}

fn text(body: &[u8]) -> Option<&str> {
    str::from_utf8(body).ok()
}

/// The body without the members that `drop` takes out; `None` if it takes none.
fn without(body: &[u8], drop: impl Fn(&mut Value) -> Option<()>) -> Option<String> {
    let read: Value = serde_json::from_slice(body).ok()?;
    let mut kept = read.clone();
    drop(&mut kept)?;
    (kept != read).then(|| kept.to_string())
}

fn known_members(body: &[u8]) -> Option<String> {
    without(body, |query| {
        query.as_object_mut()?.retain(|name, _| name == "items");
        keep_item_members(query)
    })
}

fn known_item_members(body: &[u8]) -> Option<String> {
    without(body, keep_item_members)
}

fn keep_item_members(query: &mut Value) -> Option<()> {
    for item in query.get_mut("items")?.as_array_mut()? {
        let is_known = |name: &str| ["rid", "handle", "via_hub"].contains(&name);
        item.as_object_mut()?.retain(|name, _| is_known(name));
    }
    Some(())
}

fn any_case(body: &[u8]) -> Option<String> {
    fn fold(value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(fold),
            Value::Object(members) => {
                members.values_mut().for_each(fold);
                let folded =
                    |(name, value): (String, _)| (name.to_uppercase().to_lowercase(), value);
                *members = std::mem::take(members).into_iter().map(folded).collect();
            }
            _ => {}
        }
    }
    without(body, |query| {
        fold(query);
        Some(())
    })
}

fn last_wins(body: &[u8]) -> Option<String> {
    Some(serde_json::from_slice::<Value>(body).ok()?.to_string())
}

fn first_value(body: &[u8]) -> Option<String> {
    let mut values = serde_json::Deserializer::from_slice(body).into_iter::<Value>();
    values.next()?.ok()?;
    text(&body[..values.byte_offset()]).map(String::from)
}

fn unpadded(body: &[u8]) -> Option<String> {
    Some(text(body)?.replace('=', ""))
}

fn no_escapes(body: &[u8]) -> Option<String> {
    Some(text(body)?.replace('\\', r"\\"))
}
