use std::fs;

use hubcheck_vectors::{Files, drift, write};
use serde_json::json;
use tempfile::tempdir;

fn files(contents: &[(&str, &str)]) -> Files {
    let mut files: Files =
        contents.iter().map(|&(name, text)| (name.into(), text.into())).collect();
    let index = json!({"format": "hubcheck-vectors/1", "release": "", "wire": 3, "routes": [],
        "reasons": [], "files": files.keys().collect::<Vec<_>>()});
    files.insert("index.json".to_owned(), index.to_string());
    files
}

#[test]
fn only_what_was_generated_before_is_removed() {
    let dir = tempdir().unwrap();
    write(dir.path(), &files(&[("http/old.json", "1")])).unwrap();
    fs::write(dir.path().join("http/mine.json"), "mine").unwrap();
    let newer = files(&[("http/new.json", "2")]);
    let differences = drift(dir.path(), &newer).unwrap().concat();
    assert!(differences.contains(&"http/new.json is missing".to_owned()));
    assert!(differences.contains(&"http/old.json is no longer generated".to_owned()));

    write(dir.path(), &newer).unwrap();
    assert!(!dir.path().join("http/old.json").exists());
    assert!(dir.path().join("http/mine.json").exists());
    assert!(drift(dir.path(), &newer).unwrap().is_empty());
    assert_eq!(write(dir.path(), &newer).unwrap(), 0);
}

#[test]
fn a_file_in_the_way_stops_the_whole_write() {
    let dir = tempdir().unwrap();
    let old = files(&[("a.json", "old")]);
    write(dir.path(), &old).unwrap();
    fs::write(dir.path().join("z.json"), "mine").unwrap();

    let error = write(dir.path(), &files(&[("a.json", "new"), ("z.json", "new")])).unwrap_err();
    assert!(error.to_string().contains("z.json: is in the way"), "{error}");
    assert!(drift(dir.path(), &old).unwrap().is_empty());
    assert_eq!(fs::read_to_string(dir.path().join("z.json")).unwrap(), "mine");
}

#[test]
fn an_index_cannot_name_a_file_outside_its_folder() {
    let dir = tempdir().unwrap();
    let (inner, outside) = (dir.path().join("inner"), dir.path().join("mine"));
    fs::create_dir(&inner).unwrap();
    fs::write(&outside, "mine").unwrap();
    fs::write(inner.join("index.json"), &files(&[("../mine", "")])["index.json"]).unwrap();
    assert!(write(&inner, &files(&[])).is_err());
    assert!(outside.exists());
}

#[test]
fn a_file_saved_on_windows_has_not_drifted() {
    let (dir, wanted) = (tempdir().unwrap(), files(&[("a.md", "one\ntwo\n")]));
    write(dir.path(), &wanted).unwrap();
    let saved = "\u{feff}one\r\ntwo\r\n";
    for bytes in [saved.into(), Vec::from_iter(saved.encode_utf16().flat_map(u16::to_le_bytes))] {
        fs::write(dir.path().join("a.md"), bytes).unwrap();
        assert!(drift(dir.path(), &wanted).unwrap().is_empty());
    }
}
