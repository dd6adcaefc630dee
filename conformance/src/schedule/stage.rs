//! The hubs of a run: the shared one, and those that a check gets to itself.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::time::{Duration, Instant};

use hubcheck_client::operator::{Action, ActionKind, Setup};
use hubcheck_client::{Entropy, PeerHub, Request};
use hubcheck_reports::{Problem, TargetKind};
use hubcheck_targets::ample;
use hubcheck_wire::identity::Identity;
use hubcheck_wire::registry::{Bucket, Limit, Route};
use hubcheck_wire::time::{DAY, SECOND};

use super::budget::Pacer;
use super::pool::{Filling, MOST_AGENTS};
use super::{Addresses, Pool};
use crate::check::Needs;
use crate::preflight::{Survey, inconclusive};
use crate::trial::{Cast, Journal};
use crate::{Check, Options, Step, Stop, Target, Trial};

/// The round trip from which a hub counts as distant.
const DISTANT: Duration = Duration::from_millis(20);
/// The round trip from which the checks that need a reset would take half an hour together.
const FAR: Duration = Duration::from_millis(60);
const NEAR_JOBS: usize = 8;
const DISTANT_JOBS: usize = 48;

/// A target, made ready for checks.
pub(super) struct Stage {
    pub target: Target,
    pub options: Options,
    pub shared: Survey,
    pub addresses: Arc<Addresses>,
    /// Whether checks need not mind the buckets of the runner's address.
    pub ample_buckets: bool,
    /// `None` where each check gets fresh agents.
    pub pool: Option<Arc<Pool>>,
    pub filling: Filling,
    pub pacer: Pacer,
    /// False if the hub says that it was built without federation.
    pub federates: bool,
    /// How many checks have ended in a time-out.
    pub timeouts: AtomicU32,
    /// How many broken cells have been shrunk.
    pub shrunk: AtomicU32,
    pub round_trip: Duration,
    nonce: u64,
}

impl Stage {
    /// Finds out what the target allows, and fills `pool` if `checks` have to share agents.
    pub async fn set(
        target: Target,
        mut options: Options,
        mut shared: Survey,
        checks: &[Check],
        pool: Arc<Pool>,
    ) -> Result<Self, Problem> {
        // A live hub remembers identities, so a second run with one seed needs others.
        let nonce = if target.kind == TargetKind::Embedded { 0 } else { rand::random() };
        let entropy =
            Entropy::derived_from(&[&options.seed.to_be_bytes(), &u64::to_be_bytes(nonce)]);
        let (mut addresses, mut ample_buckets) = (Addresses::shared(), false);
        if target.disposable && !options.read_only {
            let stopped = |stop: Stop| inconclusive(stop.into_message().unwrap_or_default());
            if target.factory.is_none() && shared.offers(ActionKind::Reset) {
                shared = shared.afresh(&target).await.map_err(stopped)?;
            }
            addresses = Addresses::probe(&shared, u32::from_be_bytes(entropy.array())).await;
            ample_buckets =
                addresses.are_separate() || widen_buckets(&mut shared).await.map_err(stopped)?;
        }
        if shared.aid().is_none() && !options.lacks(Route::HubIdentity) {
            options.absent.insert(Route::HubIdentity);
        }
        let asked = Instant::now();
        let federates = federates(&shared).await;
        // The less of two, so that one slow answer does not change what a run reaches.
        let round_trip = asked.elapsed().min(shared.round_trip);
        if round_trip > DISTANT {
            shared.hub = shared.hub.distant();
        }
        let pooled = !(options.read_only || ample_buckets && shared.offers(ActionKind::Admit));
        let sharing = checks.iter().map(|check| &check.needs).filter(|needs| !needs.own_hub);
        let wanted: u32 = sharing.clone().map(Needs::pooled_agents).sum();
        let mut filling = Filling::default();
        if pooled
            && !options.cannot_register()
            && (wanted > 0 || sharing.clone().any(|it| it.admission.is_some() || it.newcomers))
        {
            let mut entrance = Survey { hub: addresses.next_for(&shared.hub), ..shared.clone() };
            let kept = target.identities.as_ref();
            filling = pool.fill(&mut entrance, wanted.min(MOST_AGENTS), kept, &entropy).await;
            shared.admission = entrance.admission;
        }
        let (addresses, pool) = (Arc::new(addresses), pooled.then_some(pool));
        let mut stage = Self {
            target,
            options,
            shared,
            addresses,
            ample_buckets,
            pool,
            filling,
            pacer: Pacer::default(),
            federates,
            timeouts: AtomicU32::default(),
            shrunk: AtomicU32::default(),
            round_trip,
            nonce,
        };
        stage.find_absent_routes(&entropy).await;
        Ok(stage)
    }

    /// A copy to plan on, which has spent no time and no tokens.
    pub fn twin(&self) -> Self {
        Self {
            target: self.target.clone(),
            options: self.options.clone(),
            shared: self.shared.clone(),
            addresses: self.addresses.clone(),
            pool: self.pool.clone(),
            filling: self.filling.clone(),
            pacer: Pacer::default(),
            timeouts: AtomicU32::default(),
            shrunk: AtomicU32::default(),
            ..*self
        }
    }

