//! Sealed bytes and dacks, taken apart again with nothing but the rules' formulas.

use chacha20poly1305::aead::{Aead, Payload};
use chacha20poly1305::{ChaCha20Poly1305, KeyInit};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use super::*;
use crate::access::Access;
use crate::cbor::{self, Item, Map};
use crate::dack::{self, AckKey, Note, Outcome};
use crate::hash::{hmac_sha256, sha256};
use crate::hpke::{KemKey, Receiver};
use crate::identity::Identity;
use crate::notice::{Notice, NoticeFault};
use crate::time::{DAY, HOUR, MINUTE};

const NOW: u64 = 1_767_225_600_000;
const BOB: &str = "bob";
const ACK_KEY: AckKey = AckKey([7; 32]);
const NONCE: [u8; 12] = [9; 12];

struct Scene {
    hub: Identity,
    alice: Identity,
    message: Message,
    epoch_key: KemKey,
}

impl Scene {
    fn new() -> Self {
        let (hub, mut alice) = (Identity::hub([1; 32], NOW), Identity::agent([2; 32], NOW));
        alice.rotate(Some(hub.aid()), NOW);
        let notice = Notice::issue(&hub, &alice.kel(), NOW).encode();
        let credentials = Credentials {
            kel: alice.kel_bytes(),
            notice,
            keys: vec![0],
        };
        let message = Message::new(&alice, credentials, BOB, b"hello", NOW, &mut rng());
        Self {
            hub,
            alice,
            message,
            epoch_key: KemKey::derive(b"epoch"),
        }
    }

    fn address(&self) -> Address {
        Address::new(self.epoch_key.public())
    }

    fn seal(&self, address: &Address) -> Sealed {
        seal(&self.message, self.alice.key(), address, &mut rng()).unwrap()
    }

    fn open(&self, sealed: &Sealed) -> Result<Opened, Fault> {
        let keyring = Keyring::new(BOB, std::slice::from_ref(&self.epoch_key));
        open(&sealed.envelope.encode(&Access::Session), &keyring).map_err(|it| it.fault)
    }

    fn fault_at(&self, now: u64) -> Option<Fault> {
        let opened = self.open(&self.seal(&self.address())).unwrap();
        opened.authenticate(&self.hub.kel(), now).err()
    }

    /// The wrap's bytes, once the `ack_key` has been found to be the first context's export.
    fn wrap(&self, sealed: &Sealed) -> Vec<u8> {
        let mut first = context("anet-seal/v2", &self.epoch_key, &sealed.envelope.enc);
        assert_eq!(
            AckKey(first.export(b"anet-dack/v1").unwrap()),
            sealed.ack_key
        );
        first.open(&sealed.envelope.ct).unwrap()
    }

    /// The inner map, signed over a second layer's `ikid` and `enc2`.
    fn inner(&self, sealed: &Sealed, [ikid, enc2]: [Item; 2]) -> Vec<u8> {
        let covered = (self.message.to_map().with(0, "anet-relay-sig/v2"))
            .with(9, sha256(&[b"hello"]))
            .with(30, sealed.envelope.enc)
            .with(31, self.epoch_key.kid())
            .with(32, 1)
            .with(33, ikid)
            .with(34, enc2);
        self.message
            .to_map()
            .with(20, self.alice.key().sign(&covered.encode()))
            .encode()
    }
}

fn rng() -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(1)
}

fn context(label: &str, key: &KemKey, enc: &[u8; 32]) -> Receiver {
    let info = Map::new()
        .with(1, label)
        .with(2, BOB)
        .with(3, 1)
        .with(4, key.kid());
    Receiver::new(key, enc, &info.encode()).unwrap()
}

