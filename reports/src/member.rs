//! Which member of a body a finding speaks of.

use serde_json::Value;

use crate::breach::{Breach, is_pointer};

/// Only a top-level member is known by a value as short as this.
const COMMON_VALUE: usize = 5;

/// A member of a JSON body.
pub struct Member {
    pub pointer: String,
    /// The value that it had to have, if the finding says.
    pub due: Option<Value>,
}

/// An expectation of the form `case: what = value` or `case: what in range`.
pub struct Comparison<'a> {
    pub what: &'a str,
    /// The value or range.
    pub due: &'a str,
    pub is_range: bool,
}

impl<'a> Comparison<'a> {
    pub fn of(expected: &'a str) -> Option<Self> {
        let equality = expected.split_once(" = ");
        let range = || expected.rsplit_once(" in ").filter(|(_, range)| range.contains(".."));
        let (what, due) = equality.or_else(range)?;
        Some(Self { what: without_case(what), due, is_range: equality.is_none() })
    }
}

/// An expectation without the name of its row in a table of cases.
pub fn without_case(expected: &str) -> &str {
    expected.rsplit_once(": ").map_or(expected, |(_, rest)| rest)
}

/// The member of `body` that a finding's `expected` and `actual` speak of.
pub fn in_question(body: &Value, expected: &str, actual: &str) -> Option<Member> {
    if let Some(pointer) = stated_pointer(expected, actual) {
        return Some(Member { pointer, due: None });
    }
    let mut members = Vec::new();
    collect(body, "", &mut members);
    match Comparison::of(expected) {
        Some(comparison) => compared(body, &members, &comparison, actual),
        None => {
            let quoted = expected.split('`').nth(1)?;
            let (pointer, _) = members.into_iter().find(|(it, _)| name(it) == quoted)?;
            Some(Member { pointer, due: None })
        }
    }
}

/// The pointer in a breach of a schema, `body/rid: …`, or in a failed reading, `… at /rid`.
pub fn stated_pointer(expected: &str, actual: &str) -> Option<String> {
    if let Some(breach) = Breach::of(actual) {
        return Some(breach.pointer());
    }
    let (_, pointer) = expected.rsplit_once(" at ")?;
    is_pointer(pointer).then(|| pointer.to_owned())
}

/// The last step of `pointer` that is no index.
pub fn name(pointer: &str) -> &str {
    pointer.rsplit('/').find(|step| step.parse::<usize>().is_err()).unwrap_or_default()
}

fn compared(
    body: &Value,
    members: &[(String, &Value)],
    comparison: &Comparison,
    actual: &str,
) -> Option<Member> {
    let (mut what, mut actual) = (comparison.what, serde_json::from_str::<Value>(actual).ok()?);
    let mut due = serde_json::from_str::<Value>(comparison.due).ok();
    // In `acked and stored = [1,0]`, the first item that differs is in question.
    let parts: Vec<_> = what.split(", ").flat_map(|it| it.split(" and ")).collect();
    if let (Some(Value::Array(dues)), Value::Array(actuals)) = (&due, &actual)
        && parts.len() > 1
        && parts.len() == dues.len()
    {
        let place = dues.iter().zip(actuals).position(|(due, actual)| due != actual)?;
        (what, due, actual) = (parts[place], Some(dues[place].clone()), actuals[place].clone());
    }
    let alike: Vec<_> = members.iter().filter(|(_, value)| **value == actual).collect();
    let named = alike.iter().find(|(pointer, _)| what.split(' ').any(|it| it == name(pointer)));
    let tells = |pointer: &str| match &actual {
        Value::String(_) | Value::Number(_) => {
            pointer.rfind('/') == Some(0) || actual.to_string().len() > COMMON_VALUE
        }
        _ => false,
    };
    let is_name = what.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    let pointer = match (named, &alike[..]) {
        (Some((pointer, _)), _) => pointer.clone(),
        (None, [(pointer, _)]) if tells(pointer) => pointer.clone(),
        _ if actual.is_null() && is_name && body.is_object() => format!("/{what}"),
        _ => return None,
    };
    Some(Member { pointer, due })
}

fn collect<'a>(value: &'a Value, pointer: &str, members: &mut Vec<(String, &'a Value)>) {
    // A hub's answer can be of any size, and each pointer repeats the names above it.
    const MOST_MEMBERS: usize = 10_000;
    const LONGEST_POINTER: usize = 200;
    let entries: Vec<_> = match value {
        Value::Object(entries) => entries.iter().map(|(name, it)| (name.clone(), it)).collect(),
        Value::Array(items) => (0..).map(|index: usize| index.to_string()).zip(items).collect(),
        _ => return,
    };
    let first = members.len();
    let entries = entries.into_iter().take(MOST_MEMBERS.saturating_sub(first));
    let entries = entries.map(|(step, value)| (format!("{pointer}/{step}"), value));
    members.extend(entries.filter(|(pointer, _)| pointer.len() <= LONGEST_POINTER));
    for place in first..members.len() {
        let (pointer, value) = members[place].clone();
        collect(value, &pointer, members);
    }
}
