//! Who may register: the admission list, proof of work, quotas and the enrolment window.

use std::net::IpAddr;

use hubcheck_common::operator::Admission;
use hubcheck_wire::b64;
use hubcheck_wire::pow::{self, Puzzle};
use hubcheck_wire::registry::constant::SIGNUPS_PER_IPV6_32;
use hubcheck_wire::registry::{Limit, Limits, Reason};
use hubcheck_wire::time::{DAY, HOUR};
use serde_json::json;

use crate::exchange::Refusal;
use crate::state::State;
use crate::state::admissions::EnrolmentWindow;
use crate::tables::Network;

/// REG-23.
const LONGEST_WINDOW: u64 = 7 * DAY;
const MOST_PLACES: u64 = 10_000;
/// REG-25: an IPv6 /32 has the quota of this many /48s.
const NETWORKS_PER_PROVIDER: u64 = SIGNUPS_PER_IPV6_32 / Limit::SignupsPerNetwork.default_value();

/// The way in that is open to an AID.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum WayIn {
    Registered,
    Listed,
    Open,
    Window,
}

/// The `pow` member of a registration.
pub(super) struct ProofOfWork {
    pub(super) seed: [u8; 32],
    pub(super) nonce: Vec<u8>,
}

impl WayIn {
    pub(super) fn needs_proof(self) -> bool {
        matches!(self, Self::Open | Self::Window)
    }
}

impl State {
    /// The operator's action.
    pub(crate) fn open_window(&mut self, duration: u64, places: u64) -> Result<(), String> {
        if !(1..=LONGEST_WINDOW).contains(&duration) || !(1..=MOST_PLACES).contains(&places) {
            return Err(format!(
                "a window lasts 1 to {LONGEST_WINDOW} ms and has 1 to {MOST_PLACES} places"
            ));
        }
        let (opens_at, closes_at) = (self.now, self.now.saturating_add(duration));
        self.admissions.window = Some(EnrolmentWindow { opens_at, closes_at, places });
        Ok(())
    }

    /// REG-20 to REG-24, short of the proof and the quota.
    pub(super) fn way_in(&self, aid: &str) -> Result<WayIn, Refusal> {
        let has_room = |window: &EnrolmentWindow| window.opens_at <= self.now && window.places > 0;
        if self.agents.get(aid).is_some() {
            Ok(WayIn::Registered)
        } else if self.admissions.listed.contains(aid) {
            Ok(WayIn::Listed)
        } else if self.admissions.mode == Admission::Open {
            Ok(WayIn::Open)
        } else if self.admissions.window.as_ref().is_some_and(has_room) {
            Ok(WayIn::Window)
        } else {
            Err(Refusal::from(Reason::AdmissionRequired).with("aid", aid))
        }
    }

    /// POW-01 to POW-06.
    pub(super) fn check_proof(
        &self,
        hub: &str,
        aid: &str,
        proof: Option<&ProofOfWork>,
    ) -> Result<(), Refusal> {
        let hour = self.now / HOUR;
        let seed_of = |hour| pow::hourly_seed(&self.secrets.pow_seeds, hour);
        let bits = u32::try_from(self.limits.get(Limit::PowBits)).unwrap_or(u32::MAX);
        let holds = |proof: &ProofOfWork| {
            [hour, hour.saturating_sub(1)].map(seed_of).contains(&proof.seed)
                && Puzzle::new(hub, aid, &proof.seed, bits).accepts(&proof.nonce)
        };
        if proof.is_some_and(holds) {
            return Ok(());
        }
        let not_after = pow::not_after(hour);
        let challenge =
            json!({"seed": b64::encode(seed_of(hour)), "bits": bits, "not_after": not_after});
        Err(Refusal::from(Reason::PowRequired).with("challenge", challenge))
    }

    /// REG-25.
    pub(super) fn check_quota(&self, client: IpAddr) -> Result<(), Refusal> {
        let has_room = |(network, most)| self.signups_today(network) < most;
        if quotas(client, &self.limits).into_iter().all(has_room) {
            return Ok(());
        }
        Err(Refusal::from(Reason::RegistrationQuota).retry_in(until_midnight(self.now)))
    }

    /// Counts a completed first registration against its quota or window.
    pub(super) fn take_place(&mut self, way_in: WayIn, client: IpAddr) {
        match (way_in, &mut self.admissions.window) {
            (WayIn::Window, Some(window)) => window.places = window.places.saturating_sub(1),
            (WayIn::Open, _) => {
                let midnight = self.now.saturating_add(until_midnight(self.now));
                for (network, _) in quotas(client, &self.limits) {
                    let count = self.signups_today(network) + 1;
                    self.admissions.signups.insert((self.now / DAY, network), count, midnight);
                }
            }
            _ => {}
        }
    }

    fn signups_today(&self, network: Network) -> u64 {
        self.admissions.signups.get(&(self.now / DAY, network)).copied().unwrap_or_default()
    }
}

/// The networks that a sign-up counts against, each with its daily quota.
fn quotas(client: IpAddr, limits: &Limits) -> Vec<(Network, u64)> {
    let own = (Network::of_client(client), limits.get(Limit::SignupsPerAddress));
    let per_network = limits.get(Limit::SignupsPerNetwork);
    match client {
        IpAddr::V4(_) => vec![own, (Network::around(client, 24), per_network)],
        IpAddr::V6(_) => vec![
            own,
            (Network::around(client, 48), per_network),
            (Network::around(client, 32), per_network.saturating_mul(NETWORKS_PER_PROVIDER)),
        ],
    }
}

fn until_midnight(now: u64) -> u64 {
    DAY - now % DAY
}

#[cfg(test)]
mod tests {
    use hubcheck_common::Clock;
    use rstest::rstest;

    use super::*;
    use crate::{Hub, HubConfig};

    #[rstest]
    #[case::address("198.51.100.7", 20, "198.51.100.8")]
    #[case::slash_24("198.51.100.{}", 200, "198.51.101.0")]
    #[case::slash_64("2001:db8::{}", 20, "2001:db8:0:1::")]
    #[case::slash_48("2001:db8:0:{}::", 200, "2001:db8:1::")]
    #[case::slash_32("2001:db8:{}::", 1000, "2001:db9::")]
    fn each_network_has_a_daily_quota(
        #[case] pattern: &str,
        #[case] quota: u32,
        #[case] outside: IpAddr,
    ) {
        let hub = Hub::new(HubConfig::new(Clock::starting_at(DAY), [0; 32]));
        let mut state = hub.lock();
        let client = |n: u32| pattern.replace("{}", &n.to_string()).parse().unwrap();
        for n in 0..quota {
            state.check_quota(client(n)).unwrap();
            state.take_place(WayIn::Open, client(n));
        }
        state.now = 2 * DAY - 1;
        assert!(state.check_quota(client(quota)).is_err());
        state.check_quota(outside).unwrap();
        state.now = 2 * DAY;
        state.check_quota(client(quota)).unwrap();
    }
}
