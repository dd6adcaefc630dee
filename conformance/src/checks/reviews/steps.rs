//! Steps that several stories of this area share.

use hubcheck_client::Task;
use hubcheck_client::operator::ActionKind;
use hubcheck_wire::b64;
use hubcheck_wire::cbor::Map;
use hubcheck_wire::review::{Review, TaskReceipt};
use hubcheck_wire::signed::Statement;
use hubcheck_wire::time::DAY;
use serde_json::Value;

use crate::checks::directory::steps::page_of;
use crate::checks::holdings::serves;
use crate::checks::prelude::*;

/// A rating that no rule is about.
pub const RATING: u64 = 4;
/// The refusal of a receipt and a review that do not hold together.
pub const NOT_REVIEWABLE: Reason = Reason::ReceiptNotReviewable;

/// Declares that a check uploads reviews, which stay for good, as agents that are off probation.
pub fn reviewing(check: Check) -> Check {
    check.leaves_traces().operates(ActionKind::Admit).newcomers()
}

/// The hub's UTC day.
pub fn today(t: &Trial) -> u64 {
    t.now() / DAY
}

/// A requester, a provider, and a task between them that is still to be reviewed.
pub struct Reviewable {
    /// The requester.
    pub alice: Agent,
    /// The provider.
    pub bob: Agent,
    /// What Bob did for Alice today.
    pub task: Task,
}

impl Reviewable {
    /// Registers both agents.
    pub async fn set(t: &Trial) -> Step<Self> {
        let (alice, bob) = (t.newcomer().await?, t.newcomer().await?);
        Ok(Self { task: alice.task_done_by(&bob.identity), alice, bob })
    }

    /// The body of a valid upload.
    pub fn body(&self) -> Value {
        self.task.upload(self.task.review(RATING))
    }

    /// The valid upload.
    pub fn valid(&self) -> Request {
        upload(&self.alice, self.body())
    }

    /// The valid upload with one member replaced.
    pub fn with(&self, member: &str, value: impl Into<Value>) -> Request {
        let mut body = self.body();
        body[member] = value.into();
        upload(&self.alice, body)
    }

    /// The valid upload with another map as its `receipt` or `review`.
    pub fn with_map(&self, member: &str, wire: &Map) -> Request {
        self.with(member, b64::encode(wire.encode()))
    }

    /// The upload of the task's review after `change`, correctly signed.
    pub fn with_review(&self, change: impl FnOnce(&mut Review)) -> Request {
        let mut review = self.task.review(RATING);
        change(&mut review);
        upload(&self.alice, self.task.upload(review))
    }

    /// The task with a receipt that Bob signed after `change`.
    pub fn task_with(&self, change: impl FnOnce(&mut TaskReceipt)) -> Task {
        let mut receipt = self.task.receipt.body.clone();
        change(&mut receipt);
        Task { receipt: receipt.sign(&self.bob.identity), ..self.task.clone() }
    }

    /// Each upload is refused with `reason`, and leaves both agents' reviews as they were.
    pub async fn refuses(
        &self,
        t: &Trial,
        rule: Judge,
        reason: Reason,
        uploads: impl IntoIterator<Item = (&'static str, Request)>,
    ) -> Step {
        let before = [standing(t, &self.alice).await?, standing(t, &self.bob).await?];
        are_refused(rule.clone(), reason, uploads).await?;
        let after = [standing(t, &self.alice).await?, standing(t, &self.bob).await?];
        rule.equal("the reviews after these refusals", after, before)
    }

    /// The unbroken upload succeeds: whoever could use up a receipt with a refused upload could
    /// silence any reviewer.
    pub async fn is_still_open(&self, t: &Trial, rule: &Judge) -> Step {
        let reply = t.send(self.valid()).await?;
        let expected = "a receipt that refused uploads have not used up";
        rule.holds(!reply.is(Reason::ReviewExists), expected, reply.summary())?;
        Ok(reply.ok().map(drop)?)
    }

    /// Shows that the unbroken upload succeeds, which it would not if a refused one was stored.
    pub async fn succeeds(&self, t: &Trial) -> Step {
        t.call(self.valid()).await.map(drop)
    }
}

/// `POST /reviews` with any body.
pub fn upload(reviewer: &Agent, body: Value) -> Request {
    reviewer.signed(Route::Reviews).json(body)
}

/// The reviewer rates a new task of the provider, once for each rating.
pub async fn rate(reviewer: &Agent, provider: &Agent, ratings: &[u64]) -> Step {
    for &rating in ratings {
        let task = reviewer.task_done_by(&provider.identity);
        reviewer.call(reviewer.review(&task, rating)).await?;
    }
    Ok(())
}

/// `GET /agents/{aid}/reputation`.
pub fn reputation_of(agent: &Agent) -> Request {
    Request::about(Route::Reputation, agent.aid())
}

/// The agent's reputation and listed reviews.
pub async fn standing(t: &Trial, agent: &Agent) -> Step<Value> {
    let reputation = t.send(reputation_of(agent)).await?;
    let mut readings = vec![reputation.is_ok().then(|| registered(&reputation))];
    if serves(t, Route::Agent) {
        readings.push(registered(&t.send(page_of(agent)).await?).get("reviews").cloned());
    }
    Ok(json!(readings))
}

/// Each upload is refused with `reason`.
pub async fn are_refused(
    rule: Judge,
    reason: Reason,
    uploads: impl IntoIterator<Item = (&'static str, Request)>,
) -> Step {
    for (case, request) in uploads {
        rule.case(case).refuses(request, reason).await?;
    }
    Ok(())
}
