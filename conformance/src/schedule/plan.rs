//! Deciding where and when each check runs, or why it cannot.

use std::cmp::Reverse;

use hubcheck_client::operator::{ActionKind, Admission};
use hubcheck_wire::registry::{Bucket, Limit};
use tokio::time::Instant;

use super::budget::Budget;
use super::priority;
use super::stage::Stage;
use crate::absence::left_out;
use crate::check::Needs;
use crate::{Area, Check, Omission};

/// At a round trip of 200 ms they take about six minutes.
const RESETS_OF_A_FAR_HUB: usize = 50;
pub(super) const CONTROL: &str = "--control, which empties the hub";
const TOO_FAR: &str = "needs the hub to itself, and the hub is too far away for all such checks to \
    take their turn; run hubcheck nearer to it, or pass --only '*' to wait for them";

/// When a check runs. Each phase ends before the next begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Phase {
    /// Beside other checks.
    Together,
    /// One at a time, once no other check needs the pooled agents that it ruins.
    Last,
    /// One at a time, since each takes the shared hub down.
    Alone,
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
    // The search for absent routes took one token of each.
    for bucket in [Bucket::KelPush, Bucket::Directory, Bucket::Status] {
        budget.spend(bucket, 1);
    }
    let resets_left = if stage.rations_resets() { RESETS_OF_A_FAR_HUB } else { usize::MAX };
    let mut planner = Planner { stage, budget, agents_left: stage.filling.agents, resets_left };
    // Tokens that buy no further rule go to promises, then to `must` checks, cheapest first.
    let mut order: Vec<_> = checks.iter().enumerate().collect();
    order.sort_by_key(|(_, check)| {
        let tokens: u64 = check.needs.costs.values().sum();
        let promises = check.catalogued_rules().any(|rule| rule.promise.is_some());
        (check.needs.takes_leftovers, !promises, check.level(), tokens, Reverse(check.rules.len()))
    });
    let mut slots = Vec::new();
    let price = |check: &Check| match stage.rations_resets() {
        true => f64::from(check.needs.own_hub || prefers_own_hub(stage, &check.needs)),
        false => priority::price(check, &stage.shared.limits),
    };
    priority::offer(order, price, |index, check| {
        let slot = planner.place(check);
        let runs = slot.is_ok();
        slots.push((index, slot));
        runs
    });
    slots.sort_by_key(|&(index, _)| index);
    slots.into_iter().map(|(_, slot)| slot).collect()
}

/// Where resets are scarce, a full proof of work is the cheaper way.
fn prefers_own_hub(stage: &Stage, needs: &Needs) -> bool {
    let is_worth_it = |limit: &Limit| *limit != Limit::PowBits || !stage.rations_resets();
    needs.runs_alone || stage.limits_for(needs).keys().any(is_worth_it)
}

/// Why the check would be skipped even if the run could do what it likes with the hub.
pub(super) fn exclusion(stage: &Stage, check: &Check) -> Option<String> {
    let (options, needs) = (&stage.options, &check.needs);
    let area = check.area().map(Omission::Area).filter(|area| options.without.contains(area));
    let lacking = options.lacks_before(check);
    let omission = area.or(lacking.iter().find_map(|&route| options.omission_of(route)));
    if let Some(omission) = omission {
        Some(left_out(omission))
    } else if !stage.federates && (needs.peers > 0 || check.area() == Some(Area::Federation)) {
        Some(hubcheck_reports::NO_FEDERATION.to_owned())
    } else if needs.peers > 0 && !stage.target.reaches_peers() {
        let why = "the hub cannot reach a test peer on this machine's loopback; give an address \
                   that it can reach as `peer_address` in a target file";
        Some(why.to_owned())
    } else {
        None
    }
}

struct Planner<'a> {
    stage: &'a Stage,
    budget: Budget,
    /// Pooled agents that no check has been allowed to ruin yet.
    agents_left: u32,
    /// How many more checks may have a hub to themselves.
    resets_left: usize,
}

impl Planner<'_> {
    fn place(&mut self, check: &Check) -> Result<Slot, String> {
        let (stage, needs) = (self.stage, &check.needs);
        exclusion(stage, check).map_or(Ok(()), Err)?;
        if stage.options.read_only && needs.writes() {
            return Err("stores something at the hub; leave out --read-only".to_owned());
        }
        self.require_operator(needs)?;
        if needs.needs_disposable_hub() && !stage.target.disposable && !needs.own_hub {
            return Err(format!(
                "would leave traces, or use more agents or tokens than is safe on a live hub; \
                 pass --disposable, or {CONTROL}"
            ));
        }
        match self.obstacle_to_sharing(needs) {
            Some(_) if self.can_own(needs) => self.own_slot(),
            Some(obstacle) => Err(obstacle),
            None if prefers_own_hub(stage, needs) && self.can_own(needs) => self.own_slot(),
            None => self.shared_slot(needs),
        }
    }

    fn require_operator(&self, needs: &Needs) -> Result<(), String> {
        let hub = &self.stage.shared;
        let lacks = |action| needs.actions.contains(&action) && !hub.offers(action);
        if lacks(ActionKind::Restart) {
            return Err(hubcheck_reports::NOT_DURABLE.to_owned());
        } else if lacks(ActionKind::RotateKey) {
            return Err(hubcheck_reports::NO_KEY_ROTATION.to_owned());
        }
        let remedy = if hub.operator.is_some() {
            "the target lacks it".to_owned()
        } else {
            format!("pass a --target that offers it, or {CONTROL}")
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
        Some(format!("needs {lack}; pass {CONTROL} by its action `reset`"))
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

    fn own_slot(&mut self) -> Result<Slot, String> {
        self.resets_left = self.resets_left.checked_sub(1).ok_or(TOO_FAR)?;
        let fresh = self.stage.target.factory.is_some();
        let phase = if fresh { Phase::Together } else { Phase::AfterReset };
        Ok(Slot { phase, own_hub: true, not_before: Instant::now() })
    }

    fn shared_slot(&mut self, needs: &Needs) -> Result<Slot, String> {
        let stage = self.stage;
        let pooled = stage.pool.is_some();
        let ruins = pooled && needs.doomed_agents > 0;
        if pooled && needs.deactivates && stage.target.identities.is_some() {
            return Err(format!("would end an admitted AID for good; pass {CONTROL}"));
        }
        let available = if ruins { self.agents_left } else { stage.filling.agents };
        if pooled && needs.pooled_agents() > available {
            return Err(match &stage.filling.shortfall {
                Some(cause) => format!("needs a registered agent: {cause}"),
                None => format!("needs more agents than a run shares; pass {CONTROL}"),
            });
        }
        let not_before =
            if stage.ample_buckets { Instant::now() } else { self.budget.book(&needs.costs)? };
        if ruins {
            self.agents_left -= needs.doomed_agents;
        }
        let phase = match (needs.runs_alone, ruins) {
            (true, _) => Phase::Alone,
            (_, true) => Phase::Last,
            _ => Phase::Together,
        };
        Ok(Slot { phase, own_hub: false, not_before })
    }
}
