//! One hub of a run, ready for agents.

use std::collections::BTreeSet;
use std::net::Ipv4Addr;
use std::sync::Arc;

use hubcheck_client::operator::{Action, ActionKind, HubState, Operator};
use hubcheck_client::{Clock, Connection, Entropy, Observer, Request, Transport};
use hubcheck_reference_hub::{FederationConfig, Hub, HubConfig};
use hubcheck_targets::{Preparer, Target, is_ample};
use hubcheck_wire::registry::{Limit, Limits, Route};
use hubcheck_wire::time::SECOND;

use super::peering::Wiring;
use super::{Fleet, host};
use crate::network::{Caller, Network};
use crate::schedule::{AgentId, HubId, Schedule};
use crate::world::Halt;

/// Noon UTC on 2027-01-01, where virtual time begins.
const VIRTUAL_START: u64 = 1_798_804_800_000;
/// What a raised quota adds to the stranger lane, as a count and in bytes.
pub(crate) const QUOTA_RAISE: (u64, u64) = (3, 8 << 10);

pub(crate) struct Member {
    /// Free of faults: for set-up and audits.
    pub direct: Connection,
    /// Through the fault layer.
    pub exposed: Connection,
    pub peers: BTreeSet<HubId>,
    pub limits: Limits,
    pub embedded: Option<Hub>,
    pub target: Target,
    pub preparer: Preparer,
    pub(super) wiring: Wiring,
}

impl Member {
    pub(super) fn live(hub: HubId, target: Target, network: &Arc<Network>) -> Self {
        let member = Self::new(hub, target, Clock::system(), network);
        let [direct, exposed] = [member.direct, member.exposed].map(Connection::on_a_real_network);
        Self { direct, exposed, ..member }
    }

    pub(super) fn embedded(hub: HubId, seed: u64, fleet: &Fleet, network: &Arc<Network>) -> Self {
        let clock =
            if fleet.live.is_empty() { Clock::starting_at(VIRTUAL_START) } else { Clock::system() };
        let (url, wiring) = (format!("http://{}", host(hub)), Wiring::default());
        let entropy =
            Entropy::derived_from(&[b"hub", &seed.to_be_bytes(), &(hub as u64).to_be_bytes()]);
        let transport = wiring.switchboard.clone();
        let core = Hub::new(HubConfig {
            public_url: Some(url.clone()),
            federation: FederationConfig { transport, ..Default::default() },
            ..HubConfig::new(clock.clone(), entropy.array())
        });
        let (transport, operator): (Arc<dyn Transport>, Arc<dyn Operator>) = match &fleet.front {
            Some(front) => front(core.clone()),
            None => (Arc::new(core.clone()), Arc::new(core.clone())),
        };
        let target = Target::at(&url, transport).controlled_by(operator);
        Self { embedded: Some(core), wiring, ..Self::new(hub, target, clock, network) }
    }

    fn new(hub: HubId, target: Target, clock: Clock, network: &Arc<Network>) -> Self {
        let faulty = network.link(Caller::Agents, hub, target.transport.clone());
        Self {
            direct: Connection::new(target.transport.clone(), &target.url, clock.clone()),
            exposed: Connection::new(faulty, &target.url, clock),
            peers: BTreeSet::new(),
            limits: target.limits.clone(),
            embedded: None,
            target,
            preparer: Preparer::default(),
            wiring: Wiring::default(),
        }
    }

    pub(super) async fn prepared(
        mut self,
        schedule: &Schedule,
        observer: Arc<dyn Observer>,
    ) -> Result<Self, Halt> {
        self.preparer = Preparer::of(self.target.operator.clone()).await?;
        if !self.is_precious() {
            if !self.is_new() {
                self.preparer.reset().await?;
            }
            self.preparer.set_limits(schedule.limits.clone()).await?;
        }
        if let Some(state) = self.preparer.state() {
            self.follow_clock(state);
            self.limits = state.limits.clone();
        }
        for connection in [&mut self.direct, &mut self.exposed] {
            *connection = connection.clone().observed_by(observer.clone());
        }
        self.learn_aid().await?;
        Ok(self)
    }

    pub(super) async fn learn_aid(&mut self) -> Result<(), Halt> {
        let aid = aid_at(&self.direct).await?;
        for connection in [&mut self.direct, &mut self.exposed] {
            *connection = connection.clone().with_aid(&aid);
        }
        Ok(())
    }

    /// Whether the run may take `action` at will.
    pub fn offers(&self, action: ActionKind) -> bool {
        !self.is_precious() && self.preparer.offers(action)
    }

    /// Whether the hub may be someone's production hub.
    pub fn is_precious(&self) -> bool {
        !self.target.disposable
    }

    /// Whether the hub remembers nothing from before the run.
    pub fn began_empty(&self) -> bool {
        self.is_new() || self.offers(ActionKind::Reset)
    }

    /// Whether the agents have to be those that the operator has admitted beforehand.
    pub fn takes_kept_identities(&self) -> bool {
        self.target.identities.is_some() && !self.offers(ActionKind::Admit)
    }

    /// `connection` as `agent` uses it. Where one address gets few requests, each agent claims
    /// another (AUTH-05) of the range that is set aside for tests. A hub may ignore that.
    pub fn for_agent(&self, agent: AgentId, connection: &Connection) -> Connection {
        if self.is_precious() || is_ample(self.limits.get(Limit::DirectoryBurst)) {
            return connection.clone();
        }
        let [low, high, ..] = agent.to_le_bytes();
        connection.clone().with_header("x-real-ip", Ipv4Addr::new(198, 18, low, high))
    }

    /// The count and bytes that one agent's stranger lane holds.
    pub fn stranger_lane(&self, quota_raised: bool) -> (u64, u64) {
        let (envelopes, bytes) = if quota_raised { QUOTA_RAISE } else { (0, 0) };
        (
            self.limits.get(Limit::StrangerEnvelopes).saturating_add(envelopes),
            self.limits.get(Limit::StrangerBytes).saturating_add(bytes),
        )
    }

    pub fn now(&self) -> u64 {
        self.direct.clock().now_ms()
    }

    /// A time that the hub's own clock has reached; 0 if that clock cannot be known.
    pub async fn time_reached(&self) -> Result<u64, Halt> {
        match &self.target.operator {
            Some(operator) if operator.reads_the_clock() || self.target.factory.is_some() => {
                Ok(operator.state().await?.now_ms)
            }
            _ => Ok(0),
        }
    }

    pub async fn operate(&self, action: Action) -> Result<HubState, Halt> {
        let state = self.preparer.perform(action).await?;
        self.follow_clock(&state);
        Ok(state)
    }

    fn is_new(&self) -> bool {
        self.embedded.is_some() || self.target.factory.is_some()
    }

    /// An embedded hub moves the very clock that its agents read.
    fn follow_clock(&self, state: &HubState) {
        if self.embedded.is_none() && state.now_ms.abs_diff(self.now()) > SECOND {
            self.direct.clock().set(state.now_ms, state.frozen);
        }
    }
}

pub(super) async fn aid_at(hub: &Connection) -> Result<String, Halt> {
    let identity = hub.send(Request::to(Route::HubIdentity)).await?.ok().map_err(|error| {
        let url = hub.url();
        Halt(format!("{error}; check that {url} is the hub's base URL, with the right path"))
    })?;
    Ok(identity.text("/aid")?.to_owned())
}
