//! Targets and runs for the tests.

use std::sync::Arc;
use std::time::Duration;

use hubcheck_client::{HttpTransport, Transport};
use hubcheck_conformance::{Options, Target, catalogue, run};
use hubcheck_reference_hub::EmbeddedHubs;
use hubcheck_reports::{Outcome, Report, TargetKind, terminal};

pub fn http() -> Arc<dyn Transport> {
    Arc::new(HttpTransport::new(Duration::from_secs(60)).unwrap())
}

pub async fn embedded() -> Target {
    let hubs = Arc::new(EmbeddedHubs::default());
    Target::started_by(hubs, TargetKind::Embedded, http()).await.unwrap()
}

/// `HUBCHECK_ONLY=relay,SEND-24` narrows the runs that use these options.
pub fn options() -> Options {
    let only = std::env::var("HUBCHECK_ONLY").unwrap_or_default();
    Options { only: only.split_terminator(',').map(str::to_owned).collect(), ..Options::default() }
}

pub async fn judge(target: Target, options: Options) -> Report {
    let checks = options.select(&catalogue()).unwrap();
    run(target, &options, &checks, &|_| {}, std::future::pending()).await
}

#[track_caller]
pub fn assert_outcomes(report: &Report, allowed: &[Outcome]) {
    // A busy machine cannot outrun a refill; the twins on a frozen clock judge the same rules.
    let outrun = |why: &String| why.contains("refills faster");
    let mut judged = report.checks.iter().filter(|check| !check.message.iter().any(outrun));
    let as_allowed = judged.all(|check| allowed.contains(&check.outcome));
    let passed = report.checks.iter().any(|check| check.outcome == Outcome::Passed);
    assert!(as_allowed && passed && report.problem.is_none(), "{}", terminal::render(report));
}
