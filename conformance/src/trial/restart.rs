//! Stopping the hub in the middle of a story.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures_util::future::{join, join_all};
use hubcheck_client::operator::{Action, OperatorError};
use hubcheck_client::{Observer, Reply, Request, StartingPlace};
use hubcheck_wire::kel::Kel;
use hubcheck_wire::registry::{Reason, Route};
use hubcheck_wire::time::SECOND;
use tokio::sync::Notify;

use super::{Journal, Step, Stop, Trial};

/// The hub comes back, and is the same hub.
pub(crate) const COMES_BACK: &str = "LIFE-01.a";
/// What it knew, it still knows.
pub(crate) const REMEMBERS: &str = "LIFE-01.b";

/// When a hub is killed, while requests set out one after another.
#[derive(Clone, Copy)]
pub(crate) struct CrashMoment {
    /// From one request to the next.
    pub gap: Duration,
    /// Whether `delay` counts from the first answer, or from the first request.
    pub after_an_answer: bool,
    pub delay: Duration,
}

/// A hub that is going down owes no answer, so the journal sees no loss and no 5xx.
struct UnlessCutOff(Arc<Journal>);

impl Observer for UnlessCutOff {
    fn observe(&self, reply: &Reply) {
        if is_an_answer(reply) {
            self.0.observe(reply);
        }
    }

    fn number(&self, request: &Request) -> u32 {
        self.0.number(request)
    }
}

impl Trial {
    /// Has the hub killed and started again; see [`crate::Check::restarts`].
    pub async fn kill_and_restart(&self) -> Step {
        self.interrupt(Action::Restart { crash: true }, "the hub is killed, and starts again").await
    }

    /// Like [`Trial::kill_and_restart`], with time for the hub to shut down.
    pub async fn stop_and_restart(&self) -> Step {
        self.interrupt(Action::Restart { crash: false }, "the hub is stopped, and starts again")
            .await
    }

    /// Has the hub stopped, and started with a new key.
    pub async fn rotate_hub_key(&self) -> Step {
        self.interrupt(Action::RotateKey, "the hub is stopped, and starts with a new key").await
    }

    /// Sends each request once, and has the hub killed meanwhile. Returns the answers that came.
    pub(crate) async fn kill_amid(
        &self,
        requests: Vec<Request>,
        moment: CrashMoment,
    ) -> Step<Vec<Option<Reply>>> {
        let hub =
            self.at_a_new_address().observed_by(Arc::new(UnlessCutOff(self.0.journal.clone())));
        let answered = Notify::new();
        let send = async |request, turn| {
            pause(moment.gap * turn).await;
            let reply = hub.send(request).await;
            answered.notify_one();
            reply.ok().filter(is_an_answer)
        };
        // Each is a race of one: signed now and in this order, and never sent again.
        let alone = |request: Request| StartingPlace::for_racers(1).fold(request, Request::racing);
        let sending: Vec<_> =
            requests.into_iter().map(alone).zip(0..).map(|(it, turn)| send(it, turn)).collect();
        let killing = async {
            if moment.after_an_answer {
                answered.notified().await;
            }
            pause(moment.delay).await;
            self.kill_and_restart().await
        };
        let (replies, restart) = join(join_all(sending), killing).await;
        restart.map(|()| replies)
    }

    /// A story sets nothing up after a restart that it has not set up before. So if that is refused,
    /// the hub has forgotten something.
    pub(crate) fn blame_restart(&self, ending: Step) -> Step {
        match ending {
            Err(Stop::Prerequisite(_, reply)) if self.0.has_restarted.load(Ordering::Relaxed) => {
                let expected = "after a restart, the answer that the same step got before it";
                self.rule(REMEMBERS).on(&reply).holds(false, expected, reply.summary())
            }
            ending => ending,
        }
    }

    async fn interrupt(&self, action: Action, story: &str) -> Step {
        self.tell(story);
        let broken =
            |expected, actual: String| self.rule(COMES_BACK).holds(false, expected, actual);
        match self.perform(action).await {
            Err(OperatorError::NotStarted { cause, .. }) => {
                return broken("a hub that starts again", cause);
            }
            outcome => outcome?,
        }
        self.0.has_restarted.store(true, Ordering::Relaxed);
        // A peer is not told the time at which the hub has started (AUTH-30).
        for peer in self.0.cast.peers() {
            peer.signer(self.hub()).stay_above(self.now() + SECOND);
        }
        let identity = self.call(Request::to(Route::HubIdentity)).await?;
        if identity["aid"] != self.hub().aid() {
            return broken("the same hub after a restart", "one with another AID".to_owned());
        }
        if let Ok(kel) = Kel::decode_for(self.hub().aid(), &identity.binary("/kel")?) {
            self.0.journal.follow_hub(kel.clone());
            self.0.survey.lock().kel = Some(kel);
        }
        Ok(())
    }
}

fn is_an_answer(reply: &Reply) -> bool {
    reply.status() < Reason::Internal.status()
}

/// A request takes less time than the runtime's timer can tell.
async fn pause(time: Duration) {
    if !time.is_zero() {
        let _slept = tokio::task::spawn_blocking(move || std::thread::sleep(time)).await;
    }
}
