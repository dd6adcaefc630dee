//! Assertions, each under the rule that it cites.

use std::fmt::{self, Debug, Display};

use hubcheck_client::{Error, Reply, Request};
use hubcheck_reports::{Level, Promise};
use hubcheck_wire::registry::Reason;
use serde::Serialize;

use super::{Step, Stop, Trial};
use crate::coverage::Reachable;
use crate::{Rule, universal};

/// A response that a rule allows.
#[derive(Clone, Copy, Debug)]
pub enum Answer {
    /// 200.
    Ok,
    /// This reason code with its status.
    Refusal(Reason),
    /// This status, whatever the body.
    Status(u16),
    /// Any 4xx: the request must not succeed, and no more is asked. A 5xx is no refusal.
    AnyRefusal,
}

/// The part of a rule that an assertion is about. The two differ only in a rule with a promise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Aspect {
    /// What the hub does or leaves undone.
    Effect,
    /// The exact status, reason, number or order.
    Detail,
}

/// Makes assertions under a rule.
///
/// A broken `must` ends the story. After a broken `should` or detail the story goes on, except
/// where the assertion was to yield a value.
///
/// Under a rule with a promise, an assertion is about the effect, and so a `must`, unless it is
/// marked [`Judge::detail`]. An answer is split without that mark: success in place of a refusal
/// breaks the promise, and another refusal is a detail.
#[derive(Clone)]
#[must_use = "citing a rule asserts nothing"]
pub struct Judge {
    trial: Trial,
    rules: Vec<&'static str>,
    aspect: Aspect,
    case: Option<String>,
    evidence: Option<Reply>,
}

impl Judge {
    pub(super) fn new(trial: Trial, rule: &'static str) -> Self {
        Self { trial, rules: vec![rule], aspect: Aspect::Effect, case: None, evidence: None }
    }

    /// Cites a second rule that demands the same.
    pub fn and(mut self, rule: &'static str) -> Self {
        self.rules.push(rule);
        self
    }

    /// For an assertion that no promise rests on, which has the level of the rule's basis.
    pub fn detail(&self) -> Self {
        Self { aspect: Aspect::Detail, ..self.clone() }
    }

    /// Names the row of a table that the assertion is about.
    pub fn case(&self, name: impl Display) -> Self {
        Self { case: Some(name.to_string()), ..self.clone() }
    }

    /// Shows this exchange with a finding, instead of the latest one.
    pub fn on(&self, reply: &Reply) -> Self {
        Self { evidence: Some(reply.clone()), ..self.clone() }
    }

    /// Sends a request that the hub has to answer with 200.
    pub async fn accepts(&self, request: Request) -> Step<Reply> {
        self.answers(request, &[Answer::Ok]).await
    }

    /// Sends a request that the hub has to refuse with `reason`.
    pub async fn refuses(&self, request: Request, reason: Reason) -> Step<Reply> {
        self.answers(request, &[reason.into()]).await
    }

    /// Sends a request that has several allowed answers.
    pub async fn answers(&self, request: Request, allowed: &[Answer]) -> Step<Reply> {
        let reply = self.trial.send(request).await?;
        self.answered(&reply, allowed)?;
        Ok(reply)
    }

    /// A reply at hand is one of the allowed answers.
    pub fn answered(&self, reply: &Reply, allowed: &[Answer]) -> Step {
        let named = |answer: &Answer| !matches!(answer, Answer::AnyRefusal) && answer.fits(reply);
        if let Some(excuse) = Stop::excusing(reply).filter(|_| !allowed.iter().any(named)) {
            return Err(excuse);
        }
        let fits = allowed.iter().any(|answer| answer.fits(reply));
        let judge = if allowed.iter().all(|answer| answer.refuses()) {
            self.of_refusal(reply, fits)?
        } else {
            self.of_service(reply, fits)
        };
        if let ([Answer::Refusal(reason)], false, Level::Must) = (allowed, fits, judge.level()) {
            self.trial.0.journal.note(Reachable::Reason(*reason), false);
        }
        let expected: Vec<_> = allowed.iter().map(Answer::to_string).collect();
        judge.on(reply).holds(fits, expected.join(" or "), reply.summary())
    }

