//! Bugs that stand in front of a correct hub.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use Bug::*;
use async_trait::async_trait;
use bytes::Bytes;
use hubcheck_client::operator::{Action, HubState, Operator, OperatorError};
use hubcheck_client::{Reply, Request, Transport, TransportError};
use hubcheck_reference_hub::Hub;
use hubcheck_simulator::Fleet;
use hubcheck_wire::registry::{Limit, Reason, Route};
use hubcheck_wire::{b64, header};
use parking_lot::Mutex;
use serde_json::{Value, json};

#[derive(Clone, Copy)]
pub enum Bug {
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
    /// The payee is credited, the payer is not charged, and no answer tells.
    CreditWithoutDebit,
    ForkAccepted,
    RollbackAccepted,
    StaleKeySetAccepted,
    SecondRegistrationRefused,
    ReplayAnsweredFromACache,
    PageSkipsALetter,
    IdsStartAgain,
    NothingKept,
    /// What was in a mailbox is gone.
    MailNeverCommitted,
    /// The bug sleeps until the hub's first restart.
    AfterRestart(&'static Bug),
    /// Not a fault: the hub looks as if its directory had shrunk after each lookup.
    DirectoryShrinks,
    /// The hub applies a limit that is this far from the one it reports.
    LimitOffBy(Limit, i64),
}

pub fn fleet_with(bug: Bug) -> Fleet {
    let front = move |hub| {
        let (memory, notes, has_restarted) = Default::default();
        let buggy = Arc::new(Buggy { hub, bug, memory, notes, has_restarted });
        (buggy.clone() as Arc<dyn Transport>, buggy as Arc<dyn Operator>)
    };
    Fleet { front: Some(Arc::new(front)), ..Fleet::default() }
}

struct Buggy {
    hub: Hub,
    bug: Bug,
    /// Whatever the bug carries from one request to a later one.
    memory: Mutex<Option<Value>>,
    /// While the bug sleeps too: answers by signature, and each mailbox's highest id.
    notes: Mutex<BTreeMap<String, Value>>,
    has_restarted: AtomicBool,
}

#[async_trait]
impl Operator for Buggy {
    async fn state(&self) -> Result<HubState, OperatorError> {
        self.hub.state().await
    }

    async fn perform(&self, action: Action) -> Result<HubState, OperatorError> {
        self.has_restarted.fetch_or(action.restarts(), Ordering::Relaxed);
        match self.active() {
            Some(NothingKept) if action.restarts() => self.hub.perform(Action::Reset).await,
            _ => self.hub.perform(action).await,
        }
    }
}

#[async_trait]
impl Transport for Buggy {
    async fn send(
        &self,
        request: http::Request<Bytes>,
    ) -> Result<http::Response<Bytes>, TransportError> {
        let record = Request::from(request.clone());
        let (status, body) = match self.instead(&record).await {
            Some(body) => (if body["reason"] == "replayed" { 401 } else { 200 }, body),
            None => self.afterwards(&Reply::new(record, self.hub.send(request).await?)).await,
        };
        let response = http::Response::builder().status(status).header("x-anet-wire", 3);
        Ok(response.body(body.to_string().into()).unwrap())
    }
}

impl Buggy {
    fn active(&self) -> Option<Bug> {
        match self.bug {
            AfterRestart(bug) => self.has_restarted.load(Ordering::Relaxed).then_some(*bug),
            bug => Some(bug),
        }
    }

    fn note(&self, key: Option<&str>) -> Option<Value> {
        self.notes.lock().get(key?).cloned()
    }

    fn take_notes(&self, reply: &Reply) {
        let (request, mut notes) = (reply.request(), self.notes.lock());
        let Some(signature) = request.header_value(header::SIG).filter(|_| reply.is_ok()) else {
            return;
        };
        notes.insert(signature.to_owned(), reply.json().clone());
        let last = reply["messages"].as_array().and_then(|mail| mail.last());
        if let Some(mail) = last.filter(|_| self.active().is_none()) {
            notes.insert(request.header_value(header::AID).unwrap().into(), mail["id"].clone());
        }
    }

    /// An answer for which the hub does no work.
    async fn instead(&self, request: &Request) -> Option<Value> {
        match (self.active()?, request.route()?) {
            (ReplayAnsweredFromACache, _) => self.note(request.header_value(header::SIG)),
            (CreditWithoutDebit, Route::X402Settle) => {
                let asked: Value = serde_json::from_slice(&request.body).unwrap();
                if self.notes.lock().insert(asked.to_string(), Value::Null).is_some() {
                    return Some(json!({"success": false, "errorReason": "invalid_signature"}));
                }
                self.mint(&asked["paymentRequirements"]["payTo"], 1).await;
                Some(json!({"success": false, "errorReason": "settlement_pending"}))
            }
            (ForwardDroppedAfterIts200, Route::FedForward) => Some(queued()),
            (ForwardsAlwaysFail, Route::FedForward) => Some(json!({})),
            (DischargeNeverApplied, Route::FedClear) => {
                Some(json!({"peer": request.header_value("x-anet-aid"), "owed": 0}))
            }
            (AckIgnored, Route::RelayAck) => {
                let signature = request.header_value(header::SIG)?.to_owned();
                Some(match self.notes.lock().insert(signature, Value::Null) {
                    None => json!({"acked": 1, "stored": 1}),
                    Some(_) => json!({"reason": "replayed", "error": "planted"}),
                })
            }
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
        self.take_notes(reply);
        let Some(bug) = self.active() else { return (reply.status(), body) };
        let owner = reply.request().header_value(header::AID);
        let earlier_id = self.note(owner).and_then(|id| id.as_u64());
        match (bug, reply.request().route().unwrap(), first_mail) {
            (ForkAccepted, ..) if reply.is(Reason::KelFork) => return (200, json!({})),
            (RollbackAccepted, ..) if reply.is(Reason::KelRollback) => return (200, json!({})),
            (StaleKeySetAccepted, Route::PublishKeys, _) if reply.is(Reason::KeysRollback) => {
                return (200, json!({"keys_status": "ok"}));
            }
            (SecondRegistrationRefused, Route::Register, _)
                if asked["prev_seq"].as_u64() > Some(0) =>
            {
                return (409, json!({"reason": "kel_rollback", "error": "planted"}));
            }
            (PageSkipsALetter, Route::RelayPoll, Some(_))
                if asked["after_id"].as_u64() > Some(0) =>
            {
                body["messages"].as_array_mut().unwrap().remove(0);
            }
            (IdsStartAgain, Route::RelayPoll, Some(_)) => {
                let mail = body["messages"].as_array_mut().unwrap().iter_mut();
                let is_new =
                    |it: &&mut Value| earlier_id.is_some() && it["id"].as_u64() > earlier_id;
                mail.filter(is_new).zip(1..).for_each(|(mail, id)| mail["id"] = id.into());
            }
            (MailNeverCommitted, Route::RelayPoll, Some(_)) => {
                body["messages"].as_array_mut().unwrap().retain(|it| it["id"].as_u64() > earlier_id)
            }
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
