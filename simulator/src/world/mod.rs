//! Playing a schedule: a set-up, a stormy phase, and a calm one in which everything must converge.

mod actor;
mod audit;
mod calm;
mod changes;
mod mail;
mod money;
mod post;
mod traffic;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures_util::future::join_all;
use hubcheck_client::operator::{ActionKind, OperatorError};
use hubcheck_client::{Entropy, Fault, Reply, Request};
use hubcheck_reports::Scene;
use hubcheck_wire::registry::Reason;

use self::actor::Actor;
use self::audit::Touched;
pub(crate) use self::traffic::{Traffic, TrafficCounter};
use crate::fleet::{Fleet, Member};
use crate::history::{Event, History, LetterId};
use crate::network::Network;
use crate::schedule::{Act, AgentId, HubId, Schedule, Step};

/// More pages than a full default mailbox or a bucket has.
const MOST_PAGES: usize = 64;

/// A fault-free step failed, so the run cannot go on. That is no verdict on the hub.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Halt(pub String);

type Played<T = ()> = Result<T, Halt>;

/// Everything that came of playing a schedule.
pub(crate) struct Recording {
    pub history: History,
    pub traffic: Traffic,
    pub left_out: BTreeSet<String>,
    /// Each stormy step with its calls; empty unless a story was asked for.
    pub story: Vec<Scene>,
    pub halt: Option<Halt>,
}

struct World {
    hubs: Vec<Member>,
    network: Arc<Network>,
    actors: BTreeMap<AgentId, Actor>,
    entropy: Entropy,
    history: RefCell<History>,
    /// Letters by the hash of their bytes.
    fingerprints: RefCell<BTreeMap<[u8; 32], LetterId>>,
    touched: RefCell<Touched>,
    left_out: RefCell<BTreeSet<String>>,
    /// How far each hub's clock has been set ahead of the others.
    skews: Vec<u64>,
    /// The narrowest bucket that each hub is known to serve. Its agents share this, or each of
    /// them would first read the whole directory.
    bucket_bits: Vec<Cell<u64>>,
    /// Whether the present step delivers some call of an agent twice.
    repeats: bool,
}

/// Plays `schedule`. `nonce` makes other identities for a live hub, which remembers earlier ones.
pub(crate) async fn play(
    schedule: &Schedule,
    fleet: &Fleet,
    nonce: u64,
    with_story: bool,
    interruption: impl Future<Output = ()>,
) -> Recording {
    let counter = Arc::new(TrafficCounter::default());
    let mut world = World {
        hubs: Vec::new(),
        network: Network::new(!fleet.live.is_empty(), with_story),
        actors: BTreeMap::new(),
        entropy: Entropy::derived_from(&[&schedule.seed.to_be_bytes(), &nonce.to_be_bytes()]),
        history: RefCell::new(History { steps: vec![Vec::new()], ..History::default() }),
        fingerprints: RefCell::default(),
        touched: RefCell::default(),
        left_out: RefCell::default(),
        skews: vec![0; schedule.hubs],
        bucket_bits: vec![Cell::new(0); schedule.hubs],
        repeats: false,
    };
    let mut story = Vec::new();
    let phases = async {
        world.hubs = fleet.launch(schedule, &world.network, counter.clone()).await?;
        world.populate(schedule).await?;
        for step in &schedule.steps {
            world.network.take_calls();
            world.step(step).await?;
            if with_story {
                story.push(Scene { text: step.to_string(), calls: world.network.take_calls() });
            }
        }
        world.calm().await
    };
    let outcome = tokio::select! {
        biased;
        outcome = phases => outcome,
        () = interruption => Err(Halt("interrupted".to_owned())),
    };
    world.dismiss().await;
    let mut history = world.history.into_inner();
    if outcome.is_err() {
        // Without its audit the last step cannot be judged.
        history.steps.pop();
    }
    Recording {
        history,
        traffic: counter.take(),
        left_out: world.left_out.into_inner(),
        story,
        halt: outcome.err(),
    }
}

