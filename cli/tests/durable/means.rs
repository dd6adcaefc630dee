//! The ways to restart a target's hub, as a check meets them.

use std::fs;
use std::sync::Arc;

use hubcheck_client::operator::{Action, ActionKind, Admission, HubState, OperatorError};
use hubcheck_client::{Agent, Clock, Connection, Entropy, Request};
use hubcheck_reference_hub::EmbeddedHubs;
use hubcheck_targets::{Access, Target, TargetFile};
use hubcheck_wire::kel::Kel;
use hubcheck_wire::registry::{Limit, Reason, Route};
use hubcheck_wire::time::DAY;
use rstest::rstest;
use tempfile::{TempDir, tempdir};

use crate::hub_program;
use crate::support::{Served, TOKEN};

const STOP: Action = Action::Restart { crash: false };
const CRASH: Action = Action::Restart { crash: true };
/// Runs the hub, in a script of [`Hub::started_by`].
const SERVE: &str = r#""$HUB" serve {dir} {port} {control_port}"#;

struct Hub {
    target: Target,
    /// Where the target file is, and its commands run.
    folder: TempDir,
}

impl Hub {
    async fn of(lines: &str, disposable: bool) -> Self {
        let folder = tempdir().unwrap();
        let path = folder.path().join("hubcheck.toml");
        fs::write(&path, format!("format = 'hubcheck-target/1'\n{lines}")).unwrap();
        let file = Some(TargetFile::read(&path).unwrap());
        let access = Access { file, disposable, ..Access::default() };
        let target = access.open(Arc::new(EmbeddedHubs::default())).await.unwrap().unwrap();
        Self { target, folder }
    }

    async fn started_by(script: &str) -> Self {
        let hub = hub_program().display().to_string();
        let lines = format!(
            "env.HUB = '{hub}'\ncommands.rotate_key = ['{hub}', 'rotate-key', '{{dir}}']\n\
             [start]\ncontrol = true\ndurable = true\ncommand = ['sh', '-c', '{script}']"
        );
        Self::of(&lines, false).await
    }

    async fn attempt(&self, action: Action) -> Result<HubState, OperatorError> {
        self.target.operator.as_ref().unwrap().perform(action).await
    }

    async fn perform(&self, action: Action) -> HubState {
        self.attempt(action).await.unwrap()
    }

    async fn state(&self) -> HubState {
        self.target.operator.as_ref().unwrap().state().await.unwrap()
    }

    /// It signs by the hub's clock.
    async fn agent(&self, name: &str) -> Agent {
        let (state, Target { transport, url, .. }) = (self.state().await, &self.target);
        let line = Connection::new(transport.clone(), url, Clock::starting_at(state.now_ms));
        let line = line.with_aid(&state.aid.unwrap());
        let mut agent = Agent::new(&line, Entropy::derived_from(&[name.as_bytes()]));
        self.perform(Action::Admit { aid: agent.aid().to_owned(), grant: 100_000 }).await;
        agent.join().await.unwrap();
        agent
    }

    fn wrote(&self, file: &str) -> String {
        fs::read_to_string(self.folder.path().join(file)).unwrap_or_default()
    }
}

#[rstest]
#[tokio::test]
async fn the_clock_and_limits_are_set_again_and_the_mode_is_not(
    #[values(STOP, CRASH)] restart: Action,
    #[values("", "unset HUBCHECK_NOW_MS;")] first: &str,
) {
    let hub = Hub::started_by(&format!("{first} BUG=forgets-the-mode exec {SERVE}")).await;
    let now_ms = hub.state().await.now_ms + DAY;
    hub.perform(Action::SetClock { now_ms, frozen: true }).await;
    hub.perform(Action::SetLimits { limits: [(Limit::PowBits, 3)].into() }).await;
    let before = hub.perform(Action::SetAdmission { mode: Admission::Closed }).await;
    assert_eq!(hub.perform(restart).await, HubState { admission: Admission::Open, ..before });

    let reset = hub.perform(Action::Reset).await;
    let after = hub.perform(CRASH).await;
    assert!(!after.frozen && after.now_ms < now_ms && after.limits == reset.limits);
}

#[tokio::test]
async fn peers_are_listed_again() {
    // The hub loses everything, and so its peers.
    let hub = Hub::started_by(&format!("rm -f {{dir}}/journal; exec {SERVE}")).await;
    let other = Hub::started_by(SERVE).await;
    let aid = other.state().await.aid.unwrap();
    hub.perform(Action::AddPeer { aid: aid.clone(), endpoint: other.target.url.clone() }).await;
    hub.perform(CRASH).await;
    let supported = hub.agent("alice").await.call(Request::to(Route::X402Supported)).await;
    assert!(supported.unwrap()["anet.signer_kel"][&aid].is_string());
}

