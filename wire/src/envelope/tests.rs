use proptest::collection::vec;
use proptest::prelude::*;

use super::*;
use crate::tests::{damage, seeded};

fn sample() -> Envelope {
    Envelope { to: "bob".into(), kid: [1; 16], enc: [2; 32], ct: vec![3], exp: None }
}

fn members(parsed: &Parsed) -> Envelope {
    let Parsed { to, kid, enc, ct, exp, .. } = *parsed;
    Envelope { to: to.into(), kid, enc, ct: ct.into(), exp }
}

#[test]
fn the_digest_is_of_the_map_without_its_credential() {
    let start = b"\x01\x02\x02\x63bob\x03\x01\x04\x50";
    let entries = [&start[..], &[1; 16], b"\x05\x58\x20", &[2; 32], b"\x06\x41\x03"].concat();
    let bytes = sample().encode(&Access::Session);
    assert_eq!(bytes, [&[0xa7][..], &entries, b"\x07\xa1\x01\x00"].concat());
    let expected = crate::hash::sha256(&[b"anet-env/v2\0\xa6", &entries]);
    assert_eq!(Parsed::decode(&bytes).unwrap().digest, expected);
}

#[test]
fn the_checks_run_in_order() {
    // Each change adds a fault that comes before all those so far.
    let changes: [(u64, Item, &str); 7] = [
        (4, [1; 15].into(), "bad-outer"),
        (3, 2.into(), "unknown-suite"),
        (8, Item::null(), "bad-outer"),
        (7, Map::new().with(1, 2).into(), "access-invalid"),
        (63, 0.into(), "unknown-critical-field"),
        (1, 1.into(), "bad-version"),
        (1, "2".into(), "bad-outer"),
    ];
    let mut outer = Map::parse(&sample().encode(&Access::Session)).unwrap();
    for (key, value, fault) in changes {
        outer = outer.with(key, value);
        assert_eq!(Parsed::diagnose(&outer.encode()).unwrap_err().to_string(), fault);
    }
}

fn any_envelope() -> impl Strategy<Value = Envelope> {
    (".{1,70}", any::<([u8; 16], [u8; 32], Option<u64>)>(), vec(any::<u8>(), 1..300))
        .prop_map(|(to, (kid, enc, exp), ct)| Envelope { to, kid, enc, ct, exp })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2_000, ..seeded() })]

    #[test]
    fn an_envelope_reads_back(envelope in any_envelope(), extension in FIRST_EXTENSION_KEY..) {
        let outer = envelope.to_map().with(extension, "kept");
        let bytes = outer.clone().with(ACCESS_KEY, Access::Session.to_map()).encode();
        let parsed = Parsed::decode(&bytes)?;
        prop_assert_eq!(parsed.digest, digest(&outer));
        prop_assert_ne!(parsed.digest, digest(&envelope.to_map()));
        prop_assert_eq!(members(&parsed), envelope);
    }

    #[test]
    fn a_damaged_envelope_is_refused_or_another(envelope in any_envelope(), damage in damage()) {
        let damaged = damage.apply(&envelope.encode(&Access::Session));
        if let Ok(parsed) = Parsed::decode(&damaged) {
            prop_assert_ne!(parsed.digest, digest(&envelope.to_map()));
            prop_assert_ne!(members(&parsed), envelope);
        }
    }
}
