use std::fs;

use hubcheck_reports::{FileError, Level, Outcome, Report};

use crate::samples::{broken, finding, report};

fn sample() -> Report {
    let findings = [finding("AUTH-19", Level::Must, "200")];
    report(vec![broken("auth/replay", Outcome::KnownFailure, &findings)], None)
}

#[test]
fn a_saved_report_replaces_the_old_file_and_reads_back() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("report.json");
    fs::write(&path, "old").unwrap();
    sample().write_json(&path).unwrap();
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    let json = fs::read_to_string(&path).unwrap();
    insta::assert_snapshot!("json", json);

    fs::write(&path, format!("\u{feff}{}", json.replace('\n', "\r\n"))).unwrap();
    assert_eq!(Report::read(&path).unwrap(), sample());
}

#[cfg(unix)]
#[test]
fn a_link_is_written_through() {
    let folder = tempfile::tempdir().unwrap();
    let (link, file) = (folder.path().join("link"), folder.path().join("file"));
    std::os::unix::fs::symlink(&file, &link).unwrap();
    sample().write_json(&link).unwrap();
    assert_eq!(Report::read(&file).unwrap(), sample());
}

#[test]
fn each_fault_of_a_file_has_its_own_error() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("report.json");
    assert!(matches!(Report::read(&path), Err(FileError::Read(..))));
    let unwritable = sample().write_json(path.join("below"));
    assert!(matches!(unwritable, Err(FileError::Write(..))));

    fs::write(&path, r#"{"format": "hubcheck-report/2"}"#).unwrap();
    assert!(matches!(Report::read(&path), Err(FileError::OtherFormat(..))));
    fs::write(&path, r#"{"format": "hubcheck-report/1"}"#).unwrap();
    assert!(matches!(Report::read(&path), Err(FileError::Malformed(..))));
}
