//! The registry that a folder of vectors came from, as the folder keeps it.

use hubcheck_wire::registry::Registry;
use serde::Serialize;
use serde_json::Value;

const PREFIX: &str = "registry/wire-";
/// Lists that a registry has to have, also when they are empty.
const REQUIRED_LISTS: [&str; 2] = ["keys", "names"];
/// How deep the sections go, and with them the lists of routes, reasons and objects.
const SECTION_DEPTH: usize = 2;

/// There is one for each wire version, so that a later one can tell what a hub has to change.
pub(crate) fn path(wire: u64) -> String {
    format!("{PREFIX}{wire}.json")
}

pub(crate) fn is_path(name: &str) -> bool {
    name.starts_with(PREFIX)
}

/// A registry file with one entry on each line.
pub(crate) fn text(registry: &Registry) -> String {
    spread(&tree(registry), "") + "\n"
}

/// A registry or a part of one, without the attributes that are not set.
pub(crate) fn tree(part: &impl Serialize) -> Value {
    let mut tree = serde_json::to_value(part).expect("every map of a registry has text keys");
    prune(&mut tree, 1);
    tree
}

fn prune(value: &mut Value, depth: usize) {
    match value {
        Value::Array(entries) => entries.iter_mut().for_each(|it| prune(it, depth + 1)),
        Value::Object(attributes) => attributes.retain(|name, value| {
            if name != "example" {
                prune(value, depth + 1);
            }
            let is_required = depth <= SECTION_DEPTH || REQUIRED_LISTS.contains(&name.as_str());
            match value {
                Value::Null | Value::Bool(false) => false,
                Value::Array(entries) => is_required || !entries.is_empty(),
                _ => true,
            }
        }),
        _ => {}
    }
}

fn spread(value: &Value, indent: &str) -> String {
    let deeper = format!("{indent}  ");
    let (lines, [open, close]): (Vec<_>, _) = match value {
        Value::Object(attributes) => {
            let line = |(name, value)| format!("{deeper}{name:?}: {}", spread(value, &deeper));
            (attributes.iter().map(line).collect(), ['{', '}'])
        }
        Value::Array(entries) => {
            (entries.iter().map(|entry| format!("{deeper}{entry}")).collect(), ['[', ']'])
        }
        scalar => return scalar.to_string(),
    };
    format!("{open}\n{}\n{indent}{close}", lines.join(",\n"))
}
