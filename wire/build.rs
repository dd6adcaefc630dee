//! Generates the enums and constants of `registry` and `header` from `registry.json`, so that each
//! route, reason code, label, header name and number is declared once.

use std::{env, fmt::Display, fs, path::Path};

use heck::{ToShoutySnakeCase, ToUpperCamelCase};
use serde_json::Value;

const REGISTRY: &str = "registry.json";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed={REGISTRY}");
    let registry: Value = serde_json::from_str(&fs::read_to_string(REGISTRY)?)?;
    let code = [
        versions(&registry),
        reasons(&registry),
        routes(&registry),
        limits(&registry),
        buckets(&registry),
        labels(&registry),
        constants(&registry),
        fixed_values(&registry),
        bounds(&registry),
    ];
    let folder = env::var("OUT_DIR")?;
    fs::write(Path::new(&folder).join("header.rs"), headers(&registry))?;
    Ok(fs::write(Path::new(&folder).join("registry.rs"), code.concat())?)
}

fn versions(registry: &Value) -> String {
    format!(
        "/// The version that the wire header carries.\n\
         pub const WIRE_VERSION: u64 = {};\n\
         /// The first ANet release that speaks this wire version.\n\
         pub const REQUIRED_ANET: &str = {};\n",
        registry["hub_api"]["wire"],
        literal(&registry["release"]),
    )
}

fn reasons(registry: &Value) -> String {
    let doc = "/// The `reason` code of a refusal.";
    Enum::new(doc, "Reason", &registry["reasons"]["hub"], "code")
        .text("code", "code", "The code as it is sent.")
        .text("meaning", "note", "What went wrong, in one sentence.")
        .method("status", "u16", "The code's one HTTP status.", |row| row["http"].to_string())
        .flag("waits", "Whether it carries `Retry-After`.", |row| row["waits"] == true)
        .flag("is_general", "Whether routes need not list it.", |row| {
            row["class"] == "wire" || row["class"] == "auth"
        })
        .method(
            "extra_members",
            "&'static [&'static str]",
            "The members that the error body has besides `reason` and `error`.",
            |row| slice(&row["fields"], |field| literal(&field["name"])),
        )
        .code
}

fn routes(registry: &Value) -> String {
    let api = &registry["hub_api"];
    let doc = "/// A route of the hub API.\n#[non_exhaustive]";
    Enum::new(doc, "Route", &api["endpoints"], "id")
        .text("id", "id", "The route's `id` in the registry.")
        .text("method", "method", "The HTTP method.")
        .text("path", "path", "The path template, with `{aid}` or `*`.")
        .text("meaning", "note", "What the route does, in one sentence.")
        .flag("is_strict", "Whether its JSON is decoded strictly.", |row| {
            row["request"]["strict"] == true
        })
        .flag("is_deprecated", "Whether clients should stop using it.", |row| {
            row["deprecated"] == true
        })
        .method(
            "content_type",
            "Option<&'static str>",
            "The media type of its request, where the registry names one.",
            |row| format!("{:?}", row["request"]["content_type"].as_str()),
        )
        .method(
            "aliases",
            "&'static [&'static str]",
            "Other paths that lead to this route.",
            |row| slice(&row["aliases"], literal),
        )
        .method(
            "action",
            "Option<&'static str>",
            "The action that a request signs, if the route is signed.",
            |row| {
                let rest = text(&row["auth"]).strip_prefix("relayauth ");
                format!("{:?}", rest.and_then(|rest| rest.split([',', ' ']).next()))
            },
        )
        .method(
            "body_cap",
            "Option<usize>",
            "The largest body in bytes; `None` where [`Limit::EnvelopeBytes`] applies.",
            |row| {
                let cap = row.get("body_cap").unwrap_or(&api["default_body_cap"]);
                format!("{:?}", cap["bytes"].as_u64())
            },
        )
        .method(
            "reasons",
            "&'static [Reason]",
            "The route's own refusals; those that are [`Reason::is_general`] come on top.",
            |row| slice(&row["reasons"], |code| variant("Reason", code)),
        )
        .code
}

fn limits(registry: &Value) -> String {
    let doc = "/// A quota, rate, size or time-out of a hub.";
    Enum::new(doc, "Limit", &registry["limits"], "name")
        .text("name", "name", "The name in files and in the control API.")
        .text("meaning", "note", "What is counted, in one sentence.")
        .method("default_value", "u64", "The value unless set.", |row| row["default"].to_string())
        .code
}

fn buckets(registry: &Value) -> String {
    let doc = "/// A kind of token bucket. It starts full and refills continuously.";
    Enum::new(doc, "Bucket", &registry["buckets"], "name")
        .text("name", "name", "The bucket's name in the registry.")
        .method("per_minute", "Limit", "Its refill rate.", |row| {
            variant("Limit", &row["per_minute"])
        })
        .method("burst", "Limit", "Its size.", |row| variant("Limit", &row["burst"]))
        .flag("is_per_address", "Whether one address shares it.", |row| row["key"] == "address")
        .code
}

fn headers(registry: &Value) -> String {
    let names = |spell: fn(&str) -> String| {
        rows(&registry["hub_api"]["headers"]).map(move |row| {
            let name = format!("{:?}", spell(text(&row["name"])));
            constant(text(&row["value"]), text(&row["id"]), "&str", name)
        })
    };
    let doc = "The same names as the registry spells them, for messages.";
    names(str::to_lowercase).chain([module(doc, "spelt", names(str::to_owned))]).collect()
}

