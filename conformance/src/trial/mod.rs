//! What a check's story has at hand: the hub, agents, the operator, and rules to cite.

mod cast;
mod evidence;
mod journal;
mod judge;
mod losses;
mod restart;
mod stop;
mod story;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use futures_util::future::join_all;
use hubcheck_client::operator::{Action, ActionKind, OperatorError};
use hubcheck_client::{
    Connection, Entropy, Error, Observer, Reply, Request, StartingPlace, TransportError,
};
use hubcheck_wire::kel::Kel;
use hubcheck_wire::registry::{Limit, Limits};
use parking_lot::Mutex;

pub(crate) use self::cast::Cast;
pub use self::cast::Lease;
pub(crate) use self::journal::{Conclusion, Journal, address_bucket};
pub(crate) use self::judge::is_granted;
pub use self::judge::{Answer, Judge};
pub(crate) use self::losses::Loss;
pub(crate) use self::restart::{COMES_BACK, CrashMoment, REMEMBERS};
pub use self::stop::{Step, Stop};
use self::story::Story;
use crate::Options;
use crate::preflight::Survey;

const OVERSIZED_ATTEMPTS: u32 = 3;
const RETRY_INTERVAL: Duration = Duration::from_millis(50);

/// One run of one check. Cheap to clone.
#[derive(Clone)]
pub struct Trial(Arc<Parts>);

struct Parts {
    hub: Connection,
    survey: Mutex<Survey>,
    journal: Arc<Journal>,
    entropy: Entropy,
    cast: Cast,
    story: Mutex<Story>,
    has_restarted: AtomicBool,
}

/// Shows the journal every exchange but a 404.
struct UnlessMissing(Arc<Journal>);

impl Observer for UnlessMissing {
    fn observe(&self, reply: &Reply) {
        if reply.status() != http::StatusCode::NOT_FOUND {
            self.0.observe(reply);
        }
    }

    fn number(&self, request: &Request) -> u32 {
        self.0.number(request)
    }

    fn miss(&self, request: &Request, cause: &TransportError, given_up: Option<u32>) {
        self.0.miss(request, cause, given_up);
    }
}

impl Trial {
    pub(crate) fn new(survey: Survey, journal: Arc<Journal>, entropy: Entropy, cast: Cast) -> Self {
        let hub = cast.addresses.next_for(&survey.hub).observed_by(journal.clone());
        let (survey, (story, has_restarted)) = (Mutex::new(survey), Default::default());
        Self(Arc::new(Parts { hub, survey, journal, entropy, cast, story, has_restarted }))
    }

    /// Cites a rule, for the assertion that follows.
    pub fn rule(&self, id: &'static str) -> Judge {
        Judge::new(self.clone(), id)
    }

    /// The hub. Every exchange through it is held to the universal rules.
    pub fn hub(&self) -> &Connection {
        &self.0.hub
    }

    /// The hub's own key history.
    pub fn hub_kel(&self) -> Step<Kel> {
        let kel = self.0.survey.lock().kel.clone();
        kel.ok_or_else(|| Stop::blocked("the key history of GET /hub/identity does not replay"))
    }

    /// The hub's time.
    pub fn now(&self) -> u64 {
        self.hub().clock().now_ms()
    }

    /// One of the hub's limits, as declared or set.
    pub fn limit(&self, limit: Limit) -> u64 {
        self.0.survey.lock().limits.get(limit)
    }

    /// Whether the target states this limit. Otherwise [`Trial::limit`] is only upstream's default.
    pub fn declares(&self, limit: Limit) -> bool {
        let survey = self.0.survey.lock();
        survey.adjusts(limit) || survey.limits.get(limit) != Limits::default().get(limit)
    }

    /// Whether the operator offers `action`, for a story that can do without it.
    pub fn offers(&self, action: ActionKind) -> bool {
        self.0.survey.lock().offers(action)
    }

    /// Whether the hub takes the client address from `X-Real-IP`, so that the check has its own.
    pub fn has_own_address(&self) -> bool {
        self.0.cast.addresses.are_separate()
    }

    /// The check's own randomness.
    pub fn entropy(&self) -> &Entropy {
        &self.0.entropy
    }

    /// Sends a request, whatever comes back.
    pub async fn send(&self, request: Request) -> Step<Reply> {
        Ok(self.hub().send(request).await?)
    }

    /// Sends a request that sets the scene. Anything but a 200 blocks the check.
    pub async fn call(&self, request: Request) -> Step<Reply> {
        Ok(self.send(request).await?.ok()?)
    }

    /// Reads something that need not be there. The form of a 404 is left to the route's own checks.
    pub async fn look_up(&self, request: Request) -> Step<Reply> {
        let observer = Arc::new(UnlessMissing(self.0.journal.clone()));
        Ok(self.hub().clone().observed_by(observer).send(request).await?)
    }

