//! What a hub did wrong, without the values that differ from one time to the next.

use crate::answer::{self, leading_status};
use crate::breach::Breach;
use crate::member::{self, Comparison, without_case};
use crate::{Excerpt, Exchange, Message};

/// The reasons that unrelated faults share.
const CATCH_ALL_REASONS: [&str; 3] = ["bad_request", "not_found", "internal"];

/// The kinds are in the order in which they explain one another within an exchange.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Deed {
    /// It lacks the route.
    Absence,
    /// It gave another status or reason, or none at all.
    Answer {
        given: String,
        due: Option<String>,
    },
    /// A member breaks the schema.
    Malformed {
        member: String,
        flaw: Flaw,
    },
    Header {
        name: String,
        is_absent: bool,
    },
    /// A member is well formed and wrong.
    Value {
        member: String,
    },
    /// A story saw something wrong that no one part of an answer shows.
    Effect,
    /// A check could not go on, and no answer is to blame.
    Obstacle,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Flaw {
    Absent,
    Padded,
    StandardBase64,
    Mistyped { given: String, due: String },
    Other,
}

/// [`Deed::Answer::given`] for a dropped connection.
pub const NO_ANSWER: &str = "no answer";
/// The member that every refusal has.
const REASON: &str = "reason";

impl Deed {
    /// Reads a finding.
    pub fn of(
        expected: &str,
        actual: &str,
        exchange: Option<&Exchange>,
        excerpt: Option<&Excerpt>,
    ) -> Self {
        let response = match exchange.map(|exchange| &exchange.response) {
            Some(None) if without_case(expected) == "an answer" => {
                return Self::Answer { given: NO_ANSWER.to_owned(), due: None };
            }
            response => response.and_then(Option::as_ref),
        };
        if let Some(pointer) = member::stated_pointer(expected, actual) {
            let breach = Breach::of(actual);
            // A story that reads on after a refusal misses what only a success has.
            let is_refusal = |it: &&Message| answer::status(it).is_some_and(|it| it >= 400);
            if let Some(refusal) = response.filter(is_refusal)
                && breach.is_none()
                && let Some(deed) = Self::of_status("200", &refusal.start_line, refusal)
            {
                return deed;
            }
            let member = member::name(&pointer).to_owned();
            return match Flaw::of(breach.as_ref(), excerpt) {
                Flaw::Other if breach.is_none() => Self::Value { member },
                flaw => Self::Malformed { member, flaw },
            };
        }
        let Some(response) = response else {
            return Self::Effect;
        };
        if expected == "a JSON object" {
            return Self::Malformed { member: String::new(), flaw: Flaw::Other };
        }
        if let Some(name) = header_in(expected, actual, response) {
            let is_absent = response.header(name).is_none();
            return Self::Header { name: name.to_owned(), is_absent };
        }
        Self::of_status(expected, actual, response).unwrap_or_else(|| match excerpt {
            Some(excerpt) => Self::Value { member: member::name(&excerpt.pointer).to_owned() },
            None => Self::Effect,
        })
    }

    fn of_status(expected: &str, actual: &str, response: &Message) -> Option<Self> {
        let (status, reason) = (answer::status(response)?, answer::reason(response));
        let names_reason =
            reason.as_ref().is_some_and(|it| actual.ends_with(&format!(" \"{it}\"")));
        if Comparison::of(expected).is_some()
            || !(leading_status(actual) == Some(status) || names_reason)
        {
            return None;
        }
        if (400..500).contains(&status) && reason.is_none() && expected.contains("`reason`") {
            return Some(Self::Malformed { member: REASON.to_owned(), flaw: Flaw::Absent });
        }
        let given = reason.map_or(status.to_string(), |reason| format!("{status} {reason}"));
        let first = without_case(expected).split(" or ").next().unwrap_or_default();
        let is_answer = leading_status(first).is_some() || answer::is_word(first);
        // A crash is one fault, whatever was due instead.
        let is_crash = status >= 500 && !is_telling(&given);
        Some(Self::Answer { given, due: (is_answer && !is_crash).then(|| first.to_owned()) })
    }

    /// Whether the body is not what a hub sends at all, such as a router's own page.
    pub fn spoils_the_body(&self) -> bool {
        matches!(self, Self::Malformed { member, .. } if member.is_empty() || member == REASON)
    }

    /// The member or header.
    pub fn subject(&self) -> Option<&str> {
        match self {
            Self::Malformed { member: name, .. }
            | Self::Value { member: name }
            | Self::Header { name, .. } => Some(&**name).filter(|name| !name.is_empty()),
            _ => None,
        }
    }
}

impl Flaw {
    fn of(breach: Option<&Breach>, excerpt: Option<&Excerpt>) -> Self {
        let marked = excerpt.map(|it| &*it.text.marked);
        let is_absent = breach.and_then(Breach::absent_member).is_some();
        if is_absent || excerpt.is_some_and(Excerpt::is_absent) {
            return Self::Absent;
        }
        if let Some((given, due)) = breach.and_then(Breach::types) {
            return Self::Mistyped { given: given.to_owned(), due: due.to_owned() };
        }
        match marked {
            Some("=" | "==") => Self::Padded,
            Some("+" | "/") => Self::StandardBase64,
            _ => Self::Other,
        }
    }
}

/// Whether an answer, such as `409 kel_fork`, points to one check in a hub.
pub fn is_telling(answer: &str) -> bool {
    let reason = answer.rsplit(' ').next().unwrap_or_default();
    answer != NO_ANSWER && answer::is_word(reason) && !CATCH_ALL_REASONS.contains(&reason)
}

/// The header that an expectation is about, as in `Retry-After in seconds` or `etag: "7"`.
fn header_in<'a>(expected: &'a str, actual: &str, response: &Message) -> Option<&'a str> {
    let looks_like_one = |word: &&str| {
        let is_part = |part: &str| {
            part.starts_with(|it: char| it.is_ascii_uppercase())
                && part.bytes().all(|byte| byte.is_ascii_alphabetic())
        };
        word.contains('-') && word.split('-').all(is_part)
    };
    let is_one = |word: &&str| response.header(word).is_some();
    if let Some(Comparison { what, .. }) = Comparison::of(expected) {
        return what.split(' ').find(looks_like_one).or(Some(what).filter(is_one));
    }
    let mut parts = expected.rsplit(": ");
    let last = parts.next().filter(|demand| leading_status(demand).is_none())?;
    // In `Content-Type: application/json` the colon does not end the name of a case.
    let named = parts.next().and_then(|part| part.rsplit(' ').next());
    let named = named.filter(|it| looks_like_one(it) || is_one(it) || actual == "no such header");
    named.or_else(|| last.split(' ').find(looks_like_one))
}
