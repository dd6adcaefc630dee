//! The few agents that checks share where fresh ones are scarce.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures_util::FutureExt;
use hubcheck_client::operator::{Action, ActionKind, Admission, OperatorError};
use hubcheck_client::{
    Agent, Challenge, Connection, Entropy, Error, KeptIdentities, Returning, persist,
};
use hubcheck_wire::registry::Reason;
use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::absence::{Probe, Tokens};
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
    /// The AIDs of idle agents to whom nothing was sent since their mail was last collected.
    without_mail: Mutex<BTreeSet<String>>,
    /// Agents whose state is unknown after a lost exchange.
    doubtful: Mutex<Vec<Doubtful>>,
    /// The AIDs that the operator has admitted for the pool.
    admitted: Mutex<Vec<String>>,
    permits: Arc<Semaphore>,
}

/// What filling a pool showed.
#[derive(Clone, Default)]
pub(super) struct Filling {
    pub agents: u32,
    pub register_calls: u64,
    /// Why there are fewer agents than were asked for.
    pub shortfall: Option<String>,
}

struct Doubtful {
    /// The id of the check that had it.
    check: Arc<str>,
    agent: Agent,
    reusable: bool,
}

/// Retires its agent unless the registration is seen through, as after an interruption.
struct Joining<'a>(&'a Pool, Option<Agent>);

impl Pool {
    pub(super) fn new() -> Self {
        let permits = Arc::new(Semaphore::new(0));
        Self {
            idle: Mutex::default(),
            retired: Mutex::default(),
            doubtful: Mutex::default(),
            without_mail: Mutex::default(),
            admitted: Mutex::default(),
            permits,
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

    /// Lends `probe` an agent, and tells whether there was one.
    pub(super) async fn lend_to(&self, probe: &mut Probe) -> bool {
        let mut joining = Joining(self, self.take());
        let Some(agent) = &mut joining.1 else {
            return false;
        };
        probe.ask_about(agent, Tokens::Scarce).await;
        self.idle.lock().extend(joining.1.take());
        true
    }

    /// Waits until `count` agents are free, and keeps them for the holder.
    pub(super) async fn reserve(&self, count: u32) -> Option<OwnedSemaphorePermit> {
        self.permits.clone().acquire_many_owned(count).await.ok()
    }

    /// The agent that has rested longest, whose own buckets are the fullest.
    pub fn take(&self) -> Option<Agent> {
        self.idle.lock().pop()
    }

    pub fn give_back(&self, agent: Agent, may_have_mail: bool) {
        if !may_have_mail {
            self.without_mail.lock().insert(agent.aid().to_owned());
        }
        self.idle.lock().insert(0, agent);
    }

    pub fn retire(&self, agent: Agent) {
        self.retired.lock().push(agent);
    }

    /// Keeps the agent aside until [`Pool::restore`] is called for `check`.
    pub fn doubt(&self, check: &Arc<str>, agent: Agent, reusable: bool) {
        self.doubtful.lock().push(Doubtful { check: check.clone(), agent, reusable });
    }

    /// Makes the doubtful agents of `check` fit for use again, and tells whether all now are. One
    /// that the check was to ruin comes back only if the check `goes_on`, and is then taken first.
    pub(super) async fn restore(
        &self,
        check: &str,
        hub: &Connection,
        withdraws_card: bool,
        goes_on: bool,
    ) -> bool {
        let mut restored = true;
        let next = || self.doubtful.lock().extract_if(.., |it| *it.check == *check).next();
        while let Some(Doubtful { agent, reusable, .. }) = next() {
            let mut joining = Joining(self, None);
            let agent = joining.1.insert(agent);
            agent.reconnect(hub);
            if !(reusable || goes_on) {
                continue;
            }
            match make_fit(agent, reusable, withdraws_card).await {
                Ok(()) => self.idle.lock().extend(joining.1.take()),
                Err(_) => restored = false,
            }
        }
        restored
    }

    /// Whether the mailbox of an agent that was just taken has to be emptied.
    pub fn may_have_mail(&self, agent: &Agent) -> bool {
        !self.without_mail.lock().remove(agent.aid())
    }

    /// Deregisters every agent, and returns the AIDs of those that the hub would not let go.
    pub(super) async fn dismiss(&self) -> Vec<String> {
        let mut agents = std::mem::take(&mut *self.idle.lock());
        agents.append(&mut self.retired.lock());
        agents.extend(self.doubtful.lock().drain(..).map(|it| it.agent));
        let departures = agents.into_iter().map(dismiss);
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
            join(agent).await.map_err(|error| match &error {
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
        let mut agent = Agent::new(&survey.hub, entropy.fork());
        let reply =
            persist(&mut agent, |it| it.hub().send(it.registration(json!({}))).boxed()).await?;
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

async fn join(agent: &mut Agent) -> Result<(), Error> {
    persist(agent, |agent| agent.join().boxed()).await.map(drop)
}

async fn make_fit(agent: &mut Agent, reusable: bool, withdraws_card: bool) -> Result<(), Error> {
    // Leaving clears whatever a story has done to an agent (LEAVE-03).
    if !reusable {
        persist(agent, |agent| agent.leave_for_certain().boxed()).await?;
    }
    persist(agent, |agent| agent.recover().boxed()).await?;
    if reusable && withdraws_card {
        persist(agent, |agent| agent.register(json!({"a2a_card": null})).boxed()).await?;
    }
    Ok(())
}

/// The agent's AID, if it may still be registered.
async fn dismiss(mut agent: Agent) -> Option<String> {
    let left = persist(&mut agent, |agent| agent.leave_for_certain().boxed()).await;
    left.err().map(|_| agent.aid().to_owned())
}

/// One that a killed run left registered leaves first, which clears its keys and mail (LEAVE-03).
async fn next_unregistered(returning: &mut impl Iterator<Item = Returning>) -> Step<Agent> {
    let Returning { mut agent, registered } = returning.next().ok_or(Stop::skipped(WORN_OUT))?;
    if registered {
        persist(&mut agent, |agent| agent.leave_for_certain().boxed()).await?;
    }
    Ok(agent)
}

impl Drop for Joining<'_> {
    fn drop(&mut self) {
        self.0.retired.lock().extend(self.1.take());
    }
}
