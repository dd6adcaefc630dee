//! HTTP cases in the format `wire3-fixture/1`.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

/// The value of a file's `format`.
pub const FORMAT: &str = "wire3-fixture/1";

/// The set-up of generated files, whose cases can run in any order.
pub const INDEPENDENT: &str = "independent";
/// The first word of the `cite` of a generated case that every hub has to pass.
pub const MUST: &str = "must";
/// The same for a case that relies on ANet's code alone.
pub const SHOULD: &str = "should";

/// Cases that run in order on one hub. `${name}` in them stands for a value of the set-up.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct File {
    /// [`FORMAT`].
    pub format: String,
    /// What the file is about.
    pub about: String,
    /// The name of the starting state; `hub` if there is none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub setup: Option<String>,
    /// Sample error bodies, for which no request is sent.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<Response>,
    /// The cases.
    #[serde(default)]
    pub cases: Vec<Case>,
}

/// A request and what must come of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    /// Unique in the file.
    pub name: String,
    /// References, with no effect.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cite: Option<Value>,
    /// What is sent.
    pub request: Request,
    /// What is expected.
    pub response: Response,
}

/// A request, with at most one of `json`, `text` and `b64url` as its body.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Request {
    /// The method.
    pub method: String,
    /// The path and query, already escaped.
    pub path: String,
    /// All headers: not even the wire header is added.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub headers: BTreeMap<String, Lines>,
    /// A JSON body, kept as written so that repeated members survive.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub json: Option<Box<RawValue>>,
    /// A text body.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// A binary body.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub b64url: Option<String>,
    /// Who signs the finished request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sign: Option<Sign>,
}

/// The value or values of a request header.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Lines {
    /// One line.
    One(String),
    /// A line for each value.
    Many(Vec<String>),
}

/// How a request is signed.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sign {
    /// The signed action.
    pub action: String,
    /// A signer of the set-up.
    #[serde(rename = "as")]
    pub signer: String,
}

/// An expected response.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Response {
    /// The status.
    pub status: u16,
    /// A header's value, `*` for any value, or null for none.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub headers: BTreeMap<String, Option<String>>,
    /// The whole body.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub body: Option<Value>,
    /// Part of the body.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub body_has: Option<Value>,
}

impl File {
    /// Reads a file's text, or says where and why it is not in the format.
    pub fn parse(text: &str) -> Result<Self, String> {
        let file: Self = serde_json::from_str(text).map_err(|it| it.to_string())?;
        if file.format != FORMAT {
            return Err(format!("its format is {:?}, and only {FORMAT:?} is known", file.format));
        }
        let mut names = BTreeSet::new();
        for Case { name, request, .. } in &file.cases {
            if name.is_empty() || !names.insert(name) {
                return Err(format!("the case name {name:?} is empty or used twice"));
            }
            let bodies = [request.json.is_some(), request.text.is_some(), request.b64url.is_some()];
            if bodies.into_iter().filter(|&given| given).count() > 1 {
                return Err(format!("case {name:?} has more than one of json, text and b64url"));
            }
        }
        Ok(file)
    }
}

impl Case {
    /// Whether it was generated as a [`SHOULD`].
    pub fn is_should(&self) -> bool {
        let cite = self.cite.as_ref().and_then(Value::as_str);
        cite.is_some_and(|cite| cite.split(' ').next() == Some(SHOULD))
    }
}

impl Lines {
    /// One value for each header line.
    pub fn values(&self) -> &[String] {
        match self {
            Self::One(value) => std::slice::from_ref(value),
            Self::Many(values) => values,
        }
    }
}

/// Lower-case words joined by hyphens, safe in a glob, a file name and a shell.
pub fn slug(name: &str) -> String {
    let words = name.split(|letter: char| !letter.is_ascii_alphanumeric());
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    words.join("-").to_ascii_lowercase()
}

/// `"json": null` is the body `null`, not an absent body.
fn present<'de, D: Deserializer<'de>>(member: D) -> Result<Option<Box<RawValue>>, D::Error> {
    Box::deserialize(member).map(Some)
}
