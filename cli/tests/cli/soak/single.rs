//! What one large body costs a hub that has nothing else to do.

use hubcheck_bench::Framing;
use hubcheck_client::Agent;
use hubcheck_wire::registry::Reason;
use rstest::rstest;

use super::hub::{SoakedHub, send_holding, send_of_size};
use super::nuisances::refuse_unread;
use super::plan::{MIB, Plan};

/// Below this, the hub's own needs would blur the measurement.
const LEAST_BYTES: usize = 16 * MIB;
/// Of the envelope limit.
const MOST_WHEN_READ: f64 = 1.25;
const MOST_WHEN_UNREAD: f64 = 0.125;

/// A hub that has already accepted a small envelope.
struct Warm {
    hub: SoakedHub,
    agent: Agent,
    limit: usize,
    peak_before: usize,
}

#[rstest]
#[case::declared(Framing::Declared)]
#[case::chunked(|_| Framing::Chunked)]
#[tokio::test]
async fn the_largest_envelope_is_held_once(#[case] framing: fn(usize) -> Framing) {
    let warm = Warm::start().await;
    let (request, framing) = (send_of_size(&warm.agent, warm.limit), framing(warm.limit));
    assert_eq!(
        warm.hub.open().await.exchange(&request, framing).await.unwrap()["status"],
        "queued"
    );
    warm.assert_rise(&format!("the largest envelope, {framing:?}"), MOST_WHEN_READ);
}

#[tokio::test]
async fn an_oversized_body_is_not_buffered_past_the_limit_or_if_declared_at_all() {
    let warm = Warm::start().await;
    let request = send_holding(&warm.agent, 1).body(vec![0; 2 * warm.limit]);
    refuse_unread(&warm.hub, &request).await;
    warm.assert_rise("twice the limit, declared", MOST_WHEN_UNREAD);
    let reply = warm.hub.open().await.exchange(&request, Framing::Chunked).await.unwrap();
    assert_eq!(reply.reason(), Some(Reason::TooLarge));
    warm.assert_rise("twice the limit, chunked", MOST_WHEN_READ);
}

impl Warm {
    async fn start() -> Self {
        let plan = Plan::chosen();
        let limit = plan.envelope_bytes.max(LEAST_BYTES);
        let hub = SoakedHub::start(Plan { envelope_bytes: limit, ..plan }).await;
        let agent = hub.admitted(0).await;
        agent.call(send_holding(&agent, 1)).await.unwrap();
        Self { peak_before: hub.peak_bytes(), hub, agent, limit }
    }

    fn assert_rise(&self, cause: &str, most: f64) {
        let rise = self.hub.peak_bytes().saturating_sub(self.peak_before) as f64;
        let (mib, share) = (rise / MIB as f64, rise / self.limit as f64);
        println!("{cause}: peak memory rose by {mib:.1} MiB, {share:.3} times the limit");
        assert!(share <= most);
    }
}
