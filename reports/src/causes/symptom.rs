//! The findings and blocked checks of a run, each read for what the hub did.

use std::borrow::Cow;

use super::deed::Flaw::{Absent, Mistyped, Other, Padded, StandardBase64};
use super::deed::{Deed, is_telling};
use crate::answer::leading_status;
use crate::digest::weight;
use crate::member::{Comparison, without_case};
use crate::{CheckResult, Excerpt, Exchange, Finding, Outcome, Promise, Report};

/// One finding, or one check that ended badly without any.
pub struct Symptom<'a> {
    pub check: &'a CheckResult,
    pub finding: Option<&'a Finding>,
    pub exchange: Option<&'a Exchange>,
    pub excerpt: Option<Cow<'a, Excerpt>>,
    /// As in `POST /relay/poll`; empty if there is none.
    pub route: &'a str,
    /// False for a path that the API does not have.
    pub is_routed: bool,
    pub expected: &'a str,
    pub actual: &'a str,
    pub deed: Deed,
    pub weight: Outcome,
}

/// The names under which symptoms are one fault.
pub struct Keys {
    /// The first also names the cause.
    pub sure: Vec<String>,
    /// One that counts only if several routes have it, as a fault in their common code would cause.
    pub if_widespread: Option<String>,
}

impl<'a> Symptom<'a> {
    /// Those of one check, each after all that could explain it.
    pub fn all_of(check: &'a CheckResult, report: &'a Report) -> Vec<Self> {
        let findings = check.findings.iter().map(|finding| {
            let Finding { expected, actual, exchange, .. } = finding;
            let read = Self::read(report, check, expected, actual, exchange.as_ref());
            Self { finding: Some(finding), weight: weight(check, finding), ..read }
        });
        let mut symptoms: Vec<_> = findings.collect();
        for alike in symptoms.chunk_by_mut(Self::shares_exchange) {
            alike.sort_by(|one, other| one.deed.cmp(&other.deed));
        }
        let is_unexplained =
            symptoms.is_empty() && matches!(check.outcome, Outcome::Failed | Outcome::Warned);
        let is_the_problem = check.message.as_ref().zip(report.problem.as_ref());
        let is_the_problem = is_the_problem.is_some_and(|(why, problem)| *why == problem.message);
        if (check.outcome == Outcome::Blocked || is_unexplained) && !is_the_problem {
            symptoms.push(Self::of_ending(check, report));
        }
        symptoms
    }

    fn of_ending(check: &'a CheckResult, report: &'a Report) -> Self {
        let message = check.message.as_deref().unwrap_or("no cause was recorded");
        let message = message.split(" (excused: ").next().unwrap_or_default();
        let lacking = message.split_once(" answered without ").map(|(_, wanted)| wanted);
        let exchange = check.blocked_at.as_ref();
        let mut ending = Self::read(report, check, lacking.unwrap_or_default(), message, exchange);
        match check.wrong_answers.first() {
            Some(wrong) if lacking.is_some() => ending.route = &wrong.route,
            Some(wrong) => {
                let is_crash = leading_status(&wrong.answer).is_some_and(|it| it >= 500);
                let due = (!is_crash).then(|| "200".to_owned());
                ending.deed = Deed::Answer { given: wrong.answer.clone(), due };
                ending.route = &wrong.route;
            }
            None => ending.deed = Deed::Obstacle,
        }
        if check.waits() {
            ending.deed = Deed::Absence;
            ending.weight = Outcome::Failed;
        }
        if check.known_failure.is_some() {
            ending.weight = Outcome::KnownFailure;
        }
        ending
    }

    fn read(
        report: &'a Report,
        check: &'a CheckResult,
        expected: &'a str,
        actual: &'a str,
        exchange: Option<&'a Exchange>,
    ) -> Self {
        let response = exchange.and_then(|exchange| exchange.response.as_ref());
        let excerpt = response.and_then(|it| it.body.excerpt_for(expected, actual));
        let route = exchange.map_or("", |it| report.route_of(&it.request));
        let is_absent = report.absent.iter().flat_map(|it| &it.routes).any(|it| it == route);
        let deed = Deed::of(expected, actual, exchange, excerpt.as_deref());
        Self {
            deed: if is_absent && response.is_some() { Deed::Absence } else { deed },
            route,
            is_routed: report.coverage.routes.contains_key(route),
            finding: None,
            weight: check.outcome,
            check,
            exchange,
            excerpt,
            expected,
            actual,
        }
    }

    pub fn shares_exchange(&self, other: &Self) -> bool {
        self.exchange.is_some() && self.exchange == other.exchange
    }

