//! How a registry describes CBOR objects and domain labels.

use serde::{Deserialize, Serialize};

use super::{Presence, Status};

/// A CBOR map with unsigned keys.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Object {
    /// Its name.
    pub name: String,
    /// What becomes of a key that is not listed.
    pub keyspace: Keyspace,
    /// What it is for.
    pub desc: String,
    /// Its keys.
    pub keys: Vec<Key>,
}

/// What a decoder does with a key that is not listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Keyspace {
    /// It refuses it.
    Closed,
    /// It refuses one below 64 and keeps any other.
    Critical,
    /// Nothing: the object is only built to be hashed or signed.
    Derived,
    /// Nothing: another standard defines the object.
    External,
}

/// A key of an [`Object`], or a range of unused ones.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Key {
    /// Its number.
    pub n: u64,
    /// The last number of a range.
    pub to: Option<u64>,
    /// Whether it may appear.
    pub status: Status,
    /// Its name.
    pub name: Option<String>,
    /// A CDDL type; `<X>` is the object X, `bstr<X>` its bytes and `[…]` an array.
    #[serde(rename = "type")]
    pub kind: Option<String>,
    /// The exact length of a byte string.
    pub size: Option<usize>,
    /// The only value, as text.
    pub value: Option<String>,
    /// The [figure](super::Registry::figures) that gives `value`.
    pub value_from: Option<String>,
    /// Whether it has to be there.
    pub req: Option<Presence>,
}

/// A label or type tag that keeps one kind of hash or signature apart from the others.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tag {
    /// Its id, the same in every registry.
    pub id: String,
    /// The label's text.
    #[serde(default)]
    pub values: Vec<String>,
    /// The [figure](super::Registry::figures) that gives the text.
    pub value_from: Option<String>,
    /// What is built with it, in prose.
    pub build: String,
}
