//! Each planted bug breaks its invariant within 20 seeds, and shrinks to at most 15 steps.

use std::sync::Arc;

use Bug::*;
use async_trait::async_trait;
use bytes::Bytes;
use hubcheck_client::operator::{Action, Operator};
use hubcheck_client::{Reply, Request, Transport, TransportError};
use hubcheck_reference_hub::Hub;
use hubcheck_reports::{Reach, Report, terminal};
use hubcheck_simulator::{Campaign, FORMAT, Fleet, Schedule, Size, replay};
use hubcheck_wire::b64;
use hubcheck_wire::registry::{Limit, Reason, Route};
use parking_lot::Mutex;
use rstest::rstest;
use serde_json::{Value, json};

#[derive(Clone, Copy)]
enum Bug {
    RetriedSettlementCreditedTwice,
    RedemptionCostsNothing,
    SettlementStaysPending,
    ProofUnderstatesTheBalance,
    BalanceGoesNegative,
    DischargeNeverApplied,
    ForwardDroppedAfterIts200,
    ForwardsAlwaysFail,
    MailPutInTheWrongBox,
    MailAltered,
    SecondCopyWaits,
    AckIgnored,
    ConfirmationForged,
    RevocationIgnoredForForwardedMail,
    DeadPeerReportedAsUnknown,
    PartialLeftOut,
    CardsNeverServed,
    ReviewsNeverServed,
    CrashOnFullMailbox,
    /// Not a fault: the hub looks as if its directory had shrunk after each lookup.
    DirectoryShrinks,
    /// The hub applies a limit that is this far from the one it reports.
    LimitOffBy(Limit, i64),
}

#[rstest]
#[case(RetriedSettlementCreditedTwice, "authorization-moves-credit-at-most-once")]
#[case(RedemptionCostsNothing, "credit-is-conserved")]
#[case(SettlementStaysPending, "pending-settlements-complete")]
#[case(ProofUnderstatesTheBalance, "epochs-and-proofs-add-up")]
#[case(BalanceGoesNegative, "no-balance-is-negative")]
#[case(DischargeNeverApplied, "books-balance")]
#[case(ForwardDroppedAfterIts200, "accepted-mail-waits")]
#[case(ForwardsAlwaysFail, "mail-flows-once-healed")]
#[case(MailPutInTheWrongBox, "mail-reaches-its-recipient-alone")]
#[case(MailAltered, "mail-reaches-its-recipient-alone")]
#[case(SecondCopyWaits, "no-second-copy-waits")]
#[case(AckIgnored, "finished-mail-leaves")]
#[case(ConfirmationForged, "confirmation-is-the-recipients")]
#[case(RevocationIgnoredForForwardedMail, "revoked-capability-admits-nothing")]
#[case(DeadPeerReportedAsUnknown, "status-is-never-falsely-unknown")]
#[case(PartialLeftOut, "incomplete-bucket-says-partial")]
#[case(CardsNeverServed, "cards-converge")]
#[case(ReviewsNeverServed, "reviews-converge")]
#[case(CrashOnFullMailbox, "no-request-crashes-a-hub")]
#[case(LimitOffBy(Limit::MailboxEnvelopes, 1), "no-limit-is-exceeded")]
#[case(LimitOffBy(Limit::StrangerEnvelopes, -1), "no-refusal-below-a-limit")]
#[case(LimitOffBy(Limit::MailboxTtlMs, -86_400_000), "accepted-mail-waits")]
fn a_planted_bug_is_caught_and_shrunk(#[case] bug: Bug, #[case] invariant: &str) {
    let fleet = fleet_with(bug);
    let size = Size { hubs: 2, agents: 4, steps: 60 };
    let campaign =
        |seed| Campaign { fleet: fleet.clone(), seed, seeds: 1, size, ..Campaign::default() };
    let breaks = |report: &Report| {
        report
            .checks
            .iter()
            .any(|check| check.id.ends_with(invariant) && !check.findings.is_empty())
    };
    let caught =
        (0..20).map(|seed| campaign(seed).run(&|| {})).find(|outcome| breaks(&outcome.report));
    let outcome = caught.expect("no seed broke the invariant");

    let saved = Schedule::parse(&outcome.failure.unwrap().to_json()).unwrap();
    assert!(saved.steps() <= 15, "{}", terminal::render(&outcome.report));
    assert!(replay(&campaign(0), &saved).failure.is_some(), "the saved schedule does not fail");
    assert!(replay(&Campaign::default(), &saved).failure.is_none(), "it fails a correct hub too");
}

#[test]
fn a_lookup_that_has_become_too_narrow_is_made_again() {
    let step = json!({"step": "acts", "acts": [{"act": "look_up", "from": 0, "to": 1}]});
    let schedule = json!({
        "format": FORMAT, "seed": 0, "hubs": 1, "peerings": [], "homes": {"0": 0, "1": 0},
        "limits": {}, "steps": [step, step],
    });
    let campaign = Campaign { fleet: fleet_with(DirectoryShrinks), ..Campaign::default() };
    let report = replay(&campaign, &Schedule::parse(&schedule.to_string()).unwrap()).report;
    assert_eq!(report.coverage.reasons["bucket_too_narrow"], Reach::Passed);
    let invariants = report.simulation.unwrap().invariants;
    let lookups = invariants.iter().find(|it| it.name == "incomplete-bucket-says-partial").unwrap();
    assert_eq!((lookups.judgments, lookups.violations), (2, 0));
}

