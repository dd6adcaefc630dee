//! Generates the enums of `registry` from `registry.json`, so that each route, reason code and
//! limit is declared once.

use std::{env, fs, path::Path};

use heck::ToUpperCamelCase;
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
    ];
    let generated = Path::new(&env::var("OUT_DIR")?).join("registry.rs");
    Ok(fs::write(generated, code.concat())?)
}

fn versions(registry: &Value) -> String {
    format!(
        "/// The version that `X-ANet-Wire` carries.\n\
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
            |row| format!("{:?}", text(&row["auth"]).strip_prefix("relayauth ")),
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

/// One comma-ended line for each item of a list; an absent list is empty.
fn each(list: &Value, line: impl Fn(&Value) -> String) -> String {
    let items = list.as_array().into_iter().flatten();
    items.map(|item| line(item) + ",\n").collect()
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
