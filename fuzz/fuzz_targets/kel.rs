//! An accepted key history encodes to the same bytes and keeps the rules of the chain.
#![no_main]

use std::sync::LazyLock;

use hubcheck_wire::cbor::{self, Node};
use hubcheck_wire::hash::sha256;
use hubcheck_wire::identity::Identity;
use hubcheck_wire::kel::{self, EventKind, Kel, Relation, SignedEvent};
use hubcheck_wire::sign::SigningKey;
use hubcheck_wire::{Invalid, cid};

const LONGEST_SIGNED: u64 = 8;

/// The keys of the histories that the `seed` example writes.
static KEYS: LazyLock<Vec<SigningKey>> = LazyLock::new(|| {
    let identity = Identity::hub([0; 32], 1);
    (0..LONGEST_SIGNED).map(|seq| identity.key_at(seq)).collect()
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    check(bytes);
    // No mutation finds a signature, so only a history that is signed again gets past them.
    if let Ok(signed) = signed_again(bytes)
        && signed != bytes
    {
        check(&signed);
    }
});

fn signed_again(bytes: &[u8]) -> Result<Vec<u8>, Invalid> {
    let sign = |(signed, key): (Node, &SigningKey)| {
        let event: Node = signed.open_fields()?.required(1)?;
        Ok(SignedEvent::sign_bytes(event.raw(), key))
    };
    let events = cbor::parse(bytes)?.items()?.into_iter().zip(&*KEYS);
    events.map(sign).collect::<Result<Vec<_>, _>>().map(kel::encode)
}

fn check(bytes: &[u8]) {
    let Ok(history) = Kel::decode(bytes) else {
        return;
    };
    let encode = |events: &[SignedEvent]| kel::encode(events.iter().map(SignedEvent::to_map));
    let events = history.events();
    assert_eq!(encode(events), bytes);
    assert_eq!(history.aid(), cid::of(&events[0].event.to_map().encode()));
    for (seq, SignedEvent { event, .. }) in (0..).zip(events) {
        assert_eq!(event.seq, seq);
        assert_eq!(event.kind == EventKind::Inception, seq == 0);
        let has_key = history.state(seq).unwrap().key.is_some();
        assert_eq!(has_key, event.next.is_some());
    }
    for [earlier, later] in events.array_windows() {
        assert!(earlier.event.ts < later.event.ts);
        assert_eq!(later.event.prev.as_ref(), Some(&earlier.id));
        assert_eq!(earlier.event.next, Some(sha256(&[&later.event.key])));
    }
    if let Some((_, earlier @ [_, ..])) = events.split_last() {
        let shorter = Kel::decode(&encode(earlier)).unwrap();
        assert_eq!(history.relation_to(&shorter), Relation::Extension);
        assert_eq!(shorter.relation_to(&history), Relation::Rollback);
    }
}
