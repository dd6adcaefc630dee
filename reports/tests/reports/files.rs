use std::fs;

use hubcheck_reports::{FileError, Form, Level, Outcome, Report};

use crate::samples::{broken, finding, report, simulated};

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

    let saved = format!("\u{feff}{}", json.replace('\n', "\r\n"));
    let wide = saved.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [saved.into_bytes(), wide] {
        fs::write(&path, bytes).unwrap();
        assert_eq!(Report::read(&path).unwrap(), sample());
    }
}

#[test]
fn a_damaged_simulation_is_refused_with_its_place() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let read = |json: &str| {
        fs::write(&file, json).unwrap();
        Report::read(&file).map_err(|error| error.to_string())
    };
    let whole = simulated().render(Form::Json).unwrap();
    assert_eq!(read(&whole), Ok(simulated()));

    let damaged = whole.replace(r#""judgments": 3"#, r#""judgments": "many""#);
    let line = damaged.lines().position(|line| line.contains("many")).unwrap() + 1;
    let error = read(&damaged).unwrap_err();
    assert!(error.contains(&format!("expected u64 at line {line} ")), "{error}");

    let members = serde_json::to_value(simulated().simulation).unwrap();
    for (name, value) in members.as_object().unwrap() {
        let mut remnant = serde_json::to_value(sample()).unwrap();
        remnant[name] = value.clone();
        assert!(read(&remnant.to_string()).unwrap_err().contains("missing field"), "{name}");
    }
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
