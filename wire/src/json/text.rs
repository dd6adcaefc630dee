//! Reading strings and member lists, with a lone surrogate taken as U+FFFD (JSON-11).

use std::borrow::Cow;
use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::JsonError;

/// The first byte of a surrogate that is encoded as if it were a character.
const SURROGATE_LEAD: u8 = 0xed;

/// An object's names, unescaped, each with the text of its value.
pub(super) type Members<'a> = Vec<(Cow<'a, str>, &'a str)>;

/// The string that `json` starts with, and how many bytes spell it.
pub(super) fn leading_string(json: &str) -> Result<(Cow<'_, str>, usize), JsonError> {
    let mut strings = serde_json::Deserializer::from_str(json).into_iter::<Lossy>();
    let Lossy(string) = strings.next().ok_or(JsonError::NotObject)??;
    Ok((string, strings.byte_offset()))
}

/// Every member of an object in the order written, repeats included.
pub(super) fn members(object: &str) -> Result<Members<'_>, JsonError> {
    Ok(serde_json::Deserializer::from_str(object).deserialize_map(MembersVisitor)?)
}

struct Lossy<'a>(Cow<'a, str>);

impl<'de> Deserialize<'de> for Lossy<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // Asked for bytes, serde_json passes a lone surrogate on instead of refusing it.
        deserializer.deserialize_bytes(LossyVisitor).map(Self)
    }
}

struct LossyVisitor;

impl<'de> Visitor<'de> for LossyVisitor {
    type Value = Cow<'de, str>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a string")
    }

    fn visit_borrowed_bytes<E: serde::de::Error>(self, bytes: &'de [u8]) -> Result<Self::Value, E> {
        str::from_utf8(bytes).map(Cow::Borrowed).map_err(E::custom)
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Self::Value, E> {
        let mut string = String::with_capacity(bytes.len());
        for chunk in bytes.utf8_chunks() {
            string.push_str(chunk.valid());
            if chunk.invalid().first() == Some(&SURROGATE_LEAD) {
                string.push(char::REPLACEMENT_CHARACTER);
            }
        }
        Ok(Cow::Owned(string))
    }
}

struct MembersVisitor;

impl<'de> Visitor<'de> for MembersVisitor {
    type Value = Members<'de>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut members = Vec::new();
        while let Some((Lossy(name), value)) = map.next_entry::<_, &RawValue>()? {
            members.push((name, value.get()));
        }
        Ok(members)
    }
}
