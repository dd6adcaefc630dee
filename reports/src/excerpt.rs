//! The member of a body that a finding is about, among its neighbours.

use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Finding;
use crate::member::{self, Comparison, Member};

/// Characters shown on each side of a difference, and of a difference itself.
const CONTEXT: usize = 24;
/// Characters shown of a neighbour's text.
const NEIGHBOUR_TEXT: usize = 12;
/// Neighbours shown on each side of a member.
const NEIGHBOURS: usize = 2;
/// Shorter values are marked whole, since their common letters mean nothing.
const SHORTEST_COMPARED: usize = 20;
const ELLIPSIS: &str = "…";

/// One member of a JSON body, with enough of the rest to find it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Excerpt {
    /// The member's JSON pointer.
    pub pointer: String,
    /// The abridged body. If the member is absent, the end of its object is marked.
    #[serde(flatten)]
    pub text: Marked,
}

/// A line of text, of which one part is in question.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Marked {
    /// The text before that part.
    pub before: String,
    /// The part.
    pub marked: String,
    /// The text after it.
    pub after: String,
}

impl Excerpt {
    /// The member of `body` that a finding's `expected` and `actual` speak of.
    pub(crate) fn of(body: &Value, expected: &str, actual: &str) -> Option<Self> {
        let Member { pointer, due } = member::in_question(body, expected, actual)?;
        let steps: Vec<_> = pointer.split('/').skip(1).collect();
        Some(Self { text: outline(body, &steps, due.as_ref()), pointer })
    }

    pub(crate) fn is_absent(&self) -> bool {
        matches!(&*self.text.marked, "}" | "]")
    }

    /// What to write beside the mark.
    pub(crate) fn remark(&self) -> String {
        let state = if self.is_absent() { " is missing" } else { "" };
        format!("body{}{state}", beginning(&self.pointer, 2 * CONTEXT))
    }

    /// The end of the marked value, which is long enough to know it again elsewhere.
    pub(crate) fn fingerprint(&self) -> Option<String> {
        let start = self.text.before.rsplit(['"', '…']).next()?;
        let text = format!("{start}{}", self.text.marked.trim_matches(['"', '…']));
        (text.len() >= NEIGHBOUR_TEXT).then_some(text)
    }
}

impl Finding {
    /// `expected` and `actual` around their difference, if they are too long to compare by eye.
    pub(crate) fn difference(&self) -> Option<[Marked; 2]> {
        let Comparison { due, is_range, .. } = Comparison::of(&self.expected)?;
        let name = beginning(self.expected.strip_suffix(due)?, 3 * CONTEXT);
        (!is_range && due.len().min(self.actual.len()) >= SHORTEST_COMPARED).then(|| {
            let expected = Marked::difference(due, &self.actual).between(&name, "");
            [expected, Marked::difference(&self.actual, due)]
        })
    }

    /// The rule, what was expected and what came, in one line.
    pub(crate) fn summary(&self) -> String {
        format!("{}: expected {}; got {}", self.rule, self.expected, self.actual)
    }
}

impl Marked {
    pub(crate) fn whole(text: &str) -> Self {
        Self::part(text, 0..text.len())
    }

    /// `text` around the place where it differs from `other`.
    pub(crate) fn difference(text: &str, other: &str) -> Self {
        if text.len().min(other.len()) < SHORTEST_COMPARED || text == other {
            return Self::whole(text);
        }
        let start = common_length(text.chars(), other.chars());
        let end = common_length(text[start..].chars().rev(), other[start..].chars().rev());
        // Where something is missing, the character that follows stands for it.
        Self::part(text, start..(text.len() - end).max(text.ceil_char_boundary(start + 1)))
    }

    fn part(text: &str, range: Range<usize>) -> Self {
        let before = &text[..range.start];
        let quote = if before.starts_with('"') { "\"" } else { "" };
        let before = match before.char_indices().rev().nth(CONTEXT) {
            Some((start @ 1.., _)) => format!("{quote}{ELLIPSIS}{}", &before[start..]),
            _ => before.to_owned(),
        };
        let marked = beginning(&text[range.clone()], 2 * CONTEXT);
        Self { before, marked, after: beginning(&text[range.end..], CONTEXT) }
    }

