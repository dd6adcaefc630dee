//! What the recipient refuses.

use std::convert::identity;

use proptest::prelude::*;

use super::*;
use crate::cbor::Item;
use crate::notice::NoticeFault;
use crate::tests::{damage, seeded};
use crate::time::HOUR;

type Change = fn(Map) -> Map;

#[test]
fn a_message_arrives_whole_under_one_layer_or_two() {
    for mut scene in [SealingParties::new(), SealingParties::with_two_layers()] {
        scene.message.kind = Kind::Delegate;
        scene.message.reply_key = Some([6; 32]);
        assert_eq!(scene.open(&scene.seal()).unwrap().message, scene.message);
        let sender = scene.deliver(NOW).unwrap();
        assert_eq!((sender.history, sender.keys), (scene.alice.kel(), Some(scene.key_set)));
    }
}

#[test]
fn the_checks_run_in_order() {
    // Each step adds a fault that comes before all those so far.
    let mut scene = SealingParties::with_two_layers();
    let mut found = Vec::new();
    let mut note = |scene: &SealingParties, sealed: &Sealed| {
        let unopened = scene.open(sealed).unwrap_err();
        found.push((unopened.to_string(), unopened.ack_key == Some(sealed.ack_key)));
    };
    let expiring = |mut sealed: Sealed| {
        sealed.envelope.exp = Some(1);
        sealed
    };
    scene.credentials().kel = vec![0x80];
    note(&scene, &scene.seal());
    scene.credentials().kel = vec![0; 65_537];
    note(&scene, &scene.seal());
    note(&scene, &expiring(scene.seal()));
    scene.message.to = "carol".into();
    note(&scene, &expiring(scene.seal_with(identity, identity)));
    scene.message.ix = "another".into();
    note(&scene, &scene.seal_with(identity, identity));
    note(&scene, &scene.seal_with(|inner| inner.with(15, 0), identity));
    scene.message.ts = 0;
    note(&scene, &scene.seal_with(|inner| inner.with(15, 0), identity));
    note(&scene, &scene.seal_with(|inner| inner.with(21, 0), identity));
    scene.interactions[0].key = KemKey::derive(b"later");
    note(&scene, &scene.seal_with(|inner| inner.with(21, 0), identity));
    let mut sealed = scene.seal_with(identity, |wrap| wrap.with(21, [1]));
    note(&scene, &sealed);
    sealed.envelope.ct[0] ^= 1;
    note(&scene, &sealed);
    sealed.envelope.kid[0] ^= 1;
    note(&scene, &sealed);
    sealed.envelope.to = "carol".into();
    note(&scene, &sealed);
    sealed.envelope.ct.clear();
    note(&scene, &sealed);
    let expected = [
        ("bad-kel", true),
        ("kel-too-large", true),
        ("exp-mismatch", true),
        ("to-mismatch", true),
        ("ikey-mismatch", true),
        ("bad-rk", true),
        ("bad-inner", true),
        ("unknown-critical-field", true),
        ("sealed-to-closed-interaction", true),
        ("bad-wrap", true),
        ("decrypt-failed", false),
        ("sealed-to-unknown-key", false),
        ("wrong-recipient", false),
        ("bad-outer", false),
    ];
    assert_eq!(found, expected.map(|(name, has_ack_key)| (name.to_owned(), has_ack_key)));
}

#[test]
fn a_malformed_inner_map_is_refused() {
    let scene = SealingParties::new();
    for key in [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 20] {
        let missing = scene.seal_with(|inner| inner.without(key), identity);
        let null = scene.seal_with(|inner| inner.with(key, Item::null()), identity);
        assert_eq!([missing, null].map(|it| scene.refusal(&it)), ["bad-inner"; 2], "key {key}");
    }
    let changes: [(Change, &str); 8] = [
        (|it| it.with(4, "anet.other/1"), "bad-inner"),
        (|it| it.with(5, "a\0b"), "bad-inner"),
        (|it| it.with(6, [0; 15]), "bad-inner"),
        (|it| it.with(11, Item::array([[0], [0]])), "bad-inner"),
        (|it| it.with(11, Item::array([[0; 1_025]])), "bad-inner"),
        (|it| it.with(13, 0), "unknown-critical-field"),
        (|it| it.with(15, Map::new().with(1, 2).with(2, [0; 32])), "bad-rk"),
        (|it| it.with(10, Item::array([0; 257]).encode()), "kel-too-large"),
    ];
    for (change, fault) in changes {
        assert_eq!(scene.refusal(&scene.seal_with(change, identity)), fault);
    }
}

#[test]
fn a_second_layer_must_be_whole_and_the_peers() {
    let mut scene = SealingParties::with_two_layers();
    let changes: [(Change, &str); 4] = [
        (|wrap| wrap.without(2), "bad-wrap"),
        (|wrap| wrap.without(21), "bad-wrap"),
        (|wrap| wrap.with(63, 0), "bad-wrap"),
        (|wrap| wrap.with(2, [9; 32]), "decrypt-failed"),
    ];
    for (change, fault) in changes {
        assert_eq!(scene.refusal(&scene.seal_with(identity, change)), fault);
    }
    scene.interactions[0].peer = "carol".into();
    assert_eq!(scene.refusal(&scene.seal()), "ikey-mismatch");
}

