//! What follows from the registry's table of an object's keys: its valid form, and its faults.

use std::collections::BTreeSet;

use hubcheck_wire::cbor::{self, FromCbor, Item, Map};
use hubcheck_wire::envelope::FIRST_EXTENSION_KEY;
use hubcheck_wire::hex;
use hubcheck_wire::registry::{Key, Keyspace, Object, Presence, Registry, Status};

use super::build::{Change, Flaw};
use crate::generate::Mistake;
use crate::generate::mistakes::{LARGEST_MINIMUM, distinct, require};

/// The names of the keys that hold an Ed25519 signature.
const SIGNATURES: [&str; 2] = ["sig", "proof"];

pub(super) fn find_mistake(registry: &Registry) -> Result<(), Mistake> {
    distinct("objects", registry.objects.iter().map(|it| it.name.clone()))?;
    distinct("tags", registry.tags.iter().map(|it| it.id.clone()))?;
    let (place, cause) = ("constant review_comment_chars", "it is too large to spell out");
    require(
        registry.constant("review_comment_chars") <= Some(LARGEST_MINIMUM as u64),
        place,
        cause,
    )?;
    for object in &registry.objects {
        let place = format!("object {}", object.name);
        distinct(&place, object.keys.iter().map(|key| key.n.to_string()))?;
        for key in active(object) {
            let place = &format!("{place}, key {}", key.n);
            require(key.kind.is_some(), place, "an active key has no `type`")?;
            let fits = key.value.is_none() || fixed(key).is_some();
            require(fits, place, "`value` is not of the key's type")?;
            let cause = format_args!("`size` is above {LARGEST_MINIMUM}");
            require(key.size <= Some(LARGEST_MINIMUM), place, cause)?;
        }
    }
    Ok(())
}

/// `map` with only the active keys, each as the table has it. None if a required one is beyond us.
pub(super) fn conform(object: &Object, map: &Map) -> Option<Map> {
    active(object).try_fold(Map::new(), |conformed, key| {
        let built = value_of(map, key.n);
        if built.is_none() && !is_required(key) {
            return Some(conformed);
        }
        let fitting = built.filter(|value| fits(key, value)).map(Item::raw);
        Some(conformed.with(key.n, fixed(key).or(fitting).or_else(|| made_up(key))?))
    })
}

/// Every change that the table settles, for the valid form `map`.
pub(super) fn changes(object: &Object, map: &Map) -> Vec<Change> {
    let mut changes = Changes { object, list: Vec::new() };
    if matches!(object.keyspace, Keyspace::Closed | Keyspace::Critical) {
        active(object).for_each(|key| changes.of_active(key, value_of(map, key.n)));
        changes.of_inactive();
    }
    changes.list
}

struct Changes<'a> {
    object: &'a Object,
    list: Vec<Change>,
}

impl Changes<'_> {
    fn of_active(&mut self, key: &Key, built: Option<Vec<u8>>) {
        match (&built, key.req) {
            (None, _) => {}
            (_, Some(Presence::May)) => self.push(key.n, "absent", None, None),
            _ => self.push(key.n, "missing", Some(Flaw::Missing), None),
        }
        let Some(value) = built.or_else(|| made_up(key).map(Item::encode)) else {
            return;
        };
        let mut set = |name, flaw, item: Item| self.push(key.n, name, Some(flaw), Some(item));
        if kind(key) != "any" {
            set("wrong-type", Flaw::WrongType, retyped(&value));
        }
        if let Some(other) = fixed(key).and_then(|_| other_than(&value)) {
            set("wrong-value", Flaw::WrongValue, other);
        }
        let sized = key.size.and(read::<&[u8]>(&value));
        if let Some(bytes @ [first, rest @ ..]) = sized {
            set("too-short", Flaw::WrongSize, bytes[..rest.len()].into());
            set("too-long", Flaw::WrongSize, [bytes, &[0]].concat().into());
            if key.name.as_deref().is_some_and(|name| SIGNATURES.contains(&name)) {
                set("bad-signature", Flaw::BadSignature, [&[first ^ 1], rest].concat().into());
            }
        }
    }

    /// Both ends of each unused range, the number after the last active key, and an extension.
    fn of_inactive(&mut self) {
        let taken: BTreeSet<u64> = active(self.object).map(|key| key.n).collect();
        let ends = self.object.keys.iter().flat_map(|key| [key.n, key.to.unwrap_or(key.n)]);
        let next = taken.last().map_or(0, |last| last.saturating_add(1));
        let numbers: BTreeSet<u64> = ends.chain([next, FIRST_EXTENSION_KEY]).collect();
        for &number in numbers.difference(&taken) {
            if self.object.keyspace == Keyspace::Critical && number >= FIRST_EXTENSION_KEY {
                self.push(number, "extension", None, Some(1.into()));
            } else {
                self.push(number, "unknown", Some(Flaw::Unknown), Some(1.into()));
            }
        }
    }

    /// Sets the key to `value`, or removes it.
    fn push(&mut self, number: u64, name: &str, flaw: Option<Flaw>, value: Option<Item>) {
        let key = self.object.keys.iter().find(|key| key.n == number);
        let called = key.and_then(|key| key.name.as_ref()).map(|name| format!(" (`{name}`)"));
        let apply = move |map: Map| map.without(number).with_optional(number, value.clone());
        let change = Change::new(&self.object.name, name, apply);
        self.list.push(Change {
            name: format!("{number}/{name}"),
            note: format!("key {number}{}: {}", called.unwrap_or_default(), change.note),
            flaw,
            ..change
        });
    }
}

