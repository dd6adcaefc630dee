//! The few agents that checks share where fresh ones are scarce.

use std::sync::Arc;

use hubcheck_client::operator::{Action, ActionKind, Admission, OperatorError};
use hubcheck_client::{Agent, Challenge, Entropy, Error, KeptIdentities, Returning};
use hubcheck_wire::registry::Reason;
use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::preflight::Survey;
use crate::{Step, Stop};

/// An address gets 20 sign-ups a day, so this allows five runs (REG-25).
pub(super) const MOST_AGENTS: u32 = 4;

const CLOSED: &str = "the hub is closed; have its operator admit the AIDs that `hubcheck identities \
    FILE` prints, and pass --identities FILE";
const NOT_ADMITTED: &str = "the hub has not admitted the agents of --identities; its operator must \
    admit every AID that `hubcheck identities FILE` prints";
const WORN_OUT: &str = "the key histories of --identities have grown too long; make a new file \
    with `hubcheck identities FILE`, and have its AIDs admitted";

/// Agents registered for the length of a run.
pub(crate) struct Pool {
    idle: Mutex<Vec<Agent>>,
    /// Agents that no check may use, and that may still be registered.
    retired: Mutex<Vec<Agent>>,
    /// The AIDs that the operator has admitted for the pool.
    admitted: Mutex<Vec<String>>,
    permits: Arc<Semaphore>,
    has_mailboxes: bool,
}

/// What filling a pool showed.
#[derive(Default)]
pub(super) struct Filling {
    pub agents: u32,
    pub register_calls: u64,
    /// Why there are fewer agents than were asked for.
    pub shortfall: Option<String>,
}

/// Retires its agent unless the registration is seen through, as after an interruption.
struct Joining<'a>(&'a Pool, Option<Agent>);

impl Pool {
    pub(super) fn new(has_mailboxes: bool) -> Self {
        let permits = Arc::new(Semaphore::new(0));
        Self {
            idle: Mutex::default(),
            retired: Mutex::default(),
            admitted: Mutex::default(),
            permits,
            has_mailboxes,
        }
    }

    /// Learns the admission mode if it is not known, and registers up to `wanted` agents.
    pub(super) async fn fill(
        &self,
        survey: &mut Survey,
        wanted: u32,
        kept: Option<&KeptIdentities>,
        entropy: &Entropy,
    ) -> Filling {
        let mut filling = Filling::default();
        let outcome = self.try_fill(survey, wanted, kept, entropy, &mut filling).await;
        filling.shortfall = outcome.err().filter(|_| wanted > 0).and_then(Stop::into_message);
        self.permits.add_permits(filling.agents as usize);
        filling
    }

    /// Waits until `count` agents are free, and keeps them for the holder.
    pub(super) async fn reserve(&self, count: u32) -> Option<OwnedSemaphorePermit> {
        self.permits.clone().acquire_many_owned(count).await.ok()
    }

    /// The agent that has rested longest, whose own buckets are the fullest.
    pub fn take(&self) -> Option<Agent> {
        self.idle.lock().pop()
    }

    pub fn give_back(&self, agent: Agent) {
        self.idle.lock().insert(0, agent);
    }

    pub fn retire(&self, agent: Agent) {
        self.retired.lock().push(agent);
    }

    /// False on a hub without the relay area.
    pub fn has_mailboxes(&self) -> bool {
        self.has_mailboxes
    }

    /// Deregisters every agent, and returns the AIDs of those that the hub would not let go.
    pub(super) async fn dismiss(&self) -> Vec<String> {
        let mut agents = std::mem::take(&mut *self.idle.lock());
        agents.append(&mut self.retired.lock());
        let departures = agents.iter().map(|agent| async move {
            let reply = agent.hub().send(agent.departure()).await;
            // One that is not registered is answered 401 or 404 (AUTH-16).
            let gone = reply.is_ok_and(|reply| matches!(reply.status(), 200 | 401 | 404));
            (!gone).then(|| agent.aid().to_owned())
        });
        futures_util::future::join_all(departures).await.into_iter().flatten().collect()
    }

    /// Takes the run's agents off the admission list again, if the operator can.
    pub(super) async fn revoke_admissions(&self, survey: &mut Survey) -> Result<(), OperatorError> {
        let admitted = std::mem::take(&mut *self.admitted.lock());
        if survey.offers(ActionKind::RevokeAdmission) {
            for aid in admitted {
                survey.perform(Action::RevokeAdmission { aid }).await?;
            }
        }
        Ok(())
    }

    async fn try_fill(
        &self,
        survey: &mut Survey,
        wanted: u32,
        kept: Option<&KeptIdentities>,
        entropy: &Entropy,
        filling: &mut Filling,
    ) -> Step {
        let admits = kept.is_none() && survey.offers(ActionKind::Admit);
        let mut challenge = None;
        if !admits {
            filling.register_calls += 1;
            challenge = self.knock(survey, entropy).await?;
        }
        let mut returning = match kept {
            Some(kept) => Some(kept.return_to(&survey.hub, entropy).await?.into_iter()),
            None if !admits && survey.admission == Some(Admission::Closed) => {
                return Err(Stop::skipped(CLOSED));
            }
            None => None,
        };
        while filling.agents < wanted {
            let agent = match &mut returning {
                Some(returning) => next_unregistered(returning).await?,
                None => Agent::new(&survey.hub, entropy.fork()),
            };
            let mut joining = Joining(self, None);
            let agent = joining.1.insert(agent);
            if admits {
                let aid = agent.aid().to_owned();
                self.admitted.lock().push(aid.clone());
                survey.perform(Action::Admit { aid, grant: 0 }).await?;
            }
            if let Some(challenge) = &challenge {
                agent.prove(challenge).await;
            }
            filling.register_calls += 1;
            agent.join().await.map_err(|error| match &error {
                Error::Refused(reply) if kept.is_some() && reply.is(Reason::AdmissionRequired) => {
                    Stop::skipped(NOT_ADMITTED)
                }
                _ => error.into(),
            })?;
            self.idle.lock().extend(joining.1.take());
            filling.agents += 1;
        }
        Ok(())
    }

    /// A registration without proof shows the mode, and brings the challenge for all later ones.
    async fn knock(&self, survey: &mut Survey, entropy: &Entropy) -> Step<Option<Challenge>> {
        let agent = Agent::new(&survey.hub, entropy.fork());
        let reply = survey.hub.send(agent.registration(json!({}))).await?;
        if reply.is(Reason::AdmissionRequired) {
            survey.admission = Some(Admission::Closed);
            return Ok(None);
        }
        if reply.is(Reason::PowRequired) {
            survey.admission.get_or_insert(Admission::Open);
            return Ok(Some(Challenge::of(&reply)?));
        }
        reply.ok()?;
        // A hub without a gate: the checks of open admission will say so.
        survey.admission.get_or_insert(Admission::Open);
        self.retire(agent);
        Ok(None)
    }
}

/// One that a killed run left registered leaves first, which clears its keys and mail (LEAVE-03).
async fn next_unregistered(returning: &mut impl Iterator<Item = Returning>) -> Step<Agent> {
    let Returning { agent, registered } = returning.next().ok_or(Stop::skipped(WORN_OUT))?;
    if registered {
        agent.leave().await?;
    }
    Ok(agent)
}

impl Drop for Joining<'_> {
    fn drop(&mut self) {
        self.0.retired.lock().extend(self.1.take());
    }
}
