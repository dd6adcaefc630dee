//! The links between agents and hubs, and the weather on them.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use hubcheck_client::{Fault, FaultLayer, InFlight, Reply, Request, Transport, TransportError};
use hubcheck_reports::Call;
use hubcheck_wire::header;
use parking_lot::Mutex;
use tokio::sync::{SetOnce, watch};

use crate::schedule::{Crash, HubId};

/// Real time is too dear for longer delays.
const LONGEST_REAL_DELAY_MS: u64 = 100;

const AGENTS: &str = "agents";
const CUT_OFF: &str = "cut off";

type Response = Result<http::Response<Bytes>, TransportError>;

/// Decides the fault of each call, and knows what is still in flight.
pub(crate) struct Network {
    in_flight: InFlight,
    /// Has a receiver for each call that goes on although its caller may have crashed.
    unattended: watch::Sender<()>,
    real_time: bool,
    weather: Mutex<Weather>,
    /// How often each kind of fault has struck.
    faults: Mutex<BTreeMap<&'static str, u64>>,
    /// The calls of the present step, if a story is being told.
    legs: Option<Mutex<Vec<Leg>>>,
}

/// A call that went through the fault layer.
pub(crate) struct Leg {
    pub call: Call,
    reply: Option<Reply>,
}

/// A crash that waits for its call.
pub(crate) struct Fuse {
    pub crash: Crash,
    lit: SetOnce<()>,
    spent: SetOnce<()>,
}

#[derive(Default)]
struct Weather {
    agent_faults: VecDeque<Fault>,
    hub_faults: VecDeque<Fault>,
    partitions: BTreeSet<(HubId, HubId)>,
    pauses: BTreeMap<HubId, u64>,
    fuse: Option<Arc<Fuse>>,
    /// The step's calls so far to and from the hub that is to crash.
    calls_to_fuse: usize,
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
    inner: Arc<FaultLayer>,
}

impl Network {
    pub fn new(real_time: bool, tracing: bool) -> Arc<Self> {
        let (in_flight, unattended, weather, faults) = Default::default();
        let legs = tracing.then(Mutex::default);
        Arc::new(Self { in_flight, unattended, real_time, weather, faults, legs })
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
        Arc::new(Traced { network: self.clone(), caller, to, inner: inner.into() })
    }

    /// Sets the faults of the next calls.
    pub fn arm(
        &self,
        agent_faults: &[Fault],
        hub_faults: &[Fault],
        crash: Option<Crash>,
    ) -> Option<Arc<Fuse>> {
        let mut weather = self.weather.lock();
        weather.agent_faults = agent_faults.iter().copied().collect();
        weather.hub_faults = hub_faults.iter().copied().collect();
        weather.calls_to_fuse = 0;
        weather.fuse =
            crash.map(|crash| Arc::new(Fuse { crash, lit: SetOnce::new(), spent: SetOnce::new() }));
        weather.fuse.clone()
    }

    /// Drops the unused faults and waits until nothing is in flight.
    pub async fn settle(&self) {
        self.arm(&[], &[], None);
        self.unattended.closed().await;
        self.in_flight.landed().await;
    }

    /// Lets virtual time pass. Real time does so by itself.
    pub async fn idle(&self, span: Duration) {
        if !self.real_time {
            tokio::time::sleep(span).await;
        }
    }

    pub fn count(&self, fault: &'static str) {
        *self.faults.lock().entry(fault).or_default() += 1;
    }

