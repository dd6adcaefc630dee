//! Drawing a schedule from a seed.

mod motifs;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::str::FromStr;

use hubcheck_targets::ample_rates;
use hubcheck_wire::registry::Limit;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use self::motifs::{Motif, Writer};
use crate::fleet::Intake;
use crate::schedule::{FORMAT, HubId, Schedule};

/// Small enough for a short flood to fill.
const MAILBOX_ENVELOPES: u64 = 12;
const STRANGER_ENVELOPES: u64 = 6;
const MAILBOX_BYTES: u64 = 96 << 10;
const STRANGER_BYTES: u64 = 48 << 10;
/// Up to this many hubs all know each other; more form a ring, each knowing its neighbours.
const LARGEST_MESH: usize = 4;

/// What a run dwells on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scenario {
    /// Everything.
    Mix,
    /// Lookups, forwarding, status, cards and reviews.
    Federation,
    /// Payments within and across hubs, redemptions and debts.
    Settlement,
    /// Counts, bytes, the stranger lane, quotas and expiry.
    Mailbox,
}

/// How large a run is.
#[derive(Clone, Copy, Debug)]
pub struct Size {
    /// Hubs, live ones included.
    pub hubs: usize,
    /// Agents over all hubs.
    pub agents: usize,
    /// Steps of the stormy phase.
    pub steps: usize,
}

impl Scenario {
    /// Every scenario. Where none is chosen, seeds take turns.
    pub const ALL: [Self; 4] = [Self::Mix, Self::Federation, Self::Settlement, Self::Mailbox];

    pub(crate) fn of_seed(seed: u64) -> Self {
        Self::ALL[(seed % Self::ALL.len() as u64) as usize]
    }

    /// Each motif as often as it is to be drawn. A run opens with each of them once.
    fn motifs(self) -> Vec<Motif> {
        use Motif::*;
        let weights: &[(Motif, usize)] = match self {
            Self::Mix => &[
                (Conversation, 8),
                (LostSettlement, 2),
                (Flood, 2),
                (Revocation, 2),
                (Payments, 4),
                (Outage, 2),
                (Race, 4),
                (Reputation, 2),
                (Upheaval, 2),
                (Absence, 1),
                (Debts, 1),
                (Quota, 1),
                (RivalKeySets, 1),
                (Paging, 1),
                (Restart, 2),
                (RivalRotations, 1),
                (SecondComing, 1),
                (CrashedWork, 1),
                (CrashedSettlement, 1),
                (LastPlace, 1),
            ],
            Self::Federation => &[
                (Conversation, 6),
                (Revocation, 2),
                (Outage, 3),
                (Reputation, 3),
                (Race, 2),
                (Upheaval, 2),
                (RivalRotations, 2),
                (RivalKeySets, 2),
                (CrashedWork, 2),
                (Restart, 1),
            ],
            Self::Settlement => &[
                (LostSettlement, 4),
                (Payments, 6),
                (Debts, 2),
                (Outage, 1),
                (Race, 2),
                (Upheaval, 1),
                (CrashedSettlement, 4),
                (Restart, 1),
            ],
            Self::Mailbox => &[
                (Flood, 6),
                (Quota, 2),
                (Absence, 1),
                (Conversation, 3),
                (Race, 3),
                (Revocation, 1),
                (Paging, 2),
                (LastPlace, 2),
                (Restart, 1),
                (CrashedWork, 1),
                (SecondComing, 1),
            ],
        };
        weights.iter().flat_map(|&(motif, weight)| std::iter::repeat_n(motif, weight)).collect()
    }
}

impl fmt::Display for Scenario {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl FromStr for Scenario {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = Self::ALL.into_iter().find(|it| it.to_string().eq_ignore_ascii_case(name));
        found.ok_or_else(|| "the scenarios are mix, federation, settlement and mailbox".to_owned())
    }
}

impl Default for Size {
    fn default() -> Self {
        Self { hubs: 3, agents: 12, steps: 200 }
    }
}

/// The schedule of one seed. `intakes` says which hubs can be peers. The first agent lives at one
/// of the first `judged_hubs`.
pub(crate) fn draw(
    seed: u64,
    scenario: Scenario,
    size: Size,
    intakes: &[Intake],
    judged_hubs: usize,
) -> Schedule {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let first = rng.random_range(0..judged_hubs);
    let mut schedule = Schedule {
        format: FORMAT.to_owned(),
        seed,
        hubs: size.hubs,
        peerings: peerings(intakes, &mut rng),
        homes: (0..size.agents).map(|agent| (agent, (first + agent) % size.hubs)).collect(),
        limits: limits(),
        steps: Vec::new(),
    };
    let motifs = scenario.motifs();
    let mut opening = motifs.clone();
    opening.dedup();
    let mut writer = Writer::new(&schedule, judged_hubs, rng);
    opening.into_iter().for_each(|motif| writer.write(motif));
    while writer.steps.len() < size.steps {
        let motif = writer.pick(&motifs);
        writer.write(motif);
    }
    writer.steps.truncate(size.steps);
    schedule.steps = writer.steps;
    schedule
}

fn peerings(intakes: &[Intake], rng: &mut ChaCha8Rng) -> Vec<(HubId, HubId)> {
    let federates = |&hub: &HubId| intakes[hub].suits(Intake::Anytime);
    let hubs: Vec<_> = (0..intakes.len()).filter(federates).collect();
    let mut pairs = BTreeSet::new();
    for (index, &hub) in hubs.iter().enumerate() {
        let reach =
            if hubs.len() <= LARGEST_MESH { hubs.len() - 1 } else { rng.random_range(1..=2) };
        let others = (1..=reach).map(|ahead| hubs[(index + ahead) % hubs.len()]);
        pairs.extend(others.map(|other| (hub.min(other), hub.max(other))));
    }
    pairs.into_iter().filter(|&(one, other)| intakes[one].suits(intakes[other])).collect()
}

fn limits() -> BTreeMap<Limit, u64> {
    let sizes = [
        (Limit::MailboxEnvelopes, MAILBOX_ENVELOPES),
        (Limit::MailboxBytes, MAILBOX_BYTES),
        (Limit::StrangerEnvelopes, STRANGER_ENVELOPES),
        (Limit::StrangerBytes, STRANGER_BYTES),
    ];
    ample_rates().into_iter().chain(sizes).collect()
}
