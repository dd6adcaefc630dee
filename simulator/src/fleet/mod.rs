//! The hubs of a run: the user's first, then as many embedded ones as the topology needs.

mod live;
mod member;
mod peering;

use std::sync::Arc;

use hubcheck_client::Transport;
use hubcheck_client::operator::Operator;
use hubcheck_reference_hub::Hub;

pub use self::live::LiveHub;
pub(crate) use self::member::{Member, QUOTA_RAISE};
pub(crate) use self::peering::Intake;
use crate::network::Network;
use crate::schedule::{HubId, Schedule};
use crate::world::{Halt, TrafficCounter};

/// Puts something of the caller's between an embedded hub and all who call or operate it.
pub type Front = Arc<dyn Fn(Hub) -> (Arc<dyn Transport>, Arc<dyn Operator>) + Send + Sync>;

/// What a run is played on. By default, embedded hubs alone.
#[derive(Clone, Default)]
pub struct Fleet {
    /// The user's hubs. With any, the run uses real time and is not repeatable. Those that
    /// hubcheck starts also take the places that are left.
    pub live: Vec<LiveHub>,
    /// How many places are kept for embedded hubs.
    pub embedded: usize,
    /// Wraps each embedded hub.
    pub front: Option<Front>,
}

impl Fleet {
    /// Whether some hub may be one that someone relies on.
    pub(crate) fn has_guests(&self) -> bool {
        self.live.iter().any(|hub| !hub.target.disposable)
    }

    /// The user's hub at each of the first places of so many.
    pub(crate) fn places(&self, hubs: usize) -> impl Iterator<Item = &LiveHub> {
        let started = self.live.iter().filter(|hub| hub.target.factory.is_some());
        let places = hubs.saturating_sub(self.embedded).max(self.live.len());
        self.live.iter().chain(started.cycle()).take(places.min(hubs))
    }

    /// How many of so many hubs the verdict is about: the user's, or else all.
    pub(crate) fn judged(&self, hubs: usize) -> usize {
        if self.live.is_empty() { hubs } else { self.places(hubs).count() }
    }

    /// How each of so many hubs takes its peers.
    pub(crate) async fn intakes(&self, hubs: usize) -> Result<Vec<Intake>, Halt> {
        let mut intakes = vec![Intake::Anytime; hubs];
        for (intake, live) in intakes.iter_mut().zip(self.places(hubs)) {
            *intake = live.intake().await?;
        }
        Ok(intakes)
    }

    /// Starts or empties each hub, sets its limits and introduces its peers.
    pub(crate) async fn launch(
        &self,
        schedule: &Schedule,
        network: &Arc<Network>,
        traffic: &TrafficCounter,
    ) -> Result<Vec<Member>, Halt> {
        // No hub is emptied until every operator has answered.
        let intakes = self.intakes(schedule.hubs).await?;
        let (mut members, mut places) = (Vec::new(), self.places(schedule.hubs));
        for hub in 0..schedule.hubs {
            let member = match places.next() {
                Some(live) => Member::live(hub, live.for_one_run(schedule).await?, network),
                None => Member::embedded(hub, schedule.seed, self, network),
            };
            let is_judged = hub < self.judged(schedule.hubs);
            members.push(member.prepared(schedule, traffic.observer(is_judged)).await?);
        }
        peering::introduce(&mut members, &intakes, &schedule.peerings, network).await?;
        Ok(members)
    }
}

/// A name that only the switchboard resolves (RFC 6761).
fn host(hub: HubId) -> String {
    format!("hub-{hub}.invalid")
}
