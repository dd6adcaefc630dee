//! A network that loses exchanges never fails a correct hub, and leaves no agent on it.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use hubcheck_client::operator::Setup;
use hubcheck_client::{Clock, Connection, Entropy, Request, Transport, TransportError};
use hubcheck_conformance::{Options, Target};
use hubcheck_reports::{Report, Verdict, terminal};
use hubcheck_targets::{AMPLE, ample_rates};
use hubcheck_wire::registry::{Limit, Route};
use parking_lot::Mutex;
use rstest::rstest;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use crate::support::{embedded, http, judge};

#[derive(Clone, Copy, Debug)]
enum Mishap {
    /// The hub acts, and the connection breaks.
    LostReply,
    /// The connection breaks before the hub hears of the request.
    Reset,
    /// The hub acts, and a gateway says that it has not answered.
    GatewayTimeout,
}

const MISHAPS: [Mishap; 3] = [Mishap::LostReply, Mishap::Reset, Mishap::GatewayTimeout];

type Plan = Box<dyn Fn(Option<Route>) -> Option<Mishap> + Send + Sync>;

struct Lossy {
    sound: Arc<dyn Transport>,
    plan: Plan,
    mishaps: AtomicUsize,
    registered: Mutex<BTreeSet<String>>,
}

#[async_trait]
impl Transport for Lossy {
    async fn send(
        &self,
        request: http::Request<Bytes>,
    ) -> Result<http::Response<Bytes>, TransportError> {
        let record = Request::from(request.clone());
        let mishap = (self.plan)(record.route());
        self.mishaps.fetch_add(mishap.iter().len(), Ordering::Relaxed);
        let broken = TransportError::Broken("reset".to_owned());
        if matches!(mishap, Some(Mishap::Reset)) {
            return Err(broken);
        }
        let response = self.sound.send(request).await?;
        if record.route() == Some(Route::Register) && response.status().is_success() {
            self.registered.lock().extend(record.header_value("x-anet-aid").map(str::to_owned));
        }
        match mishap {
            None => Ok(response),
            Some(Mishap::GatewayTimeout) => {
                Ok(http::Response::builder().status(504).body(Bytes::new()).unwrap())
            }
            Some(_) => Err(broken),
        }
    }
}

/// `HUBCHECK_LOSSES=full` runs every check in each case, with each mishap.
fn is_full() -> bool {
    std::env::var("HUBCHECK_LOSSES").is_ok_and(|it| it == "full")
}

fn lossy(plan: Plan) -> Arc<Lossy> {
    Arc::new(Lossy { sound: http(), plan, mishaps: 0.into(), registered: Mutex::default() })
}

/// Judges a hub that is known by its URL alone, and shows that no agent stays on it.
async fn judge_live(network: Arc<Lossy>, options: Options) -> Report {
    let mut setup = Setup { peers: Vec::new(), limits: ample_rates() };
    setup.limits.extend([(Limit::SignupsPerAddress, AMPLE), (Limit::PowBits, 8)]);
    let hub = embedded().await.factory.unwrap().start(&setup).await.unwrap();
    let limits = hub.operator.state().await.unwrap().limits;
    let report = judge(Target { limits, ..Target::at(&hub.url, network.clone()) }, options).await;

    let (direct, agents) = (Connection::new(http(), &hub.url, Clock::system()), network.agents());
    for aid in agents {
        let held = direct.send(Request::about(Route::AgentKel, &aid)).await.unwrap();
        assert_ne!(held["registered"], true, "{}", terminal::render(&report));
    }
    report
}

impl Lossy {
    fn agents(&self) -> BTreeSet<String> {
        self.registered.lock().clone()
    }
}

#[rstest]
#[case(Route::Register, "registration/register")]
#[case(Route::PublishKeys, "registration/keys")]
#[case(Route::KelPush, "registration/push")]
#[case(Route::Profile, "registration/profile")]
#[case(Route::Visibility, "registration/visibility")]
#[case(Route::Deregister, "LEAVE-0*")]
#[case(Route::RelaySession, "relay/session")]
#[case(Route::RelaySend, "SEND-2*")]
#[case(Route::RelayAck, "relay/ack")]
#[case(Route::MailboxRevoke, "relay/revoke")]
#[tokio::test(flavor = "multi_thread")]
async fn one_mishap_on_a_shared_agent_changes_no_verdict(#[case] route: Route, #[case] only: &str) {
    for (seed, mishap) in (0..).zip(MISHAPS) {
        let network = lossy(once(route, seed, mishap));
        let only = if is_full() { Vec::new() } else { vec![only.to_owned()] };
        let report =
            judge_live(network.clone(), Options { seed, only, ..Options::default() }).await;
        assert_conforms_despite_one_mishap(&report, &network);
    }
}

