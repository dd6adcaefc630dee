use std::fs;

use crate::support::{exits, hubcheck};

#[test]
fn verifying_a_folder_without_vectors_is_status_2() {
    let dir = tempfile::tempdir().unwrap();
    let text = exits(2, hubcheck(&["vectors", "verify"]).arg(dir.path()));
    assert!(text.contains("no known vector file"), "{text}");
    let text = exits(
        2,
        hubcheck(&["vectors", "verify"]).arg(dir.path().join("missing")),
    );
    assert!(text.contains("cannot read the folder"), "{text}");
}

#[test]
fn a_value_that_disagrees_is_status_1_and_is_named() {
    let dir = tempfile::tempdir().unwrap();
    let file = r#"{"id": "REGPOW-1", "labels": {"hash": "another"}}"#;
    fs::write(dir.path().join("vec-regpow-1.json"), file).unwrap();
    let text = exits(1, hubcheck(&["vectors", "verify"]).arg(dir.path()));
    assert!(
        text.contains(r#"labels.hash: the file has "another""#),
        "{text}"
    );
}
