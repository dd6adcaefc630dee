//! Starting reference hubs behind their fronts.

use std::net::Ipv4Addr;
use std::sync::Arc;

use async_trait::async_trait;
use hubcheck_client::operator::{
    Action, ActionKind, Deployment, HubFactory, HubState, Operator, OperatorError, Setup,
};
use hubcheck_client::{Clock, Listener};
use hubcheck_reference_hub::{Hub, HubConfig};
use hubcheck_wire::identity::Identity;
use hubcheck_wire::registry::Limit;

use super::accounts::Tally;
use super::decoding::Decoding;
use super::directory_width::CachedWidth;
use super::documents::Documents;
use super::front::{Habit, Site};
use super::gaps::Gaps;
use super::lapsed_mail::LapsedMail;
use super::late_reviews::LateReviews;
use super::manners::{Manners, OpaqueCursors};
use super::odd_envelopes::OddEnvelopes;
use super::peer_calls::PeerCalls;
use super::refusals::Refusals;
use super::revocations::LastingRevocations;
use super::signing_window::SigningWindow;

const OTHER_LIMITS: [(Limit, u64); 3] =
    [(Limit::MailboxEnvelopes, 3_000), (Limit::EnvelopeBytes, 4 << 20), (Limit::RegisterBurst, 25)];

/// Which source a hub follows where upstream's own disagree.
#[derive(Clone, Copy, PartialEq)]
pub enum Reading {
    Code,
    /// The code too, but for the habits of [`Documents`].
    Documents,
}

pub struct OddHubs {
    pub tally: Arc<Tally>,
    reading: Reading,
    skew_ms: i64,
    has_clock_control: bool,
}

impl OddHubs {
    /// Hubs whose clocks are `skew_ms` ahead of this machine's.
    pub fn new(reading: Reading, skew_ms: i64) -> Self {
        Self { tally: Arc::default(), reading, skew_ms, has_clock_control: true }
    }

    /// Their operator can neither move the clock nor read it.
    pub fn without_clock_control(self) -> Self {
        Self { has_clock_control: false, ..self }
    }

    /// From the runner's side to the hub's.
    fn habits(&self, peer_calls: Arc<PeerCalls>) -> Vec<Arc<dyn Habit>> {
        let mut habits: Vec<Arc<dyn Habit>> = vec![
            Arc::new(OpaqueCursors),
            Arc::new(Refusals),
            Arc::new(Decoding),
            Arc::new(SigningWindow::default()),
            Arc::new(CachedWidth::default()),
            Arc::new(LateReviews),
            Arc::new(LastingRevocations::default()),
            Arc::new(Gaps::default()),
            Arc::new(LapsedMail::default()),
            Arc::new(OddEnvelopes::default()),
            peer_calls.clone(),
        ];
        if self.reading == Reading::Documents {
            habits.insert(0, Arc::new(Documents::new(peer_calls)));
        }
        habits
    }
}

#[async_trait]
impl HubFactory for OddHubs {
    async fn start(&self, setup: &Setup) -> Result<Deployment, OperatorError> {
        let clock = Clock::system();
        let started_at = clock.now_ms().saturating_add_signed(self.skew_ms);
        clock.set(started_at, false);
        let identity = Identity::hub(rand::random(), started_at);
        let mut config = HubConfig::new(clock.clone(), rand::random());
        config.identity = Some(identity.clone());
        for (limit, value) in OTHER_LIMITS.into_iter().chain(setup.limits.clone()) {
            config.limits.set(limit, value);
        }
        let (federation, tally) = (&mut config.federation, self.tally.clone());
        let calls = Arc::new(PeerCalls::new(federation.transport.clone(), clock, tally.clone()));
        federation.transport = calls.clone();
        federation.peers.clone_from(&setup.peers);
        (federation.delivery, federation.discovery) = (true, true);

        let hub = Hub::new(config);
        let site = Site { hub: hub.clone(), identity, started_at, tally };
        let front = Arc::new(Manners { habits: self.habits(calls), site });
        let listener = Listener::start((Ipv4Addr::LOCALHOST, 0).into(), front).unwrap();
        let url = listener.url().to_owned();
        let keeper = Keeper { hub, has_clock_control: self.has_clock_control, _listener: listener };
        Ok(Deployment { url, operator: Arc::new(keeper) })
    }
}

/// The operator of one hub, which serves for as long as this lives.
struct Keeper {
    hub: Hub,
    has_clock_control: bool,
    _listener: Listener,
}

impl Keeper {
    fn restrict(&self, mut state: HubState) -> HubState {
        state.actions.retain(|action| match action {
            // It would leave the front's memory behind.
            ActionKind::Reset => false,
            ActionKind::SetClock | ActionKind::AdvanceClock => self.has_clock_control,
            _ => true,
        });
        if !self.has_clock_control {
            state.now_ms = Clock::system().now_ms();
        }
        state
    }
}

#[async_trait]
impl Operator for Keeper {
    async fn state(&self) -> Result<HubState, OperatorError> {
        Ok(self.restrict(self.hub.state().await?))
    }

    async fn perform(&self, action: Action) -> Result<HubState, OperatorError> {
        Ok(self.restrict(self.hub.perform(action).await?))
    }

    fn reads_the_clock(&self) -> bool {
        self.has_clock_control
    }
}
