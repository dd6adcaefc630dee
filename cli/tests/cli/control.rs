//! A control API is used only on its own hub, which is left as it was found.

use hubcheck_client::Listener;
use rstest::rstest;
use serde_json::{Value, json};

use crate::gateway;
use crate::support::{FEW_CHECKS, Served, TOKEN, TOKEN_VARIABLE, exits, hubcheck};

const SHORT_SIM: [&str; 4] = ["sim", "--seed=3", "--seeds=1", "--steps=20"];
const ONE_CHECK: &str = "--only=directory/info/health-names-the-build";

fn told(status: i32, arguments: &[&str]) -> String {
    exits(status, hubcheck(arguments).env(TOKEN_VARIABLE, TOKEN))
}

/// The hub's state without its time, and whether that time is this machine's.
fn settings(hub: &Served) -> (Value, bool) {
    let mut state: Value = serde_json::from_str(&told(0, &["control", &hub.control])).unwrap();
    let now_ms = state["now_ms"].take().as_u64().unwrap();
    (state, now_ms.abs_diff(hubcheck_client::Clock::system().now_ms()) < 300_000)
}

/// The hub's control API as the first release had it, offering only `actions`.
async fn without_aid(hub: &Served, actions: &'static [&str]) -> Listener {
    let edit = move |body: bytes::Bytes| {
        let mut state: Value = serde_json::from_slice(&body).unwrap();
        state.as_object_mut().unwrap().remove("aid");
        state["actions"] = json!(actions);
        state.to_string().into()
    };
    gateway::before(&hub.control, move |_: &str, answer: http::Response<_>| Some(answer.map(edit)))
        .await
}

#[rstest]
#[case(&["reset", "set_limits", "set_clock", "advance_clock", "admit"])]
#[case(&["set_limits", "set_clock", "advance_clock", "admit"])]
#[tokio::test(flavor = "multi_thread")]
async fn sim_and_bench_leave_the_hub_as_they_found_it(#[case] actions: &'static [&str]) {
    let hub = Served::start(TOKEN, &[]);
    let (found, control) = (settings(&hub), without_aid(&hub, actions).await);
    let controlled = [&*hub.url, "--control", control.url()];
    told(0, &[&SHORT_SIM[..], &["--hub"], &controlled].concat());
    assert_eq!(settings(&hub), found);
    told(
        0,
        &[&["bench", "--only=poll", "--duration=1ms", "--connections=1"][..], &controlled].concat(),
    );
    assert_eq!(settings(&hub), found);
}

#[test]
fn no_command_uses_the_control_api_of_another_hub() {
    let [hub, other] = [(); 2].map(|()| Served::start(TOKEN, &[]));
    told(0, &["control", &other.control, "set_admission", "mode=closed"]);
    let found = settings(&other);
    for command in [&["run", FEW_CHECKS][..], &["fuzz"], &["bench"], &["sim", "--hub"]] {
        let text = told(3, &[command, &[&hub.url, "--control", &other.control]].concat());
        assert!(text.contains("belongs to another hub"), "{text}");
        assert_eq!(settings(&other), found);
    }
}

#[rstest]
#[case(&["reset", "admit"])]
#[case(&["reset", "set_limits"])]
#[case(&["reset", "set_admission"])]
#[case(&["reset", "set_clock"])]
#[case(&["reset", "fail_next"])]
#[case(&["reset", "advance_clock"])]
#[tokio::test(flavor = "multi_thread")]
async fn a_control_api_without_an_aid_is_known_by_its_effects(#[case] actions: &'static [&str]) {
    let [hub, other] = [(); 2].map(|()| Served::start(TOKEN, &[]));
    told(0, &["control", &hub.control, "set_limits", r#"limits={"pow_bits":5}"#]);
    let (found, control) = (settings(&hub).0, without_aid(&hub, actions).await);
    let text = told(3, &["run", &other.url, "--control", control.url(), ONE_CHECK]);
    assert!(text.contains("belongs to another hub"), "{text}");
    assert_eq!(settings(&hub).0, found);
    told(0, &["control", &hub.control, "reset"]);
    told(0, &["run", &hub.url, "--control", control.url(), ONE_CHECK]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_control_api_that_cannot_be_tested_needs_the_users_word() {
    let hub = Served::start(TOKEN, &[]);
    let control = without_aid(&hub, &["reset"]).await;
    let run = ["run", &hub.url, "--control", control.url(), ONE_CHECK];
    assert!(told(3, &run).contains("pass --disposable"));
    told(0, &[&run[..], &["--disposable"]].concat());
}
