//! Strict JSON (JSON-01 to JSON-14), decoded into ordinary serde types.
//!
//! `serde_json` settles the grammar. One scan then applies the rules that hold at any depth, and
//! a thin deserializer applies those that depend on the type asked for.

pub(crate) mod scan;
#[cfg(test)]
mod tests;
mod text;
mod typed;

use std::fmt;

use serde::de::{Deserialize, Deserializer, Visitor};
use serde_json::value::RawValue;

/// How deep containers may nest, the body being level 1 (JSON-12).
pub const MAX_DEPTH: usize = crate::registry::constant::JSON_DEPTH as usize;

/// How much of a name or value an error repeats.
const QUOTED_CHARS: usize = 120;

/// Decodes a request body, which must be one JSON object.
///
/// A struct refuses members that it does not name, with or without `deny_unknown_fields`. `null`
/// reads as `None` or as the empty value of its type, so it is the same as an absent member when
/// the field is an `Option` or has `#[serde(default)]` (JSON-08).
///
/// ```
/// #[derive(serde::Deserialize)]
/// struct Poll {
///     limit: Option<u64>,
/// }
/// let decode = hubcheck_wire::json::decode::<Poll>;
/// assert_eq!(decode(br#"{"limit":10}"#).unwrap().limit, Some(10));
/// assert!(decode(br#"{"limit":10,"limit":10}"#).is_err());
/// ```
pub fn decode<'a, T: Deserialize<'a>>(body: &'a [u8]) -> Result<T, JsonError> {
    let object = object_text(body)?;
    scan::check(object)?;
    T::deserialize(typed::Value(object))
}

/// Whether `body` is a grammatical object with this member at its top level, whatever other
/// strict rule it breaks (GONE-03).
pub fn has_member(body: &[u8], name: &str) -> bool {
    object_text(body)
        .and_then(text::members)
        .is_ok_and(|members| members.iter().any(|(found, _)| found == name))
}

/// A member whose value may be any JSON, kept exactly as it was written (JSON-13).
///
/// Give the field `#[serde(default, borrow)]`. Unlike any other member it tells `null` from
/// absence. Only [`decode`] can fill it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FreeForm<'a> {
    /// The member was left out.
    #[default]
    Absent,
    /// The member was `null`.
    Null,
    /// The text of the value, without the white space around it.
    Text(&'a str),
}

/// Why a body is not strict JSON. A hub answers each with `bad_request`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum JsonError {
    /// JSON-11.
    #[error("the body is not UTF-8")]
    NotUtf8,
    /// JSON-06 and JSON-07.
    #[error("the body is not one JSON value ({0})")]
    Syntax(String),
    /// JSON-05.
    #[error("the body is not a JSON object")]
    NotObject,
    /// JSON-12.
    #[error("containers nest more than {MAX_DEPTH} deep")]
    TooDeep,
    /// JSON-14.
    #[error("a string or member name holds U+0000")]
    Nul,
    /// JSON-03.
    #[error("member {0:?} appears twice")]
    Duplicate(String),
    /// JSON-01 and JSON-02.
    #[error("member {0:?} is unknown")]
    Unknown(String),
    /// JSON-04, JSON-09 and JSON-10, or a missing member that the type requires.
    #[error("{0}")]
    Mismatch(String),
}

impl serde::de::Error for JsonError {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::Mismatch(excerpt(&message.to_string()))
    }
}

impl From<serde_json::Error> for JsonError {
    fn from(error: serde_json::Error) -> Self {
        Self::Syntax(error.to_string())
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for FreeForm<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_newtype_struct(typed::FREE_FORM, FreeFormVisitor)
    }
}

struct FreeFormVisitor;

impl<'de> Visitor<'de> for FreeFormVisitor {
    type Value = FreeForm<'de>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a value read by json::decode")
    }

    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Self::Value, E> {
        Ok(match text {
            typed::NULL => FreeForm::Null,
            _ => FreeForm::Text(text),
        })
    }
}

/// The text of the one object that `body` holds, its grammar checked.
fn object_text(body: &[u8]) -> Result<&str, JsonError> {
    let body = str::from_utf8(body).map_err(|_| JsonError::NotUtf8)?;
    let text = serde_json::from_str::<&RawValue>(body)?.get();
    text.starts_with('{').then_some(text).ok_or(JsonError::NotObject)
}

fn excerpt(text: &str) -> String {
    text.chars().take(QUOTED_CHARS).collect()
}
