//! `hubcheck fuzz` and `hubcheck replay`.

use std::fs;

use rstest::rstest;
use serde_json::{Value, json};

use crate::support::{Served, TOKEN, exits, hubcheck, reports};

/// A case that sends an unknown member, and allows this answer.
fn saved_case(allowed: &str) -> Value {
    let insert = json!({"at": "", "name": "\"zz\"", "value": "0", "place": "first"});
    json!({
        "format": "hubcheck-fuzz-case/1",
        "route": "relay_poll",
        "case": {
            "mutation": "an unknown member",
            "noise": [],
            "edits": [{"insert": insert}],
            "demands": [{"rule": "JSON-01.a", "allowed": [allowed]}],
        },
        "seen": {
            "rule": "JSON-01.a",
            "actual": "200",
            "body": {"encoding": "text", "content": "", "length": 0},
        },
    })
}

#[test]
fn fuzz_judges_as_many_cases_as_asked_and_saves_nothing_of_a_sound_hub() {
    let folder = tempfile::tempdir().unwrap();
    let (text, report) = reports(0, hubcheck(&["fuzz", "--cases=1001"]).current_dir(&folder));
    assert!(text.contains("Judged 1,001 cases"), "{text}");
    assert!(report.checks.iter().all(|check| check.id.starts_with("transport/fuzz/")));
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

#[test]
fn a_duration_alone_ends_a_run() {
    let text = exits(0, &mut hubcheck(&["fuzz", "--duration=200ms", "--only=*/relay-poll"]));
    assert!(text.contains("on 1 route,"), "{text}");
}

#[test]
fn fuzz_spares_the_buckets_of_a_live_hub() {
    let hub = Served::start(TOKEN, &[]);
    let text = exits(0, &mut hubcheck(&["fuzz", &hub.url, "--only=*/relay-status"]));
    assert!(text.contains("POST /relay/status stopped at 11 cases"), "{text}");
}

#[test]
fn a_replay_is_judged_and_can_be_saved_and_replayed_again() {
    let folder = tempfile::tempdir().unwrap();
    let replay = |status, arguments: &[&str]| {
        exits(status, hubcheck(&["replay"]).args(arguments).current_dir(&folder))
    };
    let save = |allowed| {
        let text = format!("\u{feff}{}\r\n", saved_case(allowed));
        fs::write(folder.path().join("case.json"), text).unwrap();
    };
    save("bad_request");
    replay(0, &["case.json"]);

    save("accepted");
    let text = replay(1, &["case.json", "--findings=again"]);
    assert!(text.contains(r#"{"zz":0,"limit":10}"#), "{text}");
    replay(1, &["again/relay-poll-an-unknown-member-json-01-a-400.json"]);
}

#[rstest]
#[case("/format", json!("hubcheck-fuzz-case/2"), "this hubcheck replays")]
#[case("/route", json!("stats"), "not a route that is fuzzed")]
#[case("/case/demands/0/rule", json!("JSON-99"), "there is no rule")]
#[case("/case/demands/0/allowed/0", json!("maybe"), "or a reason code")]
#[case("/case/demands", json!([]), "demands nothing")]
fn a_faulty_file_is_wrong_usage(#[case] at: &str, #[case] value: Value, #[case] cause: &str) {
    let (mut case, file) = (saved_case("bad_request"), tempfile::NamedTempFile::new().unwrap());
    *case.pointer_mut(at).unwrap() = value;
    fs::write(&file, case.to_string()).unwrap();
    let text = exits(2, hubcheck(&["replay"]).arg(file.path()));
    assert!(text.contains(cause), "{text}");
}
