//! A broken hub fails, under the rule that it breaks.
//!
//! Each hub here is the reference hub behind a transport that alters requests or answers.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use http::StatusCode;
use hubcheck_client::{Transport, TransportError};
use hubcheck_conformance::{Options, Target};
use hubcheck_reports::{
    KnownFailures, Level, Outcome, Promise, Reach, Report, Standing, Verdict, terminal,
};
use hubcheck_wire::registry::{Reason, Route};
use hubcheck_wire::{b64, header};
use rstest::rstest;
use serde_json::{Value, json};

use self::Flaw::{After, Before, Dropping};
use crate::support::{embedded, http, judge};

#[rstest]
#[case::wire_header_dropped("WIRE-01", After(|it| drop(it.head.headers.remove(header::WIRE))))]
#[case::no_version_gate("WIRE-03", Before(assume_wire_3))]
#[case::wrong_status("ERR-01", After(|it| it.restate(Reason::NotFound, StatusCode::BAD_REQUEST)))]
#[case::retired_code("ERR-01", After(|it| it.rename(Reason::NotFound, "home_unknown")))]
#[case::no_retry_after("ERR-04", After(|it| drop(it.head.headers.remove("retry-after"))))]
#[case::unknown_members_stripped("JSON-01.a", Before(strip_unknown_members))]
#[case::identity_headers_ignored("AUTH-01", Before(hide_sender))]
#[case::signature_unchecked("AUTH-31", After(ignore_signature))]
#[case::replay_accepted("AUTH-19.a", After(|it| it.overlook(Reason::Replayed)))]
#[case::retired_key_accepted("AUTH-15.a", After(|it| it.overlook(Reason::KeyRetired)))]
#[case::fork_accepted("PUSH-06", After(|it| it.overlook(Reason::KelFork)))]
#[case::history_corrupted("KEL-01", After(|it| it.corrupt(Route::AgentKel, "/kel")))]
#[case::notice_forged("KSN-01", After(|it| it.corrupt(Route::RelayPoll, "/key_state_notice")))]
#[case::key_set_forged("KEYS-02.a", After(|it| it.corrupt(Route::AgentKeys, "/keys")))]
#[case::key_set_rolled_back("KEYS-10.a", After(|it| it.overlook(Reason::KeysRollback)))]
#[case::closed_door_open("REG-24", After(|it| it.overlook(Reason::AdmissionRequired)))]
#[case::any_envelope_taken("ENV-02.a", After(|it| it.overlook(Reason::BadEnvelope)))]
#[case::mail_altered("ENV-17", After(|it| it.corrupt(Route::RelayPoll, "/messages/0/envelope")))]
#[case::mail_lost("ENV-17", After(lose_mail))]
#[case::revocation_ignored("REVK-06.a", After(|it| it.overlook(Reason::AccessInvalid)))]
#[case::new_rid_for_a_duplicate("SEND-24", After(renumber_duplicate))]
#[case::box_corrupted("DIR-02.a", After(|it| it.corrupt(Route::DirectoryBucket, "/entries/0/box")))]
#[case::bucket_of_one("DIR-15", After(|it| it.overlook(Reason::BucketTooNarrow)))]
#[case::listing_empty("LIST-13", After(|it| it.set("/agents", json!([]))))]
#[case::exact_time("LIST-02.a", After(|it| it.set("/agents/0/registered_at", json!(1))))]
#[case::card_altered("CARD-30.a", After(|it| it.set("/description", json!("Another"))))]
#[case::another_jwk("CARD-31.a", After(|it| it.corrupt(Route::AgentJwks, "/keys/0/x")))]
#[case::forged_review("REV-08", After(|it| it.overlook(Reason::ReceiptNotReviewable)))]
#[case::second_review("REV-13.a", After(|it| it.overlook(Reason::ReviewExists)))]
#[case::reviewers_miscounted("REP-03.a", After(|it| it.set("/local/reviewers", json!(3))))]
#[case::overdraft("PAY-34", After(|it| it.settle_despite("insufficient_funds")))]
#[case::forged_payment_settled("PAY-24", After(|it| it.settle_despite("invalid_signature")))]
#[case::task_paid_twice("PAY-33.a", After(|it| it.settle_despite("duplicate_binding")))]
#[case::receipt_forged("PAY-35", After(forge_receipt))]
#[case::credit_minted("PAY-36.a", After(|it| it.inflate("/credits")))]
#[case::epoch_forged("SUP-04", After(|it| it.corrupt(Route::Issuance, "/entries/0/record")))]
#[case::total_misstated("SUP-07.a", After(|it| it.inflate("/epoch/outstanding")))]
#[case::path_misstated("LIAB-06", After(|it| it.inflate("/path/0/sum")))]
#[tokio::test(flavor = "multi_thread")]
async fn a_broken_hub_fails(#[case] rule: &str, #[case] flaw: Flaw) {
    let report = judge_flawed(rule, flaw).await;
    let mut findings = report.checks.iter().flat_map(|check| &check.findings);
    let named = findings.any(|finding| finding.rule == rule && finding.level == Level::Must);
    assert!(named && report.verdict == Verdict::Fails, "{}", terminal::render(&report));
}

