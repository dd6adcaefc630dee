//! The hubs of a run: live ones first, then as many embedded ones as the topology needs.

use std::collections::{BTreeMap, BTreeSet};
use std::net::Ipv4Addr;
use std::sync::Arc;

use hubcheck_client::operator::{Action, ActionKind, HubState, Operator, Peer};
use hubcheck_client::{Clock, Connection, Entropy, Listener, Observer, Request, Transport};
use hubcheck_reference_hub::{FederationConfig, Hub, HubConfig};
use hubcheck_targets::Preparer;
use hubcheck_wire::registry::{Limit, Limits, Route};
use hubcheck_wire::time::SECOND;

use crate::network::{Caller, Network, Redirected, Switchboard};
use crate::schedule::{HubId, Schedule};
use crate::world::Halt;

/// Noon UTC on 2027-01-01, where virtual time begins.
const VIRTUAL_START: u64 = 1_798_804_800_000;
/// What a raised quota adds to the stranger lane, as a count and in bytes.
const QUOTA_RAISE: (u64, u64) = (3, 8 << 10);

/// Puts something of the caller's between an embedded hub and everyone who talks to it.
pub type Front = Arc<dyn Fn(Hub) -> Arc<dyn Transport> + Send + Sync>;

/// What a run is played on. By default, embedded hubs alone.
#[derive(Clone, Default)]
pub struct Fleet {
    /// The user's hubs. With any, the run uses real time and is not repeatable.
    pub live: Vec<LiveHub>,
    /// Wraps each embedded hub.
    pub front: Option<Front>,
}

/// A hub that runs elsewhere.
#[derive(Clone)]
pub struct LiveHub {
    /// Its base URL.
    pub url: String,
    /// The way there.
    pub transport: Arc<dyn Transport>,
    /// With one the hub is disposable, and is emptied for each seed.
    pub operator: Option<Arc<dyn Operator>>,
}

/// One hub, ready for agents.
pub(crate) struct Member {
    /// Free of faults: for set-up and audits.
    pub direct: Connection,
    /// Through the fault layer.
    pub exposed: Connection,
    pub peers: BTreeSet<HubId>,
    pub limits: Limits,
    pub embedded: Option<Hub>,
    transport: Arc<dyn Transport>,
    operator: Option<Arc<dyn Operator>>,
    pub preparer: Preparer,
    switchboard: Arc<Switchboard>,
    links: Vec<Arc<dyn Transport>>,
    proxies: Vec<Listener>,
}

impl Fleet {
    /// The hubs, of so many, that can be given peers.
    pub(crate) async fn federating(&self, hubs: usize) -> BTreeSet<HubId> {
        let mut able: BTreeSet<_> = (self.live.len()..hubs).collect();
        for (hub, live) in self.live.iter().enumerate() {
            let Some(operator) = &live.operator else {
                continue;
            };
            if operator.state().await.is_ok_and(|it| it.actions.contains(&ActionKind::AddPeer)) {
                able.insert(hub);
            }
        }
        able
    }

    /// Starts or empties each hub, sets its limits and introduces its peers.
    pub(crate) async fn launch(
        &self,
        schedule: &Schedule,
        network: &Arc<Network>,
        observer: Arc<dyn Observer>,
    ) -> Result<Vec<Member>, Halt> {
        // No hub is emptied until every operator has answered.
        for operator in self.live.iter().filter_map(|hub| hub.operator.as_ref()) {
            operator.state().await?;
        }
        let mut members = Vec::new();
        for hub in 0..schedule.hubs {
            let mut member = self.member(hub, schedule.seed, network);
            member.prepare(schedule, observer.clone()).await?;
            members.push(member);
        }
        for &(one, other) in &schedule.peerings {
            if one != other
                && [one, other].iter().all(|&hub| members[hub].offers(ActionKind::AddPeer))
            {
                members[one].peers.insert(other);
                members[other].peers.insert(one);
            }
        }
        let mut introductions = Vec::new();
        for hub in 0..members.len() {
            introductions.push(wire_up(&mut members, hub, network).await?);
        }
        for (member, peers) in members.iter().zip(introductions) {
            for Peer { aid, endpoint } in peers {
                member.operate(Action::AddPeer { aid, endpoint }).await?;
            }
        }
        Ok(members)
    }

