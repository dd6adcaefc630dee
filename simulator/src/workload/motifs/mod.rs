//! Short runs of steps that lead into the situations where hubs go wrong.

mod crashes;
mod rivals;

use hubcheck_client::Fault;
use hubcheck_wire::registry::Limit;
use hubcheck_wire::time::{DAY, HOUR, MINUTE, SECOND};
use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use super::{MAILBOX_BYTES, MAILBOX_ENVELOPES, STRANGER_BYTES, STRANGER_ENVELOPES};
use crate::schedule::{Act, AgentId, HubId, Lane, Schedule, Step};

/// From a blink to longer than a hub waits for any peer.
const DELAYS: [u64; 5] = [5, 80, 2 * SECOND, 12 * SECOND, 35 * SECOND];
const SMALL_LETTER: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Motif {
    Conversation,
    Revocation,
    Flood,
    Quota,
    Absence,
    Payments,
    LostSettlement,
    Debts,
    Outage,
    Race,
    Reputation,
    Upheaval,
    RivalRotations,
    RivalKeySets,
    SecondComing,
    Paging,
    LastPlace,
    Restart,
    CrashedWork,
    CrashedSettlement,
}

/// Appends motifs to a list of steps.
pub(super) struct Writer {
    pub steps: Vec<Step>,
    rng: ChaCha8Rng,
    /// The share of acts that meet a fault.
    storminess: f64,
    homes: Vec<HubId>,
    /// The agents at the hubs that the verdict is about. Each motif has one of them.
    judged: Vec<AgentId>,
    residents: Vec<Vec<AgentId>>,
    peers: Vec<Vec<HubId>>,
}

