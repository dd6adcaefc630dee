//! No edit of a registry is lost: it changes a generated file, or it is refused.

use std::collections::BTreeMap;

use hubcheck_wire::registry::SOURCE;
use serde_json::Value;

use super::*;

/// Set it to change every leaf, not just the first of each kind.
const EVERY_LEAF: &str = "HUBCHECK_EVERY_LEAF";
const PROSE: [&str; 6] = ["note", "desc", "when", "raw", "untried", "where"];
/// For a word of a closed set, another one, so that the edit is not refused as a slip.
const OTHER_WORDS: [(&str, &str); 19] = [
    ("must", "may"),
    ("may", "must"),
    ("cond", "must"),
    ("code", "documented"),
    ("documented", "code"),
    ("active", "retired"),
    ("reserved", "retired"),
    ("critical", "closed"),
    ("address", "agent"),
    ("agent", "peer hub"),
    ("aid", "cid"),
    ("b64url", "hex"),
    ("string", "hex"),
    ("uint", "int"),
    ("POST", "PATCH"),
    ("SealedEnvelope", "Cap"),
    ("NoticeWire", "Cap"),
    ("alice", "peer"),
    ("rate_limited", "probation"),
];

#[test]
fn each_kind_of_leaf_takes_effect_or_is_named() {
    let ours: Value = serde_json::from_str(SOURCE).unwrap();
    let mut leaves = BTreeMap::new();
    collect(&ours, "", &mut leaves);
    assert!(leaves.len() > 100, "{} kinds", leaves.len());
    let each = if std::env::var_os(EVERY_LEAF).is_some() { usize::MAX } else { 1 };
    let before: Vec<_> = PARTS.iter().map(|part| part(Registry::embedded()).unwrap()).collect();
    let is_lost = |pointer: &&String| {
        let mut edited = ours.clone();
        let leaf = edited.pointer_mut(pointer).unwrap();
        *leaf = other_than(leaf);
        let Ok(read) = Registry::parse(&edited.to_string()) else { return false };
        // The folder's copy of the registry does not count, since it would show any edit.
        let mut parts = PARTS.iter().zip(&before);
        parts.all(|(part, before)| part(&read).is_ok_and(|after| after == *before))
            && mistakes::find(&read).is_ok()
    };
    let tried = leaves.values().flat_map(|pointers| pointers.iter().take(each));
    assert_eq!(Vec::from_iter(tried.filter(is_lost)), [""; 0]);
}

/// The pointers of the leaves by kind: the attributes that lead to one, however deeply it nests.
fn collect(value: &Value, pointer: &str, leaves: &mut BTreeMap<Vec<String>, Vec<String>>) {
    match value {
        Value::Object(members) => members
            .iter()
            .filter(|(name, _)| !PROSE.contains(&name.as_str()))
            .for_each(|(name, it)| collect(it, &format!("{pointer}/{name}"), leaves)),
        Value::Array(items) => (items.iter().enumerate())
            .for_each(|(index, it)| collect(it, &format!("{pointer}/{index}"), leaves)),
        _ => {
            let outer = pointer.split_inclusive("/example").next().unwrap_or_default();
            let names = outer.split('/').filter(|step| step.parse::<usize>().is_err());
            let mut kind: Vec<_> = names.map(str::to_owned).collect();
            kind.dedup();
            leaves.entry(kind).or_default().push(pointer.to_owned());
        }
    }
}

fn other_than(leaf: &Value) -> Value {
    match leaf {
        Value::Bool(truth) => (!truth).into(),
        Value::Number(number) => (number.as_u64().unwrap() + 1).into(),
        _ => match OTHER_WORDS.iter().find(|(word, _)| leaf == word) {
            Some((_, other)) => (*other).into(),
            None => format!("{}2", leaf.as_str().unwrap()).into(),
        },
    }
}
