//! Envelopes and the credentials that they carry.

mod access;
mod capability;
mod carriage;
mod holder;
mod malformed;
mod sealed;

use hubcheck_wire::cbor::{Item, Map};

use crate::{Check, Step, Trial};

/// The keys of the outer map.
mod key {
    pub const V: u64 = 1;
    pub const TO: u64 = 2;
    pub const SUITE: u64 = 3;
    pub const KID: u64 = 4;
    pub const ENC: u64 = 5;
    pub const CT: u64 = 6;
    pub const ACCESS: u64 = 7;
    pub const EXP: u64 = 8;
    pub const EXTENSION: u64 = 64;
}

/// Initial bytes of CBOR items that a deterministic encoder does not write.
mod head {
    /// An integer in the next byte.
    pub const LONG_UINT: u8 = 0x18;
    /// A byte string whose length is in the next two bytes.
    pub const LONG_BYTES: u8 = 0x59;
    /// A map whose length is in the next byte.
    pub const LONG_MAP: u8 = 0xb8;
    pub const INDEFINITE_MAP: u8 = 0xbf;
    pub const BREAK: u8 = 0xff;
}

/// Encodings, each with the name of its fault.
type BadEncodings = Vec<(String, Vec<u8>)>;

pub(super) fn checks() -> Vec<Check> {
    [
        malformed::checks(),
        carriage::checks(),
        access::checks(),
        capability::checks(),
        holder::checks(),
        sealed::checks(),
    ]
    .concat()
}

/// One check for each row of a name, a rule and the faults that `story` has refused under it.
fn tabulated<Spoiler, Story>(
    topic: &str,
    table: impl IntoIterator<Item = (&'static str, &'static str, Spoiler)>,
    story: fn(Trial, &'static str, Spoiler) -> Story,
) -> Vec<Check>
where
    Spoiler: Copy + Send + Sync + 'static,
    Story: Future<Output = Step> + Send + 'static,
{
    let check = |(name, rule, spoil)| {
        Check::new(format!("envelope/{topic}/{name}"), move |t| story(t, rule, spoil))
            .proves(&[rule, "SEND-30"])
            .agents(1)
    };
    table.into_iter().map(check).collect()
}

fn named<const N: usize>(faults: [(&str, Vec<u8>); N]) -> BadEncodings {
    faults.map(|(name, bytes)| (name.to_owned(), bytes)).into()
}

/// The encoding of `map` with one key set.
fn changed(map: &Map, key: impl Into<Item>, value: impl Into<Item>) -> Vec<u8> {
    map.clone().with(key, value).encode()
}

/// The entries of `map`, each as its key followed by its value.
fn entries(map: &Map) -> Vec<Vec<u8>> {
    map.entries().map(|(key, value)| [key, value].concat()).collect()
}

/// A map of these entries, in this order.
fn map_of(entries: &[Vec<u8>]) -> Vec<u8> {
    [Item::map_head(entries.len()).encode(), entries.concat()].concat()
}

/// The same small map in each spelling that is not the deterministic one.
fn loose_spellings(map: &Map) -> BadEncodings {
    let mut entries = entries(map);
    let (all, count) = (entries.concat(), entries.len());
    entries.rotate_left(1);
    named([
        ("keys out of order", map_of(&entries)),
        ("an indefinite length", [&[head::INDEFINITE_MAP], &all[..], &[head::BREAK]].concat()),
        ("a long map head", [&[head::LONG_MAP, count as u8], &all[..]].concat()),
        ("a long key", [Item::map_head(count).encode(), vec![head::LONG_UINT], all].concat()),
    ])
}
