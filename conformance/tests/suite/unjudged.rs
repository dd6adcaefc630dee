//! What is no wire-3 hub, or cannot be judged, gets one message instead of a failure in each check.

use std::net::{Ipv4Addr, SocketAddr};

use hubcheck_conformance::{Options, Target};
use hubcheck_reports::{Problem, Report, Verdict};
use jiff::fmt::rfc2822::DateTimePrinter;
use jiff::{SignedDuration, Timestamp};
use rstest::rstest;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpSocket};

use crate::support::{http, judge};

const AID: &str = "bafyreibkccppym6ec5j7a4gq2gvk5x6w2fdjmifisqeshpmik4q2wj6aei";

/// Serves requests without a body. `answer` turns a request line into a status with any further
/// header lines, and a body.
async fn server(answer: impl Fn(&str) -> (String, String) + Send + 'static) -> SocketAddr {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(async move {
        while let Ok((mut stream, _)) = listener.accept().await {
            let (mut reader, mut request) = (BufReader::new(&mut stream), String::new());
            while !request.ends_with("\r\n\r\n") {
                assert_ne!(reader.read_line(&mut request).await.unwrap(), 0);
            }
            let (head, body) = answer(&request);
            let response = format!("HTTP/1.1 {head}\r\nConnection: close\r\n\r\n{body}");
            stream.write_all(response.as_bytes()).await.unwrap();
        }
    });
    address
}

fn identity() -> String {
    serde_json::json!({"aid": AID}).to_string()
}

/// Gives the changes that the problem lists.
async fn assert_stops(address: SocketAddr, verdict: Verdict, cause: &str) -> Vec<String> {
    let target = Target::at(&format!("http://{address}"), http());
    let Report { verdict: given, problem, checks, .. } = judge(target, Options::default()).await;
    let Problem { message, changes, .. } = problem.unwrap();
    assert!(message.contains(cause), "{message}");
    assert_eq!((given, checks), (verdict, vec![]));
    changes
}

#[tokio::test]
async fn a_closed_port_is_inconclusive() {
    // Bound and not listening, so that no other test's server can take the port.
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind((Ipv4Addr::LOCALHOST, 0).into()).unwrap();
    assert_stops(socket.local_addr().unwrap(), Verdict::Inconclusive, "unreachable").await;
}

#[rstest]
#[case("200 OK\r\nContent-Type: text/html")]
#[case("404 Not Found")]
#[case("301 Moved Permanently\r\nLocation: /elsewhere")]
#[tokio::test]
async fn a_web_server_that_is_no_hub_is_inconclusive(#[case] head: &'static str) {
    let address = server(|_| (head.to_owned(), "<h1>Welcome</h1>".to_owned())).await;
    assert_stops(address, Verdict::Inconclusive, "not a hub").await;
}

#[rstest]
#[case(10, "ahead of")]
#[case(-10, "behind")]
#[tokio::test]
async fn a_clock_ten_minutes_off_is_inconclusive(#[case] minutes: i64, #[case] side: &str) {
    let theirs = Timestamp::now() + SignedDuration::from_mins(minutes);
    let date = DateTimePrinter::new().timestamp_to_rfc9110_string(&theirs).unwrap();
    let address =
        server(move |_| (format!("200 OK\r\nX-Anet-Wire: 3\r\nDate: {date}"), identity()));
    assert_stops(address.await, Verdict::Inconclusive, side).await;
}

#[tokio::test]
async fn a_wire_1_hub_fails_with_one_message() {
    let address = server(|request| match request.starts_with("GET /hub/identity ") {
        true => ("200 OK".to_owned(), identity()),
        false => ("400 Bad Request\r\nX-Anet-Wire: 1".to_owned(), r#"{"error":"?"}"#.to_owned()),
    });
    let changes = assert_stops(address.await, Verdict::Fails, "speaks wire 1").await;
    let asks_for = |rule| changes.iter().any(|change| change.contains(rule));
    assert!(asks_for("PUSH-21") && asks_for("ERR-01"), "{changes:?}");
    assert!(!asks_for("GONE-01"), "it serves no removed route");
}

#[tokio::test]
async fn a_proxy_without_its_hub_is_inconclusive() {
    let address = server(|_| ("502 Bad Gateway".to_owned(), String::new())).await;
    assert_stops(address, Verdict::Inconclusive, "a proxy answers").await;
}
