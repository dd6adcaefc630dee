//! Clients that are slow, stall, send too much or never read.

use std::sync::Arc;
use std::time::Duration;

use hubcheck_bench::Framing;
use hubcheck_client::{Agent, Request};
use hubcheck_wire::registry::Reason;
use serde_json::json;
use tokio::task::block_in_place;
use tokio::time::{Instant, sleep, sleep_until, timeout_at};

use super::Load;
use super::hub::{Holding, SoakedHub, send_holding, send_of_size};

const SLOW_BYTES: usize = 2000;
/// A slow sender takes one member's pause for each.
const SLOW_PIECES: usize = 5;
/// A sender that stalls declares the largest envelope, and sends one such part of it.
const STALLED_PARTS: usize = 128;
const DEAF_READERS: usize = 2;
/// The hub's patience, with time to spare.
const LONGEST_DEAFNESS: Duration = Duration::from_secs(50);

/// Sends valid envelopes in pieces, which have to be accepted.
pub async fn send_slowly(load: Arc<Load>, index: usize) {
    let (hub, recipient) = (&load.hub, &load.members[index]);
    let mut connection = hub.open().await;
    while load.goes_on() {
        let request = send_holding(recipient, SLOW_BYTES);
        connection.begin(&request, Framing::Declared(request.body.len())).await.unwrap();
        for piece in request.body.chunks(request.body.len().div_ceil(SLOW_PIECES)) {
            sleep(hub.plan.pause).await;
            connection.write(piece).await.unwrap();
        }
        hub.record.accept(recipient, &request.body, &connection.reply_to(&request).await.unwrap());
        hub.record.note("slow sends accepted");
    }
}

/// Starts the largest upload under a valid capability and falls silent, again and again.
pub async fn stall(load: Arc<Load>, index: usize) {
    let (hub, bytes) = (&load.hub, load.hub.plan.envelope_bytes);
    let request = send_holding(&load.members[index], 1);
    while load.goes_on() {
        let mut connection = hub.open().await;
        connection.begin(&request, Framing::Declared(bytes)).await.unwrap();
        connection.write(&vec![0; bytes / STALLED_PARTS]).await.unwrap();
        let Ok(reply) = timeout_at(load.end, connection.reply_to(&request)).await else {
            return;
        };
        let reply = reply.unwrap();
        hub.record.note(match reply.reason() {
            Some(Reason::BadRequest) => "stalled uploads timed out",
            Some(Reason::RateLimited) => "stalled uploads refused for lack of room",
            _ => panic!("a stalled upload got {}", reply.summary()),
        });
        sleep(hub.plan.pause).await;
    }
}

/// Once a round, sends a body just over the limit in both framings.
pub async fn send_too_much(load: Arc<Load>) {
    let (hub, bytes) = (&load.hub, load.hub.plan.envelope_bytes + 1);
    let request = send_holding(&load.members[0], 1).body(vec![0; bytes]);
    while load.goes_on() {
        let next = Instant::now() + hub.plan.round;
        refuse_unread(hub, &request).await;
        let reply = hub.open().await.exchange(&request, Framing::Chunked).await.unwrap();
        hub.record.note(match reply.reason() {
            Some(Reason::TooLarge) => "oversized chunked bodies refused at the limit",
            Some(Reason::RateLimited) => "oversized chunked bodies refused for lack of room",
            _ => panic!("an oversized body got {}", reply.summary()),
        });
        sleep_until(next.min(load.end)).await;
    }
}

/// The refusal has to come before the first byte of the body, which is then sent all the same.
pub async fn refuse_unread(hub: &SoakedHub, oversized: &Request) {
    let mut connection = hub.open().await;
    connection.begin(oversized, Framing::Declared(oversized.body.len())).await.unwrap();
    assert_eq!(connection.reply_to(oversized).await.unwrap().reason(), Some(Reason::TooLarge));
    connection.write(&oversized.body).await.unwrap();
    hub.record.note("oversized declared bodies refused before their first byte");
}

/// Polls for an envelope of the largest size and leaves the answers unread. It must outlast that.
pub async fn never_read(load: Arc<Load>) {
    let hub = &load.hub;
    let mut agent = hub.admitted(0).await;
    let request = block_in_place(|| send_of_size(&agent, hub.plan.envelope_bytes));
    hub.send_large(&agent, request).await;
    while load.goes_on() {
        leave_answers_unread(&load, &agent).await;
    }
    // The hub has closed its idle connection by now.
    agent.reconnect(&hub.connect());
    hub.collect(&agent, Holding::LargeMail).await;
}

async fn leave_answers_unread(load: &Load, agent: &Agent) {
    let mut connections = Vec::new();
    while connections.len() < DEAF_READERS && load.goes_on() {
        let (mut connection, poll) =
            (load.hub.open().await, agent.signer().sign(agent.poll(json!({}))));
        connection.send(&poll, Framing::Declared(poll.body.len())).await.unwrap();
        if connection.peek_status().await.unwrap() == Some(Reason::RateLimited.status()) {
            sleep(load.hub.plan.pause).await;
        } else {
            connections.push(connection);
        }
    }
    if timeout_at(load.end, sleep(LONGEST_DEAFNESS)).await.is_ok() {
        for mut connection in connections {
            let error = connection.answer().await.expect_err("the hub kept an unread answer");
            assert_ne!(error.kind(), std::io::ErrorKind::TimedOut);
            load.hub.record.note("readers cut off for not reading");
        }
    }
}
