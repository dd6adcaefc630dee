//! Signals, sent while a command waits for a hub.

use std::fs::File;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use hubcheck_client::{Clock, Connection, HttpTransport, Listener, Request};
use hubcheck_wire::registry::Route;
use rstest::rstest;

use crate::gateway;
use crate::support::{FEW_CHECKS, Served, TOKEN, exited, exits};

const PATIENCE: Duration = Duration::from_secs(60);
const RUN: &[&str] = &["run", FEW_CHECKS];
const SIM: &[&str] = &["sim", "--seed=0", "--hub"];
const BENCH: &[&str] = &["bench", "--disposable", "--only=capability-send"];

/// A hub whose gateway stalls on some routes, and reports each path that it sees.
struct StallingHub {
    gateway: Listener,
    paths: mpsc::Receiver<String>,
    _hub: Served,
}

impl StallingHub {
    async fn stalling(on: &'static [&str]) -> Self {
        let (hub, (seen, paths)) = (Served::start(TOKEN, &["--limit=pow_bits=4"]), mpsc::channel());
        let meddle = move |path: &str, answer: http::Response<_>| {
            if answer.status() == 200 {
                seen.send(path.to_owned()).ok();
            }
            (!on.iter().any(|end| path.ends_with(end))).then_some(answer)
        };
        Self { gateway: gateway::before(&hub.url, meddle).await, paths, _hub: hub }
    }

    /// `env` decides what SIGHUP does, whatever the tests were started with.
    fn command(&self, hang_up: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new("env");
        command.args([hang_up, env!("CARGO_BIN_EXE_hubcheck")]).args(arguments);
        command.arg(self.gateway.url()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Waits for the first send, and gives the number of agents by then.
    fn agents_at_first_send(&self) -> usize {
        let paths = std::iter::repeat_with(|| self.paths.recv_timeout(PATIENCE).unwrap());
        let paths = paths.take_while(|path| path != "/relay/send");
        paths.filter(|path| path == "/register").count()
    }
}

fn signal(child: &Child, names: &str) {
    let script = format!("for name in {names}; do kill -$name {}; done", child.id());
    exits(0, Command::new("sh").args(["-c", &script]));
}

#[rstest]
#[tokio::test(flavor = "multi_thread")]
async fn a_stop_tidies_and_saves_though_nothing_can_be_printed(
    #[values(RUN, SIM, BENCH)] arguments: &[&str],
    #[values("HUP HUP", "TERM INT")] signals: &str,
) {
    let (scene, folder) =
        (StallingHub::stalling(&["/relay/send"]).await, tempfile::tempdir().unwrap());
    let file = folder.path().join("saved.json");
    let mut command = scene.command("--default-signal=HUP", arguments);
    command.arg("--json").arg(&file).stderr(File::create("/dev/full").unwrap());
    let mut child = command.spawn().unwrap();
    assert!(scene.agents_at_first_send() > 0);
    drop(child.stdout.take());
    signal(&child, signals);
    assert_eq!(child.wait().unwrap().code(), Some(3));
    assert!(std::fs::read_to_string(file).unwrap().contains("interrupted"));

    let http = Arc::new(HttpTransport::new(PATIENCE).unwrap());
    let hub = Connection::new(http, scene.gateway.url(), Clock::system());
    assert_eq!(hub.send(Request::to(Route::Stats)).await.unwrap()["agents"], 0);
}

#[rstest]
#[tokio::test(flavor = "multi_thread")]
async fn a_later_signal_abandons_the_tidying(#[values(RUN, SIM, BENCH)] arguments: &[&str]) {
    let scene = StallingHub::stalling(&["/relay/send", "/deregister"]).await;
    let mut child = scene.command("--default-signal=HUP", arguments).spawn().unwrap();
    scene.agents_at_first_send();
    while child.try_wait().unwrap().is_none() {
        signal(&child, "INT");
        std::thread::sleep(Duration::from_millis(50));
    }
    let text = exited(3, child.wait_with_output().unwrap());
    assert!(text.contains("interrupted again") && !text.contains("panicked"), "{text}");
}

#[tokio::test(flavor = "multi_thread")]
async fn nohup_is_respected() {
    let scene = StallingHub::stalling(&[]).await;
    let child = scene.command("--ignore-signal=HUP", RUN).spawn().unwrap();
    scene.agents_at_first_send();
    signal(&child, "HUP");
    exited(0, child.wait_with_output().unwrap());
}
