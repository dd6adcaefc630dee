//! Typed access to validated CBOR.

use minicbor::Decoder;

use super::validate;
use crate::error::{Invalid, ensure, sized};

/// Accepts exactly one item in the deterministic form.
pub fn parse(bytes: &[u8]) -> Result<Node<'_>, Invalid> {
    let item = validate::item(&mut Decoder::new(bytes), 0)?;
    ensure(item.len() == bytes.len(), "bytes follow the CBOR item")?;
    Ok(Node(item))
}

/// One validated item.
#[derive(Clone, Copy, Debug)]
pub struct Node<'a>(&'a [u8]);

/// The entries of a map with unsigned keys, ascending.
#[derive(Clone, Debug)]
pub struct Fields<'a>(Vec<(u64, Node<'a>)>);

/// A type that an item can be read as.
pub trait FromCbor<'a>: Sized {
    /// Fails on any other major type or size.
    fn from_cbor(node: Node<'a>) -> Result<Self, Invalid>;
}

/// Whether `bytes` are exactly one CBOR item, deterministic or not.
pub fn is_one_item(bytes: &[u8]) -> bool {
    let mut decoder = minicbor::Decoder::new(bytes);
    decoder.skip().is_ok() && decoder.position() == bytes.len()
}

impl<'a> Node<'a> {
    /// The item's own encoding.
    pub fn raw(self) -> &'a [u8] {
        self.0
    }

    /// The item as a `T`.
    pub fn get<T: FromCbor<'a>>(self) -> Result<T, Invalid> {
        T::from_cbor(self)
    }

    /// The elements of an array.
    pub fn items(self) -> Result<Vec<Self>, Invalid> {
        let mut decoder = self.decoder();
        (0..decoder.array()?.unwrap_or_default()).map(|_| Self::next(&mut decoder)).collect()
    }

    /// The element of an array that must have exactly one.
    pub fn only_item<T: FromCbor<'a>>(self) -> Result<T, Invalid> {
        match self.items()?[..] {
            [item] => item.get(),
            _ => Err(Invalid::new("a list does not have exactly one element")),
        }
    }

    /// The keys and values of any map.
    pub fn entries(self) -> Result<Vec<(Self, Self)>, Invalid> {
        let mut decoder = self.decoder();
        let count = decoder.map()?.unwrap_or_default();
        // Validation has seen that many entries, so the count is no mere claim.
        let mut entries = Vec::with_capacity(count as usize);
        for _ in 0..count {
            entries.push((Self::next(&mut decoder)?, Self::next(&mut decoder)?));
        }
        Ok(entries)
    }

    /// A map with any unsigned keys.
    pub fn open_fields(self) -> Result<Fields<'a>, Invalid> {
        let keyed = self.entries()?.into_iter().map(|(key, value)| Ok((key.get()?, value)));
        keyed.collect::<Result<_, _>>().map(Fields)
    }

    /// A closed map: one with no key but these (CBOR-05).
    pub fn fields(self, known: &[u64]) -> Result<Fields<'a>, Invalid> {
        let fields = self.open_fields()?;
        let unknown = fields.keys().find(|key| !known.contains(key));
        unknown.map_or(Ok(fields), |key| Err(Invalid::new(format!("unknown key {key}"))))
    }

    fn decoder(self) -> Decoder<'a> {
        Decoder::new(self.0)
    }

    fn next(decoder: &mut Decoder<'a>) -> Result<Self, Invalid> {
        let start = decoder.position();
        decoder.skip()?;
        Ok(Self(&decoder.input()[start..decoder.position()]))
    }
}

impl<'a> Fields<'a> {
    /// The value of a key that must be there.
    pub fn required<T: FromCbor<'a>>(&self, key: u64) -> Result<T, Invalid> {
        self.optional(key)?.ok_or_else(|| Invalid::new(format!("key {key} is missing")))
    }

    /// The value of a key that may be absent. Null is not absence (CBOR-06).
    pub fn optional<T: FromCbor<'a>>(&self, key: u64) -> Result<Option<T>, Invalid> {
        let value = self.iter().find(|&(present, _)| present == key).map(|(_, node)| node.get());
        value.transpose().map_err(|cause| Invalid::new(format!("key {key}: {cause}")))
    }

    /// Demands this type tag at key 0.
    pub fn tagged(self, tag: &str) -> Result<Self, Invalid> {
        ensure(self.required::<&str>(0)? == tag, "another type tag")?;
        Ok(self)
    }

    /// The keys.
    pub fn keys(&self) -> impl Iterator<Item = u64> {
        self.iter().map(|(key, _)| key)
    }

    /// The entries.
    pub fn iter(&self) -> impl Iterator<Item = (u64, Node<'a>)> {
        self.0.iter().copied()
    }
}

macro_rules! read_by_decoder {
    ($($kind:ty: $method:ident),*) => {$(
        impl<'a> FromCbor<'a> for $kind {
            fn from_cbor(node: Node<'a>) -> Result<Self, Invalid> {
                Ok(node.decoder().$method()?.into())
            }
        }
    )*};
}

read_by_decoder!(u64: u64, i64: i64, bool: bool, &'a str: str, String: str);
read_by_decoder!(&'a [u8]: bytes, Vec<u8>: bytes);

impl<'a, const N: usize> FromCbor<'a> for [u8; N] {
    fn from_cbor(node: Node<'a>) -> Result<Self, Invalid> {
        sized(node.get()?)
    }
}

impl<'a> FromCbor<'a> for Node<'a> {
    fn from_cbor(node: Self) -> Result<Self, Invalid> {
        Ok(node)
    }
}
