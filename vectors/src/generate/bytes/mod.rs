//! Byte vectors: each CBOR object inside the message that carries it, and each label's formula.

mod build;
mod cast;
mod coverage;
pub(crate) mod formulas;
mod keys;
mod labels;
mod messages;
#[cfg(test)]
mod tests;

use hubcheck_wire::registry::Registry;
use serde_json::{Value, json};

use self::build::{Build, Change, Flaw};
use self::cast::{Cast, NOW};
use self::coverage::Coverage;
pub use self::coverage::uncovered;
use self::messages::Message;
use super::{Files, Mistake, json_text};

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

pub(super) fn files(registry: &Registry) -> Result<Files, Mistake> {
    keys::find_mistake(registry)?;
    let cast = Cast::new(registry);
    let Coverage { covered, uncovered } = Coverage::of(registry, &cast);
    let index = json!({
        "format": FORMAT,
        "cast": cast.to_json(),
        "covered": covered,
        "uncovered": Vec::from_iter(uncovered.keys()),
        "uncovered_because": uncovered,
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
    built.filter(|(_, valid)| valid.obstacle.is_none())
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
    let constants = message.constants.iter().map(|&name| (name, cast.constant(name)));
    let tags = valid.objects.iter().flat_map(|(object, _)| valid.type_tags(object));
    let labels = tags.chain(valid.labels.iter().copied());
    json!({
        "format": FORMAT,
        "message": message.name,
        "description": message.description,
        "now": NOW,
        "constants": Value::from_iter(constants),
        "labels": Value::from_iter(labels.map(|tag| {
            (&tag.id, json!({ "text": tag.values.first(), "formula": tag.build }))
        })),
        "signatures": Value::from_iter(message.signatures.iter().map(|it| it.to_json(cast))),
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
