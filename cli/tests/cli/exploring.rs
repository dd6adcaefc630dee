//! The table of operations and disturbances, from a broken cell to its replay.

use std::fs;
use std::path::Path;

use bytes::Bytes;
use http::{Response, StatusCode};
use hubcheck_reports::{CellState, Promise, Scope, Standing};
use serde_json::{Value, json};

use crate::gateway;
use crate::support::{Served, TOKEN, TOKEN_VARIABLE, exits, hubcheck, reports};

const FORKS: &str = "identity/explore/key-history/races-its-rivals";
const SAVED: &str = "found/identity-explore-key-history-races-its-rivals.json";

fn takes_forks(path: &str, answer: Response<Bytes>) -> Option<Response<Bytes>> {
    let (mut head, mut body) = answer.into_parts();
    if path.ends_with("kel:push") && head.status == StatusCode::CONFLICT {
        let id = format!("bafyrei{}", "a".repeat(52));
        let taken = json!({"aid": id, "seq": 2, "head": id, "unchanged": false});
        (head.status, body) = (StatusCode::OK, taken.to_string().into());
    }
    Some(Response::from_parts(head, body))
}

#[tokio::test(flavor = "multi_thread")]
async fn a_broken_cell_is_shrunk_told_saved_and_replayed() {
    let (hub, folder) = (Served::start(TOKEN, &[]), tempfile::tempdir().unwrap());
    let broken = gateway::before(&hub.url, takes_forks).await;
    let on = |url: &str, arguments: &[&str]| {
        let mut command = hubcheck(arguments);
        command.args([url, "--control", &hub.control]);
        command.env(TOKEN_VARIABLE, TOKEN).current_dir(&folder);
        command
    };
    let run =
        ["run", "--only", FORKS, "--only=*/key-set/sent-again", "--findings=found", "--html=page"];
    let (text, report) = reports(1, &mut on(broken.url(), &run));
    assert!(text.contains("2 requests arrive together"), "{text}");
    assert!(text.contains("change 2: POST /agents/kel:push gets 200"), "{text}");
    let table = report.exploration().0;
    assert_eq!(table["identity/key-history"]["races-its-rivals"], CellState::Broken);
    assert_eq!(table["registration/key-set"]["sent-again"], CellState::Tried);
    let page = fs::read_to_string(folder.path().join("page")).unwrap();
    assert!(page.contains(&format!("{FORKS}: broken")) && page.contains("arrive together"));

    exits(1, &mut on(broken.url(), &["replay", SAVED]));
    exits(0, &mut on(&hub.url, &["replay", SAVED]));
    for (member, value, cause) in
        [("size", json!(1 << 30), "no such `size`"), ("cell", json!("a"), "no cell")]
    {
        assert_refused(&folder.path().join(SAVED), member, value, cause);
    }
}

fn assert_refused(saved: &Path, member: &str, value: Value, cause: &str) {
    let mut cell: Value = serde_json::from_slice(&fs::read(saved).unwrap()).unwrap();
    cell[member] = value;
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, cell.to_string()).unwrap();
    let text = exits(2, hubcheck(&["replay"]).arg(file.path()));
    assert!(text.contains(cause), "{text}");
}

#[test]
fn a_hub_that_cannot_be_restarted_is_told_how_to_test_its_durability() {
    let hub = Served::start(TOKEN, &[]);
    let only =
        ["--only=relay/explore/letter/restart", "--only=relay/explore/letter/races-its-copies"];
    let (text, report) = reports(0, hubcheck(&["run", &hub.url]).args(only));
    assert_eq!(report.promises[&Promise::Durability], Standing::Untested);
    assert_eq!(report.scope, Scope::Partial);
    assert_eq!(report.exploration().0["relay/letter"]["restart"], CellState::OutOfReach);
    assert!(
        text.contains("A test of `durability` restarts the hub; set `durable = true`"),
        "{text}"
    );
}
