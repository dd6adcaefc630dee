//! Saving round trips on a distant hub changes no outcome.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use hubcheck_client::{Transport, TransportError};
use hubcheck_conformance::{Options, Target};
use hubcheck_reports::{Outcome, Report};

use crate::support::{assert_outcomes, embedded, http, judge};

/// Holds each request up for another time, so that later ones overtake it.
struct Uneven {
    sound: Arc<dyn Transport>,
    sent: AtomicU64,
    overtaken: AtomicU64,
}

#[async_trait]
impl Transport for Uneven {
    async fn send(
        &self,
        request: http::Request<Bytes>,
    ) -> Result<http::Response<Bytes>, TransportError> {
        let detour = self.sent.fetch_add(1, Ordering::Relaxed) % 3 * 15;
        tokio::time::sleep(Duration::from_millis(65 + detour)).await;
        let response = self.sound.send(request).await?;
        let is_stale = String::from_utf8_lossy(response.body()).contains("ts_stale");
        self.overtaken.fetch_add(is_stale.into(), Ordering::Relaxed);
        Ok(response)
    }
}

async fn from_afar(options: Options) -> (Report, u64) {
    let network = Arc::new(Uneven { sound: http(), sent: 0.into(), overtaken: 0.into() });
    let target = Target { factory: None, transport: network.clone(), ..embedded().await };
    (judge(target, options).await, network.overtaken.load(Ordering::Relaxed))
}

#[tokio::test(flavor = "multi_thread")]
async fn a_signed_request_that_is_overtaken_is_signed_again() {
    let only = ["transport/json/relay-ack-*", "transport/fuzz/relay-poll"].map(str::to_owned);
    let (report, overtaken) = from_afar(Options { only: only.into(), ..Options::default() }).await;
    assert_outcomes(&report, &[Outcome::Passed]);
    assert!(overtaken > 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_far_hub_is_reset_for_only_so_many_checks() {
    let network = Arc::new(Uneven { sound: http(), sent: 0.into(), overtaken: 0.into() });
    let target = Target { factory: None, transport: network, ..embedded().await };
    let (planned, skipped) = (tokio::sync::Notify::new(), parking_lot::Mutex::new(Vec::new()));
    // Skipped checks are reported before the first one runs, which is enough to see.
    let progress = |check: &hubcheck_reports::CheckResult| match check.outcome {
        Outcome::Skipped => skipped.lock().extend(check.message.clone()),
        _ => planned.notify_one(),
    };
    let (options, checks) = (Options::default(), hubcheck_conformance::catalogue());
    let checks = options.select(&checks).unwrap();
    hubcheck_conformance::run(target, &options, &checks, &progress, planned.notified()).await;
    assert!(skipped.lock().iter().any(|why| why.contains("too far away")));
}