/// A dack under `key` whose note is `head`, filled with zeros.
fn dack_of(key: AckKey, outcome: u8, head: &[u8]) -> Vec<u8> {
    let token = &hmac_sha256(&key.0, &[b"anet-dack-tok/v1", &[outcome]])[..16];
    let cipher = ChaCha20Poly1305::new(&hmac_sha256(&key.0, &[b"anet-dack-note/v1"]).into());
    let mut note = head.to_vec();
    note.resize(36, 0);
    let sealed_note = cipher
        .encrypt(
            &NONCE.into(),
            Payload {
                msg: &note,
                aad: token,
            },
        )
        .unwrap();
    [token, &NONCE, &sealed_note].concat()
}

fn read(dack: &[u8]) -> Option<(Outcome, Option<Note>)> {
    dack::verify(dack, &[ACK_KEY]).map(|it| (it.outcome, it.note))
}

#[test]
fn one_layer_holds_the_signed_inner_map() {
    let scene = Scene::new();
    let sealed = scene.seal(&scene.address());
    let wrap = scene.wrap(&sealed);
    let fields = cbor::parse(&wrap).unwrap().fields(&[3, 21]).unwrap();
    let inner = scene.inner(&sealed, [Item::null(), Item::null()]);
    assert_eq!(fields.required::<&[u8]>(3).unwrap(), inner);
    assert_eq!(
        sealed.envelope.ct.len() as u64,
        padme(wrap.len() as u64) + 16
    );
}

#[test]
fn a_second_layer_lies_inside_the_wrap() {
    let (scene, key) = (Scene::new(), KemKey::derive(b"interaction"));
    let sealed = scene.seal(&Address {
        interaction_key: Some(key.public()),
        ..scene.address()
    });
    let wrap = scene.wrap(&sealed);
    let fields = cbor::parse(&wrap).unwrap().fields(&[1, 2, 3, 21]).unwrap();
    let (ikid, enc2): ([u8; 16], _) = (fields.required(1).unwrap(), fields.required(2).unwrap());
    let inner = context("anet-ix/v2", &key, &enc2)
        .open(fields.required(3).unwrap())
        .unwrap();
    assert_eq!(ikid, key.kid());
    assert_eq!(inner, scene.inner(&sealed, [ikid.into(), enc2.into()]));
}

#[test]
fn padme_rounds_the_examples() {
    let lengths = [1, 9, 100, 129, 1000, 1025, 5000];
    assert_eq!(lengths.map(padme), [1, 10, 104, 144, 1024, 1088, 5120]);
}

#[test]
fn only_a_one_shot_envelope_shows_its_expiry() {
    let scene = Scene::new();
    let keys = |sealed: &Sealed| {
        sealed
            .envelope
            .to_map()
            .entries()
            .map(|(key, _)| key[0])
            .collect::<Vec<_>>()
    };
    assert_eq!(keys(&scene.seal(&scene.address())), [1, 2, 3, 4, 5, 6]);
    let mut sealed = scene.seal(&Address {
        one_shot: true,
        ..scene.address()
    });
    assert_eq!(keys(&sealed), [1, 2, 3, 4, 5, 6, 8]);
    assert_eq!(
        sealed.envelope.exp,
        Some(scene.open(&sealed).unwrap().message.exp)
    );
    sealed.envelope.exp = Some(NOW);
    assert_eq!(scene.open(&sealed).err(), Some(Fault::OtherExpiry));
}

#[test]
fn times_are_inclusive_at_each_edge() {
    let message = Scene::new().message;
    let check = |exp, now| {
        Message {
            exp,
            ..message.clone()
        }
        .check_time(now)
        .err()
    };
    assert_eq!(check(NOW + 15 * DAY, NOW - 5 * MINUTE), None);
    assert_eq!(check(NOW, NOW), None);
    assert_eq!(check(NOW + 15 * DAY + 1, NOW), Some(Fault::Lifetime));
    assert_eq!(check(NOW - 1, NOW - 1), Some(Fault::Lifetime));
    assert_eq!(check(NOW, NOW + 1), Some(Fault::Expired));
    assert_eq!(check(NOW, NOW - 5 * MINUTE - 1), Some(Fault::FromFuture));
}

