//! The room for large bodies on their way in and out.

use std::time::Duration;

use hubcheck_client::operator::{Action, Operator};
use hubcheck_client::{Agent, Connection, Parcel, Request};
use hubcheck_reference_hub::Server;
use hubcheck_wire::access::Class;
use hubcheck_wire::registry::{Limit, Reason, Route};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;

use crate::shell::{connect, head_of, server};
use crate::support::{http, in_memory, joined};

const MIB: usize = 1 << 20;
/// The room of a hub whose envelopes are at most 1 MiB.
const ROOM_IN_MIB: usize = 8;
const CONTINUE: u16 = 100;

async fn limit_envelopes_to_one_mib(server: &Server) {
    let limits = [(Limit::EnvelopeBytes, MIB as u64)].into();
    server.perform(Action::SetLimits { limits }).await.unwrap();
}

fn send(to: &Agent, bytes: usize) -> Request {
    Parcel::under(&to.grant(Class::Contact), &to.envelope_holding(bytes)).send()
}

/// Sends the head alone, and reads no further than the first status.
async fn begin(server: &Server, request: &Request) -> (TcpStream, u16) {
    let mut stream = connect(server.url()).await;
    let head = head_of(&request.clone().header("expect", "100-continue"));
    stream.write_all(head.as_bytes()).await.unwrap();
    let mut start = *b"HTTP/1.1 000";
    stream.read_exact(&mut start).await.unwrap();
    (stream, str::from_utf8(&start[9..]).unwrap().parse().unwrap())
}

/// The hub learns of what a socket has done a little later.
async fn await_status(server: &Server, request: impl Fn() -> Request, status: u16) {
    let ask = async { while begin(server, &request()).await.1 != status {} };
    timeout(Duration::from_secs(60), ask).await.unwrap();
}

#[tokio::test]
async fn stalled_uploads_hold_what_they_sent_and_keep_out_only_large_ones() {
    let server = server();
    limit_envelopes_to_one_mib(&server).await;
    let bob = joined(&in_memory(server.hub()), "bob").await;
    let (largest, large) = (send(&bob, 1).body(vec![0; MIB]), send(&bob, MIB / 2));
    let mut stalled = Vec::new();
    for sent in [[0; ROOM_IN_MIB], [MIB - 1; ROOM_IN_MIB]].concat() {
        let (mut stream, status) = begin(&server, &largest).await;
        assert_eq!(status, CONTINUE);
        stream.write_all(&largest.body[..sent]).await.unwrap();
        stalled.push(stream);
    }
    await_status(&server, || large.clone(), Reason::RateLimited.status()).await;

    let over_http = Connection::new(http(), server.url(), server.hub().clock().clone());
    let refused = over_http.send(large.clone().chunked().once()).await.unwrap();
    assert_eq!((refused.reason(), refused.retry_after()), (Some(Reason::RateLimited), Some(1)));
    assert!(over_http.send(send(&bob, 60_000).once()).await.unwrap().is_ok());
    stalled.pop();
    await_status(&server, || large.clone(), CONTINUE).await;
}

#[tokio::test]
async fn an_answer_beyond_the_room_passes_alone_and_counts_until_its_reader_is_gone() {
    let server = server();
    let bob = joined(&in_memory(server.hub()), "bob").await;
    bob.call(send(&bob, ROOM_IN_MIB * MIB)).await.unwrap();
    limit_envelopes_to_one_mib(&server).await;
    let poll = || bob.signer().sign(Request::to(Route::RelayPoll));
    let (unread, status) = begin(&server, &poll()).await;
    assert_eq!((status, begin(&server, &poll()).await.1), (200, Reason::RateLimited.status()));
    assert_eq!(begin(&server, &Request::to(Route::Stats)).await.1, 200);
    drop(unread);
    await_status(&server, poll, 200).await;
}