    /// Whether the answer is wrong on its face, whatever came before it. The story goes on after
    /// such an answer, and may well meet other faults.
    pub fn is_of_form(&self) -> bool {
        match self.deed {
            Deed::Malformed { .. } | Deed::Header { .. } => true,
            Deed::Value { .. } | Deed::Effect => {
                self.finding.is_some_and(|finding| !self.check.rules.contains(&finding.rule))
            }
            Deed::Absence | Deed::Answer { .. } | Deed::Obstacle => false,
        }
    }

    /// What a cell of the table did to the request, as in `raced against its rivals`, if the cell's
    /// own rule is broken.
    pub fn disturbance(&self) -> Option<&'a str> {
        let is_own = self.finding.is_some_and(|it| self.check.rules.contains(&it.rule));
        let is_of_a_cell = is_own && self.check.id.contains("/explore/") && !self.route.is_empty();
        let (case, _) = self.expected.split_once(": ").filter(|_| is_of_a_cell)?;
        Some(case.split_once(", ")?.1)
    }

    pub fn follows_a_restart(&self) -> bool {
        self.finding.is_some_and(|it| it.promise == Some(Promise::Durability))
    }

    /// What the story looked at, as in `envelopes waiting`.
    pub fn topic(&self) -> &'a str {
        Comparison::of(self.expected).map_or(without_case(self.expected), |it| it.what)
    }

    /// The rule without its letter: `SEND-24` for `SEND-24.b`.
    pub fn rule_stem(&self) -> Option<&'a str> {
        self.finding.map(|finding| stem(&finding.rule))
    }

    pub fn keys(&self) -> Keys {
        let route = self.route;
        let by_rule = self.rule_stem().filter(|_| self.is_of_form());
        let by_rule = by_rule.map(|rule| format!("against {rule}"));
        let (sure, if_widespread) = match &self.deed {
            Deed::Absence => (vec!["absent routes".to_owned()], None),
            Deed::Malformed { member, flaw } => {
                let anywhere = match flaw {
                    Absent => format!("omits {member}"),
                    Padded => "pads base64url".to_owned(),
                    StandardBase64 => "standard base64".to_owned(),
                    Mistyped { .. } => format!("mistypes {member}"),
                    Other => format!("malformed {member}"),
                };
                (vec![anywhere, format!("{route} {member}")], None)
            }
            Deed::Value { member } => {
                (by_rule.into_iter().chain([format!("{route} {member}")]).collect(), None)
            }
            Deed::Header { name, .. } => (vec![format!("header {name}")], None),
            Deed::Answer { given, due } => self.keys_of_answer(given, due.as_deref()),
            Deed::Effect => (Vec::from_iter(by_rule), None),
            Deed::Obstacle => (vec![wording(without_case(self.actual))], None),
        };
        Keys { sure: sure.iter().map(|key| slug(key)).collect(), if_widespread }
    }

    fn keys_of_answer(&self, given: &str, due: Option<&str>) -> (Vec<String>, Option<String>) {
        let telling_due = due.filter(|due| is_telling(due));
        if self.accepts() {
            // One route has many checks to leave out, and the rule tells them apart.
            let by_reason = telling_due.map(|due| format!("accepts {due}"));
            let by_rule = format!("accepts against {}", self.rule_stem().unwrap_or(self.route));
            return (by_reason.into_iter().chain([by_rule]).collect(), None);
        }
        let anywhere = match telling_due {
            _ if is_telling(given) => Some(format!("answers {given}")),
            Some(due) => Some(format!("answers {given} for {due}")),
            None => None,
        };
        let sure = anywhere.into_iter().chain([format!("{} {given}", self.route)]);
        let instead = due.map(|due| format!(" for {due}")).unwrap_or_default();
        (sure.collect(), Some(slug(&format!("answers {given}{instead}"))))
    }

    /// Whether the hub served a request that it had to refuse.
    pub fn accepts(&self) -> bool {
        matches!(&self.deed, Deed::Answer { given, due } if given == "200" && due.as_deref() != Some("200"))
    }
}

pub fn stem(rule: &str) -> &str {
    rule.split_once('.').map_or(rule, |(stem, _)| stem)
}

/// Text without its numbers and ids.
pub fn wording(text: &str) -> String {
    text.split(' ').filter(|word| !word.contains(char::is_numeric)).collect::<Vec<_>>().join(" ")
}

/// Text as an id: its first words in lower case, with hyphens between them.
pub fn slug(text: &str) -> String {
    const MOST_WORDS: usize = 12;
    const LONGEST_WORD: usize = 24;
    let words = text.split(|it: char| !it.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
    let words = words.take(MOST_WORDS).map(|word| word.get(..LONGEST_WORD).unwrap_or(word));
    words.collect::<Vec<_>>().join("-").to_ascii_lowercase()
}
