//! The listener, as a raw TCP client meets it.

use std::time::Duration;

use hubcheck_client::operator::{Action, HubFactory, Setup};
use hubcheck_client::{Parcel, Request};
use hubcheck_reference_hub::{EmbeddedHubs, Server, ServerConfig};
use hubcheck_wire::access::Class;
use hubcheck_wire::registry::{Limit, Route};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::support::{START, config, in_memory, joined};

pub fn server() -> Server {
    Server::start(ServerConfig::loopback(config(1))).unwrap()
}

pub async fn connect(url: &str) -> TcpStream {
    TcpStream::connect(url.trim_start_matches("http://")).await.unwrap()
}

pub fn head_of(request: &Request) -> String {
    let Request { method, target, headers, body, .. } = request;
    let lines: String = headers.iter().map(|(name, it)| format!("{name}: {it}\r\n")).collect();
    format!("{method} {target} HTTP/1.1\r\n{lines}content-length: {}\r\n\r\n", body.len())
}

fn status_query_head(length: usize) -> String {
    head_of(&Request::to(Route::RelayStatus).body(vec![0; length]))
}

async fn read_until_closed(mut stream: TcpStream) -> String {
    let mut answers = String::new();
    stream.read_to_string(&mut answers).await.unwrap();
    answers
}

#[tokio::test]
async fn a_client_that_writes_all_before_it_reads_gets_an_early_refusal() {
    let server = server();
    let mut stream = connect(server.url()).await;
    let body = vec![b' '; 32 << 20];
    stream.write_all(status_query_head(body.len()).as_bytes()).await.unwrap();
    stream.write_all(&body).await.unwrap();
    stream.write_all(b"GET /healthz HTTP/1.1\r\nConnection: close\r\n\r\n").await.unwrap();
    let answers = read_until_closed(stream).await;
    assert!(answers.starts_with("HTTP/1.1 413") && answers.contains("HTTP/1.1 200"), "{answers}");
}

#[tokio::test]
async fn a_stalled_body_is_refused_and_a_silent_connection_closed() {
    let server = server();
    let (silent, mut stalled) = (connect(server.url()).await, connect(server.url()).await);
    let head = status_query_head(2).replace("\r\n\r\n", "\r\nExpect: 100-continue\r\n\r\n");
    stalled.write_all(head.as_bytes()).await.unwrap();
    // The invitation to continue shows that the hub is waiting for the body.
    stalled.readable().await.unwrap();
    tokio::time::pause();
    tokio::time::advance(Duration::from_secs(120)).await;
    assert!(read_until_closed(stalled).await.contains("HTTP/1.1 400"));
    assert_eq!(read_until_closed(silent).await, "");
}

#[tokio::test]
async fn a_client_that_does_not_read_is_cut_off() {
    const MORE_THAN_SOCKETS_BUFFER: usize = 16 << 20;
    let server = server();
    let bob = joined(&in_memory(server.hub()), "bob").await;
    let envelope = bob.envelope_holding(MORE_THAN_SOCKETS_BUFFER);
    bob.call(Parcel::under(&bob.grant(Class::Contact), &envelope).send()).await.unwrap();
    let poll = bob.signer().sign(Request::to(Route::RelayPoll));
    let mut stream = connect(server.url()).await;
    stream.write_all(head_of(&poll).as_bytes()).await.unwrap();
    stream.readable().await.unwrap();
    tokio::time::pause();
    // In steps, because the socket may take some more after the hub first has to wait.
    for _ in 0..3 {
        tokio::time::sleep(Duration::from_secs(31)).await;
    }
    let answer = read_until_closed(stream).await;
    assert!(answer.starts_with("HTTP/1.1 200") && answer.len() < MORE_THAN_SOCKETS_BUFFER);
}

#[tokio::test]
async fn dropping_the_server_closes_its_connections() {
    let server = server();
    let mut stream = connect(server.url()).await;
    stream.write_all(b"HEAD /healthz HTTP/1.1\r\n\r\n").await.unwrap();
    stream.readable().await.unwrap();
    drop(server);
    let answer = read_until_closed(stream).await;
    assert!(answer.starts_with("HTTP/1.1 200") && answer.ends_with("\r\n\r\n"), "{answer}");
}

#[tokio::test]
async fn a_taken_address_is_named() {
    let first = server();
    let address = first.url().trim_start_matches("http://");
    let listen = address.parse().unwrap();
    let second = Server::start(ServerConfig { listen, ..ServerConfig::loopback(config(2)) });
    assert!(second.err().unwrap().to_string().starts_with(&format!("cannot listen on {address}")));
}

#[tokio::test]
async fn embedded_hubs_share_neither_clock_nor_limits() {
    let hubs = EmbeddedHubs::new(config(1));
    let first = hubs
        .start(&Setup { peers: Vec::new(), limits: [(Limit::PowBits, 7)].into() })
        .await
        .unwrap();
    let first = first.operator.perform(Action::AdvanceClock { ms: 5 }).await.unwrap();
    let second = hubs.start(&Setup::default()).await.unwrap().operator.state().await.unwrap();
    assert_eq!((first.now_ms, first.limits.get(Limit::PowBits)), (START + 5, 7));
    assert_eq!((second.now_ms, second.limits.get(Limit::PowBits)), (START, 2));
}
