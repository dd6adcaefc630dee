use std::fs;

use hubcheck_wire::dack::{AckKey, Note, Outcome};
use hubcheck_wire::hex;
use serde_json::{Value, json};

use super::*;

const NAME: &str = "vec-dack-1.json";

/// A file of our own in the shape of DACK-1.
fn sample() -> Value {
    let (key, note, nonce) = (AckKey([7; 32]), Note::new("busy", 5).unwrap(), [9; 12]);
    let dack = key.dack(Outcome::Refused, &note, nonce).unwrap();
    json!({
        "about": "A sample.",
        "keys": [{
            "ack_key": hex::encode(key.0),
            "handle": hex::encode(key.handle()),
            "tok1": hex::encode(key.token(Outcome::Processed)),
            "tok2": hex::encode(key.token(Outcome::Refused)),
            "note_key": hex::encode(key.note_key()),
        }],
        "dacks": [{
            "key": 0, "outcome": 2, "reason": "busy", "retry_after": 5, "nonce": hex::encode(nonce),
            "pt": hex::encode(note.encode()),
            "note": hex::encode(&dack[16..]),
            "dack": hex::encode(dack),
        }],
        "verify": [{"name": "no key", "dack": hex::encode(dack), "keys": [], "ok": false}],
        "make_refuses": [{"outcome": 2, "reason": "Busy", "retry_after": 0}],
        "retry_bucket": [{"seconds": 2, "day_window": false, "now_ms": 0, "want": 5}],
    })
}

fn verify_files(files: &[(&str, &str)]) -> Result<Verification, Error> {
    let dir = tempfile::tempdir().unwrap();
    for (name, text) in files {
        fs::write(dir.path().join(name), text).unwrap();
    }
    verify(dir.path())
}

fn outcome_of(text: impl ToString) -> FileOutcome {
    let verification = verify_files(&[(NAME, &text.to_string())]).unwrap();
    verification.files.into_iter().find(|file| file.name == NAME).unwrap()
}

#[test]
fn each_value_counts_once() {
    let expected = FileOutcome { reproduced: 8, refused: 2, inputs: 14, ..FileOutcome::new(NAME) };
    assert_eq!(outcome_of(sample()), expected);
    assert!(expected.is_sound());
}

#[test]
fn a_changed_value_fails_by_name() {
    let changes = [
        ("/keys/0/handle", json!("00"), "keys[0].handle: from byte 0 on"),
        ("/dacks/0/key", json!(1), "dacks[0].key: names no key"),
        ("/dacks/0/nonce", json!("zz"), "dacks[0].nonce: not"),
        ("/verify/0/ok", json!(true), "verify[0].ok: the file has true, we get false"),
        ("/make_refuses/0/reason", json!("busy"), "make_refuses[0]: has to be refused"),
        ("/retry_bucket", json!([]), "retry_bucket: is not a list with elements"),
        ("/retry_bucket/0", json!({}), "retry_bucket[0].seconds: is missing"),
    ];
    for (pointer, value, failure) in changes {
        let mut file = sample();
        *file.pointer_mut(pointer).unwrap() = value;
        let outcome = outcome_of(file);
        assert!(!outcome.is_sound(), "{pointer}");
        assert!(outcome.failures[0].starts_with(failure), "{:?}", outcome.failures);
    }
}

#[test]
fn what_is_not_covered_is_named() {
    let mut file = sample();
    file["keys"][0]["tok"] = json!("00");
    file["later\u{1b}"] = json!([{"a": 1}, {"a": 2}]);
    let verification = verify_files(&[(NAME, &file.to_string()), ("new.json", "{}")]).unwrap();
    let text = verification.to_string();
    for name in ["keys[0].tok", r"later\u{1b}", "new.json"] {
        assert!(text.contains(&format!("not covered: {name}\n")), "{text}");
    }
    assert!(text.ends_with("not covered: 1 files, 2 members\n"), "{text}");
}

#[test]
fn an_absent_file_is_no_pass() {
    let verification = verify_files(&[(NAME, &sample().to_string())]).unwrap();
    let sound = verification.files.iter().filter(|file| file.is_sound());
    assert_eq!(sound.count(), 1);
    assert!(!verification.is_sound());
}

#[test]
fn no_walk_passes_a_file_without_values() {
    for text in ["{}", "[]", "null", "", "{\"id\":"] {
        let files: Vec<_> = FILES.iter().map(|&(name, _)| (name, text)).collect();
        let verification = verify_files(&files).unwrap();
        assert!(!verification.files.iter().any(FileOutcome::is_sound), "{text}");
    }
}

#[test]
fn an_empty_or_missing_folder_is_an_error() {
    assert!(matches!(verify_files(&[]), Err(Error::NoVectors(_))));
    let missing = tempfile::tempdir().unwrap().path().join("missing");
    assert!(matches!(verify(&missing), Err(Error::Folder(..))));
}

#[test]
fn a_file_saved_on_windows_reads_like_a_clean_one() {
    let saved = format!("\u{feff}{:#}\n", sample()).replace('\n', "\r\n");
    assert_eq!(outcome_of(saved), outcome_of(sample()));
}

#[test]
fn an_oversized_file_is_refused() {
    let outcome = outcome_of(" ".repeat(MOST_BYTES as usize + 1));
    assert_eq!(outcome.failures, ["cannot be read: it has over 4194304 bytes"]);
}
