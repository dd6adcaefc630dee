//! What a check proves, needs and disturbs.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use hubcheck_client::operator::{ActionKind, Admission};
use hubcheck_reports::{CheckResult, Level, Outcome};
use hubcheck_wire::registry::{Bucket, Limit, Route};

use crate::checks::exploring::Cell;
use crate::{Area, Rule, Step, Trial};

/// Proof-of-work bits for checks that are about something else.
const EASY_PROOF_BITS: u64 = 8;

/// A story about a hub, with everything the scheduler must know to place it.
#[derive(Clone)]
pub struct Check {
    /// Stable and path-like, beginning with the area: `relay/send/duplicate-keeps-rid`.
    pub id: String,
    /// The ids of the rules that it proves, the main one first.
    pub rules: Vec<&'static str>,
    pub(crate) needs: Needs,
    /// Set if the check is a cell of the table, which can be shrunk and saved.
    pub(crate) cell: Option<Cell>,
    pub(crate) story: Arc<dyn Fn(Trial) -> BoxFuture<'static, Step> + Send + Sync>,
}

/// Each field is set by the method of [`Check`] that documents it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Needs {
    pub agents: u32,
    pub doomed_agents: u32,
    pub deactivates: bool,
    pub newcomers: bool,
    pub costs: BTreeMap<Bucket, u64>,
    pub takes_leftovers: bool,
    pub drains_address: bool,
    pub leaves_traces: bool,
    pub own_hub: bool,
    /// See [`Check::restarts`].
    pub runs_alone: bool,
    pub actions: BTreeSet<ActionKind>,
    pub frozen_clock: bool,
    pub admission: Option<Admission>,
    pub limits: BTreeMap<Limit, u64>,
    pub preferred_limits: BTreeMap<Limit, u64>,
    pub peers: usize,
    pub routes: BTreeSet<Route>,
    pub slow: bool,
    pub without_deadline: bool,
}