#[test]
fn a_sender_needs_its_history_a_fresh_notice_and_its_key() {
    let mut scene = Scene::new();
    assert_eq!(scene.fault_at(NOW + 6 * HOUR), None);
    assert_eq!(
        scene.fault_at(NOW + 6 * HOUR + 1),
        Some(NoticeFault::Stale.into())
    );
    scene.alice = Identity::agent([3; 32], NOW);
    assert_eq!(scene.fault_at(NOW), Some(Fault::Signature));
    scene.message.from = scene.alice.aid().to_owned();
    assert!(matches!(scene.fault_at(NOW), Some(Fault::History(_))));
}

#[test]
fn a_dack_is_a_token_a_nonce_and_a_sealed_note() {
    let handle = hmac_sha256(&ACK_KEY.0, &[b"anet-dack-handle/v1"]);
    assert_eq!(ACK_KEY.handle(), handle[..16]);
    let processed = ACK_KEY
        .dack(Outcome::Processed, &Note::default(), NONCE)
        .unwrap();
    assert_eq!(processed[..], dack_of(ACK_KEY, 1, &[1]));
    let refused = ACK_KEY
        .dack(Outcome::Refused, &Note::new("busy", 300).unwrap(), NONCE)
        .unwrap();
    assert_eq!(
        refused[..],
        dack_of(ACK_KEY, 2, b"\x01\0\0\x01\x2c\x04busy")
    );
}

#[test]
fn a_note_has_a_plain_reason_and_a_bounded_wait() {
    for reason in ["Busy", "9busy", "_busy", "too busy", &"a".repeat(31)] {
        assert!(Note::new(reason, 0).is_err(), "{reason}");
    }
    let capped = Note::new("", u32::MAX).unwrap();
    assert_eq!(capped.retry_after(), 86_400);
    assert!(ACK_KEY.dack(Outcome::Processed, &capped, NONCE).is_err());
    let endless = dack_of(ACK_KEY, 2, &[1, 0xff, 0xff, 0xff, 0xff]);
    assert_eq!(read(&endless), Some((Outcome::Refused, Some(capped))));
}

#[test]
fn registered_and_other_reasons_reach_the_sender() {
    for reason in dack::REASONS.into_iter().chain(["not_registered_9"]) {
        let note = Note::new(reason, 1).unwrap();
        let refusal = ACK_KEY.refused(&note, &mut rng());
        assert_eq!(read(&refusal), Some((Outcome::Refused, Some(note))));
    }
}

#[test]
fn the_token_alone_decides_the_outcome() {
    let mut damaged = dack_of(ACK_KEY, 2, &[1]);
    damaged[79] ^= 1;
    let notes: [&[u8]; 4] = [
        &[2],
        b"\x01\0\0\0\0\x1f",
        b"\x01\0\0\0\0\x01A",
        b"\x01\0\0\0\0\0a",
    ];
    for dack in notes
        .map(|note| dack_of(ACK_KEY, 2, note))
        .iter()
        .chain([&damaged])
    {
        assert_eq!(read(dack), Some((Outcome::Refused, None)));
    }
    assert_eq!(read(&damaged[..79]), None);
    assert_eq!(read(&dack_of(ACK_KEY, 3, &[1])), None);
    let unset = AckKey([0; 32]);
    assert_eq!(
        dack::verify(&dack_of(unset, 1, &[1]), &[ACK_KEY, unset]),
        None
    );
}

#[test]
fn waits_are_rounded_up_to_a_tier() {
    let waits = [0, 1, 2, 6, 16, 61, 301, 901, 3601];
    assert_eq!(
        waits.map(dack::retry_tier),
        [0, 1, 5, 15, 60, 300, 900, 3600, 3600]
    );
    let times = [NOW, NOW + DAY - 15 * MINUTE - 1, NOW + DAY - 1];
    assert_eq!(times.map(dack::retry_next_day), [86_400, 1800, 900]);
}