#[tokio::test]
async fn a_hub_that_is_told_its_test_clock_refuses_earlier_requests() {
    let hub = Hub::started_by(SERVE).await;
    hub.perform(Action::AdvanceClock { ms: DAY }).await;
    let alice = hub.agent("alice").await;
    let earlier = alice.signer().sign(Request::about(Route::Balance, alice.aid())).once();
    assert!(alice.hub().send(earlier.clone()).await.unwrap().is_ok());
    hub.perform(Action::AdvanceClock { ms: 1_000 }).await;
    hub.perform(CRASH).await;
    assert_eq!(alice.hub().send(earlier).await.unwrap().reason(), Some(Reason::TsStale));
}

#[tokio::test(flavor = "multi_thread")]
async fn each_payment_counts_once_through_crashes_and_torn_records() {
    let tear = r#"test -e {dir}/journal && printf "[1,\"Tick\",9]\nhalf" >> {dir}/journal"#;
    let hub = Hub::started_by(&format!("{tear}; exec {SERVE}")).await;
    let (payer, payee) = (hub.agent("payer").await, hub.agent("payee").await);
    let mut paid = 0;
    for answers_before_the_crash in 1..6 {
        let payments = Vec::from_iter((0..10).map(|_| payer.payment(payee.aid(), 1).settle()));
        let answered = tokio::sync::Semaphore::new(0);
        let paying = async {
            for (number, payment) in payments.iter().enumerate() {
                if payee.call(payment.clone().once()).await.is_err() {
                    return number;
                }
                answered.add_permits(1);
            }
            payments.len()
        };
        let crashing = async {
            drop(answered.acquire_many(answers_before_the_crash).await);
            hub.perform(CRASH).await
        };
        let (acknowledged, _) = tokio::join!(paying, crashing);
        for payment in &payments[acknowledged..] {
            assert_eq!(payee.call(payment.clone()).await.unwrap()["success"], true);
        }
        paid += 10;
        assert_eq!(payee.balance().await.unwrap(), 100_000 + paid);
    }
}

#[tokio::test]
async fn the_key_rotates_while_the_hub_is_stopped() {
    let hub = Hub::started_by(SERVE).await;
    let alice = hub.agent("alice").await;
    assert!(hub.perform(Action::RotateKey).await.actions.contains(&ActionKind::RotateKey));
    let identity = alice.call(Request::to(Route::HubIdentity)).await.unwrap();
    let kel = Kel::decode_for(alice.hub().aid(), &identity.binary("/kel").unwrap()).unwrap();
    assert_eq!(kel.tip().seq, 1);
}

#[tokio::test]
async fn a_stop_waits_for_what_a_wrapper_has_started_and_a_crash_does_not() {
    let saving = format!(r#"(trap "sleep 0.2; echo saved >> saved" TERM; {SERVE} & wait) & wait"#);
    let hub = Hub::started_by(&saving).await;
    hub.perform(CRASH).await;
    assert_eq!(hub.wrote("saved"), "");
    hub.perform(STOP).await;
    assert_eq!(hub.wrote("saved"), "saved\n");
}

#[tokio::test]
async fn a_hub_that_does_not_come_back_shows_its_log() {
    let once = "test -e {dir}/journal && echo damaged $HUBCHECK_CONTROL_TOKEN && exit 7";
    let hub = Hub::started_by(&format!("{once}; exec {SERVE}")).await;
    let Err(OperatorError::NotStarted { cause, log }) = hub.attempt(CRASH).await else {
        panic!("it came back");
    };
    assert!(cause.contains("after its restart") && cause.contains("status: 7"), "{cause}");
    assert_eq!(log.unwrap(), "damaged [hidden]");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_hub_that_the_signal_misses_is_not_taken_for_restarted() {
    let hub = Hub::started_by(&format!("setsid {SERVE} & echo $! > pid; wait")).await;
    let outcome = hub.attempt(CRASH).await;
    let kill = format!("kill {}", hub.wrote("pid"));
    assert!(std::process::Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    assert!(outcome.unwrap_err().to_string().contains("is still open"));
}

#[rstest]
#[tokio::test]
async fn a_command_restarts_only_a_disposable_hub(#[values(true, false)] disposable: bool) {
    let served = Served::start(TOKEN, &[]);
    // What it leaves running, until the folder is gone, keeps the command's output open.
    let script = "echo {signal} {crash} >> asked; (while test -e $PWD/asked; do sleep 1; done) &";
    let lines = format!(
        "url = '{}'\nadmission = 'open'\ncommands.restart = ['sh', '-c', '{script}']",
        served.url
    );
    let hub = Hub::of(&lines, disposable).await;
    assert_eq!(hub.state().await.actions.contains(&ActionKind::Restart), disposable);
    for restart in [STOP, CRASH] {
        assert_eq!(hub.attempt(restart).await.is_ok(), disposable);
    }
    assert_eq!(hub.wrote("asked"), if disposable { "TERM false\nKILL true\n" } else { "" });
}
