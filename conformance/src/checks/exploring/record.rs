//! Sending the changes of an offer, and judging what became of them.

use hubcheck_client::Reply;

use super::effects::Reading;
use super::{CREDENTIALS, CREDIT, MAIL, Offer, Operation, is_acceptance};
use crate::checks::prelude::*;

/// An offer, with the answers that each of its changes has had.
pub(super) struct Record {
    t: Trial,
    operation: Operation,
    pub offer: Offer,
    answers: Vec<Vec<Reply>>,
}

/// A request of a race, and the change that it asks for, if any.
pub(super) type Racer = (Option<usize>, Request);

impl Record {
    pub async fn open(t: &Trial, operation: Operation, owner: &Agent, count: usize) -> Step<Self> {
        let mut offer = (operation.offer)(t, owner, count).await?;
        if has_scarce_tokens(t) {
            for change in offer.changes.iter_mut().filter(|change| change.ways.len() > 1) {
                change.ways.retain(|way| way.route() != Some(Route::Register));
            }
        }
        let answers = vec![Vec::new(); offer.changes.len()];
        Ok(Self { t: t.clone(), operation, offer, answers })
    }

    /// A racer for `change`, by the way that is next after `turn` others.
    pub fn racer(&self, change: usize, turn: usize) -> Racer {
        let ways = &self.offer.changes[change].ways;
        (Some(change), ways[turn % ways.len()].clone())
    }

    /// Sends one request, and waits for its answer.
    pub async fn send(&mut self, (change, request): Racer) -> Step<Reply> {
        let reply = self.t.send_rationed(request, !self.operation.is_one_off).await?;
        if let Some(change) = change {
            self.answers[change].push(reply.clone());
        }
        Ok(reply)
    }

    /// Sends the requests so that they arrive together, and returns the answers in their order.
    pub async fn race(&mut self, racers: Vec<Racer>) -> Step<Vec<Reply>> {
        let (changes, requests): (Vec<_>, Vec<_>) = racers.into_iter().unzip();
        let replies = self.t.race_rationed(requests, !self.operation.is_one_off).await?;
        for (change, reply) in changes.into_iter().zip(&replies) {
            if let Some(change) = change {
                self.answers[change].push(reply.clone());
            }
        }
        Ok(replies)
    }

    /// Sends, one by one, each change that the hub has not yet taken or turned down for good.
    pub async fn complete(&mut self) -> Step {
        for change in 0..self.answers.len() {
            let has_room = self.accepted().count() < self.offer.places;
            let is_open = self.answers[change].iter().all(|it| has_room || is_overtaken(it));
            if is_open && !self.is_accepted(change) {
                // A bucket that is the limit under test must not be waited for.
                let (change, request) = self.racer(change, 0);
                self.send((change, if has_room { request } else { request.once() })).await?;
            }
        }
        Ok(())
    }

    /// Completes the offer, and holds the effects to the answers and to the number of places.
    pub async fn settle(&mut self, owner: &mut Agent, story: &str) -> Step<Reading> {
        self.complete().await?;
        let reading = self.read(owner).await?;
        self.judge(&reading, story)?;
        if self.accepted().count() < self.offer.fewest {
            self.judge_shortfall(story)?;
        }
        Ok(reading)
    }

    pub async fn read(&mut self, owner: &mut Agent) -> Step<Reading> {
        self.offer.effects.read(&self.t, owner, &self.answers).await
    }

    /// Each accepted change has had its effect once, no other has had any, and there was room.
    pub fn judge(&self, reading: &Reading, story: &str) -> Step {
        let (rule, places) = (self.rule(story), self.offer.places);
        let accepted: Vec<_> = self.accepted().collect();
        let last = accepted.last().and_then(|&change| self.evidence(change));
        let rule_on = |reply: Option<&Reply>| reply.map_or(rule.clone(), |reply| rule.on(reply));
        let (expected, actual) = (format!("at most {places} accepted"), accepted.len());
        rule_on(last).holds(actual <= places, expected, format_args!("{actual} accepted"))?;
        for (change, &times) in reading.times.iter().enumerate() {
            let (due, expected) = match self.is_accepted(change) {
                true => (1, "an accepted request takes effect once"),
                false => (0, "a refused request has no effect"),
            };
            let actual = format!("it took effect {times} times");
            rule_on(self.evidence(change)).holds(times == due, expected, actual)?;
        }
        let stray = format!("{} credits that no answer explains", reading.stray_credits);
        rule_on(last).holds(reading.stray_credits == 0, "balances that follow the answers", stray)
    }

    /// The promise of the operation, for this story.
    pub fn rule(&self, story: &str) -> Judge {
        self.t.rule(self.operation.rule).case(format!("{}, {story}", self.operation.name))
    }

    /// Only `history` and `limits` oblige a hub to take a request. Other checks judge the rest.
    fn judge_shortfall(&self, story: &str) -> Step {
        let refused = (0..self.answers.len()).filter(|&change| !self.is_accepted(change));
        let Some(refusal) = refused.filter_map(|change| self.evidence(change)).next_back() else {
            return Ok(());
        };
        let is_about_a_limit = self.operation.rule == super::LIMITS;
        if let Some(excuse) = Stop::excusing(refusal).filter(|_| !is_about_a_limit) {
            return Err(excuse);
        }
        if [MAIL, CREDIT, CREDENTIALS].contains(&self.operation.rule) {
            refusal.clone().ok()?;
            return Err(refusal.lacks("taking a valid request").into());
        }
        let expected = format!("{} accepted", self.offer.fewest);
        let actual = format!("{} accepted, and {}", self.accepted().count(), refusal.summary());
        self.rule(story).on(refusal).holds(false, expected, actual)
    }

    fn accepted(&self) -> impl Iterator<Item = usize> {
        (0..self.answers.len()).filter(|&change| self.is_accepted(change))
    }

    fn is_accepted(&self, change: usize) -> bool {
        self.answers[change].iter().any(is_acceptance)
    }

    fn evidence(&self, change: usize) -> Option<&Reply> {
        let answers = &self.answers[change];
        answers.iter().rfind(|it| is_acceptance(it)).or(answers.last())
    }
}

/// Whether all requests draw on the buckets of one address, at their usual size.
pub(super) fn has_scarce_tokens(t: &Trial) -> bool {
    const PLENTY: u64 = 1_000;
    !t.has_own_address() && t.limit(hubcheck_wire::registry::Limit::RegisterBurst) < PLENTY
}

/// A signing time that a later one has passed says nothing about the request (AUTH-23, AUTH-30).
fn is_overtaken(reply: &Reply) -> bool {
    reply.is(Reason::TsStale) || reply.is(Reason::Unauthorized)
}