    fn member(&self, hub: HubId, seed: u64, network: &Arc<Network>) -> Member {
        let clock =
            if self.live.is_empty() { Clock::starting_at(VIRTUAL_START) } else { Clock::system() };
        let switchboard = Arc::new(Switchboard::default());
        let (live, embedded) = match self.live.get(hub) {
            Some(live) => (live.clone(), None),
            None => {
                let url = format!("http://{}", host(hub));
                let entropy = Entropy::derived_from(&[
                    b"hub",
                    &seed.to_be_bytes(),
                    &(hub as u64).to_be_bytes(),
                ]);
                let federation =
                    FederationConfig { transport: switchboard.clone(), ..Default::default() };
                let config = HubConfig::new(clock.clone(), entropy.array());
                let core =
                    Hub::new(HubConfig { public_url: Some(url.clone()), federation, ..config });
                let transport = self
                    .front
                    .as_ref()
                    .map_or(Arc::new(core.clone()) as _, |front| front(core.clone()));
                (LiveHub { url, transport, operator: Some(Arc::new(core.clone())) }, Some(core))
            }
        };
        let faulty = network.link(Caller::Agents, hub, live.transport.clone());
        Member {
            direct: Connection::new(live.transport.clone(), &live.url, clock.clone()),
            exposed: Connection::new(faulty, &live.url, clock),
            peers: BTreeSet::new(),
            limits: Limits::default(),
            embedded,
            transport: live.transport,
            operator: live.operator,
            preparer: Preparer::default(),
            switchboard,
            links: Vec::new(),
            proxies: Vec::new(),
        }
    }
}

impl Member {
    pub fn offers(&self, action: ActionKind) -> bool {
        self.preparer.offers(action)
    }

    /// Whether the hub may be someone's production hub.
    pub fn is_precious(&self) -> bool {
        self.operator.is_none()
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

    pub async fn operate(&self, action: Action) -> Result<HubState, Halt> {
        let state = self.preparer.perform(action).await?;
        self.follow_clock(&state);
        Ok(state)
    }

    /// An embedded hub moves the very clock that its agents read.
    fn follow_clock(&self, state: &HubState) {
        if self.embedded.is_none() && state.now_ms.abs_diff(self.now()) > SECOND {
            self.direct.clock().set(state.now_ms, state.frozen);
        }
    }

    async fn prepare(
        &mut self,
        schedule: &Schedule,
        observer: Arc<dyn Observer>,
    ) -> Result<(), Halt> {
        self.preparer = Preparer::of(self.operator.clone()).await?;
        if self.embedded.is_none() {
            self.preparer.reset().await?;
        }
        self.preparer.set_limits(schedule.limits.clone()).await?;
        if let Some(state) = self.preparer.state() {
            self.follow_clock(state);
            self.limits = state.limits.clone();
        }
        let identity = self.direct.send(Request::to(Route::HubIdentity)).await?.ok();
        let url = self.direct.url();
        let identity = identity.map_err(|error| {
            Halt(format!("{error}; check that {url} is the hub's base URL, with the right path"))
        })?;
        let aid = identity.text("/aid")?;
        for connection in [&mut self.direct, &mut self.exposed] {
            *connection = connection.clone().with_aid(aid).observed_by(observer.clone());
        }
        Ok(())
    }
}

/// Lays the links from `hub` to its peers: in memory for an embedded hub, and through a proxy on
/// loopback for a live one. Returns its peer table.
async fn wire_up(
    members: &mut [Member],
    hub: HubId,
    network: &Arc<Network>,
) -> Result<Vec<Peer>, Halt> {
    let (mut table, mut hosts) = (Vec::new(), BTreeMap::new());
    for peer in members[hub].peers.clone() {
        let (aid, url) =
            (members[peer].direct.aid().to_owned(), members[peer].direct.url().to_owned());
        let destination = Redirected { url, transport: members[peer].transport.clone() };
        let link = network.link(Caller::Hub(hub), peer, Arc::new(destination));
        let member = &mut members[hub];
        let endpoint = if member.embedded.is_some() {
            hosts.insert(host(peer), Arc::downgrade(&link));
            member.links.push(link);
            format!("http://{}", host(peer))
        } else {
            let proxy = Listener::start((Ipv4Addr::LOCALHOST, 0).into(), link);
            let proxy = proxy.map_err(|error| Halt(format!("a proxy cannot listen: {error}")))?;
            member.proxies.push_mut(proxy).url().to_owned()
        };
        table.push(Peer { aid, endpoint });
    }
    members[hub].switchboard.0.get_or_init(|| hosts);
    Ok(table)
}

/// A name that only the switchboard resolves (RFC 6761).
fn host(hub: HubId) -> String {
    format!("hub-{hub}.invalid")
}
