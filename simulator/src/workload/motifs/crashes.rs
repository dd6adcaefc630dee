//! Motifs in which a hub stops or crashes.

use rand::RngExt;

use super::{SMALL_LETTER, Writer};
use crate::schedule::{Act, AgentId, Crash, Step};

/// From before a real hub has begun with a call to after it has answered.
const CRASH_DELAYS: [u64; 4] = [0, 1, 3, 100];

impl Writer {
    /// Leaves a confirmation, waiting mail, a payment and perhaps a revocation, and comes back to
    /// each after a restart.
    pub(super) fn restart(&mut self, a: AgentId, b: AgentId) {
        let reply = Act::Write { from: b, to: a, bytes: SMALL_LETTER };
        let greeting = Act::Greet { from: a, to: b };
        self.steps.extend([greeting, Act::Collect { agent: b }].map(Step::plain));
        self.stormy([reply, Act::Pay { from: a, to: b, amount: 2 }]);
        if self.rng.random_bool(0.5) {
            self.steps.push(Step::plain(Act::Revoke { owner: a, holder: b }));
        }
        let (hub, crash) = (self.pick(&[self.homes[a], self.homes[b]]), self.rng.random_bool(0.7));
        self.steps.push(Step::Restart { hub, crash });
        self.stormy([reply, greeting, Act::Ask { agent: a }, Act::Retry { agent: a }]);
    }

    /// The payer's or the payee's hub dies before, between or after the steps of a settlement.
    pub(super) fn crashed_settlement(&mut self, a: AgentId, b: AgentId) {
        let amount = self.rng.random_range(1..40);
        self.crashing(vec![Act::Pay { from: a, to: b, amount }], a, b);
        self.stormy([Act::Retry { agent: a }]);
    }

    pub(super) fn crashed_work(&mut self, a: AgentId, b: AgentId) {
        let greeting = Act::Greet { from: a, to: b };
        self.steps.push(Step::plain(greeting));
        let other = self.pick(&[
            Act::Collect { agent: b },
            Act::Publish { agent: b },
            Act::Rotate { agent: b, by_registering: false },
            Act::Redeem { agent: a, amount: 1 },
        ]);
        let acts = self.pick(&[[greeting, other], [other, greeting]]);
        self.crashing(acts.into(), a, b);
        self.stormy([Act::Retry { agent: a }]);
    }

    fn crashing(&mut self, acts: Vec<Act>, a: AgentId, b: AgentId) {
        let crash = Some(Crash {
            hub: self.pick(&[self.homes[a], self.homes[b]]),
            call: self.pick(&[0, 0, 1, 1, 2]),
            after_ms: self.pick(&CRASH_DELAYS),
        });
        let (agent_faults, hub_faults) = (self.faults(), self.faults());
        self.steps.push(Step::Acts { acts, agent_faults, hub_faults, crash });
    }
}
