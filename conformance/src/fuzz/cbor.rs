//! Faults in a CBOR object.

use hubcheck_wire::cbor::{self, Item, Node};
use serde::{Deserialize, Serialize};

/// Tag 24, "encoded CBOR data item".
const TAG: [u8; 2] = [0xd8, 24];
const UNDEFINED: u8 = 0xf7;
const ARRAY_OF_ONE: u8 = 0x81;
/// The bit of a head that tells a negative integer from an unsigned one, and text from bytes.
const SIBLING_TYPE: u8 = 0x20;
const FIRST_ARRAY_HEAD: u8 = 0x80;

/// One way to spoil an object. Most concern one entry of one of its maps.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum CborFault {
    RepeatedKey,
    UnknownKey(u8),
    Tag,
    Null,
    Undefined,
    OtherType,
    /// Wraps the value in so many arrays.
    Nested(u16),
    TrailingByte(u8),
    Truncated,
}

impl CborFault {
    /// Spoils `object`. Its entries are counted depth first, and `entry` wraps around.
    pub fn apply(self, object: &[u8], entry: usize) -> Option<Vec<u8>> {
        match self {
            Self::TrailingByte(byte) => Some([object, &[byte]].concat()),
            Self::Truncated => {
                let lost = entry.checked_rem(object.len().checked_sub(1)?)? + 1;
                object.get(..object.len() - lost).map(Vec::from)
            }
            _ => {
                let root = cbor::parse(object).ok()?;
                let mut countdown = Some(entry.checked_rem(entries_in(root))?);
                Some(self.rewrite(root, &mut countdown))
            }
        }
    }

    fn rewrite(self, node: Node, countdown: &mut Option<usize>) -> Vec<u8> {
        if let Ok(items) = node.items() {
            let rewritten = |item| Item::raw(self.rewrite(item, countdown));
            return Item::array(items.into_iter().map(rewritten)).encode();
        }
        let Ok(entries) = node.entries() else {
            return node.raw().to_vec();
        };
        let (mut written, mut unknown) = (Vec::new(), None);
        for (key, value) in entries {
            let is_chosen = *countdown == Some(0);
            *countdown = countdown.and_then(|left| left.checked_sub(1));
            let mut value = self.rewrite(value, countdown);
            match self {
                _ if !is_chosen => {}
                Self::RepeatedKey => written.push([key.raw(), &value].concat()),
                Self::UnknownKey(key) => unknown = Some(Item::from(u64::from(key)).encode()),
                _ => value = self.in_place_of(&value),
            }
            written.push([key.raw(), &value].concat());
        }
        // Last, so that the keys stay sorted and the map holds one fault.
        written.extend(unknown.map(|key| [key, vec![0]].concat()));
        [Item::map_head(written.len()).encode(), written.concat()].concat()
    }

    fn in_place_of(self, value: &[u8]) -> Vec<u8> {
        match (self, value) {
            (Self::Tag, _) => [&TAG, value].concat(),
            (Self::Null, _) => Item::null().encode(),
            (Self::Undefined, _) => vec![UNDEFINED],
            (Self::Nested(depth), _) => [&vec![ARRAY_OF_ONE; depth.into()], value].concat(),
            (_, [head, rest @ ..]) if *head < FIRST_ARRAY_HEAD => {
                [&[head ^ SIBLING_TYPE], rest].concat()
            }
            _ => Item::from("").encode(),
        }
    }
}

fn entries_in(node: Node) -> usize {
    let items = node.items().unwrap_or_default().into_iter().map(entries_in);
    let entries = node.entries().unwrap_or_default().into_iter();
    items.chain(entries.map(|it| 1 + entries_in(it.1))).sum()
}