    /// A reply at hand refuses a payment for one of these x402 reasons.
    pub fn declined(&self, reply: &Reply, allowed: &[&'static str]) -> Step {
        if let Some(excuse) = Stop::excusing(reply) {
            return Err(excuse);
        }
        let reason = reply.payment_reason();
        let fits = reason.is_some_and(|reason| allowed.contains(&reason));
        let judge = self.of_refusal(reply, fits)?;
        if let ([reason], false, Level::Must) = (allowed, fits, judge.level()) {
            self.trial.0.journal.note(Reachable::PaymentReason(reason), false);
        }
        let actual = format!("{} with {}", reply.summary(), reason.unwrap_or("no x402 reason"));
        judge.on(reply).holds(fits, allowed.join(" or "), actual)
    }

    /// `what` has the expected value. Both sides are compared as JSON, so a member of a reply can
    /// be held against a number, a string or a list.
    pub fn equal(&self, what: &str, actual: impl Serialize, expected: impl Serialize) -> Step {
        let json = |value: serde_json::Result<serde_json::Value>| {
            value.map_err(|error| Stop::blocked(format!("a fault in hubcheck: {error}")))
        };
        let actual = json(serde_json::to_value(actual))?;
        let expected = json(serde_json::to_value(expected))?;
        self.holds(actual == expected, format_args!("{what} = {expected}"), &actual)
    }

    /// `what` lies in `range`.
    pub fn within<R>(&self, what: &str, actual: u64, range: R) -> Step
    where
        R: std::ops::RangeBounds<u64> + Debug,
    {
        self.holds(range.contains(&actual), format_args!("{what} in {range:?}"), actual)
    }

    /// A condition, with what was expected and what was seen.
    pub fn holds(&self, condition: bool, expected: impl Display, actual: impl Display) -> Step {
        let rules = self.catalogued()?;
        let journal = &self.trial.0.journal;
        rules.iter().for_each(|rule| journal.cite(rule, self.aspect, condition));
        let weight =
            |rule: &&&Rule| (self.aspect.level_in(rule), self.aspect.promise_in(rule).is_none());
        let Some(rule) = rules.iter().min_by_key(weight).filter(|_| !condition) else {
            return Ok(());
        };
        let expected = self.in_case(expected);
        journal.violation(rule, self.aspect, expected, actual.to_string(), self.evidence.as_ref());
        // Whatever its level, a wrong detail must not hide what becomes of the promise.
        let is_aside = self.aspect == Aspect::Detail && rules.iter().any(|it| it.promise.is_some());
        if self.level() == Level::Must && !is_aside { Err(Stop::Violated) } else { Ok(()) }
    }

    /// The hub has broken the rule by leaving `request` unanswered.
    pub(crate) fn unanswered(&self, request: &Request, expected: &str, actual: &str) -> Step {
        for rule in self.catalogued()? {
            self.trial.0.journal.silence(rule, &self.in_case(expected), actual, request);
        }
        Err(Stop::Violated)
    }

    /// A decoding or verification of something that the hub returned has succeeded.
    pub fn verifies<T>(&self, expected: &str, outcome: Result<T, impl Display>) -> Step<T> {
        let fault = outcome.as_ref().err().map(ToString::to_string);
        self.holds(fault.is_none(), expected, fault.unwrap_or_default())?;
        outcome.map_err(|_| Stop::Violated)
    }

    /// A step of an agent, or the reading of a reply, has succeeded. With a plain `?` its failure
    /// would only block the check.
    pub fn completes<T>(&self, outcome: Result<T, Error>) -> Step<T> {
        match outcome {
            Ok(value) => return self.if_service_is_promised().holds(true, "", "").map(|()| value),
            Err(Error::Refused(reply)) => self.answered(&reply, &[Answer::Ok])?,
            Err(Error::Malformed { reply, wanted }) => {
                self.detail().on(&reply).holds(false, wanted, "an answer without that")?;
            }
            Err(unanswered) => return Err(unanswered.into()),
        }
        Err(Stop::Violated)
    }

    /// `must` if the assertion is one under any cited rule.
    pub fn level(&self) -> Level {
        let rules = self.rules.iter().filter_map(|id| Rule::find(id));
        rules.map(|rule| self.aspect.level_in(rule)).min().unwrap_or(Level::Should)
    }

    /// The judge of an answer that had to be a refusal. One in other words still keeps the promise.
    fn of_refusal(&self, reply: &Reply, fits: bool) -> Step<Self> {
        if fits || is_granted(reply) {
            return Ok(self.clone());
        }
        if Answer::AnyRefusal.fits(reply) && !universal::is_unrouted(reply) || reply.is_ok() {
            self.holds(true, "", "")?;
        }
        Ok(self.detail())
    }

    /// The judge of an answer that had to be a success, or was allowed to be one.
    fn of_service(&self, reply: &Reply, fits: bool) -> Self {
        if fits || !is_granted(reply) { self.if_service_is_promised() } else { self.detail() }
    }

    /// Only two promises oblige a hub to take a request; the others are kept by refusing it too.
    fn if_service_is_promised(&self) -> Self {
        let mut promises = self.rules.iter().filter_map(|id| Rule::find(id)?.promise);
        let promised = promises.any(|it| matches!(it, Promise::History | Promise::Limits));
        if promised { self.clone() } else { self.detail() }
    }

    fn in_case(&self, expected: impl Display) -> String {
        match &self.case {
            Some(case) => format!("{case}: {expected}"),
            None => expected.to_string(),
        }
    }

    fn catalogued(&self) -> Step<Vec<&'static Rule>> {
        let unknown = |id| Stop::blocked(format!("a fault in hubcheck: there is no rule {id}"));
        self.rules.iter().map(|id| Rule::find(id).ok_or_else(|| unknown(id))).collect()
    }
}

