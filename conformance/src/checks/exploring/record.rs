//! Sending the changes of an offer, and judging what became of them.

use std::time::Duration;

use futures_util::future::try_join_all;
use hubcheck_client::Reply;
use hubcheck_targets::is_ample;
use hubcheck_wire::registry::Limit;

use super::effects::Reading;
use super::operations::Operation;
use super::spelling::respellings;
use super::{CREDIT, HISTORY, LIMITS, Offer, Order, is_acceptance};
use crate::checks::prelude::*;
use crate::trial::CrashMoment;

/// How many changes of a bulk are in flight together.
const SIDE_BY_SIDE: usize = 10;

/// An offer, with the answers that each of its changes has had.
pub(super) struct Record {
    t: Trial,
    operation: Operation,
    /// The rule that findings cite.
    pub rule: &'static str,
    pub offer: Offer,
    answers: Vec<Vec<Reply>>,
    /// For each change, whether a crash has left open if it was made.
    is_in_doubt: Vec<bool>,
}

/// A request, and the change that it asks for, if any.
pub(super) type Racer = (Option<usize>, Request);

impl Record {
    pub async fn open(t: &Trial, operation: Operation, owner: &Agent, order: Order) -> Step<Self> {
        let mut offer = (operation.offer)(t, owner, order).await?;
        if has_scarce_tokens(t) {
            for change in offer.changes.iter_mut().filter(|change| change.ways.len() > 1) {
                change.ways.retain(|way| way.route() != Some(Route::Register));
            }
        }
        let count = offer.changes.len();
        let (answers, is_in_doubt) = (vec![Vec::new(); count], vec![false; count]);
        Ok(Self { t: t.clone(), operation, rule: operation.rule, offer, answers, is_in_doubt })
    }

    /// A racer for `change`, by the way that is next after `turn` others.
    pub fn racer(&self, change: usize, turn: usize) -> Racer {
        let ways = &self.offer.changes[change].ways;
        (Some(change), ways[turn % ways.len()].clone())
    }

    /// Every request that asks for `change`: by each way, in other spellings and on other terms.
    pub fn forms(&self, change: usize) -> Vec<Request> {
        let change = &self.offer.changes[change];
        let others = change.ways.iter().flat_map(respellings).chain(change.variants.clone());
        change.ways.iter().cloned().chain(others).collect()
    }

    /// Sends one request, and waits for its answer.
    pub async fn send(&mut self, (change, request): Racer) -> Step<Reply> {
        let reply = self.t.send_rationed(request, !self.operation.is_one_off).await?;
        self.note(change, &reply, "");
        Ok(reply)
    }

    /// Sends the requests so that they arrive together, and returns the answers in their order.
    pub async fn race(&mut self, racers: Vec<Racer>) -> Step<Vec<Reply>> {
        self.race_apart(racers, Duration::ZERO).await
    }

    /// The same with so much time between two of them.
    pub async fn race_apart(&mut self, racers: Vec<Racer>, headway: Duration) -> Step<Vec<Reply>> {
        let (changes, requests): (Vec<_>, Vec<_>) = racers.into_iter().unzip();
        let replies = self.t.race_rationed(requests, headway, !self.operation.is_one_off).await?;
        self.t.tell(format!("{} requests arrive together:", replies.len()));
        changes.into_iter().zip(&replies).for_each(|(change, it)| self.note(change, it, "  "));
        Ok(replies)
    }

    /// Sends each change that has not been sent, several at a time.
    pub async fn send_the_rest(&mut self) -> Step {
        let unsent = (0..self.answers.len()).filter(|&change| self.answers[change].is_empty());
        for changes in Vec::from_iter(unsent).chunks(SIDE_BY_SIDE) {
            let send = |&change| self.t.send_rationed(self.racer(change, 0).1, true);
            let replies = try_join_all(changes.iter().map(send).collect::<Vec<_>>()).await?;
            changes.iter().zip(&replies).for_each(|(&change, it)| self.note(Some(change), it, ""));
        }
        Ok(())
    }