#[rstest]
#[case(Route::Reviews, "transport/fuzz/reviews")]
#[case(Route::Witness, "WIT-02")]
#[case(Route::X402Settle, "PAY-35")]
#[case(Route::X402Redeem, "PAY-43")]
#[case(Route::FedForward, "FWD-07")]
#[case(Route::FedSettle, "FSET-09")]
#[case(Route::FedClear, "FCLR-02")]
#[tokio::test(flavor = "multi_thread")]
async fn one_mishap_on_a_disposable_hub_changes_no_verdict(
    #[case] route: Route,
    #[case] only: &str,
) {
    for (seed, mishap) in (0..).zip(MISHAPS) {
        let network = lossy(once(route, seed, mishap));
        let target = Target { transport: network.clone(), ..embedded().await };
        let options = Options { seed, only: vec![only.to_owned()], ..Options::default() };
        assert_conforms_despite_one_mishap(&judge(target, options).await, &network);
    }
}

/// The mishap befalls the request to `route` that has `earlier` before it.
fn once(route: Route, earlier: u64, mishap: Mishap) -> Plan {
    let seen = AtomicUsize::default();
    Box::new(move |to| {
        let is_due = to == Some(route) && seen.fetch_add(1, Ordering::Relaxed) as u64 == earlier;
        is_due.then_some(mishap)
    })
}

#[track_caller]
fn assert_conforms_despite_one_mishap(report: &Report, network: &Lossy) {
    assert_eq!(report.verdict, Verdict::Conforms, "{}", terminal::render(report));
    assert_eq!(network.mishaps.load(Ordering::Relaxed), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn losing_one_exchange_in_a_hundred_never_fails_the_hub() {
    for seed in 0..if is_full() { 20 } else { 1_u64 } {
        let dice = Entropy::derived_from(&[&seed.to_be_bytes()]);
        let network = lossy(Box::new(move |_| {
            MISHAPS.get(u32::from_be_bytes(dice.array()) as usize % (100 * MISHAPS.len())).copied()
        }));
        let options = Options { seed, ..Options::default() };
        let report = match seed % 2 {
            0 => judge_live(network.clone(), options).await,
            _ => judge(Target { transport: network.clone(), ..embedded().await }, options).await,
        };
        println!("seed {seed}: {} after {:?} mishaps", report.verdict, network.mishaps);
        assert_ne!(report.verdict, Verdict::Fails, "{}", terminal::render(&report));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_request_that_is_dropped_every_time_fails_the_hub() {
    let network = lossy(Box::new(|to| (to == Some(Route::Profile)).then_some(Mishap::LostReply)));
    let options = Options { only: vec!["PROF-03".to_owned()], ..Options::default() };
    let report = judge_live(network, options).await;
    assert_eq!(report.verdict, Verdict::Fails, "{}", terminal::render(&report));
}

/// The server's close crosses the next request, so the client cannot have seen it coming.
#[tokio::test]
async fn a_connection_that_has_been_idle_is_not_used_again() {
    const KEEP_ALIVE: Duration = Duration::from_secs(1);
    async fn answer_once(mut stream: TcpStream) {
        assert_ne!(stream.read(&mut [0; 4_096]).await.unwrap(), 0);
        stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 0\r\n\r\n").await.unwrap();
        let _next_request_or_end = stream.read(&mut [0; 4_096]).await;
    }
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            tokio::spawn(answer_once(stream));
        }
    });
    let hub = Connection::new(http(), &url, Clock::system());
    hub.send(Request::to(Route::Deregister)).await.unwrap();
    tokio::time::sleep(KEEP_ALIVE).await;
    assert!(hub.send(Request::to(Route::Deregister)).await.unwrap().is_ok());
}
