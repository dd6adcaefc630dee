//! What a peer cannot see or cannot wait for: time-outs, the body budget and the pins' age.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::net::Ipv4Addr;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll};

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::FutureExt;
use http_body::{Body, Frame, SizeHint};
use hubcheck_client::operator::{Action, Operator, Peer};
use hubcheck_client::{Parcel, Request, Signer, Transport, TransportError};
use hubcheck_reference_hub::Hub;
use hubcheck_wire::access::Class;
use hubcheck_wire::identity::Identity;
use hubcheck_wire::registry::{Limit, Reason, Route};
use hubcheck_wire::time::MINUTE;
use parking_lot::Mutex;
use rstest::rstest;
use serde_json::json;
use tokio::time::Instant;

use crate::support::{START, config, in_memory, joined};

/// Hubs by host name. A request to any other name is never answered.
#[derive(Default)]
struct Network {
    hubs: Mutex<BTreeMap<String, Hub>>,
    paths: Mutex<Vec<String>>,
}

/// An upload that declares its length and sends nothing.
struct Stalled(u64);

#[async_trait]
impl Transport for Network {
    async fn send(
        &self,
        request: http::Request<Bytes>,
    ) -> Result<http::Response<Bytes>, TransportError> {
        self.paths.lock().push(request.uri().path().to_owned());
        let hub = self.hubs.lock().get(request.uri().host().unwrap()).cloned();
        match hub {
            Some(hub) => hub.send(request).await,
            None => std::future::pending().await,
        }
    }
}

impl Body for Stalled {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        self: Pin<&mut Self>,
        _: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        Poll::Pending
    }

    fn size_hint(&self) -> SizeHint {
        SizeHint::with_exact(self.0)
    }
}

impl Network {
    /// Two hubs, `a` and `b`, that list each other for delivery.
    fn pair() -> (Arc<Self>, Hub, Hub) {
        let network = Arc::new(Self::default());
        let [a, b] = [b'a', b'b'].map(|name| network.start(name, identity(name)));
        (network, a, b)
    }

    fn start(self: &Arc<Self>, name: u8, own: Identity) -> Hub {
        let mut config = config(name);
        config.identity = Some(own);
        config.federation.transport = self.clone();
        config.federation.delivery = true;
        let peer = |name| Peer {
            aid: identity(name).aid().to_owned(),
            endpoint: format!("http://{}/", char::from(name)),
        };
        config.federation.peers = vec![peer(b'a'), peer(b'b')];
        let hub = Hub::new(config);
        self.hubs.lock().insert(char::from(name).into(), hub.clone());
        hub
    }

    fn count(&self, route: Route) -> usize {
        self.paths.lock().iter().filter(|path| *path == route.path()).count()
    }
}

fn identity(name: u8) -> Identity {
    Identity::hub([name; 32], START - MINUTE)
}

fn whole_bucket(route: Route) -> Request {
    Request::to(route).json(json!({"prefix": "", "bits": 0}))
}

#[tokio::test(start_paused = true)]
async fn a_silent_peer_is_given_up_on_in_time() {
    let (network, a, b) = Network::pair();
    let (hub, bob) = (in_memory(&a), joined(&in_memory(&b), "bob").await);
    let send = || Parcel::under(&bob.grant(Class::Contact), &bob.envelope()).send();
    let receipt = hub.send(send()).await.unwrap().ok().unwrap();
    let item = json!({"rid": receipt["rid"], "handle": receipt["rid"], "via_hub": b.aid()});
    let status = Request::to(Route::RelayStatus).json(json!({"items": [item]}));

    network.hubs.lock().remove("b");
    a.clock().advance(10 * MINUTE);
    for (request, seconds, outcome) in [
        (send(), 30, "502 home_unreachable"),
        (status, 5, "502 home_unreachable"),
        (whole_bucket(Route::DirectoryBucket), 5, "200"),
        (Request::to(Route::HubKels), 2, "200"),
    ] {
        let start = Instant::now();
        let reply = hub.send(request).await.unwrap();
        assert_eq!((start.elapsed().as_secs(), &*reply.summary()), (seconds, outcome));
    }
}