/// The encoded value of a key.
fn value_of(map: &Map, number: u64) -> Option<Vec<u8>> {
    let wanted = Item::from(number).encode();
    map.entries().find(|(key, _)| *key == wanted).map(|(_, value)| value.to_vec())
}

fn active(object: &Object) -> impl Iterator<Item = &Key> {
    object.keys.iter().filter(|key| key.status == Status::Active)
}

fn is_required(key: &Key) -> bool {
    key.req.unwrap_or_default() == Presence::Must
}

fn kind(key: &Key) -> &str {
    key.kind.as_deref().unwrap_or_default()
}

fn read<'a, T: FromCbor<'a>>(value: &'a [u8]) -> Option<T> {
    cbor::parse(value).and_then(cbor::Node::get).ok()
}

fn fits(key: &Key, value: &[u8]) -> bool {
    match kind(key) {
        "uint" => read::<u64>(value).is_some(),
        "int" => read::<i64>(value).is_some(),
        "bool" => read::<bool>(value).is_some(),
        "tstr" => read::<&str>(value).is_some(),
        bytes if bytes.starts_with("bstr") => read::<&[u8]>(value)
            .is_some_and(|bytes| key.size.is_none_or(|size| size == bytes.len())),
        list if list.starts_with('[') => cbor::parse(value).and_then(cbor::Node::items).is_ok(),
        "any" => true,
        _ => Map::parse(value).is_ok(),
    }
}

fn fixed(key: &Key) -> Option<Item> {
    let text = key.value.as_deref()?;
    match kind(key) {
        "tstr" => Some(text.into()),
        "uint" => text.parse::<u64>().ok().map(Item::from),
        "int" => text.parse::<i64>().ok().map(Item::from),
        "bool" => text.parse::<bool>().ok().map(Item::from),
        _ => None,
    }
}

fn made_up(key: &Key) -> Option<Item> {
    fixed(key).or_else(|| match kind(key) {
        "uint" | "int" | "any" => Some(1.into()),
        "bool" => Some(true.into()),
        "tstr" => Some("text".into()),
        "bstr" => Some(vec![1; key.size.unwrap_or(1)].into()),
        _ => None,
    })
}

/// The same content under another major type, as far as that can be.
fn retyped(value: &[u8]) -> Item {
    let text_as_bytes = read::<&str>(value).map(|text| text.as_bytes().into());
    let bytes_as_text = || read::<&[u8]>(value).map(|bytes| hex::encode(bytes).into());
    text_as_bytes.or_else(bytes_as_text).unwrap_or_else(|| value.into())
}

fn other_than(value: &[u8]) -> Option<Item> {
    let text = read::<&str>(value).map(|text| format!("{text}0").into());
    text.or_else(|| read::<i64>(value).map(|number| number.wrapping_add(1).into()))
        .or_else(|| read::<bool>(value).map(|truth| (!truth).into()))
}