fn fleet_with(bug: Bug) -> Fleet {
    let front =
        move |hub| Arc::new(Buggy { hub, bug, memory: Mutex::default() }) as Arc<dyn Transport>;
    Fleet { front: Some(Arc::new(front)), live: Vec::new() }
}

struct Buggy {
    hub: Hub,
    bug: Bug,
    /// Whatever the bug carries from one request to a later one.
    memory: Mutex<Option<Value>>,
}

#[async_trait]
impl Transport for Buggy {
    async fn send(
        &self,
        request: http::Request<Bytes>,
    ) -> Result<http::Response<Bytes>, TransportError> {
        let record = Request::from(request.clone());
        let (status, body) = match self.instead(&record).await {
            Some(body) => (200, body),
            None => self.afterwards(&Reply::new(record, self.hub.send(request).await?)).await,
        };
        let response = http::Response::builder().status(status).header("x-anet-wire", 3);
        Ok(response.body(body.to_string().into()).unwrap())
    }
}

impl Buggy {
    /// An answer for which the hub does no work.
    async fn instead(&self, request: &Request) -> Option<Value> {
        match (self.bug, request.route()?) {
            (ForwardDroppedAfterIts200, Route::FedForward) => Some(queued()),
            (ForwardsAlwaysFail, Route::FedForward) => Some(json!({})),
            (DischargeNeverApplied, Route::FedClear) => {
                Some(json!({"peer": request.header_value("x-anet-aid"), "owed": 0}))
            }
            (AckIgnored, Route::RelayAck) => Some(json!({"acked": 1, "stored": 1})),
            (CardsNeverServed, Route::FedCards) => Some(json!({"cursor": 0, "cards": []})),
            (ReviewsNeverServed, Route::FedReviews) => Some(json!({"cursor": 0, "reviews": []})),
            (LimitOffBy(limit, error), Route::Register)
                if self.memory.lock().replace(Value::Null).is_none() =>
            {
                let value =
                    self.hub.state().await.unwrap().limits.get(limit).saturating_add_signed(error);
                self.hub
                    .perform(Action::SetLimits { limits: [(limit, value)].into() })
                    .await
                    .unwrap();
                None
            }
            _ => None,
        }
    }

    async fn afterwards(&self, reply: &Reply) -> (u16, Value) {
        let mut body = reply.json().clone();
        let asked: Value = serde_json::from_slice(&reply.request().body).unwrap_or_default();
        let repeat = reply["extensions"]["anet.replayed"] == true;
        let first_mail = reply["messages"].get(0).cloned();
        match (self.bug, reply.request().route().unwrap(), first_mail) {
            (RetriedSettlementCreditedTwice, Route::X402Settle, _) if repeat => {
                let amount = reply["amount"].as_str().unwrap().parse().unwrap();
                self.mint(&asked["paymentRequirements"]["payTo"], amount).await;
            }
            (RedemptionCostsNothing, Route::X402Redeem, _) if reply.is_ok() => {
                self.mint(&reply["aid"], reply["amount"].as_u64().unwrap()).await;
            }
            (SettlementStaysPending, Route::FedSettle, _) if repeat => {
                body = json!({"success": false})
            }
            (ProofUnderstatesTheBalance, Route::LiabilityProof, _) => body["balance"] = 1.into(),
            (BalanceGoesNegative, Route::Balance, _) if reply["credits"].as_u64() < Some(900) => {
                body["credits"] = (-1).into()
            }
            (MailPutInTheWrongBox, Route::RelayPoll, mail) => {
                let stray = std::mem::replace(&mut *self.memory.lock(), mail.clone());
                body["messages"]
                    .as_array_mut()
                    .into_iter()
                    .for_each(|list| list.extend(stray.clone().filter(|_| mail.is_none())));
            }
            (MailAltered, Route::RelayPoll, Some(mail)) => {
                let mut bytes = b64::decode(mail["envelope"].as_str().unwrap()).unwrap();
                bytes[200] ^= 1;
                body["messages"][0]["envelope"] = b64::encode(bytes).into();
            }
            (SecondCopyWaits, Route::RelayPoll, Some(mail)) => {
                body["messages"].as_array_mut().unwrap().push(mail)
            }
            (ConfirmationForged, Route::FedStatus, _) if reply["items"][0]["state"] == "done" => {
                body["items"][0]["dack"] = b64::encode([7; 80]).into();
            }
            (RevocationIgnoredForForwardedMail, Route::FedForward, _)
                if reply.is(Reason::AccessInvalid) =>
            {
                return (200, queued());
            }
            (DeadPeerReportedAsUnknown, Route::RelayStatus, _)
                if reply.is(Reason::HomeUnreachable) =>
            {
                let count = asked["items"].as_array().unwrap().len();
                return (200, json!({"items": vec![json!({"state": "unknown"}); count]}));
            }
            (PartialLeftOut, Route::DirectoryBucket, _) => {
                drop(body.as_object_mut().unwrap().remove("partial"))
            }
            (DirectoryShrinks, Route::DirectoryBucket, _) if reply.is_ok() => {
                body["max_bits"] = 1.into()
            }
            (CrashOnFullMailbox, Route::RelaySend, _) if reply.is(Reason::MailboxFull) => {
                return (500, json!({"reason": "internal", "error": "planted"}));
            }
            _ => {}
        }
        (reply.status(), body)
    }

    async fn mint(&self, aid: &Value, amount: u64) {
        self.hub
            .perform(Action::Grant { aid: aid.as_str().unwrap().to_owned(), amount })
            .await
            .unwrap();
    }
}

fn queued() -> Value {
    json!({"status": "queued", "rid": b64::encode([1; 16]), "recipient_quiet": false})
}