#[tokio::test]
async fn a_home_is_looked_up_again_only_for_a_new_epoch() {
    let (network, a, b) = Network::pair();
    let (hub, mut bob) = (in_memory(&a), joined(&in_memory(&b), "bob").await);
    let mut lookups = Vec::new();
    for _ in 0..2 {
        for _ in 0..2 {
            let send = Parcel::under(&bob.grant(Class::Contact), &bob.envelope()).send();
            hub.send(send).await.unwrap().ok().unwrap();
            lookups.push(network.count(Route::FedBucket));
        }
        bob.start_mailbox_epoch().await.unwrap();
    }
    // The first lookup asks twice, since it learns the peer's `max_bits`.
    assert_eq!(lookups, [2, 2, 3, 3]);
}

#[tokio::test]
async fn a_retired_key_stops_working_once_the_pin_is_ten_minutes_old() {
    let (network, a, _) = Network::pair();
    let (hub, mut b) = (in_memory(&a), identity(b'b'));
    let old_key = Signer::new(&b, &hub);
    let ask = || hub.send(whole_bucket(Route::FedBucket).signed_by(old_key.clone()));
    assert!(ask().await.unwrap().is_ok());

    b.rotate(None, START);
    network.start(b'b', b);
    a.clock().advance(10 * MINUTE - 1);
    assert!(ask().await.unwrap().is_ok());
    a.clock().advance(1);
    assert!(ask().await.unwrap().is(Reason::KeyRetired));
    assert_eq!(network.count(Route::HubIdentity), 2);
}

#[tokio::test]
async fn uploads_share_one_budget_and_give_their_part_back() {
    const BUDGET: u64 = 256 << 20;
    let (_, a, _) = Network::pair();
    let limits = [(Limit::EnvelopeBytes, BUDGET)].into();
    a.perform(Action::SetLimits { limits }).await.unwrap();
    let hub = in_memory(&a);
    let signer = Signer::new(&identity(b'b'), &hub);
    let ask = || hub.send(signer.sign(whole_bucket(Route::FedBucket)).once());
    {
        let forward = signer.sign(Request::to(Route::FedForward)).to_http("").unwrap();
        let upload = pin!(a.handle(forward.map(|_| Stalled(BUDGET)), Ipv4Addr::LOCALHOST.into()));
        assert!(upload.now_or_never().is_none());
        let refused = ask().await.unwrap();
        assert_eq!((refused.reason(), refused.retry_after()), (Some(Reason::SourceRate), Some(1)));
    }
    assert!(ask().await.unwrap().is_ok());
}

#[tokio::test]
async fn adding_a_peer_again_moves_it_and_a_reset_moves_it_back() {
    let (network, a, b) = Network::pair();
    network.start(b'c', identity(b'c'));
    let hub = in_memory(&a);
    let partial =
        async || hub.send(whole_bucket(Route::DirectoryBucket)).await.unwrap()["partial"] == true;
    assert!(!partial().await);
    let (aid, endpoint) = (b.aid().to_owned(), "http://c".to_owned());
    a.perform(Action::AddPeer { aid, endpoint }).await.unwrap();
    assert!(partial().await);
    a.perform(Action::Reset).await.unwrap();
    a.clock().advance(MINUTE);
    assert!(!partial().await);
}

#[rstest]
#[case::own(identity(b'a').aid().to_owned(), "http://b", "this hub's own")]
#[case::aid("bafy".to_owned(), "http://b", "not a complete AID")]
#[case::scheme(identity(b'b').aid().to_owned(), "ftp://b", "not a base URL")]
#[case::query(identity(b'b').aid().to_owned(), "http://b/?x", "not a base URL")]
#[tokio::test]
async fn an_impossible_peer_is_refused(
    #[case] aid: String,
    #[case] endpoint: String,
    #[case] cause: &str,
) {
    let (_, a, _) = Network::pair();
    let refusal = a.perform(Action::AddPeer { aid, endpoint }).await.unwrap_err();
    assert!(refusal.to_string().contains(cause), "{refusal}");
}