#[test]
fn a_wrap_of_any_length_opens() {
    let scene = SealingParties::new();
    for pad in 0..3 {
        let sealed = scene.seal_with(identity, |wrap| wrap.with(21, vec![0; pad]).with(64, 0));
        assert_eq!(scene.open(&sealed).unwrap().message, scene.message);
    }
}

#[test]
fn the_time_bounds_are_inclusive() {
    let message = SealingParties::new().message;
    let check = |ts, exp| Message { ts, exp, ..message.clone() }.check_time(NOW);
    assert_eq!(check(NOW, NOW), Ok(()));
    assert_eq!(check(NOW + 300_000, NOW + 300_000 + 1_296_000_000), Ok(()));
    assert_eq!(check(NOW, NOW + 1_296_000_001), Err(MessageFault::Lifetime));
    assert_eq!(check(NOW + 1, NOW), Err(MessageFault::Lifetime));
    assert_eq!(check(NOW - 1, NOW - 1), Err(MessageFault::Expired));
    assert_eq!(check(NOW + 300_001, NOW + DAY), Err(MessageFault::FromFuture));
    assert_eq!(SealingParties::new().deliver(NOW + DAY + 1).err(), Some(MessageFault::Expired));
}

#[test]
fn history_notice_and_signature_must_all_hold() {
    let fault_of = |change: fn(&mut SealingParties)| {
        let mut scene = SealingParties::new();
        change(&mut scene);
        scene.deliver(NOW).unwrap_err().to_string()
    };
    assert_eq!(fault_of(|it| it.message.from = "carol".into()), "bad-kel");
    assert_eq!(fault_of(|it| it.credentials().notice.clear()), "witness-invalid");
    assert_eq!(fault_of(|it| it.hub = Identity::hub([9; 32], 1)), "witness-unknown");
    assert_eq!(fault_of(|it| it.message.key_state_seq = 2), "key-state");
    assert_eq!(fault_of(|it| it.alice = Identity::agent([9; 32], 1)), "bad-signature");
    let late = SealingParties::new().deliver(NOW + 6 * HOUR + 1);
    assert_eq!(late.err(), Some(NoticeFault::Stale.into()));
}

#[test]
fn a_retired_key_signs_for_an_hour_unless_retired_urgently() {
    for (rotate, grace) in
        [(Identity::rotate as fn(&mut _, Option<&str>, _), HOUR), (Identity::rotate_urgently, 0)]
    {
        let mut scene = SealingParties::new();
        rotate(&mut scene.alice, Some(scene.hub.aid()), NOW);
        let notice = Notice::issue(&scene.hub, &scene.alice.kel(), NOW);
        *scene.credentials() = Credentials::new(&scene.alice, &notice, &scene.key_set);
        assert!(scene.deliver(NOW + grace).is_ok());
        assert_eq!(scene.deliver(NOW + grace + 1).err(), Some(MessageFault::KeyState));
    }
}

#[test]
fn an_extension_is_ignored_but_signed() {
    let scene = SealingParties::new();
    let mut sealer = Sealer::new(BOB, &scene.address, &mut rng()).unwrap();
    let inner = sealer.sign(scene.message.to_map().with(64, 0), b"hello", scene.alice.key());
    let wrap = sealer.wrap(&inner.encode()).unwrap().encode();
    let signed = sealer.finish(&wrap, None).unwrap();
    let slipped_in = scene.seal_with(|inner| inner.with(64, 0), identity);
    let faults = [signed, slipped_in]
        .map(|sealed| scene.open(&sealed).unwrap().authenticate(&scene.hub.kel(), NOW).err());
    assert_eq!(faults, [None, Some(MessageFault::Signature)]);
}

#[test]
fn a_preview_frame_leans_on_a_known_history() {
    let mut scene = SealingParties::new();
    scene.message.credentials = None;
    let opened = scene.open(&scene.seal()).unwrap();
    assert_eq!(opened.authenticate_preview(&scene.alice.kel(), NOW), Ok(()));
    assert!(opened.authenticate_preview(&scene.hub.kel(), NOW).is_err());
    assert_eq!(scene.deliver(NOW).err(), Some(MessageFault::NoCredentials));
    scene.message.grant = Some(scene.grant(identity).to_map().encode());
    assert_eq!(scene.refusal(&scene.seal()), "bad-inner");
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_damaged_inner_map_is_never_authentic(damage in damage()) {
        let scene = SealingParties::new();
        let mut sealer = Sealer::new(BOB, &scene.address, &mut rng())?;
        let inner = sealer.sign(scene.message.to_map(), b"hello", scene.alice.key()).encode();
        let wrap = sealer.wrap(&damage.apply(&inner))?.encode();
        let opened = scene.open(&sealer.finish(&wrap, None)?);
        prop_assert!(!opened.is_ok_and(|it| it.authenticate(&scene.hub.kel(), NOW).is_ok()));
    }
}
