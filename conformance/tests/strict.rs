//! What `hubcheck run --strict` does, as a binary of its own: mutation testing links it once for
//! each mutant of the hub, and runs no other test.

use std::sync::Arc;
use std::time::Duration;

use hubcheck_client::HttpTransport;
use hubcheck_conformance::{Options, Target, catalogue, run};
use hubcheck_reference_hub::EmbeddedHubs;
use hubcheck_reports::{CheckResult, Outcome, TargetKind, Verdict};
use tokio::sync::Notify;

#[tokio::test(flavor = "multi_thread")]
async fn the_reference_hub_conforms() {
    let http = Arc::new(HttpTransport::new(Duration::from_secs(60)).unwrap());
    let hubs = Arc::new(EmbeddedHubs::default());
    let target = Target::started_by(hubs, TargetKind::Embedded, http).await.unwrap();
    let options = Options { strict: true, ..Options::default() };
    let checks = options.select(&catalogue()).unwrap();

    // One broken rule settles the verdict, so the other checks need not run.
    let settled = Notify::new();
    let watch = |check: &CheckResult| {
        if matches!(check.outcome, Outcome::Failed | Outcome::Warned) {
            println!("caught by {}", check.id);
            settled.notify_one();
        }
    };
    let report = run(target, &options, &checks, &watch, settled.notified()).await;
    assert_eq!(report.verdict, Verdict::Conforms, "{:?}", report.problem);
}