impl World {
    async fn step(&mut self, step: &Step) -> Played {
        self.begin_step();
        match *step {
            Step::Acts { ref acts, ref agent_faults, ref hub_faults } => {
                for agent in acts.iter().flat_map(Act::agents) {
                    self.wake(agent).await?;
                }
                for act in acts {
                    self.get_ready(act).await?;
                }
                self.repeats = agent_faults.contains(&Fault::Duplicate);
                self.network.arm(agent_faults, hub_faults);
                let outcomes = join_all(acts.iter().map(|&act| self.act(act))).await;
                outcomes.into_iter().collect::<Played>()?;
            }
            Step::Rotate { agent } => self.rotate(agent).await?,
            Step::Move { agent, hub } => self.relocate(agent, hub).await?,
            Step::Advertise { agent } => self.advertise(agent).await?,
            Step::RaiseQuota { agent } => self.raise_quota(agent).await?,
            Step::Partition { between: (one, other) } => self.network.partition(one, other),
            Step::Pause { hub, ms } => self.network.pause(hub, ms),
            Step::Heal => self.network.heal(),
            Step::Skew { hub, ms } => self.skew(hub, ms).await?,
            Step::Jump { ms } => self.jump(ms).await?,
        }
        self.network.settle().await;
        self.audit().await
    }

    /// Finds a letter's recipient first, so that the step's faults are left for the letter itself.
    async fn get_ready(&self, act: &Act) -> Played {
        match *act {
            Act::Greet { from, to } | Act::Write { from, to, .. } | Act::Flood { from, to, .. }
                if !self.actor(from).knows(to) =>
            {
                self.look_up(from, to).await
            }
            _ => Ok(()),
        }
    }

    async fn act(&self, act: Act) -> Played {
        match act {
            Act::Greet { from, to } => self.greet(from, to).await.map(drop),
            Act::Write { from, to, bytes } => self.write(from, to, bytes).await,
            Act::Flood { from, to, lane, count, bytes } => {
                self.flood(from, to, lane, count, bytes).await
            }
            Act::LookUp { from, to } => self.look_up(from, to).await,
            Act::Collect { agent } => self.collect(agent).await,
            Act::Ask { agent } => self.ask(agent).await,
            Act::Revoke { owner, holder } => self.revoke(owner, holder).await,
            Act::Pay { from, to, amount } => self.pay(from, Some(to), amount).await,
            Act::Redeem { agent, amount } => self.pay(agent, None, amount).await,
            Act::Retry { agent } => {
                self.send_again(agent).await?;
                self.present_again(agent).await
            }
            Act::Review { from, to, rating } => self.review(from, to, rating).await,
            Act::Clear { debtor, creditor, amount } => self.clear(debtor, creditor, amount).await,
        }
    }

    /// Sends a request through the faults to `hub`, once.
    async fn call(&self, hub: HubId, request: Request) -> Result<Reply, hubcheck_client::Error> {
        let outcome = self.hubs[hub].exposed.send(request.once()).await;
        if let Ok(reply) = &outcome
            && reply.status() >= Reason::Internal.status()
            && !reply.is(Reason::HomeUnreachable)
            && !reply.is(Reason::MailboxFull)
        {
            let exchange = hubcheck_client::Error::Refused(reply.clone()).to_string();
            self.record(Event::Crashed { exchange });
        }
        outcome
    }

    fn begin_step(&self) {
        self.history.borrow_mut().steps.push(Vec::new());
    }

    fn record(&self, event: Event) {
        if let Some(step) = self.history.borrow_mut().steps.last_mut() {
            step.push(event);
        }
    }

    /// Whether each of `hubs` offers `action`. If not, notes what the run leaves out for that.
    fn able(&self, hubs: impl IntoIterator<Item = HubId>, action: ActionKind, what: &str) -> bool {
        let able = hubs.into_iter().all(|hub| self.hubs[hub].offers(action));
        if !able {
            let note = format!("{what}: pass --control with the action `{action}`");
            self.left_out.borrow_mut().insert(note);
        }
        able
    }

    /// The schedule has been validated, so each agent that it names exists.
    fn actor(&self, agent: AgentId) -> &Actor {
        &self.actors[&agent]
    }

    fn actor_mut(&mut self, agent: AgentId) -> &mut Actor {
        self.actors.get_mut(&agent).expect("a valid schedule gives each agent a home")
    }
}

impl From<hubcheck_client::Error> for Halt {
    fn from(error: hubcheck_client::Error) -> Self {
        Self(format!("a step without faults failed: {error}"))
    }
}

impl From<OperatorError> for Halt {
    fn from(error: OperatorError) -> Self {
        Self(format!("an operator action failed: {error}"))
    }
}
