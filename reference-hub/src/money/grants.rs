//! How an account gets credit: from the operator, or as a trial (PAY-45 to PAY-51).

use std::net::IpAddr;

use hubcheck_wire::registry::constant::TRIAL_CREDITS;
use hubcheck_wire::time::DAY;

use crate::ids::Aid;
use crate::state::State;
use crate::state::ledger::Movement;
use crate::state::money::Grants;
use crate::tables::{MAX_RECORDS, Network};

/// PAY-49: the trials of one UTC day, for each prefix length and for the hub.
const IPV4_TRIALS: &[(u32, usize)] = &[(24, 3)];
const IPV6_TRIALS: &[(u32, usize)] = &[(48, 3), (32, 10)];
const HUB_TRIALS: usize = 100;

impl State {
    /// The operator's grant to a registered agent (PAY-46).
    pub(crate) fn grant(&mut self, aid: &Aid, amount: u64) -> Result<(), String> {
        if self.agents.get(aid).is_none() {
            return Err("the agent is not registered here".to_owned());
        }
        self.issue(aid, amount, "operator grant").ok_or_else(|| self.beyond_room())
    }

    /// Lists an agent, which ends its probation and its trial (REG-37, PAY-47).
    pub(crate) fn admit(&mut self, aid: &Aid, grant: u64) -> Result<(), String> {
        let is_owed = grant > 0 && !self.money.grants.paid.contains(aid);
        if is_owed && grant > self.money.ledger.room() {
            return Err(self.beyond_room());
        }
        if self.admissions.listed.len() >= MAX_RECORDS && !self.admissions.listed.contains(aid) {
            return Err(format!("the admission list already holds {MAX_RECORDS} AIDs"));
        }
        self.admissions.listed.insert(aid.clone());
        if is_owed {
            self.money.grants.promised.insert(aid.clone(), grant);
        }
        if let Some(agent) = self.agents.registered.get_mut(aid) {
            agent.probation_until = None;
            self.pay_admission_grant(aid);
        }
        Ok(())
    }

    /// PAY-47. A grant for which the hub has run out of room lapses.
    pub(crate) fn pay_admission_grant(&mut self, aid: &Aid) {
        let promised = self.money.grants.promised.remove(aid);
        let paid = promised.and_then(|amount| self.issue(aid, amount, "admission grant"));
        if paid.is_some() {
            self.money.grants.paid.insert(aid.clone());
        }
    }

    /// Pays the trial that a signed request from `client` has earned, if any (PAY-48, PAY-49).
    pub(crate) fn pay_trial(&mut self, aid: &Aid, client: IpAddr) {
        let now = self.now;
        let is_due = self.agents.get(aid).is_some_and(|agent| {
            !agent.trial_granted && agent.probation_until.is_some_and(|until| now >= until)
        });
        if is_due
            && self.money.grants.has_trial_for(client, now / DAY)
            && self.issue(aid, TRIAL_CREDITS, "trial credit").is_some()
            && let Some(agent) = self.agents.registered.get_mut(aid)
        {
            self.money.grants.trial_clients.push(client);
            agent.trial_granted = true;
        }
    }

    fn issue(&mut self, aid: &Aid, amount: u64, reason: &str) -> Option<()> {
        let movement = Movement { amount, reason: reason.into(), at: self.now };
        (amount > 0).then(|| self.money.ledger.issue(aid, &movement))?
    }

    fn beyond_room(&self) -> String {
        let room = self.money.ledger.room();
        format!("a grant is at least 1 credit, and this hub can issue only {room} more")
    }
}

impl Grants {
    fn has_trial_for(&mut self, client: IpAddr, day: u64) -> bool {
        if std::mem::replace(&mut self.trial_day, day) != day {
            self.trial_clients.clear();
        }
        let has_room = |&(length, most): &(u32, usize)| {
            let network = Network::around(client, length);
            let is_inside = |other: &&IpAddr| Network::around(**other, length) == network;
            self.trial_clients.iter().filter(is_inside).count() < most
        };
        let budgets = match client {
            IpAddr::V4(_) => IPV4_TRIALS,
            IpAddr::V6(_) => IPV6_TRIALS,
        };
        self.trial_clients.len() < HUB_TRIALS && budgets.iter().all(has_room)
    }
}
