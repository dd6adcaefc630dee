//! Checks that judge what a hub does, and not what one answer says, meet a hub that does wrong.

use std::net::Ipv4Addr;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use hubcheck_client::operator::{
    Action, Deployment, HubFactory, HubState, Operator, OperatorError, Setup,
};
use hubcheck_client::{Clock, Transport, TransportError};
use hubcheck_conformance::{Options, Target};
use hubcheck_reference_hub::{EmbeddedHubs, HubConfig};
use hubcheck_reports::{TargetKind, terminal};
use hubcheck_wire::registry::Route;
use hubcheck_wire::{b64, header};
use parking_lot::Mutex;

use super::noticed;
use crate::support::{http, judge};

const REAL_IP: &str = "x-real-ip";
/// Where the check takes its neighbours from. Joining others would only get it skipped.
const PROBED_NETWORK: u8 = 240;

/// The hub's latest answer to a settlement.
static LAST_PAYMENT: Mutex<Bytes> = Mutex::new(Bytes::new());

pub const MISCONDUCT: &[(&str, Misconduct)] = &[
    ("transport/address/is-an-ipv4-address-or-a-64", Misconduct::JoinsNeighbours),
    ("transport/address/comes-from-x-real-ip-alone", Misconduct::BelievesForwardedFor),
    ("relay/ack/needs-no-poll", Misconduct::IgnoresAcks),
    ("payments/supply/at-most-one-epoch-a-day", Misconduct::HasDaysOfAnHour),
    ("payments/privacy/public-routes-show-no-payment", Misconduct::ShowsTheLastPayment),
    ("payments/privacy/an-epoch-shows-no-payment", Misconduct::ShowsTheLastPayment),
    ("federation/settle/public-routes-show-no-payment", Misconduct::ShowsTheLastPayment),
    ("relay/quota/has-bounds", Misconduct::RefusesNoAction),
    ("federation/settle/operator-clears-what-is-due", Misconduct::RefusesNoAction),
    ("federation/settle/each-peer-has-its-own-due", Misconduct::RefusesNoAction),
    ("federation/restart/keeps-what-is-due", Misconduct::RestartsEmpty),
    ("federation/outbound/times-rise", Misconduct::SignsByTheSecond),
    ("federation/streams/cards-are-read-again-from-the-start", Misconduct::ReadsOnlyFirstPages),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Misconduct {
    JoinsNeighbours,
    BelievesForwardedFor,
    IgnoresAcks,
    HasDaysOfAnHour,
    ShowsTheLastPayment,
    RefusesNoAction,
    RestartsEmpty,
    SignsByTheSecond,
    ReadsOnlyFirstPages,
}

#[tokio::test(flavor = "multi_thread")]
async fn each_other_check_notices_its_misconduct() {
    for &(id, misconduct) in MISCONDUCT {
        let wire = Arc::new(Wrong(misconduct, http()));
        let mut template = HubConfig::new(Clock::system(), rand::random());
        template.federation.transport = wire.clone();
        let hubs = Arc::new(Wrong(misconduct, EmbeddedHubs::new(template)));
        let target = Target::started_by(hubs, TargetKind::Started, wire).await.unwrap();
        let report = judge(target, Options { only: vec![id.to_owned()], ..Options::default() });
        let report = report.await;
        assert!(report.checks.iter().any(noticed), "{id}: {}", terminal::render(&report));
    }
}

/// A part of a sound hub, with the misconduct laid over it.
struct Wrong<T>(Misconduct, T);

/// Carries both the requests to the hub and the hub's own to its peers.
#[async_trait]
impl Transport for Wrong<Arc<dyn Transport>> {
    async fn send(
        &self,
        mut request: http::Request<Bytes>,
    ) -> Result<http::Response<Bytes>, TransportError> {
        let route = Route::find(request.method().as_str(), request.uri().path()).map(|it| it.0);
        let text = |name| Some(request.headers().get(name)?.to_str().unwrap().to_owned());
        let replacement = match (self.0, route) {
            (Misconduct::JoinsNeighbours, _) => text(REAL_IP)
                .and_then(|address| address.parse::<Ipv4Addr>().ok())
                .filter(|address| address.octets()[0] == PROBED_NETWORK)
                .map(|address| (REAL_IP, Ipv4Addr::from(address.to_bits() | 1).to_string())),
            (Misconduct::BelievesForwardedFor, _) => {
                text("x-forwarded-for").map(|address| (REAL_IP, address))
            }
            (Misconduct::SignsByTheSecond, Some(Route::FedForward)) => {
                text(header::TS).map(|ts| (header::TS, format!("{}000", &ts[..ts.len() - 3])))
            }
            (Misconduct::IgnoresAcks, Some(Route::RelayAck)) => {
                let answer = http::Response::builder()
                    .header(header::WIRE, "3")
                    .header("content-type", "application/json");
                return Ok(answer.body(r#"{"acked":0,"stored":0}"#.into()).unwrap());
            }
            (Misconduct::ShowsTheLastPayment, Some(Route::X402Settle)) => {
                let answer = self.1.send(request).await?;
                if answer.status().is_success() {
                    *LAST_PAYMENT.lock() = answer.body().clone();
                }
                return Ok(answer);
            }
            (Misconduct::ShowsTheLastPayment, Some(Route::Healthz)) => {
                let mut answer = self.1.send(request).await?;
                let shown = b64::encode(&*LAST_PAYMENT.lock());
                answer.headers_mut().insert("x-debug", shown.parse().unwrap());
                return Ok(answer);
            }
            (Misconduct::ReadsOnlyFirstPages, Some(Route::FedCards))
                if request.uri().query() != Some("cursor=0") =>
            {
                return Err(TransportError::TimedOut);
            }
            _ => None,
        };
        if let Some((name, value)) = replacement {
            request.headers_mut().insert(name, value.parse().unwrap());
        }
        self.1.send(request).await
    }
}

#[async_trait]
impl HubFactory for Wrong<EmbeddedHubs> {
    async fn start(&self, setup: &Setup) -> Result<Deployment, OperatorError> {
        let Deployment { url, operator } = self.1.start(setup).await?;
        Ok(Deployment { url, operator: Arc::new(Wrong(self.0, operator)) })
    }
}

#[async_trait]
impl Operator for Wrong<Arc<dyn Operator>> {
    async fn state(&self) -> Result<HubState, OperatorError> {
        self.1.state().await
    }

    async fn perform(&self, mut action: Action) -> Result<HubState, OperatorError> {
        if let (Misconduct::HasDaysOfAnHour, Action::AdvanceClock { ms }) = (self.0, &mut action) {
            *ms *= 24;
        }
        if self.0 == Misconduct::RestartsEmpty && action.restarts() {
            action = Action::Reset;
        }
        match self.1.perform(action).await {
            Err(_) if self.0 == Misconduct::RefusesNoAction => self.state().await,
            outcome => outcome,
        }
    }
}
