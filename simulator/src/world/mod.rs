//! Playing a schedule: a set-up, a stormy phase, and a calm one in which everything must converge.

mod actor;
mod acts;
mod audit;
mod calm;
mod changes;
mod keys;
mod lookup;
mod mail;
mod membership;
mod money;
mod post;
mod restarts;
mod story;
mod traffic;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::sync::Arc;

use hubcheck_client::operator::{ActionKind, OperatorError};
use hubcheck_client::{Entropy, Reply};

use self::actor::Actor;
use self::audit::Touched;
pub(crate) use self::restarts::Restarts;
pub(crate) use self::story::Story;
pub(crate) use self::traffic::{Traffic, TrafficCounter};
use crate::fleet::{Fleet, Intake, Member};
use crate::history::{Event, History, LetterId};
use crate::network::Network;
use crate::schedule::{AgentId, HubId, Schedule, Step};

/// More pages than a full default mailbox or a bucket has.
const MOST_PAGES: usize = 64;

/// A fault-free step failed, so the run cannot go on. That is no verdict on the hub.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Halt(pub String);

type Played<T = ()> = Result<T, Halt>;

/// How a schedule is played.
#[derive(Clone, Copy)]
pub(crate) struct Manner {
    /// Makes other identities for a live hub, which remembers earlier ones.
    pub nonce: u64,
    pub with_story: bool,
    pub restarts: Restarts,
}

/// Everything that came of playing a schedule.
pub(crate) struct Recording {
    pub history: History,
    pub traffic: Traffic,
    pub faults: BTreeMap<&'static str, u64>,
    pub left_out: BTreeSet<String>,
    pub story: Option<Story>,
    /// The user's hubs.
    pub live: Vec<LiveTrace>,
    pub halt: Option<Halt>,
}

/// What is left of a live hub after the run.
pub(crate) struct LiveTrace {
    pub url: String,
    pub log: Option<String>,
}

struct World {
    hubs: Vec<Member>,
    network: Arc<Network>,
    actors: BTreeMap<AgentId, Actor>,
    entropy: Entropy,
    restarts: Restarts,
    history: RefCell<History>,
    story: Option<RefCell<Story>>,
    /// Letters by the hash of their bytes.
    fingerprints: RefCell<BTreeMap<[u8; 32], LetterId>>,
    touched: RefCell<Touched>,
    left_out: RefCell<BTreeSet<String>>,
    /// The hubs that may have put something on their streams since the last jump.
    news: RefCell<BTreeSet<HubId>>,
    /// How far each hub's clock has been set ahead of the others.
    skews: Vec<u64>,
    /// The narrowest bucket that each hub is known to serve. Its agents share this, or each of
    /// them would first read the whole directory.
    bucket_bits: Vec<Cell<u64>>,
    /// How many steps of the schedule have begun.
    scheduled: usize,
    is_calm: bool,
    /// Whether a call of the present step may be refused although a copy of it did the work.
    refusals_are_doubtful: bool,
    /// The agents whose keys the present step may change.
    rekeying: BTreeSet<AgentId>,
}

pub(crate) async fn play(
    schedule: &Schedule,
    fleet: &Fleet,
    Manner { nonce, with_story, restarts }: Manner,
    interruption: impl Future<Output = ()>,
) -> Recording {
    let counter = TrafficCounter::default();
    let live_hubs = fleet.places(schedule.hubs).count();
    let judged_hubs = fleet.judged(schedule.hubs);
    let mut world = World {
        hubs: Vec::new(),
        network: Network::new(live_hubs > 0, with_story),
        actors: BTreeMap::new(),
        entropy: Entropy::derived_from(&[&schedule.seed.to_be_bytes(), &nonce.to_be_bytes()]),
        restarts,
        history: RefCell::new(History { judged_hubs, ..History::default() }),
        story: with_story.then(RefCell::default),
        fingerprints: RefCell::default(),
        touched: RefCell::default(),
        left_out: RefCell::default(),
        news: RefCell::default(),
        skews: vec![0; schedule.hubs],
        bucket_bits: vec![Cell::new(0); schedule.hubs],
        scheduled: 0,
        is_calm: false,
        refusals_are_doubtful: false,
        rekeying: BTreeSet::new(),
    };
    world.begin_step("the agents register");
    let phases = async {
        world.left_out = Intake::shortfalls(&fleet.intakes(schedule.hubs).await?).into();
        world.hubs = fleet.launch(schedule, &world.network, &counter).await?;
        world.populate(schedule).await?;
        for step in &schedule.steps {
            world.scheduled += 1;
            world.step(step).await?;
        }
        world.calm().await
    };
    let outcome = tokio::select! {
        biased;
        outcome = phases => outcome,
        () = interruption => Err(Halt("interrupted".to_owned())),
    };
    world.end_scene();
    world.dismiss().await;
    let mut history = world.history.into_inner();
    if let (Err(_), Some(unaudited)) = (&outcome, history.steps.last_mut()) {
        unaudited.events.retain(|(_, event)| event.stands_alone());
    }
    let trace = |Member { target, .. }: &Member| LiveTrace {
        url: target.url.clone(),
        log: target.operator.as_ref().and_then(|operator| operator.log()),
    };
    Recording {
        history,
        traffic: counter.take(),
        faults: world.network.faults(),
        left_out: world.left_out.into_inner(),
        story: world.story.map(RefCell::into_inner),
        live: world.hubs.iter().take(live_hubs).map(trace).collect(),
        halt: outcome.err(),
    }
}

impl World {
    async fn step(&mut self, step: &Step) -> Played {
        self.begin_step(step);
        match *step {
            Step::Acts { ref acts, ref agent_faults, ref hub_faults, crash } => {
                self.race(acts, agent_faults, hub_faults, crash).await?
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
            Step::Restart { hub, crash } => self.restart(hub, crash).await?,
        }
        self.network.settle().await;
        self.audit().await
    }

    fn begin_step(&self, text: impl Display) {
        let mut history = self.history.borrow_mut();
        let is_scheduled = history.steps.last().is_some_and(|it| it.scheduled < self.scheduled);
        history.begin_step(self.scheduled);
        self.end_scene();
        if let Some(story) = &self.story {
            story.borrow_mut().open_scene(text.to_string(), is_scheduled);
        }
    }

    fn end_scene(&self) {
        if let Some(story) = &self.story {
            story.borrow_mut().add_legs(self.network.take_legs());
        }
    }

    fn record(&self, event: Event) {
        self.record_from(None, event);
    }

    /// Records an event that `reply` has shown.
    fn record_from(&self, reply: Option<&Reply>, event: Event) {
        let origin = self.history.borrow_mut().record(event);
        if let Some((story, reply)) = self.story.as_ref().zip(reply) {
            story.borrow_mut().keep(origin, reply);
        }
    }

    /// Whether each of `hubs` offers `action`. If not, notes what the run leaves out for that.
    fn able(&self, hubs: impl IntoIterator<Item = HubId>, action: ActionKind, what: &str) -> bool {
        let able = hubs.into_iter().all(|hub| self.hubs[hub].offers(action));
        if !able {
            self.leave_out(format!(
                "{what}: that needs disposable hubs with the action `{action}`"
            ));
        }
        able
    }

    fn leave_out(&self, note: impl Into<String>) {
        self.left_out.borrow_mut().insert(note.into());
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