    /// Sends a body that the hub should refuse unread. It may then close the connection before its
    /// answer can be read, which is neither a refusal nor a fault.
    pub async fn send_oversized(&self, request: Request) -> Step<Reply> {
        for _ in 0..OVERSIZED_ATTEMPTS {
            match self.hub().send(request.clone()).await {
                Err(Error::NoAnswer { cause, .. }) if cause.is_quick_loss() => {}
                outcome => return Ok(outcome?),
            }
        }
        Err(Stop::skipped("the hub closed the connection during an oversized upload, unanswered"))
    }

    /// Sends for a story that rations itself by the hub's real limits, and so is not held to the
    /// costs that it declares. If it `from_new_addresses`, the request comes from an unused address.
    pub(crate) async fn send_rationed(
        &self,
        request: Request,
        from_new_addresses: bool,
    ) -> Result<Reply, Error> {
        let reply = if from_new_addresses {
            self.at_a_new_address().send(request).await?
        } else {
            self.hub().send(request).await?
        };
        if let Some(bucket) =
            reply.request().route().and_then(|it| address_bucket(it, reply.reason()))
        {
            self.0.journal.excuse(bucket);
        }
        Ok(reply)
    }

    /// Sends requests with bodies so that they arrive together, each on its own connection and only
    /// once. They are signed beforehand, in the order in which they are let go.
    pub async fn race(&self, requests: Vec<Request>) -> Step<Vec<Reply>> {
        let sending = at_the_start(requests, Duration::ZERO).map(|request| self.send(request));
        join_all(sending.collect::<Vec<_>>()).await.into_iter().collect()
    }

    /// [`Trial::race`] by [`Trial::send_rationed`], with so much time between two requests.
    pub(crate) async fn race_rationed(
        &self,
        requests: Vec<Request>,
        headway: Duration,
        from_new_addresses: bool,
    ) -> Step<Vec<Reply>> {
        let sending =
            at_the_start(requests, headway).map(|it| self.send_rationed(it, from_new_addresses));
        Ok(join_all(sending.collect::<Vec<_>>()).await.into_iter().collect::<Result<_, _>>()?)
    }

    /// Adds a line to the story that the report tells if the check fails.
    pub fn tell(&self, line: impl Into<String>) {
        self.0.story.lock().add(line.into());
    }

    /// Drops what has been told so far.
    pub(crate) fn begin_story(&self) {
        *self.0.story.lock() = Story::default();
    }

    pub(crate) fn story(&self) -> Vec<String> {
        self.0.story.lock().lines()
    }

    /// Whether the story has needed a route that the hub lacks.
    pub(crate) fn is_held_back(&self) -> bool {
        self.0.journal.is_held_back()
    }

    /// The settings of the run.
    pub(crate) fn options(&self) -> &Options {
        &self.0.journal.options
    }

    /// Asks the operator for an action that the check declares.
    pub async fn operate(&self, action: Action) -> Step {
        Ok(self.perform(action).await?)
    }

    async fn perform(&self, action: Action) -> Result<(), OperatorError> {
        let operator = self.0.survey.lock().operator.clone();
        if matches!(action, Action::FailNext) {
            self.0.journal.expect_internal();
        }
        let outcome = operator.ok_or(OperatorError::Unsupported)?.perform(action).await;
        if matches!(outcome, Err(OperatorError::Lost(_))) {
            self.0.journal.note_loss();
        }
        self.0.survey.lock().note(outcome?);
        Ok(())
    }

    /// The hub, from an address whose buckets are full if the hub tells addresses apart.
    fn at_a_new_address(&self) -> Connection {
        let hub = self.0.survey.lock().hub.clone();
        self.0.cast.addresses.next_for(&hub).observed_by(self.0.journal.clone())
    }

    /// The end of the hub's log, if the runner started it.
    pub(crate) fn hub_log(&self) -> Option<String> {
        self.0.survey.lock().operator.as_ref()?.log()
    }

    /// Moves the hub's clock ahead.
    pub async fn advance(&self, ms: u64) -> Step {
        self.operate(Action::AdvanceClock { ms }).await
    }

    /// Moves the hub's clock ahead to `time`, unless it is past that.
    pub async fn advance_to(&self, time: u64) -> Step {
        self.advance(time.saturating_sub(self.now())).await
    }

    /// Sends a request again and again, until its reply `settles` the matter or time is up, and
    /// returns the last reply.
    pub async fn send_until(
        &self,
        patience: Duration,
        request: Request,
        settles: impl Fn(&Reply) -> bool,
    ) -> Step<Reply> {
        let deadline = tokio::time::Instant::now() + patience;
        let mut interval = RETRY_INTERVAL;
        loop {
            let reply = self.send(request.clone()).await?;
            let now = tokio::time::Instant::now();
            if settles(&reply) || now >= deadline {
                return Ok(reply);
            }
            tokio::time::sleep_until(deadline.min(now + interval)).await;
            interval *= 2;
        }
    }
}

fn at_the_start(requests: Vec<Request>, headway: Duration) -> impl Iterator<Item = Request> {
    let places = StartingPlace::for_racers(requests.len()).map(move |it| it.with_headway(headway));
    requests.into_iter().zip(places).map(|(request, place)| request.racing(place))
}
