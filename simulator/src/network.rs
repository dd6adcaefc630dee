//! The links between agents and hubs, and the weather on them.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::{Arc, OnceLock, Weak};

use async_trait::async_trait;
use bytes::Bytes;
use hubcheck_client::{Fault, FaultLayer, InFlight, Reply, Request, Transport, TransportError};
use hubcheck_reports::Call;
use parking_lot::Mutex;

use crate::schedule::HubId;

/// Real time is too dear for longer delays.
const LONGEST_REAL_DELAY_MS: u64 = 100;

type Response = Result<http::Response<Bytes>, TransportError>;

/// Decides the fault of each call, and knows what is still in flight.
pub(crate) struct Network {
    in_flight: InFlight,
    real_time: bool,
    weather: Mutex<Weather>,
    /// The calls of the present step, if a story is being told.
    calls: Option<Mutex<Vec<Call>>>,
}

#[derive(Default)]
struct Weather {
    agent_faults: VecDeque<Fault>,
    hub_faults: VecDeque<Fault>,
    partitions: BTreeSet<(HubId, HubId)>,
    pauses: BTreeMap<HubId, u64>,
}

/// Who uses a link.
#[derive(Clone, Copy)]
pub(crate) enum Caller {
    Agents,
    Hub(HubId),
}

/// An embedded hub's way to its peers, by their URLs.
///
/// The links belong to the world: a hub that owned them would keep its peers, and so itself, alive.
#[derive(Default)]
pub(crate) struct Switchboard(pub OnceLock<BTreeMap<String, Weak<dyn Transport>>>);

/// Sends every request to one base URL, whatever host it names.
pub(crate) struct Redirected {
    pub url: String,
    pub transport: Arc<dyn Transport>,
}

struct Traced {
    network: Arc<Network>,
    caller: Caller,
    to: HubId,
    inner: FaultLayer,
}

impl Network {
    pub fn new(real_time: bool, tracing: bool) -> Arc<Self> {
        let (in_flight, weather) = Default::default();
        Arc::new(Self { in_flight, real_time, weather, calls: tracing.then(Mutex::default) })
    }

    /// The way from `caller` to the hub `to`, which `hub` reaches without faults.
    pub fn link(
        self: &Arc<Self>,
        caller: Caller,
        to: HubId,
        hub: Arc<dyn Transport>,
    ) -> Arc<dyn Transport> {
        let network = self.clone();
        let inner = FaultLayer::new(hub, self.in_flight.clone(), move || network.fault(caller, to));
        Arc::new(Traced { network: self.clone(), caller, to, inner })
    }

    /// Sets the faults of the next calls.
    pub fn arm(&self, agent_faults: &[Fault], hub_faults: &[Fault]) {
        let mut weather = self.weather.lock();
        weather.agent_faults = agent_faults.iter().copied().collect();
        weather.hub_faults = hub_faults.iter().copied().collect();
    }

    /// Drops the unused faults and waits until nothing is in flight.
    pub async fn settle(&self) {
        self.arm(&[], &[]);
        self.in_flight.landed().await;
    }

    pub fn partition(&self, one: HubId, other: HubId) {
        self.weather.lock().partitions.extend([(one, other), (other, one)]);
    }

    pub fn pause(&self, hub: HubId, ms: u64) {
        self.weather.lock().pauses.insert(hub, ms);
    }

    pub fn heal(&self) {
        *self.weather.lock() = Weather::default();
    }

    /// The calls since this was last asked.
    pub fn take_calls(&self) -> Vec<Call> {
        self.calls.as_ref().map(|calls| std::mem::take(&mut *calls.lock())).unwrap_or_default()
    }

    fn fault(&self, caller: Caller, to: HubId) -> Fault {
        let mut weather = self.weather.lock();
        let armed = match caller {
            Caller::Hub(from) if weather.partitions.contains(&(from, to)) => {
                Some(Fault::LoseRequest)
            }
            Caller::Hub(_) => weather.hub_faults.pop_front(),
            Caller::Agents => weather.agent_faults.pop_front(),
        };
        match armed.or(weather.pauses.get(&to).map(|&ms| Fault::Delay(ms))) {
            Some(Fault::Delay(ms)) if self.real_time => Fault::Delay(ms.min(LONGEST_REAL_DELAY_MS)),
            fault => fault.unwrap_or(Fault::None),
        }
    }
}

pub(crate) fn hub_name(hub: HubId) -> String {
    format!("hub {hub}")
}

#[async_trait]
impl Transport for Traced {
    async fn send(&self, request: http::Request<Bytes>) -> Response {
        let Some(calls) = &self.network.calls else {
            return self.inner.send(request).await;
        };
        let record = Request::from(request.clone());
        let from = match self.caller {
            Caller::Agents => "agents".to_owned(),
            Caller::Hub(hub) => hub_name(hub),
        };
        let call = Call {
            from,
            to: hub_name(self.to),
            request: record.summary(),
            answer: "given up on".to_owned(),
        };
        let index = {
            let mut calls = calls.lock();
            calls.push(call);
            calls.len() - 1
        };
        let response = self.inner.send(request).await;
        if let Some(call) = calls.lock().get_mut(index) {
            call.answer = match &response {
                Ok(response) => outcome(&Reply::new(record, response.clone())),
                Err(TransportError::Broken(fault)) => fault.clone(),
                Err(error) => error.to_string(),
            };
        }
        response
    }
}

/// The status, with the member that says most about what happened.
fn outcome(reply: &Reply) -> String {
    let members = ["/errorReason", "/status", "/items/0/state"];
    match members.into_iter().find_map(|pointer| reply.text(pointer).ok()) {
        Some(word) => format!("{} {word:.64}", reply.summary()),
        None => reply.summary(),
    }
}

#[async_trait]
impl Transport for Switchboard {
    async fn send(&self, request: http::Request<Bytes>) -> Response {
        let host = request.uri().host().unwrap_or_default();
        let link = self.0.get().and_then(|links| links.get(host)?.upgrade());
        let unknown = || TransportError::Unreachable(format!("{host} is no peer"));
        link.ok_or_else(unknown)?.send(request).await
    }
}

#[async_trait]
impl Transport for Redirected {
    async fn send(&self, mut request: http::Request<Bytes>) -> Response {
        let target = request.uri().path_and_query().map_or("", |target| target.as_str());
        let uri = format!("{}{target}", self.url).parse();
        *request.uri_mut() = uri.map_err(|_| TransportError::Unreachable(self.url.clone()))?;
        request.headers_mut().remove(http::header::HOST);
        self.transport.send(request).await
    }
}
