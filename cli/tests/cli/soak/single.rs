//! What one large body costs a hub that has nothing else to do.

use hubcheck_client::Agent;
use hubcheck_wire::registry::Reason;
use rstest::rstest;

use super::line::Framing;
use super::nuisances::refuse_unread;
use super::plan::{MIB, Plan};
use super::stage::{Stage, send_holding, send_of_size};

/// Below this, the hub's own needs would blur the measurement.
const LEAST_BYTES: usize = 16 * MIB;
/// Of the envelope limit.
const MOST_WHEN_READ: f64 = 1.25;
const MOST_WHEN_UNREAD: f64 = 0.125;

/// A hub that has already accepted a small envelope.
struct Warm {
    stage: Stage,
    agent: Agent,
    limit: usize,
    peak_before: usize,
}

#[rstest]
#[case::declared(Framing::Declared)]
#[case::chunked(|_| Framing::Chunked)]
#[tokio::test]
async fn the_largest_envelope_is_held_once(#[case] framing: fn(usize) -> Framing) {
    let hub = Warm::start().await;
    let (request, framing) = (send_of_size(&hub.agent, hub.limit), framing(hub.limit));
    assert_eq!(hub.stage.line().await.exchange(&request, framing).await["status"], "queued");
    hub.assert_rise(&format!("the largest envelope, {framing:?}"), MOST_WHEN_READ);
}

#[tokio::test]
async fn an_oversized_body_is_not_buffered_past_the_limit_or_if_declared_at_all() {
    let hub = Warm::start().await;
    let request = send_holding(&hub.agent, 1).body(vec![0; 2 * hub.limit]);
    refuse_unread(&hub.stage, &request).await;
    hub.assert_rise("twice the limit, declared", MOST_WHEN_UNREAD);
    let reply = hub.stage.line().await.exchange(&request, Framing::Chunked).await;
    assert_eq!(reply.reason(), Some(Reason::TooLarge));
    hub.assert_rise("twice the limit, chunked", MOST_WHEN_READ);
}

impl Warm {
    async fn start() -> Self {
        let plan = Plan::chosen();
        let limit = plan.envelope_bytes.max(LEAST_BYTES);
        let stage = Stage::start(Plan { envelope_bytes: limit, ..plan });
        let agent = stage.admitted(0).await;
        agent.call(send_holding(&agent, 1)).await.unwrap();
        Self { peak_before: stage.peak_bytes(), stage, agent, limit }
    }

    fn assert_rise(&self, cause: &str, most: f64) {
        let rise = self.stage.peak_bytes().saturating_sub(self.peak_before) as f64;
        let (mib, share) = (rise / MIB as f64, rise / self.limit as f64);
        println!("{cause}: peak memory rose by {mib:.1} MiB, {share:.3} times the limit");
        assert!(share <= most);
    }
}