/// Whether the hub did as it was asked. The x402 routes refuse inside a 200.
pub fn is_granted(reply: &Reply) -> bool {
    (200..300).contains(&reply.status()) && reply["success"] != false && reply["isValid"] != false
}

impl Aspect {
    /// The promise that rests on this part of `rule`.
    pub fn promise_in(self, rule: &Rule) -> Option<Promise> {
        rule.promise.filter(|_| self == Self::Effect)
    }

    pub fn level_in(self, rule: &Rule) -> Level {
        match self {
            Self::Effect => rule.level(),
            Self::Detail => rule.detail_level(),
        }
    }
}

impl Answer {
    fn refuses(self) -> bool {
        match self {
            Self::Ok => false,
            Self::Status(status) => status >= http::StatusCode::BAD_REQUEST.as_u16(),
            Self::Refusal(_) | Self::AnyRefusal => true,
        }
    }

    pub(crate) fn fits(self, reply: &Reply) -> bool {
        match self {
            Self::Ok => reply.is_ok(),
            Self::Refusal(reason) => reply.is(reason),
            Self::Status(status) => reply.status() == status,
            Self::AnyRefusal => (400..500).contains(&reply.status()),
        }
    }
}

impl From<Reason> for Answer {
    fn from(reason: Reason) -> Self {
        Self::Refusal(reason)
    }
}

impl Display for Answer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ok => formatter.write_str("200"),
            Self::Refusal(reason) => write!(formatter, "{} {reason}", reason.status()),
            Self::Status(status) => write!(formatter, "{status}"),
            Self::AnyRefusal => formatter.write_str("a refusal"),
        }
    }
}
