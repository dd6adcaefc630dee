//! The hub without a socket.

use std::convert::Infallible;
use std::net::Ipv4Addr;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use bytes::Bytes;
use http_body::{Body, Frame, SizeHint};
use hubcheck_client::operator::{Action, Operator};
use hubcheck_client::{Observer, Parcel, Reply, Request};
use hubcheck_reference_hub::{Hub, HubConfig};
use hubcheck_wire::access::Class;
use hubcheck_wire::registry::{Limit, Reason, Route};
use hubcheck_wire::time::{DAY, HOUR};
use parking_lot::Mutex;
use rstest::rstest;
use serde_json::json;
use tokio::sync::mpsc;

use crate::support::{START, config, in_memory, joined};

#[derive(Default)]
struct Record(Mutex<Vec<Bytes>>);

impl Observer for Record {
    fn observe(&self, reply: &Reply) {
        self.0.lock().push(reply.body().clone());
    }
}

/// A body that the test feeds, and that lasts until its sender is dropped.
struct Fed {
    declared: u64,
    chunks: mpsc::UnboundedReceiver<Bytes>,
}

impl Body for Fed {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        self.chunks.poll_recv(context).map(|chunk| chunk.map(|bytes| Ok(Frame::data(bytes))))
    }

    fn size_hint(&self) -> SizeHint {
        let mut hint = SizeHint::new();
        hint.set_lower(self.declared);
        hint
    }
}

/// Starts `request` with its body held back.
fn begin(
    hub: &Hub,
    request: Request,
    declared: u64,
) -> (mpsc::UnboundedSender<Bytes>, impl Future<Output = Reply>) {
    let (feed, chunks) = mpsc::unbounded_channel();
    let held = request.to_http("").unwrap().map(|_| Fed { declared, chunks });
    let answer =
        async { Reply::new(request, hub.handle(held, Ipv4Addr::LOCALHOST.into()).await.unwrap()) };
    (feed, answer)
}

async fn answers(seed: u8) -> Vec<Bytes> {
    let record = Arc::new(Record::default());
    let hub = in_memory(&Hub::new(config(seed))).observed_by(record.clone());
    let (alice, mut bob) = (joined(&hub, "alice").await, joined(&hub, "bob").await);
    alice.call(alice.first_contact(&bob.envelope()).await.unwrap()).await.unwrap();
    alice.call(Parcel::under(&bob.grant(Class::Contact), &bob.envelope()).send()).await.unwrap();
    bob.rotate().await.unwrap();
    assert_eq!(bob.collect().await.unwrap().len(), 2);
    bob.leave().await.unwrap();
    record.0.lock().clone()
}

#[tokio::test(start_paused = true)]
async fn one_seed_gives_the_same_bytes() {
    assert_eq!(answers(1).await, answers(1).await);
    assert_ne!(answers(1).await, answers(2).await);
}

#[tokio::test(start_paused = true)]
async fn a_bad_credential_or_a_declared_excess_is_refused_unread() {
    let hub = Hub::new(config(1));
    let bob = joined(&in_memory(&hub), "bob").await;
    let send = bob.first_contact(&bob.envelope()).await.unwrap();
    let excess = Limit::EnvelopeBytes.default_value() + 1;

    let (_open, answer) = begin(&hub, send.clone().without_header("x-anet-mac"), excess);
    assert_eq!(answer.await.reason(), Some(Reason::SessionInvalid));
    let (_open, answer) = begin(&hub, send, excess);
    assert_eq!(answer.await.reason(), Some(Reason::TooLarge));
}

#[tokio::test(start_paused = true)]
async fn an_undeclared_excess_is_refused_as_it_arrives() {
    let hub = Hub::new(config(1));
    let (feed, answer) = begin(&hub, Request::to(Route::RelayStatus), 0);
    feed.send(vec![b' '; Route::RelayStatus.body_cap().unwrap()].into()).unwrap();
    feed.send(" ".into()).unwrap();
    assert_eq!(answer.await.reason(), Some(Reason::TooLarge));
}

enum Meanwhile {
    Nothing,
    Revocation,
    NewEpoch,
    Departure,
}

