//! The agents of a story.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use futures_util::{StreamExt, TryStreamExt, stream};
use hubcheck_client::operator::{Action, ActionKind};
use hubcheck_client::{Agent, Challenge, PeerHub};
use hubcheck_wire::registry::{Bucket, Route};
use serde_json::json;

use super::{Journal, Step, Stop, Trial};
use crate::Check;
use crate::schedule::{Addresses, Pool};

const NEWCOMERS_AT_ONCE: usize = 8;

/// Where a trial's agents come from, and how many it has declared.
pub(crate) struct Cast {
    pub addresses: Arc<Addresses>,
    /// Without a pool, every agent is a newcomer.
    pool: Option<Arc<Pool>>,
    agents: AtomicU32,
    doomed_agents: AtomicU32,
    newcomers: bool,
    peers: Vec<PeerHub>,
    check: Arc<str>,
}

/// An agent lent to a story. A pooled one goes back when this is dropped.
pub struct Lease {
    agent: Option<Agent>,
    lender: Option<Lender>,
    reusable: bool,
}

/// Where a pooled agent goes back to, and what tells whether its state is still known.
struct Lender {
    pool: Arc<Pool>,
    journal: Arc<Journal>,
    check: Arc<str>,
}

impl Cast {
    pub fn new(
        check: &Check,
        addresses: Arc<Addresses>,
        pool: Option<Arc<Pool>>,
        peers: Vec<PeerHub>,
    ) -> Self {
        let needs = &check.needs;
        Self {
            addresses,
            peers,
            pool,
            check: check.id.as_str().into(),
            agents: needs.agents.into(),
            doomed_agents: needs.doomed_agents.into(),
            newcomers: needs.newcomers || needs.own_hub,
        }
    }

    pub fn peers(&self) -> &[PeerHub] {
        &self.peers
    }
}

impl Trial {
    /// A registered agent with a key set and an empty mailbox.
    ///
    /// It may have served other checks and may serve more, and it may be on probation. Leave it
    /// registered, with the key set that [`Agent::key_set`] names, and never sign ahead of time.
    pub async fn agent(&self) -> Step<Lease> {
        self.lease(&self.0.cast.agents, true).await
    }

    /// Like [`Trial::agent`], but no check uses it afterwards, so the story may ruin it.
    pub async fn doomed_agent(&self) -> Step<Lease> {
        self.lease(&self.0.cast.doomed_agents, false).await
    }

    /// An agent that has just registered with its key set and done nothing else.
    pub async fn newcomer(&self) -> Step<Agent> {
        declared(self.0.cast.newcomers)?;
        self.register_newcomer().await
    }

    /// So many of [`Trial::newcomer`], which register side by side.
    pub async fn newcomers(&self, count: usize) -> Step<Vec<Agent>> {
        let joining: Vec<_> = (0..count).map(|_| self.newcomer()).collect();
        stream::iter(joining).buffered(NEWCOMERS_AT_ONCE).try_collect().await
    }

    /// An unregistered agent whose [`Agent::registration`] passes the admission gate.
    pub async fn applicant(&self) -> Step<Agent> {
        self.vouch_for(self.stranger()).await
    }

    /// Gets an agent of the story's making past the admission gate: by admitting it, or else by
    /// proof of work.
    pub async fn vouch_for(&self, mut agent: Agent) -> Step<Agent> {
        declared(self.0.cast.newcomers)?;
        if !self.admit(&agent).await? {
            let refusal = self.send(agent.registration(json!({}))).await?;
            agent.prove(&Challenge::of(&refusal)?).await;
        }
        Ok(agent)
    }

    /// An identity that the hub has never heard of.
    pub fn stranger(&self) -> Agent {
        Agent::new(self.hub(), self.entropy().fork())
    }

    /// Whether each agent is registered anew, so that taking many costs no other check anything.
    pub(crate) fn has_agents_to_spare(&self) -> bool {
        self.0.cast.pool.is_none()
    }

    /// One more agent than the check declares, if it [has some to spare](Trial::has_agents_to_spare).
    pub(crate) async fn spare_agent(&self) -> Step<Lease> {
        self.lease(&u32::from(self.has_agents_to_spare()).into(), true).await
    }