    pub(crate) fn between(self, before: &str, after: &str) -> Self {
        Self { before: format!("{before}{}", self.before), after: self.after + after, ..self }
    }
}

fn outline(value: &Value, steps: &[&str], due: Option<&Value>) -> Marked {
    let Some((step, steps)) = steps.split_first() else {
        return marked_value(value, due);
    };
    let (open, close, entries, place): (_, _, Vec<_>, _) = match value {
        Value::Object(members) => {
            let entries = members.iter().map(|(name, value)| (Some(name), value));
            ("{", "}", entries.collect(), members.keys().position(|name| name == step))
        }
        Value::Array(items) => {
            let place = step.parse().ok().filter(|&place| place < items.len());
            ("[", "]", items.iter().map(|item| (None, item)).collect(), place)
        }
        _ => return marked_value(value, None),
    };
    let label = |name: Option<&String>| {
        name.map_or(String::new(), |name| format!("\"{}\":", beginning(name, CONTEXT)))
    };
    let shown = |&(name, value): &(_, &Value)| label(name) + &abridged(value);
    let (earlier, rest) = entries.split_at(place.unwrap_or(entries.len()));
    let (hidden, earlier) = earlier.split_at(earlier.len().saturating_sub(NEIGHBOURS));
    let gap = |entries: &[_]| (!entries.is_empty()).then(|| ELLIPSIS.to_owned());
    let mut before: Vec<_> = gap(hidden).into_iter().chain(earlier.iter().map(shown)).collect();
    let Some((&(name, member), later)) = rest.split_first() else {
        return Marked::whole(close).between(&format!("{open}{}", before.join(",")), "");
    };
    before.push(label(name));
    let (later, hidden) = later.split_at(later.len().min(NEIGHBOURS));
    let after: String =
        later.iter().map(shown).chain(gap(hidden)).flat_map(|it| [",".to_owned(), it]).collect();
    outline(member, steps, due).between(&format!("{open}{}", before.join(",")), &(after + close))
}

fn marked_value(value: &Value, due: Option<&Value>) -> Marked {
    let text = value.to_string();
    match (value.as_str().and_then(foreign_base64), due) {
        // Such text needs no escape, so only the quotation mark shifts it.
        (Some(range), _) => Marked::part(&text, range.start + 1..range.end + 1),
        (None, Some(due)) => Marked::difference(&text, &due.to_string()),
        (None, None) => Marked::whole(&text),
    }
}

/// The first characters by which base64 is not the wire's unpadded base64url.
fn foreign_base64(text: &str) -> Option<Range<usize>> {
    let digits = text.trim_end_matches('=');
    let is_digit = |byte: u8| byte.is_ascii_alphanumeric() || b"-_+/".contains(&byte);
    if text.len() < SHORTEST_COMPARED || !digits.bytes().all(is_digit) {
        return None;
    }
    let padding = (digits.len() < text.len()).then_some(digits.len()..text.len());
    digits.find(['+', '/']).map(|place| place..place + 1).or(padding)
}

fn abridged(value: &Value) -> String {
    match value {
        Value::String(text) => Value::from(beginning(text, NEIGHBOUR_TEXT)).to_string(),
        Value::Array(items) if !items.is_empty() => format!("[{ELLIPSIS}]"),
        Value::Object(members) if !members.is_empty() => format!("{{{ELLIPSIS}}}"),
        _ => value.to_string(),
    }
}

/// The first `length` characters of `text`, and an ellipsis if there are more.
pub(crate) fn beginning(text: &str, length: usize) -> String {
    match text.char_indices().nth(length) {
        Some((end, _)) => format!("{}{ELLIPSIS}", &text[..end]),
        None => text.to_owned(),
    }
}

/// The bytes that two runs of characters begin with alike.
fn common_length(one: impl Iterator<Item = char>, other: impl Iterator<Item = char>) -> usize {
    one.zip(other).take_while(|(one, other)| one == other).map(|(it, _)| it.len_utf8()).sum()
}
