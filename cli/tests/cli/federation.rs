use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use hubcheck_client::operator::{Action, Operator};
use hubcheck_client::{
    Agent, Clock, Connection, ControlApi, Entropy, HttpTransport, Parcel, Request,
};
use hubcheck_wire::access::Class;
use hubcheck_wire::registry::{Limit, Route};
use rstest::rstest;
use tempfile::tempdir;

use crate::support::{Served, TOKEN, exits, hubcheck};

const GUIDE: &str = include_str!("../../../docs/federation.md");
const GUIDE_ADDRESSES: [&str; 2] = ["127.0.0.1:8088", "127.0.0.1:8089"];
const AID: &str = "bafyreibkccppym6ec5j7a4gq2gvk5x6w2fdjmifisqeshpmik4q2wj6aei";

/// The guide's shell blocks, with free ports in place of its own.
fn guide_blocks() -> Vec<String> {
    let free = GUIDE_ADDRESSES.map(|_| TcpListener::bind("127.0.0.1:0").unwrap());
    let mut guide = GUIDE.to_owned();
    for (address, free) in GUIDE_ADDRESSES.into_iter().zip(free) {
        guide = guide.replace(address, &free.local_addr().unwrap().to_string());
    }
    let block = |rest: &str| rest.split_once("```").unwrap().0.to_owned();
    guide.split("```sh\n").skip(1).map(block).collect()
}

/// Starts a hub by one line of the guide, with the control API added for an easy proof of work.
fn serve(folder: &Path, line: &str) -> Served {
    let words: Vec<_> = line.trim_end_matches('&').split_whitespace().skip(1).collect();
    Served::spawn(hubcheck(&words).current_dir(folder), TOKEN)
}

async fn joined(served: &Served, name: &str) -> Agent {
    let http = Arc::new(HttpTransport::new(Duration::from_secs(60)).unwrap());
    let limits = [(Limit::PowBits, 1)].into();
    let control = ControlApi::new(http.clone(), &served.control, TOKEN.into());
    control.perform(Action::SetLimits { limits }).await.unwrap();
    let hub = Connection::new(http, &served.url, Clock::system()).with_aid(&served.aid);
    let mut agent = Agent::new(&hub, Entropy::derived_from(&[name.as_bytes()]));
    agent.join().await.unwrap();
    agent
}

async fn sends_across(sender: &Agent, recipient: &Agent) {
    let first_contact = sender.first_contact(&recipient.envelope()).await.unwrap();
    let as_contact = Parcel::under(&recipient.grant(Class::Contact), &recipient.envelope()).send();
    for send in [first_contact, as_contact] {
        let receipt = sender.call(send.clone()).await.unwrap();
        assert_eq!(receipt["via_hub"], recipient.hub().aid());
        let mail = recipient.collect().await.unwrap();
        let envelopes: Vec<_> = mail.iter().map(|mail| &mail.envelope[..]).collect();
        assert_eq!(envelopes, [&send.body[..]]);
    }
}

#[tokio::test]
async fn two_hubs_federate_by_the_guide_and_again_after_a_restart() {
    let (folder, blocks) = (tempdir().unwrap(), guide_blocks());
    let script = format!("hubcheck() {{ \"$0\" \"$@\"; }}\n{}", blocks[0]);
    let mut shell = Command::new("sh");
    shell.args(["-ec", &script, env!("CARGO_BIN_EXE_hubcheck")]);
    exits(0, shell.current_dir(&folder));
    let lines: Vec<_> = blocks[1].lines().collect();
    let [a, b] = [lines[0], lines[1]].map(|line| serve(folder.path(), line));

    let (alice, bob) = (joined(&a, "alice").await, joined(&b, "bob").await);
    let kels = alice.call(Request::to(Route::HubKels)).await.unwrap();
    let listed: Vec<_> = kels.list("/hubs").unwrap().iter().map(|hub| &hub["aid"]).collect();
    assert_eq!(listed, [&*a.aid, &*b.aid]);
    sends_across(&alice, &bob).await;
    sends_across(&bob, &alice).await;

    drop(b);
    let b = serve(folder.path(), lines[1]);
    let carol = joined(&b, "carol").await;
    sends_across(&alice, &carol).await;
    sends_across(&carol, &alice).await;
}

#[test]
fn an_identity_file_is_private_and_never_repeated_or_replaced() {
    let folder = tempdir().unwrap();
    let file = folder.path().join("hub.key");
    let print_aid =
        |status| exits(status, hubcheck(&["serve", "--print-aid", "--identity"]).arg(&file));
    let aid = print_aid(0);
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);

    let stored = fs::read_to_string(&file).unwrap();
    fs::write(&file, format!("\u{feff}{}", stored.replace('\n', "\r\n"))).unwrap();
    assert_eq!(print_aid(0), aid);

    for (damaged, cause) in [
        (stored.replace("identity/1", "identity/2"), "its format is not"),
        (stored.replace("\"seed\": \"", "\"seed\": \"SECRET"), "its seed is not"),
        (String::new(), "it is not a JSON object"),
    ] {
        fs::write(&file, &damaged).unwrap();
        let text = print_aid(2);
        assert!(text.contains(cause) && !text.contains("SECRET"), "{text}");
        assert_eq!(fs::read_to_string(&file).unwrap(), damaged);
    }
}

/// What `serve` says about this peer table before it finds its port taken.
fn remarks_on(table: &str) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, table.replace("AID", AID)).unwrap();
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    exits(2, hubcheck(&["serve", "--listen", &address, "--federation"]).arg(file.path()))
}

#[rstest]
#[case::array("[]", "it is not a JSON object")]
#[case::syntax("{\n\"peers\": [,]}", "line 2")]
#[case::switch(r#"{"delivery": "of"}"#, r#"delivery is "of""#)]
#[case::aid(r#"{"peers": [{"aid": "bafy", "endpoint": "http://127.0.0.1"}]}"#, "peer 1: aid")]
#[case::endpoint(r#"{"peers": [{"aid": "AID", "endpoint": "127.0.0.1"}]}"#, "peer 1: endpoint")]
#[case::twice(
    r#"{"peers": [{"aid": "AID", "endpoint": "http://127.0.0.1:1"},
                  {"aid": "AID", "endpoint": "http://127.0.0.1:2"}]}"#,
    "peer 2: its aid is listed twice"
)]
#[case::misspelt(r#"{"peer": []}"#, "the unknown member peer is ignored")]
#[case::idle(r#"{"delivery": "allowlist", "peers": null}"#, "federation is off")]
fn a_fault_in_the_peer_table_is_named(#[case] table: &str, #[case] remark: &str) {
    let text = remarks_on(table);
    assert!(text.contains(remark), "{text}");
}

#[test]
fn a_peer_table_reads_as_editors_save_it() {
    let text = remarks_on(
        "\u{feff}\r\n{\"delivery\": \"AllowList\", \"witness\": \"off\", \"home\": \"\",\r\n\
         \"peers\": [{\"aid\": \"AID\", \"endpoint\": \"http://127.0.0.1:1/\"}]}\r\n",
    );
    assert!(text.starts_with("error: cannot listen"), "{text}");
}
