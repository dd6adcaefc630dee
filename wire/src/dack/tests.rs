use super::Outcome::{Processed, Refused};
use super::*;
use crate::hex;
use crate::tests::rng;

/// The values derived from this key were computed with Python's `hmac` module.
const KEY: AckKey = AckKey([7; 32]);

fn busy() -> Note {
    Note::new("busy", 30).unwrap()
}

/// The note that a sender reads from a refusal with this plaintext.
fn read(plaintext: [u8; NOTE_LENGTH]) -> Option<Note> {
    let confirmation = verify(&KEY.assemble(Refused, &plaintext, [0; 12]), &[KEY]).unwrap();
    assert_eq!(confirmation.outcome, Refused);
    confirmation.note
}

#[test]
fn the_handle_is_half_an_hmac() {
    assert_eq!(hex::encode(KEY.handle()), "8dbf59a2e1ad81e41da9918ee738def9");
}

#[test]
fn each_outcome_has_its_own_token() {
    assert_eq!(hex::encode(KEY.token(Processed)), "6bd0589848f1f5ff11780c26008998e4");
    assert_eq!(hex::encode(KEY.token(Refused)), "764214534acb1ebc69925595ccfcbd40");
    assert_eq!(
        [0, 1, 2, 3].map(|it| Outcome::from_number(it).ok()),
        [None, Some(Processed), Some(Refused), None]
    );
}

#[test]
fn the_note_key_is_a_whole_hmac() {
    let expected = "9b0d0b926950b81dabb6819482f1a07c6701698a47bcd20cf7722bd28f347983";
    assert_eq!(hex::encode(KEY.note_key()), expected);
}

#[test]
fn a_dack_is_token_nonce_and_sealed_note() {
    let dack = KEY.dack(Refused, &busy(), [9; 12]).unwrap();
    assert_eq!(dack[..16], KEY.token(Refused));
    assert_eq!(dack[16..28], [9; 12]);
    let payload = Payload { msg: &dack[28..], aad: &dack[..16] };
    let cipher = ChaCha20Poly1305::new(&KEY.note_key().into());
    assert_eq!(cipher.decrypt(&[9; 12].into(), payload).unwrap(), busy().encode());
    let rng = &mut rng();
    assert_ne!(KEY.refused(&busy(), rng)[16..28], KEY.refused(&busy(), rng)[16..28]);
}

#[test]
fn a_note_is_format_wait_length_and_reason() {
    assert_eq!(busy().encode()[..], [&b"\x01\0\0\0\x1e\x04busy"[..], &[0; 26]].concat());
    assert_eq!(Note::default().encode()[..], [&[1][..], &[0; 35]].concat());
}

#[test]
fn reasons_and_waits_are_bounded() {
    for reason in ["", "a", "a_9", &"a".repeat(30)] {
        assert_eq!(Note::new(reason, 0).unwrap().reason(), reason);
    }
    for reason in ["A", "9a", "_a", "a-b", "a ", "é", &"a".repeat(31)] {
        assert!(Note::new(reason, 0).is_err(), "{reason}");
    }
    assert!(KEY.dack(Processed, &busy(), [0; 12]).is_err());
    assert_eq!(Note::new("", 86_401).unwrap().retry_after(), 86_400);
    let mut too_long = busy().encode();
    too_long[1] = 0xff;
    assert_eq!(read(too_long).unwrap().retry_after(), 86_400);
}

#[test]
fn a_reader_keeps_registered_and_other_reasons() {
    for reason in ["busy", "quota_caller_per_min", "out_to_lunch"] {
        let note = Note::new(reason, 5).unwrap();
        assert_eq!(read(note.encode()), Some(note));
    }
}

#[test]
fn the_token_alone_decides_the_outcome() {
    let (dack, other) = (KEY.processed(&mut rng()), AckKey([8; 32]));
    let confirmed = |note| Some(Confirmation { key_index: 1, outcome: Processed, note });
    assert_eq!(verify(&dack, &[other, KEY]), confirmed(Some(Note::default())));
    for at in 0..LENGTH {
        let mut damaged = dack;
        damaged[at] ^= 1;
        let expected = confirmed(None).filter(|_| at >= 16);
        assert_eq!(verify(&damaged, &[other, KEY]), expected, "byte {at}");
    }
    assert_eq!(verify(&dack, &[other]), None);
    assert_eq!(verify(&dack[..79], &[KEY]), None);
    assert_eq!(verify(&[&dack[..], &[0]].concat(), &[KEY]), None);
}

#[test]
fn a_malformed_note_counts_as_none() {
    for (at, byte) in [(0, 2), (5, 31), (5, 3), (6, b'B'), (7, 0xff), (35, 1)] {
        let mut plaintext = busy().encode();
        plaintext[at] = byte;
        assert_eq!(read(plaintext), None, "{byte} at {at}");
    }
}

#[test]
fn a_key_of_zeros_matches_nothing() {
    let unset = AckKey([0; 32]);
    assert_eq!(verify(&unset.processed(&mut rng()), &[unset]), None);
}

#[test]
fn waits_are_rounded_up() {
    let waits = [0, 1, 2, 6, 16, 61, 301, 900, 901, u32::MAX];
    assert_eq!(waits.map(retry_tier), [0, 1, 5, 15, 60, 300, 900, 900, 3_600, 3_600]);
    let times = [DAY, DAY + 1, DAY - 1, DAY - 900_000, DAY - 900_001];
    assert_eq!(times.map(retry_next_day), [86_400, 86_400, 900, 900, 1_800]);
}
