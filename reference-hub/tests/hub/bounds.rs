//! The room for large bodies on their way in and out.

use futures_util::FutureExt;
use hubcheck_client::{Agent, Parcel, Request};
use hubcheck_reference_hub::Hub;
use hubcheck_wire::access::Class;
use hubcheck_wire::registry::{Limit, Reason, Route};
use serde_json::json;

use crate::core::begin;
use crate::support::{config, in_memory, joined};

const MIB: usize = 1 << 20;
/// The room of a hub whose envelopes are this small.
const ROOM_IN_MIB: usize = 8;

async fn hub_and_agent() -> (Hub, Agent) {
    let mut config = config(1);
    config.limits.set(Limit::EnvelopeBytes, MIB as u64);
    let hub = Hub::new(config);
    let bob = joined(&in_memory(&hub), "bob").await;
    (hub, bob)
}

fn send(to: &Agent, bytes: usize) -> Request {
    Parcel::under(&to.grant(Class::Contact), &to.envelope_holding(bytes)).send()
}

#[tokio::test(start_paused = true)]
async fn stalled_uploads_hold_what_they_sent_and_keep_out_only_large_ones() {
    let (hub, bob) = hub_and_agent().await;
    let mut stalled = Vec::new();
    for sent in [[0; ROOM_IN_MIB], [MIB; ROOM_IN_MIB]].concat() {
        let (feed, answer) = begin(&hub, send(&bob, 1), MIB as u64);
        let mut answer = Box::pin(answer);
        feed.send(vec![0; sent].into()).unwrap();
        assert!(answer.as_mut().now_or_never().is_none());
        stalled.push((feed, answer));
    }
    let large = send(&bob, MIB / 2);
    let (_open, unread) = begin(&hub, large.clone(), large.body.len() as u64);
    let (feed, undeclared) = begin(&hub, large.clone(), 0);
    feed.send(large.body.clone()).unwrap();
    for refused in [unread.await, undeclared.await] {
        assert_eq!((refused.reason(), refused.retry_after()), (Some(Reason::RateLimited), Some(1)));
    }
    bob.call(send(&bob, 60_000)).await.unwrap();
    stalled.pop();
    bob.call(large).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn answers_count_until_they_are_dropped_and_a_poll_makes_do_with_less() {
    let (_, bob) = hub_and_agent().await;
    let readme = " ".repeat(MIB - MIB / 16);
    bob.call(bob.signed(Route::Profile).json(json!({"readme": readme}))).await.unwrap();
    for bytes in [1, MIB / 2] {
        bob.call(send(&bob, bytes)).await.unwrap();
    }
    let mut unread = Vec::new();
    for _ in 0..ROOM_IN_MIB {
        unread.push(bob.call(Request::to(Route::Agents)).await.unwrap());
    }
    let is_refused = async |request| bob.hub().send(request).await.unwrap().is(Reason::RateLimited);
    assert!(is_refused(Request::to(Route::Agents)).await);
    let page = bob.call(bob.poll(json!({}))).await.unwrap();
    assert_eq!((page.list("/messages").unwrap().len(), &page["more"]), (1, &json!(true)));
    assert!(is_refused(bob.poll(json!({"after_id": page["messages"][0]["id"]}))).await);
    unread.pop();
    assert_eq!(bob.mail().await.unwrap().len(), 2);
}
