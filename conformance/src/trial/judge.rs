//! Assertions, each under the rule that it cites.

use std::fmt::{self, Debug, Display};

use hubcheck_client::{Error, Reply, Request};
use hubcheck_reports::Level;
use hubcheck_wire::registry::Reason;
use serde::Serialize;

use super::{Step, Stop, Trial};
use crate::Rule;
use crate::coverage::Subject;

/// A response that a rule allows.
#[derive(Clone, Copy, Debug)]
pub enum Answer {
    /// 200.
    Ok,
    /// This reason code with its status.
    Refusal(Reason),
    /// This status, whatever the body.
    Status(u16),
    /// Any status from 400 up: the request must not succeed, and no more is asked.
    AnyRefusal,
}

/// Makes assertions under a rule.
///
/// A broken `must` ends the story. A broken `should` is recorded and the story goes on, except
/// where the assertion was to yield a value. So cite `must` rules first.
#[derive(Clone)]
#[must_use = "citing a rule asserts nothing"]
pub struct Judge {
    trial: Trial,
    rules: Vec<&'static str>,
    case: Option<String>,
    evidence: Option<Reply>,
}

impl Judge {
    pub(super) fn new(trial: Trial, rule: &'static str) -> Self {
        Self { trial, rules: vec![rule], case: None, evidence: None }
    }

    /// Cites a second rule that demands the same.
    pub fn and(mut self, rule: &'static str) -> Self {
        self.rules.push(rule);
        self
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
        if let ([Answer::Refusal(reason)], false, Level::Must) = (allowed, fits, self.level()) {
            self.trial.0.journal.note(Subject::Reason(*reason), false);
        }
        let expected: Vec<_> = allowed.iter().map(Answer::to_string).collect();
        self.on(reply).holds(fits, expected.join(" or "), reply.summary())
    }

    /// A reply at hand refuses a payment for one of these x402 reasons.
    pub fn declined(&self, reply: &Reply, allowed: &[&'static str]) -> Step {
        if let Some(excuse) = Stop::excusing(reply) {
            return Err(excuse);
        }
        let reason = reply.payment_reason();
        let fits = reason.is_some_and(|reason| allowed.contains(&reason));
        if let ([reason], false, Level::Must) = (allowed, fits, self.level()) {
            self.trial.0.journal.note(Subject::PaymentReason(reason), false);
        }
        let actual = format!("{} with {}", reply.summary(), reason.unwrap_or("no x402 reason"));
        self.on(reply).holds(fits, allowed.join(" or "), actual)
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
        rules.iter().for_each(|rule| journal.cite(rule, condition));
        let level = self.level();
        let Some(rule) = rules.iter().find(|rule| !condition && rule.level() == level) else {
            return Ok(());
        };
        let expected = self.in_case(expected);
        journal.violation(rule, expected, actual.to_string(), self.evidence.as_ref());
        if level == Level::Must { Err(Stop::Violated) } else { Ok(()) }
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
            Ok(value) => return self.holds(true, "", "").map(|()| value),
            Err(Error::Refused(reply)) => self.answered(&reply, &[Answer::Ok])?,
            Err(Error::Malformed { reply, wanted }) => {
                self.on(&reply).holds(false, wanted, "an answer without that")?;
            }
            Err(unanswered) => return Err(unanswered.into()),
        }
        Err(Stop::Violated)
    }

    /// `must` if any cited rule is.
    pub fn level(&self) -> Level {
        let must = |id: &&str| Rule::find(id).is_some_and(|rule| rule.level() == Level::Must);
        if self.rules.iter().any(must) { Level::Must } else { Level::Should }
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

impl Answer {
    pub(crate) fn fits(self, reply: &Reply) -> bool {
        match self {
            Self::Ok => reply.is_ok(),
            Self::Refusal(reason) => reply.is(reason),
            Self::Status(status) => reply.status() == status,
            Self::AnyRefusal => reply.status() >= http::StatusCode::BAD_REQUEST.as_u16(),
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