impl Writer {
    pub fn new(schedule: &Schedule, judged_hubs: usize, mut rng: ChaCha8Rng) -> Self {
        let (mut residents, mut peers) =
            (vec![Vec::new(); schedule.hubs], vec![Vec::new(); schedule.hubs]);
        schedule.homes.iter().for_each(|(&agent, &hub)| residents[hub].push(agent));
        for &(one, other) in &schedule.peerings {
            peers[one].push(other);
            peers[other].push(one);
        }
        let (homes, storminess) =
            (schedule.homes.values().copied().collect(), rng.random_range(0.1..0.4));
        let judged = residents[..judged_hubs].concat();
        Self { steps: Vec::new(), rng, storminess, homes, judged, residents, peers }
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.random_range(0..choices.len())]
    }

    pub fn write(&mut self, motif: Motif) {
        let abroad = matches!(
            motif,
            Motif::LostSettlement | Motif::CrashedSettlement | Motif::Debts | Motif::Outage
        ) || self.rng.random_bool(0.6);
        let one = self.judged[self.rng.random_range(0..self.judged.len())];
        let other = self.partner(one, abroad);
        // Most of the work falls to the hub of `b`.
        let (a, b) = if self.rng.random_bool(0.7) { (other, one) } else { (one, other) };
        match motif {
            Motif::Conversation => self.conversation(a, b),
            Motif::Revocation => {
                self.steps.extend(
                    [Act::Greet { from: a, to: b }, Act::Collect { agent: b }].map(Step::plain),
                );
                self.stormy([Act::Revoke { owner: a, holder: b }]);
                self.stormy([Act::Write { from: b, to: a, bytes: SMALL_LETTER }]);
            }
            Motif::Flood => self.flood(a, b),
            Motif::Quota => {
                self.steps.push(Step::RaiseQuota { agent: b });
                let count = 2 * STRANGER_ENVELOPES as usize;
                self.stormy([Act::Flood {
                    from: a,
                    to: b,
                    lane: Lane::Stranger,
                    count,
                    bytes: SMALL_LETTER,
                }]);
                self.stormy([Act::Collect { agent: b }]);
            }
            Motif::Absence => {
                self.steps.push(Step::plain(Act::Greet { from: a, to: b }));
                for ms in [Limit::MailboxTtlMs.default_value() - HOUR, 2 * HOUR] {
                    self.steps.push(Step::Jump { ms });
                    self.steps.push(Step::plain(Act::Greet { from: a, to: b }));
                }
            }
            Motif::Payments => {
                let c = self.partner(a, false);
                let racing = [b, c, b].map(|to| Act::Pay {
                    from: a,
                    to,
                    amount: self.rng.random_range(1..450),
                });
                self.stormy(racing);
                let amount = self.rng.random_range(1..60);
                self.stormy([
                    Act::Redeem { agent: b, amount },
                    Act::Pay { from: b, to: a, amount },
                ]);
                self.stormy([Act::Retry { agent: a }, Act::Retry { agent: b }]);
            }
            Motif::LostSettlement => {
                let acts = vec![Act::Pay { from: a, to: b, amount: self.rng.random_range(1..40) }];
                let (lost, spared) = (vec![Fault::LoseReply], Vec::new());
                let (agent_faults, hub_faults) =
                    if self.rng.random_bool(0.6) { (spared, lost) } else { (lost, spared) };
                self.steps.push(Step::Acts { acts, agent_faults, hub_faults, crash: None });
                self.stormy([Act::Retry { agent: a }, Act::Retry { agent: a }]);
            }
            Motif::Debts => {
                let amount = self.rng.random_range(2..40);
                self.stormy([Act::Pay { from: a, to: b, amount }]);
                self.stormy([Act::Clear {
                    debtor: self.homes[a],
                    creditor: self.homes[b],
                    amount: amount / 2,
                }]);
            }
            Motif::Outage => self.outage(a, b),
            Motif::RivalRotations => self.rival_updates(a, b, true),
            Motif::RivalKeySets => self.rival_updates(a, b, false),
            Motif::SecondComing => self.second_coming(a, b),
            Motif::Paging => self.paging(a, b),
            Motif::LastPlace => self.last_place(a, b),
            Motif::Restart => self.restart(a, b),
            Motif::CrashedWork => self.crashed_work(a, b),
            Motif::CrashedSettlement => self.crashed_settlement(a, b),
            Motif::Race => {
                let c = self.partner(b, false);
                let bytes = SMALL_LETTER;
                let flood = Act::Flood { from: c, to: b, lane: self.lane(), count: 4, bytes };
                let write = Act::Write { from: a, to: b, bytes };
                self.stormy([
                    write,
                    Act::Collect { agent: b },
                    flood,
                    Act::Retry { agent: a },
                    Act::Ask { agent: a },
                ]);
            }
            Motif::Reputation => {
                let (neighbour, rating) = (self.partner(b, false), self.rng.random_range(1..=5));
                self.steps.push(Step::Advertise { agent: b });
                self.stormy([Act::Review { from: neighbour, to: b, rating }]);
                self.steps.push(Step::Jump { ms: 2 * MINUTE });
                self.stormy([Act::Review { from: a, to: b, rating }]);
            }
            Motif::Upheaval => {
                let (hub, ms) = (self.homes[b], self.rng.random_range(SECOND..40 * SECOND));
                let jump = self.pick(&[HOUR, DAY, 3 * DAY]);
                let steps = [
                    Step::Rotate { agent: a },
                    Step::Move { agent: a, hub },
                    Step::Skew { hub, ms },
                    Step::Jump { ms: jump },
                ];
                let chosen = self.rng.random_range(0..steps.len());
                self.steps.extend(steps.into_iter().nth(chosen));
                self.stormy([Act::Write { from: b, to: a, bytes: SMALL_LETTER }]);
            }
        }
    }

    fn conversation(&mut self, a: AgentId, b: AgentId) {
        let bytes = self.pick(&[1, SMALL_LETTER, 3_000]);
        let reply = Act::Write { from: b, to: a, bytes };
        let acts = [
            Act::Greet { from: a, to: b },
            Act::Retry { agent: a },
            Act::Ask { agent: a },
            Act::Collect { agent: b },
            reply,
            Act::Ask { agent: a },
            Act::Collect { agent: a },
            Act::Ask { agent: b },
        ];
        acts.into_iter().for_each(|act| self.stormy([act]));
    }

    /// Fills `b`'s mailbox or its stranger lane, by count or by bytes, beside a contact's mail.
    fn flood(&mut self, a: AgentId, b: AgentId) {
        let lane = if self.steps.is_empty() { Lane::Contact } else { self.lane() };
        let (most, room) = match lane {
            Lane::Contact => (MAILBOX_ENVELOPES, MAILBOX_BYTES),
            _ => (STRANGER_ENVELOPES, STRANGER_BYTES),
        };
        let shapes = [
            (most + 2, SMALL_LETTER as u64),
            (most + 2, SMALL_LETTER as u64),
            (4, room / 4),
            (1, room),
        ];
        let (count, bytes) = self.pick(&shapes);
        let flood =
            Act::Flood { from: a, to: b, lane, count: count as usize, bytes: bytes as usize };
        let friend = self.partner(b, true);
        self.stormy([
            flood,
            Act::Flood { from: friend, to: b, lane: Lane::Contact, count: 1, bytes: SMALL_LETTER },
        ]);
        if self.rng.random_bool(0.7) {
            self.stormy([Act::Collect { agent: b }]);
        }
    }

    fn outage(&mut self, a: AgentId, b: AgentId) {
        let between = (self.homes[a], self.homes[b]);
        self.steps.push(Step::plain(Act::Greet { from: a, to: b }));
        let ms = self.pick(&DELAYS);
        let cut = self.rng.random_bool(0.7);
        self.steps.push(if cut {
            Step::Partition { between }
        } else {
            Step::Pause { hub: between.1, ms }
        });
        let acts = [
            Act::Ask { agent: a },
            Act::LookUp { from: a, to: b },
            Act::Greet { from: a, to: b },
            Act::Pay { from: a, to: b, amount: 3 },
        ];
        acts.into_iter().for_each(|act| self.stormy([act]));
        self.steps.push(Step::Heal);
        self.stormy([Act::Retry { agent: a }]);
    }

    fn stormy(&mut self, acts: impl Into<Vec<Act>>) {
        let (acts, agent_faults, hub_faults) = (acts.into(), self.faults(), self.faults());
        self.steps.push(Step::Acts { acts, agent_faults, hub_faults, crash: None });
    }

    fn faults(&mut self) -> Vec<Fault> {
        let count =
            if self.rng.random_bool(self.storminess) { self.rng.random_range(1..=3) } else { 0 };
        let mut fault = |_| {
            let delay = Fault::Delay(self.pick(&DELAYS));
            self.pick(&[
                Fault::None,
                delay,
                delay,
                Fault::LoseRequest,
                Fault::LoseReply,
                Fault::Duplicate,
            ])
        };
        (0..count).map(&mut fault).collect()
    }

    fn lane(&mut self) -> Lane {
        self.pick(&[Lane::Contact, Lane::Stranger, Lane::FirstContact])
    }

    /// An agent at a peer of `agent`'s hub if `abroad` and there is one; else a neighbour.
    fn partner(&mut self, agent: AgentId, abroad: bool) -> AgentId {
        let home = self.homes[agent];
        let peers = self.peers[home]
            .iter()
            .copied()
            .filter(|&hub| abroad && !self.residents[hub].is_empty());
        let peers: Vec<_> = peers.collect();
        let hub = if peers.is_empty() { home } else { self.pick(&peers) };
        let residents = &self.residents[hub];
        let chosen = self.rng.random_range(0..residents.len());
        let next = residents[(chosen + 1) % residents.len()];
        if residents[chosen] == agent { next } else { residents[chosen] }
    }
}
