//! Byte vectors: each CBOR object inside the message that carries it, and each label's formula.

mod build;
mod cast;
mod keys;
mod labels;
mod messages;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use hubcheck_wire::registry::{Registry, Tag};
use serde_json::{Value, json};

use self::build::{Build, Change, Flaw};
use self::cast::Cast;
use self::messages::Message;
use super::{Fault, Files, json_text};

const FORMAT: &str = "hubcheck-bytes/1";
const INDEX: &str = "index.json";
const LABELS: &str = "labels.json";

/// How a hub refuses a negative.
#[derive(Clone, Copy)]
struct Refusal {
    route: &'static str,
    reason: &'static str,
    /// Rule ids, with a comma and a space between them.
    rule: &'static str,
}

/// The names of the files that cover each object or label.
type Coverage<'a> = BTreeMap<&'a str, Vec<String>>;

/// The objects and labels of a registry that have no byte vectors, because nothing builds them.
pub fn uncovered(registry: &Registry) -> Vec<String> {
    missing(registry, &coverage(registry, &Cast::new()))
}

pub(super) fn files(registry: &Registry) -> Result<Files, Fault> {
    keys::find_fault(registry)?;
    let cast = Cast::new();
    let covered = coverage(registry, &cast);
    let index = json!({
        "format": FORMAT,
        "cast": cast.to_json(),
        "covered": covered,
        "uncovered": missing(registry, &covered),
    });
    let labels = json!({ "format": FORMAT, "labels": labels::vectors(registry, &cast) });
    let messages = buildable(registry, &cast)
        .map(|(message, valid)| (message.file(), vectors_of(message, &valid)));
    let named = messages.chain([(INDEX.to_owned(), index), (LABELS.to_owned(), labels)]);
    Ok(named.map(|(name, file)| (format!("bytes/{name}"), json_text(&file))).collect())
}

/// Each message that can be built as the registry describes it, with its valid form.
fn buildable<'a>(
    registry: &'a Registry,
    cast: &'a Cast,
) -> impl Iterator<Item = (&'static Message, Build<'a>)> {
    let built = messages::ALL.iter().map(|it| (it, Build::run(registry, cast, it, None)));
    built.filter(|(_, valid)| valid.is_complete)
}

fn coverage<'a>(registry: &'a Registry, cast: &'a Cast) -> Coverage<'a> {
    let mut covered = Coverage::new();
    for (message, valid) in buildable(registry, cast) {
        for (object, _) in valid.objects {
            let is_type_tag = |tag: &&Tag| {
                let mut fixed = object.keys.iter().filter_map(|key| key.value.as_ref());
                fixed.any(|value| tag.values.contains(value))
            };
            let tags = registry.tags.iter().filter(is_type_tag).map(|tag| &tag.id);
            for name in tags.chain([&object.name]) {
                covered.entry(name).or_default().push(message.file());
            }
        }
    }
    for tag in registry.tags.iter().filter(|tag| labels::covers(tag)) {
        covered.entry(&tag.id).or_default().push(LABELS.to_owned());
    }
    covered
}

fn missing(registry: &Registry, covered: &Coverage) -> Vec<String> {
    let objects = registry.objects.iter().map(|object| &object.name);
    let names = objects.chain(registry.tags.iter().map(|tag| &tag.id));
    names.filter(|name| !covered.contains_key(name.as_str())).cloned().collect()
}

fn vectors_of(message: &Message, valid: &Build) -> Value {
    let (registry, cast) = (valid.registry, valid.cast);
    let derived = valid.objects.iter().flat_map(|(object, map)| keys::changes(object, map));
    let mut positives = vec![json!({
        "id": format!("{}/valid", message.name),
        "intermediate": valid.intermediate,
        "result": valid.result,
    })];
    let mut negatives = Vec::new();
    for change in derived.chain((message.changes)(cast)) {
        let changed = Build::run(registry, cast, message, Some(&change));
        let Change { object, name, note, .. } = &change;
        let id = format!("{}/{object}/{name}", message.name);
        let mut vector = json!({ "id": id, "change": note, "result": changed.result });
        if let Some(flaw) = change.flaw {
            let refusal = match flaw {
                Flaw::Rule(refusal) => refusal,
                _ => (message.refusal)(object, flaw),
            };
            vector["refusal"] = refusal.map(|it| it.to_json(registry)).into();
            negatives.push(vector);
        } else {
            positives.push(vector);
        }
    }
    json!({
        "format": FORMAT,
        "message": message.name,
        "description": message.description,
        "inputs": valid.inputs,
        "positives": positives,
        "negatives": negatives,
    })
}

impl Refusal {
    const fn new(route: &'static str, reason: &'static str, rule: &'static str) -> Self {
        Self { route, reason, rule }
    }

    /// A reason of x402 is no hub reason, and comes with status 200 (PAY-08).
    fn to_json(self, registry: &Registry) -> Value {
        let status = registry.reason(self.reason).map_or(200, |entry| entry.http);
        let rules = Vec::from_iter(self.rule.split(", "));
        json!({ "route": self.route, "status": status, "reason": self.reason, "rules": rules })
    }
}
