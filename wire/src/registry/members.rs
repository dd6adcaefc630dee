//! How a registry describes JSON bodies and their members.

use serde::{Deserialize, Serialize};

/// How a fact about the API is known, which decides the level at which it is checked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    /// From ANet's documents or test data: a `must`.
    #[default]
    Documented,
    /// From ANet's code alone, or from sources that disagree: a `should`.
    Code,
}

/// A request or response body: `fields`, or `raw`, or one of `alt`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Body {
    /// The members of a JSON object.
    #[serde(default)]
    pub fields: Vec<Field>,
    /// Prose about a body that has no list of members.
    pub raw: Option<String>,
    /// The forms that the body may take.
    #[serde(default)]
    pub alt: Vec<Body>,
    /// In prose, when this form is the one.
    pub when: Option<String>,
    /// Whether an unknown or repeated member is `bad_request`.
    #[serde(default)]
    pub strict: bool,
    /// Whether `fields` leaves members out. Ours never does.
    #[serde(default)]
    pub partial: bool,
    /// Whether zero bytes stand for `{}`.
    #[serde(default)]
    pub may_be_empty: bool,
    /// How the body is known. Its members inherit this.
    #[serde(default)]
    pub basis: Basis,
    /// Members of older versions, which must not appear.
    #[serde(default)]
    pub removed: Vec<String>,
    /// The media type, if not `application/json`; a raw body always names it.
    pub content_type: Option<String>,
    /// The CBOR object that a raw body is.
    pub carries: Option<String>,
    /// The `Cache-Control` header that comes with it.
    pub cache_control: Option<String>,
    /// A well-formed request. An empty CBOR item stands in for each signed object.
    pub example: Option<serde_json::Value>,
}

/// A member of an object, a query parameter, or (without name) the items of a container.
///
/// All bounds are inclusive.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Field {
    /// Its name; empty under `items`.
    #[serde(default)]
    pub name: String,
    /// Its type.
    #[serde(rename = "type")]
    pub kind: Kind,
    /// Whether it has to be there.
    #[serde(default)]
    pub req: Presence,
    /// A conditional member is required when this sibling is present.
    pub paired_with: Option<String>,
    /// In prose, when a conditional member is required.
    pub when: Option<String>,
    /// Whether `null` has a meaning of its own. Elsewhere in a request it counts as absent.
    #[serde(default)]
    pub nullable: bool,
    /// How the member is known, if not like the body or member around it.
    pub basis: Option<Basis>,
    /// How its bounds and `values` are known, if not like the member itself.
    pub bounds_basis: Option<Basis>,
    /// The only value, as text.
    pub value: Option<String>,
    /// The [figure](super::Registry::figures) that gives `value`.
    pub value_from: Option<String>,
    /// The values of an enum.
    #[serde(default)]
    pub values: Vec<String>,
    /// The syntax of a string.
    pub format: Option<TextFormat>,
    /// The exact number of bytes: decoded ones, or those of a string in UTF-8.
    pub size: Option<usize>,
    /// The least number of such bytes.
    pub min_size: Option<usize>,
    /// The greatest number of such bytes.
    pub max_size: Option<usize>,
    /// The constant that gives `max_size`.
    pub max_size_from: Option<String>,
    /// The least value of an integer.
    pub min: Option<u64>,
    /// The greatest value of an integer.
    pub max: Option<u64>,
    /// The least length of an array.
    pub min_items: Option<usize>,
    /// The greatest length of an array.
    pub max_items: Option<usize>,
    /// The members of an object, or of each item of an array of objects.
    #[serde(default)]
    pub fields: Vec<Field>,
    /// Each item of any other array, or each value of an object whose names are free.
    pub items: Option<Box<Field>>,
    /// The CBOR object in the decoded bytes; `[X]` is an array of them.
    pub carries: Option<String>,
    /// The refusal of a missing, misspelt or out-of-bounds value, if not `bad_request`.
    pub reason: Option<String>,
    /// The variable of the generated cases' set-up that holds a value which a hub accepts.
    pub variable: Option<String>,
    /// Why no made-up value is sure to be accepted, so that no generated case expects that.
    pub untried: Option<String>,
    /// Anything else, in prose.
    pub note: Option<String>,
}

/// The type of a member.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// Text.
    String,
    /// Bytes in unpadded base64url.
    B64url,
    /// Bytes in padded standard base64.
    Base64,
    /// Bytes in lower-case hex.
    Hex,
    /// An integer from 0.
    Uint,
    /// An integer.
    Int,
    /// Any number.
    Number,
    /// RFC 3339 text or Unix milliseconds; hubs differ (JSON-24).
    Time,
    /// `true` or `false`.
    Bool,
    /// One of the strings in `values`.
    Enum,
    /// An object; free-form if it has neither `fields` nor `items`.
    Object,
    /// An array.
    Array,
    /// Any JSON value.
    Any,
}

/// The syntax of a string.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TextFormat {
    /// An AID (CID-04).
    Aid,
    /// The CID of a CBOR object (CID-01).
    Cid,
    /// An amount in decimal digits (PAY-05).
    Decimal,
    /// A code of [`Reasons::x402`](super::Reasons::x402).
    X402Reason,
}

/// Whether a member or a CBOR key has to be there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Presence {
    /// Always.
    #[default]
    Must,
    /// It is optional.
    May,
    /// It depends on the rest.
    Cond,
}
