//! What the sender writes, taken apart with the primitives alone.

use std::convert::identity;

use super::*;
use crate::cbor::{self, Item, Node};
use crate::envelope::Parsed;
use crate::hash::sha256;
use crate::hpke::Receiver;
use crate::sign::VerifyingKey;

fn field<'a, T: cbor::FromCbor<'a>>(map: &'a [u8], key: u64) -> T {
    let fields = cbor::parse(map).and_then(Node::open_fields).unwrap();
    fields.required(key).unwrap()
}

fn keys(map: &[u8]) -> Vec<u64> {
    cbor::parse(map).and_then(Node::open_fields).unwrap().keys().collect()
}

/// `label` is the encoded text at key 1 of the context's `info`.
fn context(label: &[u8], key: &KemKey, enc: &[u8; 32]) -> Receiver {
    let info = [b"\xa4\x01", label, b"\x02\x63bob\x03\x01\x04\x50", &key.kid()].concat();
    Receiver::new(key, enc, &info).unwrap()
}

fn first_context(scene: &SealingParties, sealed: &Sealed) -> Receiver {
    context(b"\x6canet-seal/v2", &scene.epoch_keys[0], &sealed.envelope.enc)
}

fn wrap_of(scene: &SealingParties, sealed: &Sealed) -> Vec<u8> {
    first_context(scene, sealed).open(&sealed.envelope.ct).unwrap()
}

fn inner_under_second_layer(scene: &SealingParties, wrap: &[u8]) -> Vec<u8> {
    let mut second = context(b"\x6aanet-ix/v2", &scene.interactions[0].key, &field(wrap, 2));
    second.open(field(wrap, 3)).unwrap()
}

#[test]
fn the_first_layer_is_bound_to_recipient_and_key() {
    let scene = SealingParties::new();
    let sealed = scene.seal();
    assert_eq!(sealed.envelope.kid, scene.epoch_keys[0].kid());
    assert!(first_context(&scene, &sealed).open(&sealed.envelope.ct).is_ok());
    let low_order = Address::new([0; 32]);
    assert!(seal(&scene.message, scene.alice.key(), &low_order, &mut rng()).is_err());
}

#[test]
fn both_ends_export_the_ack_key_from_the_first_layer() {
    for scene in [SealingParties::new(), SealingParties::with_two_layers()] {
        let sealed = scene.seal();
        let exported = first_context(&scene, &sealed).export(b"anet-dack/v1").unwrap();
        assert_eq!(sealed.ack_key.0, exported);
        assert_eq!(scene.open(&sealed).unwrap().ack_key.0, exported);
    }
}

#[test]
fn the_second_layer_is_to_the_interaction_key() {
    let scene = SealingParties::with_two_layers();
    let wrap = wrap_of(&scene, &scene.seal());
    assert_eq!(field::<[u8; 16]>(&wrap, 1), scene.interactions[0].key.kid());
    assert_eq!(field::<&[u8]>(&inner_under_second_layer(&scene, &wrap), 9), b"hello");
}

#[test]
fn the_signature_covers_the_body_hash_and_both_layers() {
    for scene in [SealingParties::new(), SealingParties::with_two_layers()] {
        let sealed = scene.seal();
        let wrap = wrap_of(&scene, &sealed);
        let (inner, second): (_, [Item; 2]) = match scene.address.interaction_key {
            None => (field(&wrap, 3), [Item::raw([0xf6]), Item::raw([0xf6])]),
            Some(_) => (
                inner_under_second_layer(&scene, &wrap),
                [1, 2].map(|key| field::<Node>(&wrap, key).into()),
            ),
        };
        let [ikid, enc2] = second;
        let signed = Map::parse(&inner)
            .unwrap()
            .without(20)
            .with(9, sha256(&[b"hello"]))
            .with(0, "anet-relay-sig/v2")
            .with(30, sealed.envelope.enc)
            .with(31, sealed.envelope.kid)
            .with(32, 1)
            .with(33, ikid)
            .with(34, enc2);
        let key = VerifyingKey::from_bytes(&scene.alice.key().public()).unwrap();
        assert!(key.verify(&signed.encode(), &field(&inner, 20)));
    }
}

#[test]
fn the_wrap_names_a_second_layer_only_if_there_is_one() {
    let (one, two) = (SealingParties::new(), SealingParties::with_two_layers());
    let wrap = wrap_of(&one, &one.seal());
    assert_eq!(keys(&wrap), [3, 21]);
    assert_eq!(keys(field(&wrap, 3)), [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 20]);
    assert_eq!(keys(&wrap_of(&two, &two.seal())), [1, 2, 3, 21]);
}

#[test]
fn padme_rounds_up() {
    let lengths = [0, 1, 2, 9, 100, 129, 1_000, 1_024, 1_025, 5_000];
    assert_eq!(lengths.map(padme), [0, 1, 2, 10, 104, 144, 1_024, 1_024, 1_088, 5_120]);
}

#[test]
fn the_pad_fills_the_first_length_that_it_can() {
    let mut gaps = std::collections::BTreeSet::new();
    // These lengths meet each of the gaps that no pad can fill.
    for length in (0..1_100).chain(8_400..8_500).chain(4_259_824..4_259_832) {
        let wrap = Wrap { second: None, body: &vec![1; length] }.to_map();
        let bare = wrap.clone().with(21, Vec::new()).encode().len() as u64;
        let mut expected = padme(bare);
        if [24, 257, 65_538, 65_539].contains(&(expected - bare)) {
            gaps.insert(expected - bare);
            expected = padme(expected + 1);
        }
        assert_eq!(wrap.encode().len() as u64, expected, "a body of {length}");
    }
    assert_eq!(Vec::from_iter(gaps), [24, 257, 65_538, 65_539]);
}

#[test]
fn the_ciphertext_is_the_padded_wrap_and_a_tag() {
    let scene = SealingParties::new();
    let sealed = scene.seal();
    let padded = wrap_of(&scene, &sealed).len();
    assert_eq!(padme(padded as u64), padded as u64);
    assert_eq!(sealed.envelope.ct.len(), padded + 16);
}

#[test]
fn only_a_one_shot_envelope_shows_its_expiry() {
    let mut scene = SealingParties::new();
    let queued = scene.seal().envelope.encode(&Access::Session);
    assert_eq!(keys(&queued), [1, 2, 3, 4, 5, 6, 7]);
    scene.address.one_shot = true;
    let sealed = scene.seal();
    assert_eq!(field::<u64>(&sealed.envelope.encode(&Access::Session), 8), scene.message.exp);
    assert_eq!(scene.open(&sealed).unwrap().message, scene.message);
}

#[test]
fn another_credential_keeps_the_envelope_and_sealing_again_does_not() {
    let (scene, rng) = (SealingParties::new(), &mut rng());
    let [first, again] =
        [(); 2].map(|()| seal(&scene.message, scene.alice.key(), &scene.address, rng).unwrap());
    let digest = |sealed: &Sealed, access: &Access| {
        Parsed::decode(&sealed.envelope.encode(access)).unwrap().digest
    };
    let original = digest(&first, &Access::Session);
    assert_eq!(digest(&first, &scene.grant(identity).capability.access(&original)), original);
    assert_ne!(digest(&again, &Access::Session), original);
    assert_ne!(first.ack_key, again.ack_key);
}
