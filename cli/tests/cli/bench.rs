//! `hubcheck bench` measures only right answers, and loads only a hub that nobody relies on.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use hubcheck_bench::{Bench, Operation, TaskDriver, Unmeasured};
use hubcheck_client::{Clock, Connection, Entropy, Transport, TransportError};
use hubcheck_reference_hub::{Hub, HubConfig};
use rstest::rstest;
use serde_json::{Value, json};

use crate::support::{Served, TOKEN, exits, hubcheck};

const BRIEFLY: &str = "--duration=20ms";

#[test]
fn it_measures_every_operation_of_the_embedded_hub() {
    let file = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    let text = exits(0, hubcheck(&["bench", BRIEFLY, "--connections=2", "--json"]).arg(&file));
    let saved: Value = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
    assert_eq!(saved["format"], "hubcheck-bench/1");
    for operation in Operation::ALL {
        let requests = saved["operations"][operation.name()]["figures"]["requests"].as_u64();
        assert!(requests >= Some(2) && text.contains(operation.name()), "{operation}: {text}");
    }
}

#[test]
fn a_live_hub_is_loaded_only_if_it_is_disposable() {
    let hub = Served::start(TOKEN, &["--limit=pow_bits=8", "--limit=status_burst=1"]);
    assert!(exits(2, &mut hubcheck(&["bench", &hub.url])).contains("--disposable"));
    let text = exits(0, &mut hubcheck(&["bench", &hub.url, BRIEFLY, "--disposable"]));
    for expected in ["2 connections", "429 rate_limited", "needs the operator action `grant`"] {
        assert!(text.contains(expected), "{text}");
    }
    exits(3, &mut hubcheck(&["bench", &hub.url, BRIEFLY, "--disposable", "--only=settle"]));
}

#[rstest]
#[case(Operation::Poll, "/relay/poll", "/messages/0/envelope", json!("AAAA"))]
#[case(Operation::SessionSend, "/relay/send", "/status", json!("duplicate"))]
#[case(Operation::CapabilitySend, "/relay/poll", "/messages/0/envelope", json!("AAAA"))]
#[case(Operation::Ack, "/relay/ack", "/acked", json!(0))]
#[case(Operation::Status, "/relay/status", "/items/0/state", json!("unknown"))]
#[case(Operation::Keys, "/keys", "/keys", json!("AAAA"))]
#[case(Operation::Bucket, "/directory:bucket", "/entries", json!([]))]
#[case(Operation::Settle, "/balance", "/credits", json!(7))]
#[case(Operation::Settle, "/x402/settle", "/extensions", json!({}))]
#[case(Operation::Register, "/register", "/keys_status", json!("invalid"))]
#[tokio::test]
async fn a_wrong_answer_leaves_no_figures(
    #[case] operation: Operation,
    #[case] path: &'static str,
    #[case] member: &'static str,
    #[case] value: Value,
) {
    let hub = Hub::new(HubConfig::new(Clock::system(), [1; 32]));
    let liar = Arc::new(Liar { hub: hub.clone(), path, member, value, lies: false.into() });
    let connection = Connection::new(liar.clone(), "", hub.clock().clone()).with_aid(hub.aid());
    let bench = Bench::set_up(connection, Some(Arc::new(hub)), 1, Entropy::derived_from(&[]));
    let bench = bench.await.unwrap();
    assert_eq!(
        bench.measure(operation, Duration::ZERO, &mut TaskDriver).await.unwrap().requests,
        1
    );
    liar.lies.store(true, Ordering::Relaxed);
    let outcome = bench.measure(operation, Duration::ZERO, &mut TaskDriver).await;
    assert!(matches!(outcome, Err(Unmeasured::Wrong(_))), "{outcome:?}");
}

/// Replaces one member in the answers of the route that ends in `path`.
struct Liar {
    hub: Hub,
    path: &'static str,
    member: &'static str,
    value: Value,
    lies: AtomicBool,
}

#[async_trait]
impl Transport for Liar {
    async fn send(
        &self,
        request: http::Request<Bytes>,
    ) -> Result<http::Response<Bytes>, TransportError> {
        let lies = self.lies.load(Ordering::Relaxed) && request.uri().path().ends_with(self.path);
        Ok(self.hub.send(request).await?.map(|body| {
            let mut answer: Value = serde_json::from_slice(&body).unwrap();
            if let Some(member) = answer.pointer_mut(self.member).filter(|_| lies) {
                member.clone_from(&self.value);
            }
            answer.to_string().into()
        }))
    }
}
