//! Deciding where and when each check runs, or why it cannot.

use std::cmp::Reverse;

use hubcheck_client::operator::{ActionKind, Admission};
use hubcheck_reports::Level;
use hubcheck_wire::registry::Bucket;
use tokio::time::Instant;

use super::budget::Budget;
use super::priority;
use super::stage::Stage;
use crate::check::Needs;
use crate::{Area, Check};

/// When a check runs. Each phase ends before the next begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Phase {
    /// Beside other checks.
    Together,
    /// One at a time, once no other check needs the pooled agents that it ruins.
    Last,
    /// One at a time, each after a reset of the target's only hub.
    AfterReset,
}

/// A check's place in the run.
#[derive(Clone, Copy, Debug)]
pub(super) struct Slot {
    pub phase: Phase,
    pub own_hub: bool,
    /// When the address's buckets can pay for it.
    pub not_before: Instant,
}

/// The slot of each check, or the reason to skip it. It does not depend on the seed.
pub(super) fn plan(stage: &Stage, checks: &[Check]) -> Vec<Result<Slot, String>> {
    let mut budget = Budget::new(stage.shared.limits.clone(), stage.options.slow);
    budget.spend(Bucket::Register, stage.filling.register_calls);
    let mut planner = Planner { stage, budget, agents_left: stage.filling.agents };
    // Tokens that buy no further rule go to `must` checks first, the cheapest of them first.
    let mut order: Vec<_> = checks.iter().enumerate().collect();
    order.sort_by_key(|(_, check)| {
        let tokens: u64 = check.needs.costs.values().sum();
        (check.needs.yields, check.level() != Level::Must, tokens, Reverse(check.rules.len()))
    });
    let mut slots = Vec::new();
    priority::offer(order, &stage.shared.limits, |index, check| {
        let slot = planner.place(check);
        let runs = slot.is_ok();
        slots.push((index, slot));
        runs
    });
    slots.sort_by_key(|&(index, _)| index);
    slots.into_iter().map(|(_, slot)| slot).collect()
}

struct Planner<'a> {
    stage: &'a Stage,
    budget: Budget,
    /// Pooled agents that no check has been allowed to ruin yet.
    agents_left: u32,
}

impl Planner<'_> {
    fn place(&mut self, check: &Check) -> Result<Slot, String> {
        let (stage, needs) = (self.stage, &check.needs);
        if let Some(area) = check.area().filter(|area| stage.options.without.contains(area)) {
            return Err(format!("uses the area `{area}`, which --without leaves out"));
        }
        if !stage.federates && (needs.peers > 0 || check.area() == Some(Area::Federation)) {
            return Err("GET /stats lists no module `federation`".to_owned());
        }
        if stage.options.read_only && needs.writes() {
            return Err("stores something at the hub; leave out --read-only".to_owned());
        }
        self.require_operator(needs)?;
        if needs.peers > 0 && !stage.target.reaches_peers() {
            return Err("the hub cannot reach a test peer on this machine's loopback; give an \
                        address that it can reach as `peer_address` in a target file"
                .to_owned());
        }
        if needs.needs_disposable_hub() && !stage.target.disposable && !needs.own_hub {
            return Err("would leave traces, or use more agents or tokens than is safe on a live \
                        hub; pass --disposable or --control"
                .to_owned());
        }
        match self.obstacle_to_sharing(needs) {
            Some(_) if self.can_own(needs) => Ok(self.own_slot()),
            Some(obstacle) => Err(obstacle),
            None if !stage.limits_for(needs).is_empty() && self.can_own(needs) => {
                Ok(self.own_slot())
            }
            None => self.shared_slot(needs),
        }
    }

    fn require_operator(&self, needs: &Needs) -> Result<(), String> {
        let hub = &self.stage.shared;
        let remedy = if hub.operator.is_some() {
            "the target lacks it"
        } else {
            "pass --control, or a --target that offers it"
        };
        let action = needs.actions.iter().find(|&&action| !hub.offers(action));
        let limit = needs.limits.keys().find(|&&limit| !hub.adjusts(limit));
        match (action, limit) {
            (Some(action), _) => Err(format!("needs the operator action `{action}`; {remedy}")),
            (_, Some(_)) if hub.operator.is_none() => Err(format!("changes a limit; {remedy}")),
            (_, Some(limit)) => Err(format!("needs a way to set the limit `{limit}`; {remedy}")),
            (None, None) => Ok(()),
        }
    }

    fn obstacle_to_sharing(&self, needs: &Needs) -> Option<String> {
        let (stage, hub) = (self.stage, &self.stage.shared);
        let can_enter = hub.offers(ActionKind::Admit) && stage.ample_buckets
            || hub.admission == Some(Admission::Open) && stage.addresses.are_separate();
        let lack = if needs.own_hub {
            "a hub to itself".to_owned()
        } else if let Some(mode) = needs.admission.filter(|&mode| hub.admission != Some(mode)) {
            format!("a hub whose admission is {mode}")
        } else if needs.drains_address && !stage.addresses.are_separate() {
            "an address of its own, and the hub ignores X-Real-IP".to_owned()
        } else if needs.newcomers && !can_enter {
            "more registrations than this hub lets one address make".to_owned()
        } else {
            return None;
        };
        Some(format!("needs {lack}; pass --control with the action `reset`"))
    }

    fn can_own(&self, needs: &Needs) -> bool {
        let (stage, hub) = (self.stage, &self.stage.shared);
        let mode = needs.admission.or(hub.admission);
        let registers = needs.pooled_agents() > 0 || needs.newcomers;
        stage.has_own_hubs()
            && stage.target.disposable
            && !stage.options.read_only
            && (mode == hub.admission || hub.offers(ActionKind::SetAdmission))
            && (!registers || mode == Some(Admission::Open) || hub.offers(ActionKind::Admit))
    }

    fn own_slot(&self) -> Slot {
        let fresh = self.stage.target.factory.is_some();
        let phase = if fresh { Phase::Together } else { Phase::AfterReset };
        Slot { phase, own_hub: true, not_before: Instant::now() }
    }

    fn shared_slot(&mut self, needs: &Needs) -> Result<Slot, String> {
        let stage = self.stage;
        let pooled = stage.pool.is_some();
        let ruins = pooled && needs.doomed_agents > 0;
        if pooled && needs.deactivates && stage.target.identities.is_some() {
            return Err("would end an admitted AID for good; pass --control".to_owned());
        }
        let available = if ruins { self.agents_left } else { stage.filling.agents };
        if pooled && needs.pooled_agents() > available {
            return Err(match &stage.filling.shortfall {
                Some(cause) => format!("needs a registered agent: {cause}"),
                None => "needs more agents than a run shares; pass --control".to_owned(),
            });
        }
        let not_before =
            if stage.ample_buckets { Instant::now() } else { self.budget.book(&needs.costs)? };
        if ruins {
            self.agents_left -= needs.doomed_agents;
        }
        let phase = if ruins { Phase::Last } else { Phase::Together };
        Ok(Slot { phase, own_hub: false, not_before })
    }
}
