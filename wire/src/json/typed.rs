//! The rules that depend on the type asked for: unknown members, `null`, and no array for a struct.

use std::borrow::Cow;

use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{Deserializer, Error, IntoDeserializer, Unexpected, Visitor};
use serde_json::value::RawValue;

use super::{JsonError, excerpt, text};

/// The newtype name by which `FreeForm` asks for a value's text.
pub(super) const FREE_FORM: &str = "$hubcheck::json::FreeForm";
pub(super) const NULL: &str = "null";

/// The text of one value of a body that passed the scan.
pub(super) struct Value<'de>(pub(super) &'de str);

impl<'de> Value<'de> {
    /// This value, or `empty` in place of `null` (JSON-08).
    fn or(self, empty: &'static str) -> Self {
        if self.0 == NULL { Self(empty) } else { self }
    }

    /// Only a plain integer literal within 64 bits reaches the visitor as an integer (JSON-09).
    fn visit_number<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, JsonError> {
        if let Ok(unsigned) = self.0.parse() {
            visitor.visit_u64(unsigned)
        } else if let Ok(negative @ ..0) = self.0.parse() {
            visitor.visit_i64(negative)
        } else {
            visitor.visit_f64(self.0.parse().map_err(JsonError::custom)?)
        }
    }
}

fn visit_members<'de, V: Visitor<'de>>(
    members: text::Members<'de>,
    visitor: V,
) -> Result<V::Value, JsonError> {
    let entries = members.into_iter().map(|(name, text)| (name, Value(text)));
    MapDeserializer::new(entries).deserialize_any(visitor)
}

macro_rules! null_reads_as {
    ($empty:literal: $($method:ident)+) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, JsonError> {
            self.or($empty).deserialize_any(visitor)
        }
    )+};
}

impl<'de> Deserializer<'de> for Value<'de> {
    type Error = JsonError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, JsonError> {
        match self.0.as_bytes().first() {
            Some(b'{') => visit_members(text::members(self.0)?, visitor),
            Some(b'[') => {
                let items: Vec<&RawValue> = serde_json::from_str(self.0)?;
                let items = items.into_iter().map(|item| Value(item.get()));
                SeqDeserializer::new(items).deserialize_any(visitor)
            }
            Some(b'"') => match text::leading_string(self.0)?.0 {
                Cow::Borrowed(string) => visitor.visit_borrowed_str(string),
                Cow::Owned(string) => visitor.visit_string(string),
            },
            Some(b't') => visitor.visit_bool(true),
            Some(b'f') => visitor.visit_bool(false),
            Some(b'n') => visitor.visit_unit(),
            _ => self.visit_number(visitor),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, JsonError> {
        let Self(object) = self.or("{}");
        if !object.starts_with('{') {
            let found = Unexpected::Other("another kind of value");
            return Err(JsonError::invalid_type(found, &"an object"));
        }
        let members = text::members(object)?;
        match members.iter().find(|(name, _)| !fields.contains(&&**name)) {
            Some((name, _)) => Err(JsonError::Unknown(excerpt(name))),
            None => visit_members(members, visitor),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, JsonError> {
        match self.0 {
            NULL => visitor.visit_none(),
            _ => visitor.visit_some(self),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, JsonError> {
        match name {
            FREE_FORM => visitor.visit_borrowed_str(self.0),
            _ => visitor.visit_newtype_struct(self),
        }
    }

    /// An enum is the name of one of its unit variants.
    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _name: &'static str,
        _variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, JsonError> {
        let variant: String = serde::Deserialize::deserialize(self)?;
        visitor.visit_enum(variant.into_deserializer())
    }

    null_reads_as!("false": deserialize_bool);
    null_reads_as!("0": deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64);
    null_reads_as!("0": deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64);
    null_reads_as!("0": deserialize_f32 deserialize_f64);
    null_reads_as!("\"\"": deserialize_str deserialize_string);
    null_reads_as!("[]": deserialize_seq);
    null_reads_as!("{}": deserialize_map);

    serde::forward_to_deserialize_any! {
        char bytes byte_buf unit unit_struct tuple tuple_struct identifier ignored_any
    }
}

impl<'de> IntoDeserializer<'de, JsonError> for Value<'de> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}