#[rstest]
#[case::accepted(After(|it| it.overlook(Reason::AccessInvalid)), Standing::Broken)]
#[case::refused_in_other_words(After(|it| it.rename(Reason::AccessInvalid, "not_peer")), Standing::Untested)]
#[tokio::test(flavor = "multi_thread")]
async fn only_the_effect_breaks_a_promise(#[case] flaw: Flaw, #[case] standing: Standing) {
    let report = judge_flawed("REVK-06.a", flaw).await;
    assert_eq!(report.verdict, Verdict::Fails);
    assert_eq!(report.promises[&Promise::Credentials], standing);
}

#[rstest]
#[case::server_error("STAB-01", After(|it| it.crash_at("from=9223372036854775808")))]
#[case::dropped("STAB-02", Dropping("from=9223372036854775808"))]
#[tokio::test(flavor = "multi_thread")]
async fn a_crash_on_one_value_breaks_stability(#[case] rule: &str, #[case] flaw: Flaw) {
    let report = judge_flawed("transport/extremes/issuance-target", flaw).await;
    assert_eq!(report.verdict, Verdict::Fails);
    assert_eq!(report.coverage.promises[&Promise::Stability][rule], Reach::Failed);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_known_failure_excuses_the_checks_that_it_blocks() {
    let mut report = judge_flawed("SEND-24,AUTH-19,POLL-*", After(Exchange::fail_polls)).await;
    let mut known = KnownFailures::default();
    known.update(&report);
    known.apply(&mut report);

    let text = terminal::render(&report);
    assert_ne!(report.checks_with(Outcome::Blocked).count(), 0, "{text}");
    assert_eq!(report.verdict, Verdict::Conforms, "{text}");
}

async fn judge_flawed(only: &str, flaw: Flaw) -> Report {
    let transport = Arc::new(Flawed { sound: http(), flaw });
    let options =
        Options { only: only.split(',').map(str::to_owned).collect(), ..Options::default() };
    judge(Target { transport, ..embedded().await }, options).await
}

/// What goes wrong, before the hub sees a request or after it has answered.
enum Flaw {
    Before(fn(&mut http::Request<Bytes>)),
    After(fn(&mut Exchange)),
    /// The connection breaks on this query.
    Dropping(&'static str),
}

struct Flawed {
    sound: Arc<dyn Transport>,
    flaw: Flaw,
}

struct Exchange {
    request: http::Request<Bytes>,
    head: http::response::Parts,
    body: Value,
}

#[async_trait]
impl Transport for Flawed {
    async fn send(
        &self,
        mut request: http::Request<Bytes>,
    ) -> Result<http::Response<Bytes>, TransportError> {
        match self.flaw {
            Dropping(query) if request.uri().query() == Some(query) => {
                Err(TransportError::Broken("reset".to_owned()))
            }
            Dropping(_) => self.sound.send(request).await,
            Before(alter) => {
                alter(&mut request);
                self.sound.send(request).await
            }
            After(alter) => {
                let (head, bytes) = self.sound.send(request.clone()).await?.into_parts();
                let body = serde_json::from_slice(&bytes).unwrap_or_default();
                let mut exchange = Exchange { request, head, body };
                alter(&mut exchange);
                Ok(http::Response::from_parts(exchange.head, exchange.body.to_string().into()))
            }
        }
    }
}

impl Exchange {
    fn is(&self, reason: Reason) -> bool {
        self.body["reason"] == reason.code()
    }

    fn restate(&mut self, reason: Reason, status: StatusCode) {
        if self.is(reason) {
            self.head.status = status;
        }
    }

    fn rename(&mut self, reason: Reason, code: &str) {
        if self.is(reason) {
            self.body["reason"] = code.into();
        }
    }

    /// Answers 200 where the hub refuses for `reason`.
    fn overlook(&mut self, reason: Reason) {
        if self.is(reason) {
            (self.head.status, self.body) = (StatusCode::OK, json!({}));
        }
    }

    fn crash_at(&mut self, query: &str) {
        if self.request.uri().query() == Some(query) {
            self.head.status = StatusCode::INTERNAL_SERVER_ERROR;
            self.body = json!({"error": "overflow", "reason": Reason::Internal.code()});
        }
    }

    fn fail_polls(&mut self) {
        if is_to(&self.request, Route::RelayPoll) {
            self.head.status = StatusCode::BAD_REQUEST;
            self.body = json!({"error": "not today", "reason": Reason::BadRequest.code()});
        }
    }

    /// Replaces a member wherever an answer has it.
    fn set(&mut self, pointer: &str, value: Value) {
        if let Some(member) = self.body.pointer_mut(pointer) {
            *member = value;
        }
    }

    /// Reports a settlement where the hub refuses one for an x402 `reason`.
    fn settle_despite(&mut self, reason: &str) {
        if self.body["errorReason"] == reason {
            self.body = json!({"success": true});
        }
    }

    /// Adds 1 to a number.
    fn inflate(&mut self, pointer: &str) {
        if let Some(number) = self.body.pointer_mut(pointer) {
            *number = (number.as_u64().unwrap() + 1).into();
        }
    }

    /// Flips the last bit of a binary member: in a signed object, one of its signature or id.
    fn corrupt(&mut self, route: Route, pointer: &str) {
        let member = self.body.pointer_mut(pointer).filter(|_| is_to(&self.request, route));
        if let Some(Value::String(text)) = member {
            let mut bytes = b64::decode(text).unwrap();
            *bytes.last_mut().unwrap() ^= 1;
            *text = b64::encode(bytes);
        }
    }
}

fn is_to(request: &http::Request<Bytes>, route: Route) -> bool {
    Route::find(request.method().as_str(), request.uri().path()).is_some_and(|it| it.0 == route)
}

fn assume_wire_3(request: &mut http::Request<Bytes>) {
    request.headers_mut().entry(header::WIRE).or_insert(3.into());
}

fn strip_unknown_members(request: &mut http::Request<Bytes>) {
    if is_to(request, Route::RelayStatus)
        && let Ok(body) = serde_json::from_slice::<Value>(request.body())
    {
        *request.body_mut() = json!({"items": body["items"]}).to_string().into();
    }
}

fn hide_sender(request: &mut http::Request<Bytes>) {
    if is_to(request, Route::RelaySend) {
        request.headers_mut().remove(header::AID);
    }
}

fn ignore_signature(exchange: &mut Exchange) {
    if exchange.request.headers().contains_key(header::SIG) {
        exchange.overlook(Reason::Unauthorized);
    }
}

fn lose_mail(exchange: &mut Exchange) {
    if let Some(Value::Array(messages)) = exchange.body.get_mut("messages") {
        messages.pop();
    }
}

fn renumber_duplicate(exchange: &mut Exchange) {
    if exchange.body["status"] == "duplicate" {
        exchange.body["rid"] = b64::encode([7; 16]).into();
    }
}

fn forge_receipt(exchange: &mut Exchange) {
    if let Some(Value::String(text)) =
        exchange.body.pointer_mut("/extensions/anet.settlement.receipt")
    {
        let mut bytes = b64::decode_standard(text).unwrap();
        *bytes.last_mut().unwrap() ^= 1;
        *text = b64::encode_standard(bytes);
    }
}
