//! Whether a report is about the hub and the build that are to be released.

use std::time::{Duration, SystemTime};

use crate::digest::subject;
use crate::{Condition, Report};

/// The shortest abbreviation that Git gives a commit.
const SHORTEST_COMMIT: usize = 7;
/// How far the clock of the machine that ran may be ahead of the gate's.
const CLOCK_SKEW: Duration = Duration::from_secs(300);

/// Something that ties a report to this release.
#[derive(Clone, Debug)]
pub enum Expectation {
    /// The hub named this commit. Either side may be abbreviated.
    Commit(String),
    /// The hub was at this base URL.
    Url(String),
    /// The run began no earlier than `limit` before `now`.
    MaxAge {
        /// The greatest age.
        limit: Duration,
        /// The time from which it is counted.
        now: SystemTime,
    },
}

impl Expectation {
    pub(crate) fn judge(&self, report: &Report) -> Condition {
        let target = &report.target;
        let (met, summary) = match self {
            Self::Commit(wanted) => {
                let named = target.commit.as_deref();
                let met = named.is_some_and(|named| is_same_commit(named, wanted));
                (met, format!("the commit is {wanted}: the hub named {}", named.unwrap_or("none")))
            }
            Self::Url(wanted) => (
                target.url.as_ref() == Some(wanted),
                format!("the URL is {wanted}: the report is on {}", subject(report)),
            ),
            &Self::MaxAge { limit, now } => {
                let stated = report.started_at.as_deref();
                let start = stated.and_then(|text| humantime::parse_rfc3339(text).ok());
                let met = start.is_some_and(|start| match now.duration_since(start) {
                    Ok(age) => age <= limit,
                    Err(ahead) => ahead.duration() <= CLOCK_SKEW,
                });
                let limit = humantime::format_duration(limit);
                let stated = stated.unwrap_or("a time that the report does not give");
                (met, format!("the run began within the last {limit}: at {stated}"))
            }
        };
        Condition::new(met, summary, Vec::new())
    }
}

/// Only a bare hash has abbreviations, so that `1a2b3c4-dirty` is not `1a2b3c4`.
fn is_same_commit(one: &str, other: &str) -> bool {
    let [one, other] = [one, other].map(|it| it.trim().to_ascii_lowercase());
    let is_hash =
        |it: &str| it.len() >= SHORTEST_COMMIT && it.bytes().all(|it| it.is_ascii_hexdigit());
    let abbreviates = one.starts_with(&other) || other.starts_with(&one);
    one == other || (abbreviates && is_hash(&one) && is_hash(&other))
}