    /// The first played peer; see [`Check::peers`].
    pub fn peer(&self) -> Step<&PeerHub> {
        self.peers::<1>().map(|[peer]| peer)
    }

    /// The first `N` played peers, in the order of the hub's peer table.
    pub fn peers<const N: usize>(&self) -> Step<&[PeerHub; N]> {
        self.0.cast.peers.first_chunk().ok_or_else(undeclared_peer)
    }

    /// The played peer at `index` of the hub's peer table.
    pub(crate) fn nth_peer(&self, index: usize) -> Step<&PeerHub> {
        self.0.cast.peers.get(index).ok_or_else(undeclared_peer)
    }

    /// An agent whose home is `peer`. It exists only in what the story has that peer answer.
    pub fn agent_at(&self, peer: &PeerHub) -> Agent {
        Agent::new(&self.hub().towards(peer.url(), peer.aid()), self.entropy().fork())
    }

    /// Holds everything that the played peers have received to the universal rules.
    pub(crate) fn judge_calls_to_peers(&self) {
        for peer in &self.0.cast.peers {
            self.0.journal.observe_calls(peer);
        }
    }

    async fn lease(&self, allowance: &AtomicU32, reusable: bool) -> Step<Lease> {
        let take = |left: u32| left.checked_sub(1);
        declared(allowance.try_update(Ordering::Relaxed, Ordering::Relaxed, take).is_ok())?;
        let Some(pool) = &self.0.cast.pool else {
            return Ok(Lease {
                agent: Some(self.register_newcomer().await?),
                lender: None,
                reusable,
            });
        };
        let agent = pool.take().ok_or_else(|| Stop::blocked("no registered agent is left"))?;
        let (journal, check) = (self.0.journal.clone(), self.0.cast.check.clone());
        let lender = Some(Lender { pool: pool.clone(), journal, check });
        let mut lease = Lease { agent: Some(agent), lender, reusable };
        lease.reconnect(self.hub());
        let has_mailboxes =
            ![Route::RelaySend, Route::RelayPoll].iter().any(|&it| self.options().lacks(it));
        if has_mailboxes && pool.may_have_mail(&lease) {
            lease.collect().await?;
        }
        Ok(lease)
    }

    /// Registers from another address where the hub allows, to leave the story's buckets full.
    async fn register_newcomer(&self) -> Step<Agent> {
        let mut agent = Agent::new(&self.at_a_new_address(), self.entropy().fork());
        self.admit(&agent).await?;
        agent.join().await?;
        self.0.journal.excuse(Bucket::Register);
        agent.reconnect(self.hub());
        Ok(agent)
    }

    /// Admits the agent if the operator can, and tells whether it did.
    async fn admit(&self, agent: &Agent) -> Step<bool> {
        let offered = self.offers(ActionKind::Admit);
        if offered {
            self.operate(Action::Admit { aid: agent.aid().to_owned(), grant: 0 }).await?;
        }
        Ok(offered)
    }
}

fn undeclared_peer() -> Stop {
    Stop::blocked("a fault in hubcheck: the check takes an undeclared peer")
}

fn declared(is_declared: bool) -> Step {
    let fault = || Stop::blocked("a fault in hubcheck: the check takes an undeclared agent");
    is_declared.then_some(()).ok_or_else(fault)
}

impl Lease {
    /// Keeps the agent from other checks, after a hub has accepted something that ruins it.
    pub fn spoil(&mut self) {
        self.reusable = false;
    }
}

impl Deref for Lease {
    type Target = Agent;

    fn deref(&self) -> &Agent {
        self.agent.as_ref().expect("a lease holds its agent until it is dropped")
    }
}

impl DerefMut for Lease {
    fn deref_mut(&mut self) -> &mut Agent {
        self.agent.as_mut().expect("a lease holds its agent until it is dropped")
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let (Some(lender), Some(agent)) = (&self.lender, self.agent.take()) else {
            return;
        };
        if lender.journal.loss().is_some() {
            lender.pool.doubt(&lender.check, agent, self.reusable);
        } else if self.reusable {
            lender.pool.give_back(agent, lender.journal.has_touched_mail());
        } else {
            lender.pool.retire(agent);
        }
    }
}
