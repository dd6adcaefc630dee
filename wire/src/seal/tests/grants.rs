//! The capability that a message carries.

use std::convert::identity;

use super::*;

#[test]
fn a_grant_lets_the_recipient_answer() {
    let mut scene = SealingParties::new();
    let offered =
        Grant { p2p: Some("[::1]:4001".into()), pay: Some(true), ..scene.grant(identity) };
    scene.message.grant = Some(offered.to_map().encode());
    let grant = scene.deliver(NOW).unwrap().grant.unwrap().unwrap();
    assert_eq!(grant.to_map(), offered.to_map());
    let (digest, mailbox) = ([8; 32], scene.key_set.mailbox);
    let Access::Capability { cap, proof } = grant.capability.access(&digest) else {
        panic!("a capability gives access of kind 1");
    };
    assert!(cap.verify(&proof, &digest, scene.alice.aid(), &mailbox, NOW).is_ok());
}

#[test]
fn each_step_refuses_its_own_fault() {
    use GrantFault::*;
    let scene = SealingParties::new();
    let fault = |grant: Map| {
        Grant::accept(&grant.encode(), &scene.message, Some(&scene.key_set), NOW).err()
    };
    let body = |change: fn(Map) -> Map| scene.grant(change).to_map();
    let valid = || body(identity);
    let one_shot = || valid().with(4, &scene.message.ix);
    let forged = Cap::sign(scene.grant(identity).capability.cap.body, scene.alice.key());
    assert_eq!([fault(valid()), fault(one_shot())], [None; 2]);
    let cases = [
        (valid().with(64, 0), Decode),
        (valid().with(3, ""), Decode),
        (valid().with(3, "a\0"), Decode),
        (body(|it| it.without(6)), Body),
        (body(|it| it.with(0, "anet.cap/2").with(1, BOB)), Type),
        (body(|it| it.with(1, BOB).with(2, 2)), Owner),
        (body(|it| it.with(2, 2)), Epoch),
        (valid().with(1, forged.to_map()).with(2, [9; 32]), Sig),
        (body(|it| it.with(4, 3)).with(2, [9; 32]), Holder),
        (body(|it| it.with(4, 3).with(5, 0)), Class),
        (body(|it| it.with(5, NOW - 300_001)).with(4, "another"), Exp),
        (valid().with(4, "another").with(5, "host:1"), Ix),
        (one_shot().with(5, "host:1").with(6, true), P2p),
        (body(|it| it.with(4, 2)).with(5, "host:1"), P2p),
        (valid().with(5, "host"), P2p),
        (valid().with(5, "host:65536"), P2p),
        (one_shot().with(6, true), Pay),
    ];
    for (index, (grant, expected)) in cases.into_iter().enumerate() {
        assert_eq!(fault(grant), Some(expected), "case {index}");
    }
}

#[test]
fn a_failed_grant_leaves_the_message_standing() {
    let mut scene = SealingParties::new();
    let dropped = |scene: &SealingParties| scene.deliver(NOW).unwrap().grant.unwrap().unwrap_err();
    scene.message.grant = Some(vec![0]);
    assert_eq!(dropped(&scene), GrantFault::Decode);
    scene.message.grant = Some(scene.grant(identity).to_map().encode());
    scene.credentials().keys.clear();
    assert_eq!(dropped(&scene), GrantFault::Keys);
}
