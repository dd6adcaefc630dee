//! Building deterministic CBOR.

use std::collections::BTreeMap;
use std::convert::Infallible;

use minicbor::Encoder;

use super::{Node, parse};
use crate::Invalid;

/// One encoded item.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Item(Vec<u8>);

/// A map whose keys stay in the order of their encodings.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Map(BTreeMap<Item, Item>);

type Written<'e> = Result<&'e mut Encoder<Vec<u8>>, minicbor::encode::Error<Infallible>>;

impl Item {
    /// Bytes to be embedded as they are, well-formed or not.
    pub fn raw(bytes: impl Into<Vec<u8>>) -> Self {
        Self(bytes.into())
    }

    /// Null.
    pub fn null() -> Self {
        Self::written(Encoder::null)
    }

    /// An array.
    pub fn array(items: impl IntoIterator<Item = impl Into<Self>>) -> Self {
        let items: Vec<Self> = items.into_iter().map(Into::into).collect();
        Self::written(|encoder| encoder.array(items.len() as u64)).followed_by(&items)
    }

    /// The encoding.
    pub fn encode(self) -> Vec<u8> {
        self.0
    }

    /// The head of a map with `entries` entries.
    pub fn map_head(entries: usize) -> Self {
        Self::written(|encoder| encoder.map(entries as u64))
    }

    fn followed_by<'a>(mut self, items: impl IntoIterator<Item = &'a Self>) -> Self {
        items.into_iter().for_each(|item| self.0.extend_from_slice(&item.0));
        self
    }

    fn written(write: impl FnOnce(&mut Encoder<Vec<u8>>) -> Written<'_>) -> Self {
        let mut encoder = Encoder::new(Vec::new());
        write(&mut encoder).expect("writing to memory cannot fail");
        Self(encoder.into_writer())
    }
}

impl Map {
    /// An empty map.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads a map, to change it.
    pub fn parse(bytes: &[u8]) -> Result<Self, Invalid> {
        let entries = parse(bytes)?.entries()?.into_iter();
        Ok(Self(entries.map(|(key, value)| (key.into(), value.into())).collect()))
    }

    /// Sets a key.
    pub fn with(mut self, key: impl Into<Item>, value: impl Into<Item>) -> Self {
        self.0.insert(key.into(), value.into());
        self
    }

    /// Sets a key if there is a value: an absent one is left out, never null (CBOR-03).
    pub fn with_optional(self, key: impl Into<Item>, value: Option<impl Into<Item>>) -> Self {
        match value {
            Some(value) => self.with(key, value),
            None => self,
        }
    }

    /// Removes a key.
    pub fn without(mut self, key: impl Into<Item>) -> Self {
        self.0.remove(&key.into());
        self
    }

    /// The encoded keys and values, in order.
    pub fn entries(&self) -> impl Iterator<Item = (&[u8], &[u8])> {
        self.0.iter().map(|(key, value)| (&key.0[..], &value.0[..]))
    }

    /// The encoding.
    pub fn encode(&self) -> Vec<u8> {
        let items = self.0.iter().flat_map(|(key, value)| [key, value]);
        Item::map_head(self.0.len()).followed_by(items).0
    }
}

macro_rules! write_by_encoder {
    ($($kind:ty: $value:ident => $method:ident($argument:expr)),* $(,)?) => {$(
        impl From<$kind> for Item {
            fn from($value: $kind) -> Self {
                Self::written(|encoder| encoder.$method($argument))
            }
        }
    )*};
}

write_by_encoder! {
    u64: number => u64(number),
    i64: number => i64(number),
    i32: number => i32(number),
    bool: truth => bool(truth),
    &str: text => str(text),
    &String: text => str(text),
    String: text => str(&text),
    &[u8]: bytes => bytes(bytes),
    &Vec<u8>: bytes => bytes(bytes),
    Vec<u8>: bytes => bytes(&bytes),
}

impl<const N: usize> From<[u8; N]> for Item {
    fn from(bytes: [u8; N]) -> Self {
        bytes[..].into()
    }
}

impl From<Map> for Item {
    fn from(map: Map) -> Self {
        Self(map.encode())
    }
}

impl From<Node<'_>> for Item {
    fn from(node: Node<'_>) -> Self {
        Self::raw(node.raw())
    }
}
