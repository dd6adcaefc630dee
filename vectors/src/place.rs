//! A place in a registry, in words.

use std::fmt;

use serde_json::Value;

/// Sections that only group other things, and need no mention.
const GROUPS: [&str; 3] = ["hub_api", "reasons", "relayauth"];

/// The way from the top of a registry to an object inside it.
#[derive(Clone, Default)]
pub(crate) struct Place {
    /// The attribute of each step.
    attributes: Vec<String>,
    words: Vec<String>,
}

impl Place {
    /// The object that an attribute holds.
    pub(crate) fn inside(&self, attribute: &str) -> Self {
        self.step(attribute, (!GROUPS.contains(&attribute)).then(|| attribute.to_owned()))
    }

    /// An entry of the list that an attribute holds.
    pub(crate) fn entry(&self, list: &str, position: usize, entry: &Value) -> Self {
        let text = |attribute: &str| entry[attribute].as_str().unwrap_or_default();
        let words = match list {
            "endpoints" => format!("{} {}", text("method"), text("path")),
            "hub" => format!("reason {}", text("code")),
            "x402" | "retired" => format!("{list} reason {}", text("code")),
            "tags" => format!("label {}", text("id")),
            "fields" => format!("member {}", text("name")),
            "query" => format!("query, member {}", text("name")),
            "keys" if text("name").is_empty() => format!("key {}", entry["n"]),
            "keys" => format!("key {} (`{}`)", entry["n"], text("name")),
            "alt" => format!("form {}", position + 1),
            "left_out" => format!("left_out, group {}", position + 1),
            _ => format!("{} {}", list.trim_end_matches('s'), text("name")),
        };
        self.step(list, Some(words))
    }

    /// The attribute of the last step; empty at the top.
    pub(crate) fn last(&self) -> &str {
        self.attributes.last().map_or("", String::as_str)
    }

    /// Whether one of the steps is through this attribute.
    pub(crate) fn is_in(&self, attribute: &str) -> bool {
        self.attributes.iter().any(|step| step == attribute)
    }

    fn step(&self, attribute: &str, words: Option<String>) -> Self {
        let mut further = self.clone();
        further.attributes.push(attribute.to_owned());
        further.words.extend(words);
        further
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.words.is_empty(), self.last()) {
            (true, "") => f.write_str("the registry"),
            (true, section) => f.write_str(section),
            (false, _) => f.write_str(&self.words.join(", ")),
        }
    }
}