    /// Sends every change, and has the hub killed meanwhile.
    pub async fn send_into_a_crash(&mut self, moment: CrashMoment) -> Step {
        let requests = (0..self.answers.len()).map(|change| self.racer(change, 0).1);
        let replies = self.t.kill_amid(requests.collect(), moment).await?;
        self.t.tell("these were in flight, or just answered:");
        for (change, reply) in replies.into_iter().enumerate() {
            match reply {
                Some(reply) => self.note(Some(change), &reply, "  "),
                None => {
                    self.is_in_doubt[change] = true;
                    let line = start_line(&self.racer(change, 0).1);
                    self.t.tell(format!("  change {}: {line} gets no answer", change + 1));
                }
            }
        }
        Ok(())
    }

    /// Sends, one by one, each change that the hub has not yet taken or turned down for good.
    pub async fn complete(&mut self) -> Step {
        for change in 0..self.answers.len() {
            let has_room = self.accepted().count() < self.offer.places;
            let is_open = self.answers[change].iter().all(|it| has_room || is_overtaken(it));
            if !is_open || self.is_accepted(change) {
                continue;
            }
            for turn in 0..self.offer.changes[change].ways.len() {
                // A bucket that is the limit under test must not be waited for.
                let (change, request) = self.racer(change, turn);
                let request = if has_room { request } else { request.once() };
                if !self.send((change, request)).await?.is(Reason::SessionInvalid) {
                    break;
                }
            }
            // A repeat of a review or a departure is refused, but one of a payment gets its receipt.
            self.is_in_doubt[change] &= self.operation.rule != CREDIT;
        }
        Ok(())
    }

    /// Completes the offer, and holds the effects to the answers and to the number of places.
    pub async fn settle(&mut self, owner: &mut Agent, story: &str) -> Step {
        self.complete().await?;
        let reading = self.read(owner).await?;
        self.judge(&reading, story)?;
        let is_made = |change: &usize| self.is_accepted(*change) || reading.times[*change] > 0;
        let (made, refused): (Vec<_>, Vec<_>) = (0..self.answers.len()).partition(is_made);
        match refused.into_iter().filter_map(|change| self.evidence(change)).next_back() {
            Some(refusal) if made.len() < self.offer.fewest => {
                self.judge_shortfall(made.len(), refusal, story)
            }
            _ => Ok(()),
        }
    }

    /// Sends each request, signed as its owner is now, and holds that none has an effect.
    pub async fn ignores(
        &mut self,
        requests: Vec<Request>,
        owner: &mut Agent,
        story: &str,
    ) -> Step {
        self.t.tell(format!("{story}:"));
        let before = self.read(owner).await?;
        for request in requests {
            let is_owners = request.signer_aid() == Some(owner.aid());
            let request = if is_owners { request.signed_by(owner.signer()) } else { request };
            let reply = self.send((None, request.once())).await?;
            let after = self.offer.effects.read(&self.t, owner, &self.answers).await?;
            if after != before {
                self.t.tell(format!("read back: {after}"));
            }
            let rule = self.judge_of(story).on(&reply);
            rule.holds(after == before, "no further effect", "it had a further effect")?;
        }
        Ok(())
    }

    pub async fn read(&mut self, owner: &mut Agent) -> Step<Reading> {
        let reading = self.offer.effects.read(&self.t, owner, &self.answers).await?;
        self.t.tell(format!("read back: {reading}"));
        Ok(reading)
    }

