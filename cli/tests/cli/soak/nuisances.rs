//! Clients that are slow, stall, send too much or never read.

use std::sync::Arc;
use std::time::Duration;

use hubcheck_client::{Agent, Request};
use hubcheck_wire::registry::Reason;
use serde_json::json;
use tokio::task::block_in_place;
use tokio::time::{Instant, sleep, sleep_until, timeout_at};

use super::Load;
use super::line::Framing;
use super::stage::{Holding, Stage, send_holding, send_of_size};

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
    let (stage, recipient) = (&load.stage, &load.members[index]);
    let mut line = stage.line().await;
    while load.goes_on() {
        let request = send_holding(recipient, SLOW_BYTES);
        line.begin(&request, Framing::Declared(request.body.len())).await;
        for piece in request.body.chunks(request.body.len().div_ceil(SLOW_PIECES)) {
            sleep(stage.plan.pause).await;
            line.write(piece).await;
        }
        stage.record.accept(recipient, &request.body, &line.reply_to(&request).await);
        stage.record.note("slow sends accepted");
    }
}

/// Starts the largest upload under a valid capability and falls silent, again and again.
pub async fn stall(load: Arc<Load>, index: usize) {
    let (stage, bytes) = (&load.stage, load.stage.plan.envelope_bytes);
    let request = send_holding(&load.members[index], 1);
    while load.goes_on() {
        let mut line = stage.line().await;
        line.begin(&request, Framing::Declared(bytes)).await;
        line.write(&vec![0; bytes / STALLED_PARTS]).await;
        let Ok(reply) = timeout_at(load.end, line.reply_to(&request)).await else {
            return;
        };
        stage.record.note(match reply.reason() {
            Some(Reason::BadRequest) => "stalled uploads timed out",
            Some(Reason::RateLimited) => "stalled uploads refused for lack of room",
            _ => panic!("a stalled upload got {}", reply.summary()),
        });
        sleep(stage.plan.pause).await;
    }
}

/// Once a round, sends a body just over the limit in both framings.
pub async fn send_too_much(load: Arc<Load>) {
    let (stage, bytes) = (&load.stage, load.stage.plan.envelope_bytes + 1);
    let request = send_holding(&load.members[0], 1).body(vec![0; bytes]);
    while load.goes_on() {
        let next = Instant::now() + stage.plan.round;
        refuse_unread(stage, &request).await;
        let reply = stage.line().await.exchange(&request, Framing::Chunked).await;
        stage.record.note(match reply.reason() {
            Some(Reason::TooLarge) => "oversized chunked bodies refused at the limit",
            Some(Reason::RateLimited) => "oversized chunked bodies refused for lack of room",
            _ => panic!("an oversized body got {}", reply.summary()),
        });
        sleep_until(next.min(load.end)).await;
    }
}

/// The refusal has to come before the first byte of the body, which is then sent all the same.
pub async fn refuse_unread(stage: &Stage, oversized: &Request) {
    let mut line = stage.line().await;
    line.begin(oversized, Framing::Declared(oversized.body.len())).await;
    assert_eq!(line.reply_to(oversized).await.reason(), Some(Reason::TooLarge));
    line.write(&oversized.body).await;
    stage.record.note("oversized declared bodies refused before their first byte");
}

/// Polls for an envelope of the largest size and leaves the answers unread. It must outlast that.
pub async fn never_read(load: Arc<Load>) {
    let stage = &load.stage;
    let mut agent = stage.admitted(0).await;
    let request = block_in_place(|| send_of_size(&agent, stage.plan.envelope_bytes));
    stage.send_large(&agent, request).await;
    while load.goes_on() {
        leave_answers_unread(&load, &agent).await;
    }
    // The hub has closed its idle connection by now.
    agent.reconnect(&stage.connect());
    stage.collect(&agent, Holding::LargeMail).await;
}

async fn leave_answers_unread(load: &Load, agent: &Agent) {
    let mut lines = Vec::new();
    while lines.len() < DEAF_READERS && load.goes_on() {
        let (mut line, poll) =
            (load.stage.line().await, agent.signer().sign(agent.poll(json!({}))));
        line.begin(&poll, Framing::Declared(poll.body.len())).await;
        line.write(&poll.body).await;
        if line.peek_status().await == Reason::RateLimited.status() {
            sleep(load.stage.plan.pause).await;
        } else {
            lines.push(line);
        }
    }
    if timeout_at(load.end, sleep(LONGEST_DEAFNESS)).await.is_ok() {
        for mut line in lines {
            assert!(line.answer().await.is_err(), "the hub kept an unread answer");
            load.stage.record.note("readers cut off for not reading");
        }
    }
}
