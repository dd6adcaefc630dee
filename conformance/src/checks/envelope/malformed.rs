//! Bodies that are no envelope. Each goes in a live session with a MAC that fits it, so the body
//! is the only fault.

use hubcheck_wire::access::Access;
use hubcheck_wire::cbor::{Item, Map};
use hubcheck_wire::envelope::Envelope;

use super::key::{ACCESS, CT, ENC, EXP, EXTENSION, KID, SUITE, TO, V};
use super::{BadEncodings, changed, entries, loose_spellings, map_of, named, tabulated};
use crate::checks::prelude::*;
use crate::checks::relay::steps::{Session, turns_away};

/// A tag that no CBOR library gives a meaning.
const TAG: [u8; 3] = [0xd9, 0x9c, 0x40];
const TWO_AS_FLOAT: [u8; 3] = [0xf9, 0x40, 0x00];
const ILL_FORMED_TEXT: [u8; 2] = [0x61, 0xff];

/// Makes faulty bodies of a valid outer map, and of the envelope that it stands for.
type Spoiler = fn(&Map, &Envelope) -> BadEncodings;

pub(super) fn checks() -> Vec<Check> {
    let table: [(_, _, Spoiler); _] = [
        ("is-one-whole-map", "ENV-01", not_one_map),
        ("has-no-repeated-key-or-tag", "ENV-02.a", repeats_and_tags),
        ("keys-are-unsigned", "ENV-02.b", odd_keys),
        ("version-is-2", "ENV-03", |outer, _| numbers(outer, V, [0, 1, 3])),
        ("has-no-unknown-low-key", "ENV-04", low_keys),
        ("has-keys-1-to-7", "ENV-05", missing_keys),
        ("values-have-their-types", "ENV-06", wrong_types),
        ("suite-is-1", "ENV-07", |outer, _| numbers(outer, SUITE, [0, 2, 257])),
        ("kid-is-16-bytes", "ENV-08", |outer, it| lengths(outer, KID, &it.kid)),
        ("enc-is-32-bytes", "ENV-09", |outer, it| lengths(outer, ENC, &it.enc)),
        ("ct-is-not-empty", "ENV-10", |outer, _| named([("empty", changed(outer, CT, [0; 0]))])),
        ("to-is-text", "ENV-11", bad_recipients),
        ("map-is-deterministic", "ENV-18", |outer, _| loose_spellings(outer)),
    ];
    tabulated("outer", table, refused)
}

async fn refused(t: Trial, rule: &'static str, spoil: Spoiler) -> Step {
    let bob = t.agent().await?;
    let (session, envelope) = (Session::proven(&t, &bob).await?, bob.envelope());
    let outer = envelope.to_map().with(ACCESS, Access::Session.to_map());
    let sends = spoil(&outer, &envelope).into_iter().map(|(fault, body)| {
        (fault, session.carry(&Parcel { body: body.into(), access: Access::Session.encode() }))
    });
    turns_away(&t, &t.rule(rule), Reason::BadEnvelope, &bob, sends).await
}

fn not_one_map(outer: &Map, _: &Envelope) -> BadEncodings {
    let whole = outer.encode();
    named([
        ("an empty body", Vec::new()),
        ("an array", Item::array([outer.clone()]).encode()),
        ("a byte string", Item::from(&whole).encode()),
        ("the last byte missing", whole[..whole.len() - 1].to_vec()),
        ("a byte after the map", [whole, vec![0]].concat()),
    ])
}

fn repeats_and_tags(outer: &Map, envelope: &Envelope) -> BadEncodings {
    let twice = |map: &Map, index: usize| {
        let mut entries = entries(map);
        entries.insert(index, entries[index].clone());
        map_of(&entries)
    };
    let tagged = |item: Item| Item::raw([&TAG[..], &item.encode()].concat());
    let extended = outer.clone().with(EXTENSION, 0);
    named([
        ("key 1 twice", twice(outer, 0)),
        ("key 64 twice", twice(&extended, outer.entries().count())),
        ("a tag on the map", tagged(outer.clone().into()).encode()),
        ("a tag on ct", changed(outer, CT, tagged((&envelope.ct).into()))),
        ("a tag in an extension", changed(outer, EXTENSION, Item::array([tagged(0.into())]))),
    ])
}

fn odd_keys(outer: &Map, _: &Envelope) -> BadEncodings {
    named([("a negative key", changed(outer, -65, 0)), ("a text key", changed(outer, "x", 0))])
}

fn numbers(outer: &Map, key: u64, values: [u64; 3]) -> BadEncodings {
    values.map(|value| (value.to_string(), changed(outer, key, value))).into()
}

fn low_keys(outer: &Map, _: &Envelope) -> BadEncodings {
    [0, EXP + 1, 24, EXTENSION - 1].map(|key| (format!("key {key}"), changed(outer, key, 0))).into()
}

fn missing_keys(outer: &Map, _: &Envelope) -> BadEncodings {
    (V..=ACCESS).map(|key| (format!("no key {key}"), outer.clone().without(key).encode())).collect()
}

fn wrong_types(outer: &Map, envelope: &Envelope) -> BadEncodings {
    let mut faults = named([
        ("a float as v", changed(outer, V, Item::raw(TWO_AS_FLOAT))),
        ("a negative v", changed(outer, V, -3)),
        ("bytes as to", changed(outer, TO, envelope.to.as_bytes())),
        ("text as suite", changed(outer, SUITE, "1")),
        ("text as kid", changed(outer, KID, "k".repeat(envelope.kid.len()))),
        ("an array as enc", changed(outer, ENC, Item::array(envelope.enc.map(u64::from)))),
        ("text as ct", changed(outer, CT, "ct")),
        ("bytes as access", changed(outer, ACCESS, Access::Session.encode())),
        ("a negative exp", changed(outer, EXP, -1)),
    ]);
    let null = |key| (format!("null under key {key}"), changed(outer, key, Item::null()));
    faults.extend((V..=EXP).map(null));
    faults
}

fn lengths(outer: &Map, key: u64, valid: &[u8]) -> BadEncodings {
    let resized = |length| {
        let mut value = valid.to_vec();
        value.resize(length, 0);
        (format!("{length} bytes"), changed(outer, key, value))
    };
    [0, valid.len() - 1, valid.len() + 1].map(resized).into()
}

fn bad_recipients(outer: &Map, _: &Envelope) -> BadEncodings {
    let ill_formed = changed(outer, TO, Item::raw(ILL_FORMED_TEXT));
    named([("empty", changed(outer, TO, "")), ("not UTF-8", ill_formed)])
}