fn labels(registry: &Value) -> String {
    let labels = rows(&registry["tags"]).map(|row| {
        let label = match row["value_from"].as_str() {
            Some("prefix") => &registry["relayauth"]["prefix"],
            _ => &row["values"][0],
        };
        constant(text(&row["build"]), text(&row["id"]), "&str", literal(label))
    });
    module("The text of each label, by its id.", "label", labels)
}

fn constants(registry: &Value) -> String {
    let constants = rows(&registry["constants"])
        .map(|row| constant(text(&row["note"]), text(&row["name"]), "u64", &row["value"]));
    module("The numbers that are the same at every hub.", "constant", constants)
}

fn fixed_values(registry: &Value) -> String {
    let values = rows(&registry["objects"]).flat_map(|object| {
        rows(&object["keys"]).filter_map(|key| {
            let (kind, value) = match (key["type"].as_str()?, key["value"].as_str()?) {
                ("uint", number) => ("u64", number.to_owned()),
                ("int", number) => ("i64", number.to_owned()),
                ("bool", truth) => ("bool", truth.to_owned()),
                (_, other) => ("&str", format!("{other:?}")),
            };
            let name = format!("{} {}", text(&object["name"]), key["name"].as_str()?);
            Some(constant(&format!("Key {}.", key["n"]), &name, kind, value))
        })
    });
    module("The only value of a CBOR key, by object and key.", "fixed", values)
}

fn bounds(registry: &Value) -> String {
    let bounds = rows(&registry["hub_api"]["endpoints"]).flat_map(|route| {
        let members = rows(&route["request"]["fields"]).chain(rows(&route["query"]));
        members.flat_map(|member| bounds_of(text(&route["id"]), member))
    });
    module("The upper bounds of requests, by route, member and attribute.", "bound", bounds)
}

/// Those of the members inside too. The items of a container are called `item`.
fn bounds_of(around: &str, member: &Value) -> Vec<String> {
    let name = format!("{around} {}", member["name"].as_str().unwrap_or("item"));
    let own = ["max_items", "max_size"].into_iter().filter_map(|attribute| {
        let doc = format!("`{attribute}` of `{name}`.");
        Some(constant(&doc, &format!("{name} {attribute}"), "usize", member.get(attribute)?))
    });
    let inner = rows(&member["fields"]).chain(member.get("items"));
    own.chain(inner.flat_map(|member| bounds_of(&name, member))).collect()
}

fn module(doc: &str, name: &str, items: impl Iterator<Item = String>) -> String {
    format!("/// {doc}\npub mod {name} {{\n{}}}\n", items.collect::<String>())
}

fn constant(doc: &str, name: &str, kind: &str, value: impl Display) -> String {
    format!("#[doc = {doc:?}] pub const {}: {kind} = {value};\n", name.to_shouty_snake_case())
}

/// The source of an enum that has one variant for each row of a registry list.
struct Enum<'a> {
    name: &'a str,
    rows: &'a Value,
    key: &'a str,
    code: String,
}

impl<'a> Enum<'a> {
    /// Names each variant after the row's member `key`, and documents it with the row's `note`.
    fn new(preamble: &str, name: &'a str, rows: &'a Value, key: &'a str) -> Self {
        let variants = each(rows, |row| {
            let variant = text(&row[key]).to_upper_camel_case();
            format!("#[doc = {}] {variant}", literal(&row["note"]))
        });
        let all = slice(rows, |row| variant(name, &row[key]));
        let code = format!(
            "{preamble}\n\
             #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]\n\
             pub enum {name} {{\n{variants}}}\n\
             impl {name} {{\n\
             /// Every variant, in the registry's order.\n\
             pub const ALL: &'static [Self] = {all};\n}}\n"
        );
        Self { name, rows, key, code }
    }

    fn text(self, method: &str, member: &str, doc: &str) -> Self {
        self.method(method, "&'static str", doc, |row| literal(&row[member]))
    }

    fn flag(self, method: &str, doc: &str, holds: impl Fn(&Value) -> bool) -> Self {
        self.method(method, "bool", doc, |row| holds(row).to_string())
    }

    fn method(
        mut self,
        method: &str,
        returns: &str,
        doc: &str,
        expression: impl Fn(&Value) -> String,
    ) -> Self {
        let name = self.name;
        let arms = each(self.rows, |row| {
            format!("{} => {}", variant(name, &row[self.key]), expression(row))
        });
        self.code += &format!(
            "impl {name} {{\n/// {doc}\n\
             pub const fn {method}(self) -> {returns} {{ match self {{\n{arms}}} }}\n}}\n"
        );
        self
    }
}

/// The items of a list; an absent list is empty.
fn rows(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// One comma-ended line for each item of a list.
fn each(list: &Value, line: impl Fn(&Value) -> String) -> String {
    rows(list).map(|item| line(item) + ",\n").collect()
}

fn slice(list: &Value, expression: impl Fn(&Value) -> String) -> String {
    format!("&[{}]", each(list, expression))
}

fn variant(of: &str, name: &Value) -> String {
    format!("{of}::{}", text(name).to_upper_camel_case())
}

fn literal(value: &Value) -> String {
    format!("{:?}", text(value))
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{REGISTRY}: expected a string, found {value}"))
}