    pub fn faults(&self) -> BTreeMap<&'static str, u64> {
        self.faults.lock().clone()
    }

    pub fn partition(&self, one: HubId, other: HubId) {
        self.count("partition");
        self.weather.lock().partitions.extend([(one, other), (other, one)]);
    }

    pub fn pause(&self, hub: HubId, ms: u64) {
        self.count("stalled hub");
        self.weather.lock().pauses.insert(hub, ms);
    }

    pub fn heal(&self) {
        *self.weather.lock() = Weather::default();
    }

    /// The calls since this was last asked.
    pub fn take_legs(&self) -> Vec<Leg> {
        self.legs.as_ref().map(|legs| std::mem::take(&mut *legs.lock())).unwrap_or_default()
    }

    /// If the call is to or from a hub that is to crash: its fuse, and whether this call lights it.
    fn fuse_for(&self, caller: Caller, to: HubId) -> Option<(Arc<Fuse>, bool)> {
        let mut weather = self.weather.lock();
        let is_party = |hub| hub == to || matches!(caller, Caller::Hub(from) if from == hub);
        let fuse = weather.fuse.clone().filter(|fuse| is_party(fuse.crash.hub))?;
        let is_fatal = weather.calls_to_fuse == fuse.crash.call;
        weather.calls_to_fuse += 1;
        Some((fuse, is_fatal))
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
        let fault = armed.or(weather.pauses.get(&to).map(|&ms| Fault::Delay(ms)));
        self.count(match fault {
            None | Some(Fault::None) => return Fault::None,
            Some(Fault::Delay(_)) => "call delayed",
            Some(Fault::LoseRequest) => "request lost",
            Some(Fault::LoseReply) => "reply lost",
            Some(Fault::Duplicate) => "call delivered twice",
        });
        match fault {
            Some(Fault::Delay(ms)) if self.real_time => Fault::Delay(ms.min(LONGEST_REAL_DELAY_MS)),
            fault => fault.unwrap_or(Fault::None),
        }
    }
}

impl Fuse {
    pub fn light(&self) {
        let _ = self.lit.set(());
    }

    /// Once lit, does `crash`. The fatal call ends only after that.
    pub async fn blow<T>(&self, crash: impl Future<Output = T>) -> T {
        self.lit.wait().await;
        let outcome = crash.await;
        let _ = self.spent.set(());
        outcome
    }
}

impl Leg {
    /// Whether `reply` is an agent's record of this call.
    pub fn drew(&self, reply: &Reply) -> bool {
        let essence = |reply: &Reply| {
            let request = reply.request();
            let signature = request.header_value(header::SIG).map(str::to_owned);
            (request.summary(), signature, request.body.clone(), reply.body().clone())
        };
        self.call.from == AGENTS && self.reply.as_ref().map(essence) == Some(essence(reply))
    }
}

impl Traced {
    async fn carry(&self, request: http::Request<Bytes>) -> Response {
        let Some((fuse, is_fatal)) = self.network.fuse_for(self.caller, self.to) else {
            return self.inner.send(request).await;
        };
        let (inner, ticket) = (self.inner.clone(), self.network.unattended.subscribe());
        let call = tokio::spawn(async move {
            let _ticket = ticket;
            inner.send(request).await
        });
        if !is_fatal {
            return call.await.map_err(|error| TransportError::Broken(error.to_string()))?;
        }
        let _ = tokio::time::timeout(Duration::from_millis(fuse.crash.after_ms), call).await;
        fuse.light();
        fuse.spent.wait().await;
        Err(TransportError::Broken(CUT_OFF.to_owned()))
    }
}

pub(crate) fn hub_name(hub: HubId) -> String {
    format!("hub {hub}")
}

#[async_trait]
impl Transport for Traced {
    async fn send(&self, request: http::Request<Bytes>) -> Response {
        let Some(legs) = &self.network.legs else {
            return self.carry(request).await;
        };
        let record = Request::from(request.clone());
        let from = match self.caller {
            Caller::Agents => AGENTS.to_owned(),
            Caller::Hub(hub) => hub_name(hub),
        };
        let (to, answer) = (hub_name(self.to), CUT_OFF.to_owned());
        let call = Call { from, to, request: record.summary(), answer, exchange: None };
        let index = {
            let mut legs = legs.lock();
            legs.push(Leg { call, reply: None });
            legs.len() - 1
        };
        let response = self.carry(request).await;
        if let Some(leg) = legs.lock().get_mut(index) {
            leg.call.answer = match &response {
                Ok(response) => outcome(leg.reply.insert(Reply::new(record, response.clone()))),
                Err(TransportError::Broken(fault)) => fault.clone(),
                Err(error) => error.to_string(),
            };
        }
        response
    }
}

/// The status, with the member that says most about what happened.
pub(crate) fn outcome(reply: &Reply) -> String {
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
