//! The ways in which a story ends early.

use hubcheck_client::operator::OperatorError;
use hubcheck_client::{Error, Reply, TransportError};
use hubcheck_reports::{Problem, WrongAnswer};
use hubcheck_wire::registry::Reason;

use crate::universal;

/// The status of a spent quota or bucket, which no known failure excuses.
const TOO_MANY_REQUESTS: u16 = 429;

/// One step of a story.
pub type Step<T = ()> = Result<T, Stop>;

/// Why a story cannot go on.
#[derive(Clone, Debug)]
pub enum Stop {
    /// A rule is broken, and the finding is on record.
    Violated,
    /// The target lacks something; says what, and how to supply it.
    Skipped(String),
    /// The set-up failed or a quota is spent, so the rule was not judged.
    Blocked(String),
    /// Blocked by the hub's wrong answer to an earlier step, which may be a known failure.
    Prerequisite(String, Reply),
    /// A request went unanswered, so the check is told again: silence is never a refusal.
    Unanswered(String),
    /// The same, after a long wait.
    TimedOut(String),
}

impl Stop {
    /// See [`Stop::Skipped`].
    pub fn skipped(why: impl Into<String>) -> Self {
        Self::Skipped(why.into())
    }

    /// See [`Stop::Blocked`].
    pub fn blocked(why: impl Into<String>) -> Self {
        Self::Blocked(why.into())
    }

    /// The stop for an unwanted reply that is no evidence against the hub.
    pub(crate) fn excusing(reply: &Reply) -> Option<Self> {
        let told = Error::Refused(reply.clone());
        if universal::is_from_proxy(reply) {
            let message = format!("{told}, which is a proxy's answer and not the hub's");
            let remedy = match reply.status() {
                413 => "raise the proxy's body limit",
                _ => "give the hub's own address",
            };
            return Some(Self::Skipped(format!("{message}; {remedy}")));
        }
        // A request sent only once belongs to a check that is about the limit itself.
        let remedy = match reply.reason().filter(|_| reply.request().is_patient())? {
            Reason::RegistrationQuota => {
                "this address has used today's sign-ups; run again after midnight UTC, or against \
                 a hub with a control API"
            }
            Reason::RateLimited | Reason::StrangersBusy | Reason::SourceRate => {
                "a rate bucket is spent; run again later, or with fewer --jobs"
            }
            _ => return None,
        };
        Some(Self::Blocked(format!("{told}: {remedy}")))
    }

    /// The sentence for the report.
    pub(crate) fn into_message(self) -> Option<String> {
        match self {
            Self::Violated => None,
            Self::Skipped(why)
            | Self::Blocked(why)
            | Self::Prerequisite(why, _)
            | Self::Unanswered(why)
            | Self::TimedOut(why) => Some(why),
        }
    }
}

/// The route and the answer of a reply that a check could not accept.
pub(super) fn wrong_answer(reply: &Reply) -> Option<WrongAnswer> {
    Some(WrongAnswer { route: reply.request().route()?.to_string(), answer: reply.summary() })
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        let prerequisite = |reply: &Reply| {
            let why = format!("a prerequisite failed: {error}");
            if reply.request().route().is_some() && reply.status() != TOO_MANY_REQUESTS {
                Self::Prerequisite(why, reply.clone())
            } else {
                Self::Blocked(why)
            }
        };
        match &error {
            Error::NoAnswer { cause: TransportError::TimedOut, .. } => {
                Self::TimedOut(error.to_string())
            }
            Error::NoAnswer { cause, .. } if !cause.is_loss() => Self::Blocked(error.to_string()),
            Error::NoAnswer { .. } => Self::Unanswered(error.to_string()),
            Error::Refused(reply) => Self::excusing(reply).unwrap_or_else(|| prerequisite(reply)),
            Error::Malformed { reply, .. } => prerequisite(reply),
        }
    }
}

impl From<Problem> for Stop {
    fn from(problem: Problem) -> Self {
        Self::Unanswered(problem.message)
    }
}

impl From<OperatorError> for Stop {
    fn from(error: OperatorError) -> Self {
        let message = format!("an operator action failed: {error}");
        match error {
            OperatorError::Unsupported => Self::Skipped(message),
            OperatorError::Lost(_) => Self::Unanswered(message),
            OperatorError::NotStarted { ref log, .. } => {
                let last_line = log.as_deref().and_then(|log| log.lines().last());
                let said = last_line.map(|line| format!("; its log ends with: {line}"));
                Self::Blocked(format!("{error}{}", said.unwrap_or_default()))
            }
            _ => Self::Blocked(message),
        }
    }
}
