//! Who may register: the admission list, proof of work, quotas and the enrolment window.

use std::collections::BTreeSet;
use std::net::IpAddr;

use hubcheck_client::operator::Admission;
use hubcheck_wire::b64;
use hubcheck_wire::pow::{self, Puzzle};
use hubcheck_wire::registry::{Limit, Limits, Reason};
use hubcheck_wire::time::{DAY, HOUR};
use serde_json::json;

use crate::exchange::Refusal;
use crate::state::{Aid, State};
use crate::tables::{Expiring, Network};

const MAX_LISTED: usize = 1 << 20;
/// Past this, the count of one network is forgotten.
const MAX_COUNTED_NETWORKS: usize = 1 << 20;
/// REG-23.
const LONGEST_WINDOW: u64 = 7 * DAY;
const MOST_PLACES: u64 = 10_000;
/// REG-25: an IPv6 /32 has the quota of this many /48s.
const NETWORKS_PER_PROVIDER: u64 = 5;

pub(crate) struct Door {
    pub(crate) mode: Admission,
    listed: BTreeSet<Aid>,
    window: Option<Window>,
    pow_key: [u8; 32],
    /// Open sign-ups by UTC day and network.
    signups: Expiring<(u64, Network), u64>,
}

struct Window {
    opens_at: u64,
    closes_at: u64,
    places: u64,
}

/// The way in that is open to an AID.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Entrance {
    Registered,
    Listed,
    Open,
    Window,
}

/// The `pow` member of a registration.
pub(super) struct Proof {
    pub(super) seed: [u8; 32],
    pub(super) nonce: Vec<u8>,
}

impl Entrance {
    pub(super) fn needs_proof(self) -> bool {
        matches!(self, Self::Open | Self::Window)
    }
}

impl Door {
    pub(crate) fn new(mode: Admission, pow_key: [u8; 32]) -> Self {
        let signups = Expiring::new(MAX_COUNTED_NETWORKS);
        Self { mode, listed: BTreeSet::new(), window: None, pow_key, signups }
    }

    pub(crate) fn list(&mut self, aid: Aid) -> Result<(), String> {
        if self.listed.len() >= MAX_LISTED && !self.listed.contains(&aid) {
            return Err(format!("the admission list already holds {MAX_LISTED} AIDs"));
        }
        self.listed.insert(aid);
        Ok(())
    }

    pub(crate) fn unlist(&mut self, aid: &str) {
        self.listed.remove(aid);
    }

    pub(crate) fn open_window(
        &mut self,
        now: u64,
        duration: u64,
        places: u64,
    ) -> Result<(), String> {
        if !(1..=LONGEST_WINDOW).contains(&duration) || !(1..=MOST_PLACES).contains(&places) {
            return Err(format!(
                "a window lasts 1 to {LONGEST_WINDOW} ms and has 1 to {MOST_PLACES} places"
            ));
        }
        self.window =
            Some(Window { opens_at: now, closes_at: now.saturating_add(duration), places });
        Ok(())
    }

    pub(crate) fn expire(&mut self, now: u64) {
        self.signups.expire(now);
        self.window.take_if(|window| window.closes_at <= now);
    }

    fn signups_today(&self, network: Network, now: u64) -> u64 {
        self.signups.get(&(now / DAY, network)).copied().unwrap_or_default()
    }
}

impl State {
    /// REG-20 to REG-24, short of the proof and the quota.
    pub(super) fn entrance(&self, aid: &str) -> Result<Entrance, Refusal> {
        let has_room = |window: &Window| window.opens_at <= self.now && window.places > 0;
        if self.agents.get(aid).is_some() {
            Ok(Entrance::Registered)
        } else if self.door.listed.contains(aid) {
            Ok(Entrance::Listed)
        } else if self.door.mode == Admission::Open {
            Ok(Entrance::Open)
        } else if self.door.window.as_ref().is_some_and(has_room) {
            Ok(Entrance::Window)
        } else {
            let sentence = "This hub is closed to newcomers; ask its operator to admit this AID.";
            Err(Refusal::new(Reason::AdmissionRequired, sentence).with("aid", aid))
        }
    }

    /// POW-01 to POW-06.
    pub(super) fn check_proof(
        &self,
        hub: &str,
        aid: &str,
        proof: Option<&Proof>,
    ) -> Result<(), Refusal> {
        let hour = self.now / HOUR;
        let seed_of = |hour| pow::hourly_seed(&self.door.pow_key, hour);
        let bits = u32::try_from(self.limits.get(Limit::PowBits)).unwrap_or(u32::MAX);
        let holds = |proof: &Proof| {
            [hour, hour.saturating_sub(1)].map(seed_of).contains(&proof.seed)
                && Puzzle::new(hub, aid, &proof.seed, bits).accepts(&proof.nonce)
        };
        if proof.is_some_and(holds) {
            return Ok(());
        }
        let not_after = pow::not_after(hour);
        let challenge =
            json!({"seed": b64::encode(seed_of(hour)), "bits": bits, "not_after": not_after});
        let sentence = "A newcomer needs a proof of work; solve the challenge and send it as pow.";
        Err(Refusal::new(Reason::PowRequired, sentence).with("challenge", challenge))
    }

    /// REG-25.
    pub(super) fn check_quota(&self, client: IpAddr) -> Result<(), Refusal> {
        let has_room = |(network, most)| self.door.signups_today(network, self.now) < most;
        if quotas(client, &self.limits).into_iter().all(has_room) {
            return Ok(());
        }
        let sentence = "This network has had today's sign-ups; come back after midnight UTC.";
        Err(Refusal::new(Reason::RegistrationQuota, sentence).retry_in(until_midnight(self.now)))
    }

    /// Counts a completed first registration against its quota or window.
    pub(super) fn take_place(&mut self, entrance: Entrance, client: IpAddr) {
        match (entrance, &mut self.door.window) {
            (Entrance::Window, Some(window)) => window.places = window.places.saturating_sub(1),
            (Entrance::Open, _) => {
                let midnight = self.now.saturating_add(until_midnight(self.now));
                for (network, _) in quotas(client, &self.limits) {
                    let count = self.door.signups_today(network, self.now) + 1;
                    self.door.signups.insert((self.now / DAY, network), count, midnight);
                }
            }
            _ => {}
        }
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
    use rand::SeedableRng;
    use rand_chacha::ChaCha20Rng;
    use rstest::rstest;

    use hubcheck_client::Clock;

    use super::*;
    use crate::HubConfig;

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
        let rng = ChaCha20Rng::seed_from_u64(1);
        let mut state = State::new(DAY, &HubConfig::new(Clock::starting_at(DAY), [0; 32]), rng);
        let client = |n: u32| pattern.replace("{}", &n.to_string()).parse().unwrap();
        for n in 0..quota {
            state.check_quota(client(n)).unwrap();
            state.take_place(Entrance::Open, client(n));
        }
        state.advance_to(2 * DAY - 1);
        assert!(state.check_quota(client(quota)).is_err());
        state.check_quota(outside).unwrap();
        state.advance_to(2 * DAY);
        state.check_quota(client(quota)).unwrap();
        assert_eq!(state.door.signups.len(), 0);
    }
}