#[rstest]
#[case(Meanwhile::Nothing, None)]
#[case(Meanwhile::Revocation, Some(Reason::AccessInvalid))]
#[case(Meanwhile::NewEpoch, Some(Reason::AccessInvalid))]
#[case(Meanwhile::Departure, Some(Reason::AccessInvalid))]
#[tokio::test(start_paused = true)]
async fn a_capability_has_to_stand_when_the_upload_ends(
    #[case] meanwhile: Meanwhile,
    #[case] reason: Option<Reason>,
) {
    let hub = Hub::new(config(1));
    let mut bob = joined(&in_memory(&hub), "bob").await;
    let capability = bob.grant(Class::Contact);
    let parcel = Parcel::under(&capability, &bob.envelope());
    let (feed, answer) = begin(&hub, parcel.send(), 0);
    let (reply, ()) = tokio::join!(biased; answer, async {
        match meanwhile {
            Meanwhile::Nothing => bob.call(bob.poll(json!({}))).await,
            Meanwhile::Revocation => bob.call(bob.revocation(&[capability.id])).await,
            Meanwhile::NewEpoch => bob.start_mailbox_epoch().await,
            Meanwhile::Departure => bob.leave().await,
        }
        .unwrap();
        { feed }.send(parcel.body).unwrap();
    });
    assert_eq!(reply.reason(), reason);
}

#[tokio::test(start_paused = true)]
async fn a_key_has_to_be_current_when_the_upload_ends() {
    let hub = Hub::new(config(1));
    let mut bob = joined(&in_memory(&hub), "bob").await;
    let poll = bob.signer().sign(bob.poll(json!({})));
    let (feed, answer) = begin(&hub, poll.clone(), 0);
    let (reply, ()) = tokio::join!(biased; answer, async {
        bob.rotate().await.unwrap();
        { feed }.send(poll.body).unwrap();
    });
    assert_eq!(reply.reason(), Some(Reason::KeyRetired));
}

#[tokio::test(start_paused = true)]
async fn the_counts_follow_agents_and_time() {
    let hub = Hub::new(config(1));
    let connection = in_memory(&hub);
    let counts = async || {
        let stats = connection.send(Request::to(Route::Stats)).await.unwrap();
        (stats.uint("/agents").unwrap(), stats.uint("/online_nodes").unwrap())
    };
    let mut bob = joined(&connection, "bob").await;
    assert_eq!(counts().await, (0, 0));
    bob.register(json!({"caps": ["echo"]})).await.unwrap();
    bob.mail().await.unwrap();
    for (ms, expected) in [(HOUR, (1, 1)), (1, (1, 0)), (30 * DAY - HOUR, (0, 0))] {
        hub.perform(Action::AdvanceClock { ms }).await.unwrap();
        assert_eq!(counts().await, expected);
    }
    bob.mail().await.unwrap();
    assert_eq!(counts().await, (1, 1));
    bob.leave().await.unwrap();
    assert_eq!(counts().await, (0, 0));
}

#[tokio::test(start_paused = true)]
async fn a_clock_set_back_restores_no_mail_and_lets_a_newcomer_sign() {
    let hub = Hub::new(config(1));
    let connection = in_memory(&hub);
    let bob = joined(&connection, "bob").await;
    bob.call(bob.first_contact(&bob.envelope()).await.unwrap()).await.unwrap();
    let set_clock = |now_ms| hub.perform(Action::SetClock { now_ms, frozen: true });
    set_clock(START + 15 * DAY).await.unwrap();
    set_clock(START).await.unwrap();
    assert_eq!(bob.mail().await.unwrap(), []);
    set_clock(START - DAY).await.unwrap();
    joined(&connection, "alice").await;
}

#[tokio::test(start_paused = true)]
async fn the_public_url_stays_text_on_the_home_page() {
    let public_url = Some("https://hub.example/<b>&".to_owned());
    let hub = in_memory(&Hub::new(HubConfig { public_url, ..config(1) }));
    let page = hub.send(Request::to(Route::Home)).await.unwrap();
    assert!(str::from_utf8(page.body()).unwrap().contains("https://hub.example/&lt;b&gt;&amp;"));
}
