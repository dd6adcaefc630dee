use std::fs;

use hubcheck_reports::{Outcome, Reach, Report};
use hubcheck_wire::registry::SOURCE;
use serde_json::{Value, json};

use crate::support::{exits, hubcheck};

#[test]
fn verifying_a_folder_without_vectors_is_status_2() {
    let dir = tempfile::tempdir().unwrap();
    let text = exits(2, hubcheck(&["vectors", "verify"]).arg(dir.path()));
    assert!(text.contains("no known vector file"), "{text}");
    let text = exits(2, hubcheck(&["vectors", "verify"]).arg(dir.path().join("missing")));
    assert!(text.contains("cannot read the folder"), "{text}");
}

#[test]
fn a_value_that_disagrees_is_status_1_and_is_named() {
    let dir = tempfile::tempdir().unwrap();
    let file = r#"{"id": "REGPOW-1", "labels": {"hash": "another"}}"#;
    fs::write(dir.path().join("vec-regpow-1.json"), file).unwrap();
    let text = exits(1, hubcheck(&["vectors", "verify"]).arg(dir.path()));
    assert!(text.contains(r#"labels.hash: the file has "another""#), "{text}");
}

#[test]
fn drift_is_shown_and_a_faulty_registry_changes_nothing() {
    let dir = tempfile::tempdir().unwrap();
    let vectors = |status, words: &[&str]| {
        let mut command = hubcheck(&["vectors"]);
        exits(status, command.args(words).current_dir(dir.path()))
    };
    let save = |text: String| fs::write(dir.path().join("mine.json"), text).unwrap();
    vectors(0, &["generate"]);

    save(SOURCE.replace(r#""http": 507"#, r#""http": 503"#));
    let text = vectors(1, &["check", "--registry", "mine.json"]);
    assert!(text.contains("\n+| `mailbox_full` | 503 |"), "{text}");

    save(SOURCE.replace(r#""http": 507"#, r#""http": 7"#));
    let text = vectors(2, &["generate", "--registry", "mine.json"]);
    assert!(text.contains("mine.json: reason mailbox_full: `http`"), "{text}");
    vectors(0, &["check"]);
}

#[test]
fn vectors_of_a_grown_registry_fail_the_unchanged_hub() {
    let mut registry: Value = serde_json::from_str(SOURCE).unwrap();
    let mut add = |list: &str, item| {
        registry.pointer_mut(list).unwrap().as_array_mut().unwrap().push(item);
    };
    let member = |req| json!({"name": "added", "type": "uint", "req": req});
    add("/hub_api/endpoints/2/request/fields", member("may"));
    add("/hub_api/endpoints/3/response/fields", member("must"));
    add("/hub_api/endpoints", json!({"method": "GET", "path": "/hub/news", "auth": "none"}));
    add("/reasons/hub", json!({"code": "too_late", "http": 409, "class": "relay"}));
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("grown.json"), registry.to_string()).unwrap();
    let hubcheck = |status, words: &str| {
        let words: Vec<_> = words.split(' ').collect();
        exits(status, hubcheck(&words).current_dir(dir.path()))
    };
    hubcheck(0, "vectors generate --registry grown.json --out grown");
    hubcheck(1, "run --vectors grown --json report.json --only */vectors/{relay-*,get-hub-news}");

    let report = Report::read(dir.path().join("report.json")).unwrap();
    let failed = report.checks.iter().filter(|it| it.outcome == Outcome::Failed);
    let failed: Vec<_> = failed.map(|it| (&*it.id, &*it.findings[0].rule)).collect();
    for expected in [
        ("relay/vectors/relay-poll/body-added-given", "CASE-01.a"),
        ("relay/vectors/relay-ack/the-smallest-request", "SCHEMA-01.a"),
        ("transport/vectors/get-hub-news/the-smallest-request", "CASE-01.a"),
    ] {
        assert!(failed.contains(&expected), "{expected:?} in {failed:?}");
    }
    assert_ne!(report.registry_digest, hubcheck_wire::registry::digest());
    assert_eq!(report.coverage.routes["GET /hub/news"], Reach::Unreached);
    assert_eq!(report.coverage.routes["POST /relay/status"], Reach::Passed);
    assert_eq!(report.coverage.reasons["too_late"], Reach::Unreached);
}

#[test]
fn a_change_that_needs_a_rebuild_is_told_and_then_refused_by_name() {
    let dir = tempfile::tempdir().unwrap();
    let moved = SOURCE.replace(r#""http": 507"#, r#""http": 429"#).replace("sess-mac/v1", "mac/v2");
    fs::write(dir.path().join("old.json"), SOURCE).unwrap();
    fs::write(dir.path().join("new.json"), moved).unwrap();
    for (status, words) in [
        (1, "vectors diff old.json new.json --markdown -"),
        (0, "vectors generate --registry new.json --out new"),
        (2, "run --vectors new"),
    ] {
        let words: Vec<_> = words.split(' ').collect();
        let text = exits(status, hubcheck(&words).current_dir(dir.path()));
        assert!(text.contains("mailbox_full: the status changes from 507 to 429"), "{text}");
        assert!(text.contains("label L8: the text changes"), "{text}");
    }
}
