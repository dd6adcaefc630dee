//! The differences between two registries as trees.

use std::fmt;

use serde_json::Value;

use crate::place::Place;

/// Attributes whose value is compared whole.
const WHOLE: [&str; 2] = ["example", "left_out"];
/// Attributes that may be filled in from a figure, whose own change is told instead.
const DERIVED: [(&str, &str); 3] =
    [("value", "value_from"), ("values", "value_from"), ("max_size", "max_size_from")];

/// One difference. Null stands for absence.
pub(super) struct Edit<'a> {
    pub(super) place: Place,
    pub(super) subject: EditedPart<'a>,
    pub(super) old: &'a Value,
    pub(super) new: &'a Value,
}

/// What differs at an edit's place.
#[derive(Clone, Copy)]
pub(super) enum EditedPart<'a> {
    /// The whole object came or went.
    Entry,
    /// This attribute has another value.
    Attribute(&'a str),
    /// This list of names gained or lost one.
    Listed(&'a str),
}

/// The edits between two objects.
pub(super) fn between<'a>(place: &Place, old: &'a Value, new: &'a Value) -> Vec<Edit<'a>> {
    let names = |object: &'a Value| object.as_object().into_iter().flat_map(|it| it.keys());
    let names = names(old).chain(names(new).filter(|name| old.get(name).is_none()));
    let is_derived = |name: &str| {
        let follows = |source| !old[source].is_null() && old[source] == new[source];
        DERIVED.iter().any(|&(derived, source)| derived == name && follows(source))
    };
    let changed = names.filter(|&name| old[name] != new[name] && !is_derived(name));
    changed.flat_map(|name| of_attribute(place, name, &old[name], &new[name])).collect()
}

fn of_attribute<'a>(place: &Place, name: &'a str, old: &'a Value, new: &'a Value) -> Vec<Edit<'a>> {
    let edit = |subject, old, new| Edit { place: place.clone(), subject, old, new };
    let (before, after) = (entries(old), entries(new));
    let is_whole = WHOLE.contains(&name) || place.last() == "tags";
    match before.iter().chain(after).next() {
        _ if is_whole => vec![edit(EditedPart::Attribute(name), old, new)],
        Some(Value::Object(_)) => of_list(place, name, before, after),
        Some(_) => {
            let lost = before.iter().filter(|it| !after.contains(it)).map(|it| (it, &Value::Null));
            let won = after.iter().filter(|it| !before.contains(it)).map(|it| (&Value::Null, it));
            lost.chain(won).map(|(old, new)| edit(EditedPart::Listed(name), old, new)).collect()
        }
        None if old.is_object() || new.is_object() => of_entry(place.inside(name), old, new),
        None => vec![edit(EditedPart::Attribute(name), old, new)],
    }
}

fn of_entry<'a>(place: Place, old: &'a Value, new: &'a Value) -> Vec<Edit<'a>> {
    if old.is_null() || new.is_null() {
        return vec![Edit { place, subject: EditedPart::Entry, old, new }];
    }
    between(&place, old, new)
}

fn of_list<'a>(place: &Place, list: &str, old: &'a [Value], new: &'a [Value]) -> Vec<Edit<'a>> {
    let mut unmatched: Vec<_> = new.iter().enumerate().collect();
    let mut partners = vec![None; old.len()];
    for identity in identities(list) {
        for (entry, partner) in old.iter().zip(&mut partners).filter(|(_, it)| it.is_none()) {
            let is_same = |other: &Value| {
                identity.iter().all(|name| entry.get(name).is_some_and(|it| *it == other[name]))
            };
            let found = unmatched.iter().position(|(_, other)| is_same(other));
            *partner = found.map(|index| unmatched.remove(index).1);
        }
    }
    let kept = old.iter().zip(partners).enumerate().map(|(position, (entry, partner))| {
        of_entry(place.entry(list, position, entry), entry, partner.unwrap_or(&Value::Null))
    });
    let added = unmatched
        .into_iter()
        .map(|(position, entry)| of_entry(place.entry(list, position, entry), &Value::Null, entry));
    kept.chain(added).flatten().collect()
}

/// The sets of attributes by which an entry is known again, best first. The empty set pairs in order.
fn identities(list: &str) -> &'static [&'static [&'static str]] {
    match list {
        "endpoints" => &[&["method", "path"], &["id"]],
        "headers" => &[&["id"], &["name"]],
        "keys" => &[&["n"], &["name"]],
        "hub" | "x402" | "retired" => &[&["code"]],
        "tags" => &[&["id"]],
        "alt" => &[&["when"], &[]],
        _ => &[&["name"]],
    }
}

fn entries(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

impl fmt::Display for Edit<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (old, new) = (shown(self.old), shown(self.new));
        write!(f, "{}: ", self.place)?;
        match (self.subject, self.old.is_null(), self.new.is_null()) {
            (EditedPart::Entry, true, _) => write!(f, "added{}", essence(self.new)),
            (EditedPart::Entry, ..) => write!(f, "removed{}", essence(self.old)),
            (EditedPart::Listed(list), true, _) => write!(f, "`{list}` gains {new}"),
            (EditedPart::Listed(list), ..) => write!(f, "`{list}` loses {old}"),
            (EditedPart::Attribute(name), ..) if WHOLE.contains(&name) => {
                write!(f, "`{name}` differs")
            }
            (EditedPart::Attribute(name), ..) if self.new == true => write!(f, "now `{name}`"),
            (EditedPart::Attribute(name), ..) if self.old == true => {
                write!(f, "no longer `{name}`")
            }
            (EditedPart::Attribute(name), true, _) => write!(f, "`{name}` is now {new}"),
            (EditedPart::Attribute(name), _, true) => write!(f, "`{name}` is no longer {old}"),
            (EditedPart::Attribute(name), ..) => {
                let what = match (name, self.place.last()) {
                    ("http", _) => "the status".to_owned(),
                    ("wire", _) => "the wire version".to_owned(),
                    ("value", "limits") => "the default".to_owned(),
                    ("values", "tags") => "the text".to_owned(),
                    ("build", _) => "the formula".to_owned(),
                    ("n", _) => "the number".to_owned(),
                    _ => format!("`{name}`"),
                };
                write!(f, "{what} changes from {old} to {new}")
            }
        }
    }
}

fn shown(value: &Value) -> String {
    match entries(value) {
        [only] => only.to_string(),
        _ => value.to_string(),
    }
}

/// The attributes that say most about an entry, in brackets.
fn essence(entry: &Value) -> String {
    let names = ["type", "req", "http", "auth", "value", "values", "bytes", "limit"].into_iter();
    let stated = names.filter_map(|name| Some(format!("{name} {}", shown(entry.get(name)?))));
    let stated = stated.collect::<Vec<_>>().join(", ");
    if stated.is_empty() { stated } else { format!(" ({stated})") }
}
