//! Saying what a hub did, and where.

use std::collections::BTreeSet;

use super::deed::{Deed, Flaw, NO_ANSWER};
use super::symptom::Symptom;
use crate::answer;
use crate::excerpt::beginning;
use crate::member::Comparison;

/// More routes or members than this are counted instead of named.
const NAMED: usize = 2;
/// Characters of a value or a remark that a title holds.
const LONGEST_QUOTE: usize = 60;
const LONGEST_WORD: usize = 12;

/// The title of `model`'s deed, which `group` shows wherever it occurs.
pub fn of(model: &Symptom, group: &[&Symptom], suspect: Option<&str>) -> String {
    match (model.disturbance(), &model.deed) {
        (Some(story), _) => format!("{} {}: {}", code(model.route), plain(story), seen(model, "")),
        (None, Deed::Effect) if model.follows_a_restart() => {
            format!("After a restart, {}", seen(model, model.topic()))
        }
        _ if model.follows_a_restart() => {
            format!("{} after a restart", of_deed(model, group, None))
        }
        _ => of_deed(model, group, suspect),
    }
}

fn of_deed(model: &Symptom, group: &[&Symptom], suspect: Option<&str>) -> String {
    let predicate = match &model.deed {
        // An invariant has put its violation in words already.
        _ if model.check.id.starts_with("sim/") => return format!("In {}", plain(model.actual)),
        Deed::Absence => return "The hub lacks routes".to_owned(),
        Deed::Obstacle => return plain(model.actual),
        Deed::Effect => return effect(model, suspect),
        Deed::Answer { given, due } => answered(model, given, due.as_deref()),
        Deed::Malformed { member, flaw } => malformed(member, flaw, group),
        Deed::Header { name, is_absent } => {
            let (verb, link) =
                if *is_absent { ("omits the", "from") } else { ("sends a wrong", "with") };
            let answers = common_answer(group).map(|answer| format!(" {link} {answer}"));
            format!("{verb} header {}{}", code(name), answers.unwrap_or_default())
        }
        Deed::Value { member } => wrong_value(model, member, group),
    };
    let has_routes = group.iter().any(|it| it.is_routed);
    let places = group.iter().filter(|it| it.is_routed == has_routes && !it.route.is_empty());
    let routes = BTreeSet::from_iter(places.map(|it| it.route));
    let title = match (routes.first(), routes.len()) {
        (None, _) => format!("The hub {predicate}"),
        (Some(route), 1) => format!("{} {predicate}", code(route)),
        _ => format!("The hub {predicate}, on {}", listed(&routes, "routes")),
    };
    title + &suspect.map(|route| format!(" after {}", code(route))).unwrap_or_default()
}

fn answered(model: &Symptom, given: &str, due: Option<&str>) -> String {
    match due {
        _ if given == NO_ANSWER => "drops the connection".to_owned(),
        Some(due) if model.accepts() => format!("accepts a request that calls for {}", code(due)),
        None if model.accepts() => "accepts a request that calls for a refusal".to_owned(),
        Some(due) if due != given => format!("answers {} instead of {}", code(given), code(due)),
        _ => format!("answers {}", code(given)),
    }
}

fn malformed(member: &str, flaw: &Flaw, group: &[&Symptom]) -> String {
    let members = group.iter().filter_map(|it| it.deed.subject());
    let members = match member {
        "" => "its body".to_owned(),
        _ => listed(&members.collect(), "members"),
    };
    match flaw {
        Flaw::Absent => {
            let answers = common_answer(group).map(|answer| format!(" from {answer}"));
            format!("omits {members}{}", answers.unwrap_or_default())
        }
        Flaw::Padded => format!("pads {members}"),
        Flaw::StandardBase64 => format!("writes {members} in standard base64"),
        Flaw::Mistyped { given, due } => {
            format!("sends {members} as {} instead of {}", with_article(given), with_article(due))
        }
        Flaw::Other => format!("sends {members} in a wrong form"),
    }
}

fn with_article(json_type: &str) -> String {
    let article = match json_type {
        _ if json_type.starts_with("null") => "",
        _ if json_type.starts_with(['a', 'i', 'o']) => "an ",
        _ => "a ",
    };
    format!("{article}{}", quote(json_type))
}

/// Values are named only if they are the same keywords each time.
fn wrong_value(model: &Symptom, member: &str, group: &[&Symptom]) -> String {
    let keywords = |it: &Symptom| {
        Some((answer::keyword(it.actual)?, answer::keyword(Comparison::of(it.expected)?.due)?))
    };
    match keywords(model).filter(|_| group.iter().all(|it| keywords(it) == keywords(model))) {
        _ if model.excerpt.as_ref().is_some_and(|it| it.is_absent()) => {
            format!("omits {}", code(member))
        }
        Some((given, due)) => {
            format!("sends {} as {} instead of {}", code(member), code(&given), code(&due))
        }
        None => format!("sends a wrong {}", code(member)),
    }
}

fn effect(model: &Symptom, suspect: Option<&str>) -> String {
    let place = match (suspect, model.route) {
        (Some(route), _) => format!("After {}", code(route)),
        (None, "") => format!("In {}", code(&model.check.id)),
        (None, route) => format!("At {}", code(route)),
    };
    format!("{place}, {}", seen(model, model.topic()))
}

/// What was wrong. Without a `demand`, the finding's own sentence says that.
fn seen(model: &Symptom, demand: &str) -> String {
    match Comparison::of(model.expected) {
        Some(Comparison { what, due, is_range })
            if due.len().max(model.actual.len()) <= LONGEST_WORD =>
        {
            let link = if is_range { "outside" } else { "instead of" };
            format!("{}: {} {link} {}", quote(what), plain(model.actual), plain(due))
        }
        Some(Comparison { what, .. }) => format!("{}: not as expected", quote(what)),
        None if model.finding.is_none() => format!("the answer lacks {}", quote(model.expected)),
        None if demand.is_empty() => quote(model.actual),
        None => format!("expected {}; got {}", quote(demand), quote(model.actual)),
    }
}

/// The one answer that all of `group` is about, or else whether all are refusals.
fn common_answer(group: &[&Symptom]) -> Option<String> {
    let responses = group.iter().map(|it| it.exchange?.response.as_ref());
    let answers = responses.map(|it| Some((answer::status(it?)?, answer::reason(it?))));
    let answers: BTreeSet<_> = answers.collect::<Option<_>>()?;
    match answers.first()? {
        (status, Some(reason)) if answers.len() == 1 => Some(code(&format!("{status} {reason}"))),
        (400.., _) => Some("refusals".to_owned()),
        _ => None,
    }
}

fn listed(names: &BTreeSet<&str>, plural: &str) -> String {
    match names.len() {
        ..=NAMED => names.iter().map(|name| code(name)).collect::<Vec<_>>().join(" and "),
        count => format!("{count} {plural}"),
    }
}

fn code(text: &str) -> String {
    format!("`{}`", plain(&beginning(text, LONGEST_QUOTE)))
}

fn quote(text: &str) -> String {
    // Ids, keys and times differ from run to run.
    let is_random = |word: &str| {
        word.len() > LONGEST_WORD && word.contains(char::is_numeric) && !word.contains('/')
    };
    let words: Vec<_> =
        text.split(' ').map(|word| if is_random(word) { "…" } else { word }).collect();
    plain(&beginning(&words.join(" "), LONGEST_QUOTE))
}

/// Only a title's own backticks set code apart.
fn plain(text: &str) -> String {
    text.replace('`', "")
}
