//! Witness notices (KSN-09 to KSN-13).

use std::sync::Arc;

use hubcheck_wire::time::MINUTE;
use hubcheck_wire::{b64, notice as wire_notice};

use super::Agent;
use crate::Hub;
use crate::state::State;

/// KSN-12.
const REUSED_FOR: u64 = 10 * MINUTE;

/// The hub's statement about an agent's last key event, in base64url, or why there is none.
pub(crate) enum Notice {
    Issued(Arc<str>),
    NotAdmitted,
    NotWitness,
}

/// The notice last issued for an agent.
#[derive(Clone)]
pub(super) struct Issued {
    text: Arc<str>,
    observed_at: u64,
}

impl Notice {
    /// The one member that an answer carries, and its value (KSN-10).
    pub(crate) fn member(&self) -> (&'static str, &str) {
        match self {
            Self::Issued(text) => ("key_state_notice", text),
            Self::NotAdmitted => ("key_state_notice_error", "not_admitted"),
            Self::NotWitness => ("key_state_notice_error", "not_witness"),
        }
    }

    pub(crate) fn issued(&self) -> Option<&str> {
        match self {
            Self::Issued(text) => Some(text),
            Self::NotAdmitted | Self::NotWitness => None,
        }
    }
}

/// The current notice for `aid`. A new one is signed under the lock, so that everyone is served
/// the same bytes; that happens once in ten minutes for an agent.
pub(crate) fn notice(hub: &Hub, state: &mut State, aid: &str) -> Notice {
    let now = state.now;
    let is_fresh =
        |issued: &Issued| now.checked_sub(issued.observed_at).is_some_and(|age| age <= REUSED_FOR);
    let notice = state.agents.change(aid, |agent| {
        if agent.kel.tip().witness != Some(hub.aid()) {
            return Notice::NotWitness;
        }
        let issued = agent.notice.take().filter(is_fresh).unwrap_or_else(|| {
            let bytes = wire_notice::Notice::issue(hub.identity(), &agent.kel, now).encode();
            Issued { text: b64::encode(bytes).into(), observed_at: now }
        });
        Notice::Issued(agent.notice.insert(issued).text.clone())
    });
    notice.unwrap_or(Notice::NotAdmitted)
}

/// The notice for a copy of an agent that was taken earlier, unless its history has grown since.
/// It takes the lock.
pub(crate) fn notice_for(hub: &Hub, agent: &Agent) -> Option<String> {
    let mut state = hub.lock();
    let present = state.agents.get(&agent.aid);
    present.filter(|present| present.kel.head() == agent.kel.head())?;
    notice(hub, &mut state, &agent.aid).issued().map(str::to_owned)
}
