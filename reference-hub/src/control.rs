//! Operator actions.

use async_trait::async_trait;
use hubcheck_common::operator::{Action, ActionKind, HubState, Operator, OperatorError, Peer};
use hubcheck_wire::cid;
use hubcheck_wire::registry::Limit;

use crate::ids::Aid;
use crate::state::State;
use crate::state::mailboxes::Usage;
use crate::state::quotas::StrangerQuota;
use crate::tables::TokenBucket;
use crate::{Hub, money};

const ACTIONS: [ActionKind; 15] = [
    ActionKind::Reset,
    ActionKind::SetClock,
    ActionKind::AdvanceClock,
    ActionKind::SetAdmission,
    ActionKind::OpenWindow,
    ActionKind::SetLimits,
    ActionKind::Admit,
    ActionKind::RevokeAdmission,
    ActionKind::SetQuota,
    ActionKind::Grant,
    ActionKind::AddPeer,
    ActionKind::ClearDebt,
    ActionKind::FailNext,
    ActionKind::Restart,
    ActionKind::RotateKey,
];

/// The last millisecond of the year 9999, where RFC 3339 ends.
const LATEST_TIME: u64 = 253_402_300_799_999;

#[async_trait]
impl Operator for Hub {
    async fn state(&self) -> Result<HubState, OperatorError> {
        Ok(self.read(|state| HubState {
            aid: Some(self.aid().to_owned()),
            actions: ACTIONS.into(),
            now_ms: state.now,
            frozen: self.clock().is_frozen(),
            admission: state.admissions.mode,
            limits: state.limits.clone(),
            adjustable_limits: Limit::ALL.iter().copied().collect(),
        }))
    }

    async fn perform(&self, action: Action) -> Result<HubState, OperatorError> {
        let pulls = matches!(action, Action::AdvanceClock { .. } | Action::AddPeer { .. });
        if action.restarts() {
            self.restart(action == Action::RotateKey).map_err(OperatorError::Refused)?;
        } else {
            let hub = self.current();
            let cut_off = || OperatorError::Failed("the hub was restarted meanwhile".to_owned());
            hub.unless_restarted(act(&hub, action)).await.ok_or_else(cut_off)??;
        }
        if pulls {
            self.sync_round().await;
        }
        // Taking the lock again drops whatever the action has made due.
        self.state().await
    }
}

async fn act(hub: &Hub, action: Action) -> Result<(), OperatorError> {
    if let Action::ClearDebt { peer, amount } = &action {
        money::clear_debt(hub, peer, *amount).await?;
    }
    apply(hub, &mut hub.lock(), action).map_err(OperatorError::Refused)
}

/// Changes nothing if it refuses.
fn apply(hub: &Hub, state: &mut State, action: Action) -> Result<(), String> {
    match action {
        Action::Reset => hub.reset(state),
        Action::SetClock { now_ms, frozen } => {
            hub.clock().set(check_time(now_ms)?, frozen);
            state.replay.rewind_to(now_ms);
            state.federation.rewind_to(now_ms);
        }
        Action::AdvanceClock { ms } => {
            check_time(state.now.saturating_add(ms))?;
            hub.clock().advance(ms);
        }
        Action::SetAdmission { mode } => state.admissions.mode = mode,
        Action::OpenWindow { duration_ms, places } => {
            state.open_window(duration_ms, places)?;
        }
        Action::SetLimits { limits } => {
            let before = state.limits.clone();
            limits.into_iter().for_each(|(limit, value)| state.limits.set(limit, value));
            state.buckets.refill_where(|limit| before.get(limit) != state.limits.get(limit));
        }
        Action::Admit { aid, grant } => state.admit(&check_aid(&aid)?, grant)?,
        Action::RevokeAdmission { aid } => {
            // LEAVE-07.
            let aid = check_aid(&aid)?;
            state.admissions.listed.remove(&aid);
            state.money.grants.promised.remove(&aid);
            state.deregister(&aid);
            state.relay.quotas.remove(&aid);
        }
        Action::SetQuota { aid, first_contacts_per_minute, stranger_envelopes, stranger_bytes } => {
            let share = Usage { envelopes: stranger_envelopes, bytes: stranger_bytes };
            let quota = StrangerQuota { first_contacts_per_minute, share };
            let aid = check_aid(&aid)?;
            state.relay.quotas.raise(aid.clone(), quota, &state.limits)?;
            state.buckets.refill(&TokenBucket::first_contacts(&aid, first_contacts_per_minute));
        }
        Action::Grant { aid, amount } => state.grant(&check_aid(&aid)?, amount)?,
        // Calling a peer and restarting are never done under the lock.
        Action::ClearDebt { .. } | Action::Restart { .. } | Action::RotateKey => {}
        Action::AddPeer { aid, .. } if aid == hub.aid() => {
            return Err("aid is this hub's own; a hub is not its own peer".to_owned());
        }
        Action::AddPeer { aid, endpoint } => state.federation.add(&Peer { aid, endpoint })?,
        Action::FailNext => state.fail_next = true,
    }
    Ok(())
}

fn check_time(ms: u64) -> Result<u64, String> {
    (ms <= LATEST_TIME).then_some(ms).ok_or_else(|| "the clock ends with the year 9999".to_owned())
}

fn check_aid(aid: &str) -> Result<Aid, String> {
    cid::is_aid(aid).then(|| aid.into()).ok_or_else(|| "aid is not a complete AID".to_owned())
}