impl Check {
    /// A check that needs nothing but a URL and changes nothing.
    pub fn new<F>(id: impl Into<String>, story: impl Fn(Trial) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Step> + Send + 'static,
    {
        let story = Arc::new(move |trial| story(trial).boxed());
        Self { id: id.into(), rules: Vec::new(), needs: Needs::default(), cell: None, story }
    }

    /// The rules that the story cites.
    pub fn proves(mut self, rules: &[&'static str]) -> Self {
        self.rules.extend(rules);
        self
    }

    /// The rules that the rows of a table cite, each once.
    pub fn proves_each(mut self, rules: impl IntoIterator<Item = &'static str>) -> Self {
        for rule in rules {
            if !self.rules.contains(&rule) {
                self.rules.push(rule);
            }
        }
        self
    }

    /// Takes this many of [`Trial::agent`], and leaves each fit for the next check.
    pub fn agents(self, count: u32) -> Self {
        self.needing(|needs| needs.agents = count)
    }

    /// Takes this many of [`Trial::doomed_agent`].
    pub fn doomed_agents(self, count: u32) -> Self {
        self.needing(|needs| needs.doomed_agents = count)
    }

    /// Ends a doomed agent's AID for good, so it never gets one that an operator admitted by hand.
    pub fn deactivates(self) -> Self {
        self.needing(|needs| needs.deactivates = true)
    }

    /// Takes any number of [`Trial::newcomer`] and [`Trial::applicant`].
    pub fn newcomers(self) -> Self {
        self.needing(|needs| needs.newcomers = true)
    }

    /// Spends up to `tokens` from a bucket that everyone at the runner's address shares. Above half
    /// the bucket's size, the check runs only where it has an address of its own.
    pub fn costs(mut self, bucket: Bucket, tokens: u64) -> Self {
        self.needs.costs.insert(bucket, tokens);
        self
    }

    /// Takes only the tokens that every other check has left over.
    pub fn takes_leftovers(self) -> Self {
        self.needing(|needs| needs.takes_leftovers = true)
    }

    /// Empties a bucket or a quota of the client address.
    pub fn drains_address(self) -> Self {
        self.needing(|needs| needs.drains_address = true)
    }

    /// Leaves something behind, or loads the hub, so it runs only on a disposable one.
    pub fn leaves_traces(self) -> Self {
        self.needing(|needs| needs.leaves_traces = true)
    }

    /// Needs an empty hub that nothing else touches meanwhile.
    pub fn own_hub(self) -> Self {
        self.needing(|needs| needs.own_hub = true)
    }

    /// Performs an operator action. One that affects the whole hub brings a hub of its own.
    pub fn operates(mut self, action: ActionKind) -> Self {
        use ActionKind::{Admit, Grant, Restart, RevokeAdmission, RotateKey, SetQuota};
        match action {
            Admit | Grant | RevokeAdmission | SetQuota => {}
            Restart | RotateKey => self.needs.runs_alone = true,
            _ => self.needs.own_hub = true,
        }
        self.needs.actions.insert(action);
        self
    }

    /// Has the hub stopped and started again: one of its own, or else the shared one once every
    /// other check is done.
    pub fn restarts(self) -> Self {
        self.operates(ActionKind::Restart)
    }

    /// Runs on a hub of its own whose time moves only by [`Trial::advance`].
    pub fn frozen_clock(self) -> Self {
        let check = self.operates(ActionKind::SetClock).operates(ActionKind::AdvanceClock);
        check.needing(|needs| needs.frozen_clock = true)
    }

    /// Runs on a hub of its own that lists this many played peers; see [`Trial::peer`].
    pub fn peers(self, count: usize) -> Self {
        self.operates(ActionKind::AddPeer).needing(|needs| needs.peers = count)
    }

    /// Needs a hub in this admission mode.
    pub fn admission(self, mode: Admission) -> Self {
        self.needing(|needs| needs.admission = Some(mode))
    }

    /// Registers strangers by proof of work, which is made easy where the target allows.
    pub fn proves_work(self) -> Self {
        self.admission(Admission::Open).newcomers().prefers(Limit::PowBits, EASY_PROOF_BITS)
    }

    /// Needs a hub of its own with this limit.
    pub fn sets(mut self, limit: Limit, value: u64) -> Self {
        self.needs.limits.insert(limit, value);
        self.own_hub()
    }

    /// Like [`Check::sets`] where the target can set the limit; elsewhere the check runs with the
    /// limit that the hub has.
    pub fn prefers(mut self, limit: Limit, value: u64) -> Self {
        self.needs.preferred_limits.insert(limit, value);
        self
    }

    /// Does not even start on a hub that lacks `route`.
    pub(crate) fn calls(mut self, route: Route) -> Self {
        self.needs.routes.insert(route);
        self
    }

    /// Takes many seconds or much memory, so it runs only with `--slow`.
    pub fn slow(self) -> Self {
        self.needing(|needs| needs.slow = true)
    }

    /// Runs for as long as the user has asked, so the scheduler does not cut it off.
    pub(crate) fn without_deadline(self) -> Self {
        self.needing(|needs| needs.without_deadline = true)
    }

    /// The same story against the limits that the hub has, for `--slow`.
    pub fn at_full_size(&self) -> Self {
        let mut twin = Self { id: format!("{}-at-full-size", self.id), ..self.clone() };
        twin.needs.limits.clear();
        twin.needs.preferred_limits.clear();
        twin.needs.own_hub = twin.needs.frozen_clock || twin.needs.peers > 0;
        twin.leaves_traces().slow()
    }

    /// The area that the id begins with.
    pub fn area(&self) -> Option<Area> {
        Area::named(self.id.split('/').next()?)
    }

    /// `must` if any of its rules is.
    pub fn level(&self) -> Level {
        let must = self.catalogued_rules().any(|rule| rule.level() == Level::Must);
        if must { Level::Must } else { Level::Should }
    }

    /// The sentence of its main rule.
    pub fn title(&self) -> &'static str {
        self.catalogued_rules().next().map_or("", |rule| &rule.text)
    }

    /// Whether it runs only with `--slow`.
    pub fn is_slow(&self) -> bool {
        self.needs.slow
    }

    /// A result with no findings or exchanges.
    pub(crate) fn result(&self, outcome: Outcome, message: Option<String>) -> CheckResult {
        let bare = CheckResult::new(&self.id, self.title(), &self.rules, self.level(), outcome);
        CheckResult { message, ..bare }
    }

    pub(crate) fn catalogued_rules(&self) -> impl Iterator<Item = &'static Rule> {
        self.rules.iter().filter_map(|id| Rule::find(id))
    }

    fn needing(mut self, change: impl FnOnce(&mut Needs)) -> Self {
        change(&mut self.needs);
        self
    }
}

impl Needs {
    /// How many agents the check takes from a pool.
    pub fn pooled_agents(&self) -> u32 {
        self.agents + self.doomed_agents
    }

    /// Whether the check stores anything at the hub.
    pub fn writes(&self) -> bool {
        self.pooled_agents() > 0 || self.needs_disposable_hub()
    }

    /// Whether the check may harm a hub that people rely on.
    pub fn needs_disposable_hub(&self) -> bool {
        let operates = self.own_hub || !self.actions.is_empty();
        self.newcomers || self.drains_address || self.leaves_traces || operates
    }
}