    /// Each accepted change has had its effect once, no refused one has had any, and there was room.
    pub fn judge(&self, reading: &Reading, story: &str) -> Step {
        let (rule, places) = (self.judge_of_all(story), self.offer.places);
        let accepted = self.accepted().count();
        let actual = format!("{accepted} were accepted, with room for {places}");
        rule.holds(accepted <= places, format!("at most {places} accepted"), actual)?;
        for (change, &times) in reading.times.iter().enumerate() {
            let (due, expected) = match (self.is_accepted(change), self.is_in_doubt[change]) {
                (true, _) => (1..=1, "an accepted request takes effect once"),
                (false, true) => (0..=1, "an unanswered request takes effect once at most"),
                (false, false) => (0..=0, "a refused request has no effect"),
            };
            let actual = match times {
                0 => "it was accepted and had no effect".to_owned(),
                1 => "it was not accepted and took effect".to_owned(),
                _ => format!("it took effect {times} times"),
            };
            self.judge_of_change(change, story).holds(due.contains(&times), expected, actual)?;
        }
        let stray = format!("credits moved that no answer explains: {}", reading.stray_credits);
        rule.holds(reading.stray_credits == 0, "balances that follow the answers", stray)
    }

    /// The rule at stake, for this story.
    fn judge_of(&self, story: &str) -> Judge {
        self.t.rule(self.rule).case(format!("{}, {story}", self.operation.name))
    }

    /// The same, with the last change that was accepted as its evidence.
    pub fn judge_of_all(&self, story: &str) -> Judge {
        self.judge_of_change(self.accepted().last().unwrap_or_default(), story)
    }

    /// The same, with the answer to `change` as its evidence.
    pub fn judge_of_change(&self, change: usize, story: &str) -> Judge {
        let rule = self.judge_of(story);
        self.evidence(change).map_or(rule.clone(), |reply| rule.on(reply))
    }

    pub fn is_accepted(&self, change: usize) -> bool {
        self.answers[change].iter().any(is_acceptance)
    }

    /// Only `history`, `limits` and `durability` oblige a hub to take a request. Other checks judge
    /// the rest.
    fn judge_shortfall(&self, made: usize, refusal: &Reply, story: &str) -> Step {
        let is_about_a_limit = self.operation.rule == LIMITS;
        if let Some(excuse) = Stop::excusing(refusal).filter(|_| !is_about_a_limit) {
            return Err(excuse);
        }
        if self.rule == self.operation.rule && ![HISTORY, LIMITS].contains(&self.rule) {
            refusal.clone().ok()?;
            return Err(refusal.lacks("taking a valid request").into());
        }
        let expected = format!("{} accepted", self.offer.fewest);
        let actual = format!("it was refused with {}, after {made} accepted", refusal.summary());
        self.judge_of(story).on(refusal).holds(false, expected, actual)
    }

    fn note(&mut self, change: Option<usize>, reply: &Reply, indent: &str) {
        let name = change.map(|change| format!("change {}: ", change + 1)).unwrap_or_default();
        let (line, answer) = (start_line(reply.request()), reply.summary());
        let refusal = if reply.is_ok() && !is_acceptance(reply) { ", with a refusal" } else { "" };
        self.t.tell(format!("{indent}{name}{line} gets {answer}{refusal}"));
        if let Some(change) = change {
            self.answers[change].push(reply.clone());
        }
    }

    fn accepted(&self) -> impl Iterator<Item = usize> {
        (0..self.answers.len()).filter(|&change| self.is_accepted(change))
    }

    fn evidence(&self, change: usize) -> Option<&Reply> {
        let answers = &self.answers[change];
        answers.iter().rfind(|it| is_acceptance(it)).or(answers.last())
    }
}

/// Whether all requests draw on the buckets of one address, at their usual size.
pub(super) fn has_scarce_tokens(t: &Trial) -> bool {
    !t.has_own_address() && !is_ample(t.limit(Limit::RegisterBurst))
}

/// A signing time that a later one has passed says nothing about the request (AUTH-23, AUTH-30).
fn is_overtaken(reply: &Reply) -> bool {
    reply.is(Reason::TsStale) || reply.is(Reason::Unauthorized)
}

fn start_line(request: &Request) -> String {
    request.route().map_or_else(|| request.target.clone(), |route| route.to_string())
}
