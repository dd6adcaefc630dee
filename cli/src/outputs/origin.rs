//! When and how a result was made, and of which build of the hub.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use hubcheck_client::{Clock, Connection, Request, Transport};
use hubcheck_conformance::{Omission, Rule};
use hubcheck_reports::{Report, RunOptions};
use hubcheck_targets::Target;
use hubcheck_wire::registry::Route;

use super::command_line;

/// Enters when and how it was started in the report of a run that has just ended.
pub fn stamp(report: &mut Report, without: &[Omission]) {
    let start = SystemTime::now() - Duration::from_millis(report.duration_ms);
    report.started_at = Some(timestamp(start));
    report.options = Some(options(without));
}

/// Like [`stamp`] for a simulation, which has not asked its first live hub what it is.
pub async fn stamp_simulation(report: &mut Report, hub: Option<&Target>) {
    stamp(report, &[]);
    // The simulator knows its rules only by their ids.
    for finding in report.checks.iter_mut().flat_map(|check| &mut check.findings) {
        finding.link = Rule::find(&finding.rule).map(Rule::link);
    }
    // After an interruption or a silent hub, nobody wants to wait for one more answer.
    if let Some(hub) = hub.filter(|_| report.problem.is_none()) {
        [report.target.version, report.target.commit] =
            build_of(hub.transport.clone(), &hub.url).await;
    }
}

/// The version and commit that a hub gives in `/healthz`.
pub async fn build_of(transport: Arc<dyn Transport>, url: &str) -> [Option<String>; 2] {
    let hub = Connection::new(transport, url, Clock::system());
    let health = hub.send(Request::to(Route::Healthz)).await.ok();
    ["version", "commit"].map(|member| Some(health.as_ref()?[member].as_str()?.to_owned()))
}

pub fn timestamp(time: SystemTime) -> String {
    humantime::format_rfc3339_millis(time).to_string()
}

pub fn options(without: &[Omission]) -> RunOptions {
    RunOptions {
        arguments: command_line::settings(),
        without: without.iter().map(ToString::to_string).collect(),
    }
}
