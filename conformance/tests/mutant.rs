//! What `hubcheck run` does, with and without `--strict`, as a binary of its own: mutation testing
//! links it once for each mutant of the hub, and runs no other test.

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
    let options = Options::default();
    let checks = options.select(&catalogue()).unwrap();

    // One broken `must` settles both verdicts, so the other checks need not run.
    let settled = Notify::new();
    let watch = |check: &CheckResult| {
        if check.outcome == Outcome::Failed {
            settled.notify_one();
        }
    };
    let report = run(target, &options, &checks, &watch, settled.notified()).await;
    let strict = Verdict::of(&report.checks, report.problem.as_ref(), true);
    let culprit = report.checks_with(Outcome::Failed).chain(report.checks_with(Outcome::Warned));
    let culprit = culprit.map(|check| check.id.as_str()).next().unwrap_or("-");
    println!("verdicts\t{}\t{strict}\t{culprit}", report.verdict);
    assert_eq!(strict, Verdict::Conforms, "{:?}", report.problem);
}