    /// How many checks run at once. On a distant hub they mostly wait, so more are no more load.
    pub fn jobs(&self) -> usize {
        let is_distant = self.round_trip > DISTANT && self.target.factory.is_none();
        self.options.jobs.unwrap_or(if is_distant { DISTANT_JOBS } else { NEAR_JOBS })
    }

    /// Whether the checks that take turns on the target's one hub are too many to wait for.
    pub fn rations_resets(&self) -> bool {
        let Options { slow, only, .. } = &self.options;
        let takes_turns = self.target.factory.is_none() && self.shared.offers(ActionKind::Reset);
        takes_turns && self.round_trip > FAR && !slow && only.is_empty()
    }

    /// Whether a check can have a hub to itself.
    pub fn has_own_hubs(&self) -> bool {
        self.target.factory.is_some() || self.shared.offers(ActionKind::Reset)
    }

    /// The limits that a check wants and the target can set.
    pub fn limits_for(&self, needs: &Needs) -> BTreeMap<Limit, u64> {
        let wanted = needs.preferred_limits.iter().chain(&needs.limits);
        let settable = wanted.filter(|(limit, _)| self.shared.adjusts(**limit));
        settable.map(|(&limit, &value)| (limit, value)).collect()
    }

    /// Everything that the story of `check` needs. Each attempt has other identities.
    pub async fn trial(
        &self,
        check: &Check,
        own_hub: bool,
        attempt: u64,
    ) -> Step<(Trial, Arc<Journal>)> {
        let (seed, nonce) =
            (self.options.seed.to_be_bytes(), self.nonce.wrapping_add(attempt).to_be_bytes());
        let entropy = Entropy::derived_from(&[&seed, &nonce, check.id.as_bytes()]);
        let peers = self.play_peers(check.needs.peers, &entropy).await?;
        let (survey, pool) = if own_hub {
            (self.own_hub(&check.needs, &peers).await?, None)
        } else {
            (self.shared.clone(), self.pool.clone())
        };
        let journal = Arc::new(Journal::new(survey.kel.clone(), &self.options));
        let cast = Cast::new(check, self.addresses.clone(), pool, peers);
        Ok((Trial::new(survey, journal.clone(), entropy, cast), journal))
    }

    async fn play_peers(&self, count: usize, entropy: &Entropy) -> Step<Vec<PeerHub>> {
        let born = self.shared.hub.clock().now_ms().saturating_sub(DAY);
        let mut peers = Vec::new();
        for _ in 0..count {
            let peer =
                PeerHub::listen(self.target.peer_address, Identity::hub(entropy.array(), born));
            let unbound = |error| Stop::blocked(format!("a test peer cannot listen: {error}"));
            peers.push(peer.await.map_err(unbound)?);
        }
        Ok(peers)
    }

    async fn own_hub(&self, needs: &Needs, peers: &[PeerHub]) -> Step<Survey> {
        let peers: Vec<_> = peers.iter().map(PeerHub::entry).collect();
        let limits = self.limits_for(needs);
        let mut survey = if let Some(factory) = &self.target.factory {
            let started = factory.start(&Setup { limits, peers }).await?;
            let transport = self.target.transport.clone();
            Survey::of(transport, &started.url, Some(started.operator)).await?
        } else {
            let mut survey = self.shared.afresh(&self.target).await?;
            survey.apply(Setup { limits, peers }).await?;
            survey
        };
        if let Some(mode) = needs.admission.filter(|&mode| survey.admission != Some(mode)) {
            survey.perform(Action::SetAdmission { mode }).await?;
        }
        if needs.frozen_clock {
            // A little ahead, since the runner's reading lags and time must not run backwards.
            let now_ms = survey.hub.clock().now_ms().saturating_add(SECOND);
            survey.perform(Action::SetClock { now_ms, frozen: true }).await?;
        }
        Ok(survey)
    }
}

/// Makes the buckets of an address too large to matter, if the operator can.
async fn widen_buckets(survey: &mut Survey) -> Step<bool> {
    let buckets = Bucket::ALL.iter().filter(|bucket| bucket.is_per_address());
    let limits = ample(buckets.flat_map(|bucket| bucket.limits()));
    let able = survey.offers(ActionKind::SetLimits) && limits.keys().all(|&it| survey.adjusts(it));
    if able {
        survey.apply(Setup { limits, ..Setup::default() }).await?;
    }
    Ok(able)
}

/// Only a readable list of modules that lacks federation excuses a hub from it (META-02).
async fn federates(survey: &Survey) -> bool {
    let Ok(stats) = survey.hub.send(Request::to(Route::Stats)).await else {
        return true;
    };
    stats["modules"].as_array().is_none_or(|modules| modules.iter().any(|it| it == "federation"))
}
