//! The check values of payments and supply epochs.

use crate::hash::sha256;
use crate::hex;
use crate::payment::Authorization;
use crate::sign::SigningKey;
use crate::signed::Statement;
use crate::supply::{self, Epoch, Record};

/// PAY-02.
#[test]
fn the_id_of_an_authorization() {
    let authorization = Authorization {
        payer: String::new(),
        pay_to: "did:anet:golden-provider".into(),
        amount: 1250,
        network: "hub:did:anet:golden-hub".into(),
        nonce: "golden-nonce".into(),
        issued_at: 1_767_225_600_000,
        not_after: 1_767_225_900_000,
        interaction_id: "ix-golden-1".into(),
    };
    let id = "bafyreiaoua3g6ex7ltybwopp4pvxlvfhp6k5zxwlrnlb4vlv3iw3apgoy4";
    assert_eq!(authorization.id(), id);
}

/// SUP-06.
#[test]
fn the_genesis_of_the_supply_chain() {
    let genesis = "bafyreifi23d3grw75bm2ox7ssj3fq3mrtwxyb646ojzabakucfpf527clm";
    assert_eq!(supply::genesis(), genesis);
}

/// SUPPLY-EPOCH-1.
#[test]
fn the_record_of_a_first_epoch() {
    let root = "06cc77d14540e83a69622cdb7a6e4b39bcb73adfac61785b365096de906e3763";
    let mut record = Record {
        hub: "bafyreihq42j7esljj5drxgieudh2ar4gsspogpejmdxmg4nezfa3twdmke".into(),
        seq: 0,
        prev_id: supply::genesis(),
        epoch: Epoch {
            from_day: 20_448,
            to_day: 20_454,
            outstanding: 1_008_081,
            root: hex::decode_array(root).unwrap(),
            depth: 4,
        },
        published_at: 1_767_312_000_000,
        key_state_seq: 0,
        sig: [0; 64],
    };
    let preimage = record.preimage().encode();
    let id = "bafyreidgvpkvp34nbuqv7oiemqjcu6w3sx2bimxythxompmh6nlinwjpni";
    assert_eq!((preimage.len(), &*record.id()), (344, id));

    let key = SigningKey::from_seed(sha256(&[b"anet-suite-identity-v1/cur"]));
    record.sig = key.sign(&preimage);
    let sig = "447ea340bff1ca178dec61ae04bc70683c6923e4a617fd715438ca344b2c465f\
               a6986d8da857c6a8d0360e7334630a7735e3f019794f01dbeeaf58e20e638201";
    assert_eq!(hex::encode(record.sig), sig);

    let bytes = record.encode();
    let digest = "472ee56d6d5826c8df8033b988a4da80f19c8c5da4aaf6a04520ab63fb0f23bb";
    assert_eq!((bytes.len(), &*hex::encode(sha256(&[&bytes]))), (473, digest));
    assert!(record.follows(None));
    assert_eq!(Record::decode(&bytes), Ok(record));
}
