//! `hubcheck fuzz`: a long run of the fuzzer.

use std::num::NonZeroU64;
use std::process::ExitCode;
use std::time::Duration;

use hubcheck_conformance::{Campaign, FuzzLog};
use hubcheck_reports::{Report, counted};
use hubcheck_targets::settings::time_limit;
use indicatif::HumanCount;

use crate::judging::{Job, Judging};

const DEFAULT_CASES: u64 = 10_000;
const DEFAULT_FINDINGS: &str = "hubcheck-findings";

#[derive(clap::Args)]
pub struct Args {
    /// Stop after so many cases, over all routes [default: 10000, unless --duration is given]
    #[arg(long, value_name = "N")]
    cases: Option<NonZeroU64>,
    /// Stop after so long, such as 10m
    #[arg(long, value_name = "DURATION", value_parser = time_limit)]
    duration: Option<Duration>,
    #[command(flatten)]
    judging: Judging,
}

pub async fn execute(Args { cases, duration, mut judging }: Args) -> anyhow::Result<ExitCode> {
    let mut command = vec!["fuzz".to_owned()];
    let cases = cases.map(NonZeroU64::get).or(duration.is_none().then_some(DEFAULT_CASES));
    command.extend(cases.map(|cases| format!("--cases={cases}")));
    command.extend(duration.map(|it| format!("--duration={}", humantime::format_duration(it))));
    let campaign =
        Campaign { cases: cases.unwrap_or(u64::MAX), duration: duration.unwrap_or(Duration::MAX) };
    let mut options = judging.options();
    let checks = campaign.checks(&options)?;
    if judging.jobs.is_none() {
        // One signer can sign only once a millisecond, so speed comes from many routes at once.
        options.jobs = Some(checks.len());
    }
    judging.findings.get_or_insert_with(|| DEFAULT_FINDINGS.into());
    judging.execute(Job { epilogue: tally, ..Job::new(command, options, checks) }).await
}

/// How many cases were judged, and which routes got fewer than their share.
fn tally(log: &FuzzLog, report: &Report) -> String {
    let cases = log.cases();
    let total: u64 = cases.values().sum();
    let rate = total.saturating_mul(1_000) / report.duration_ms.max(1);
    let (total, rate) = (counted(HumanCount(total), "case"), HumanCount(rate));
    let routes = counted(cases.len(), "route");
    let mut text = format!("Judged {total} on {routes}, {rate} a second.\n");
    for route in log.rationed() {
        let cases = cases.get(&route).copied().unwrap_or_default();
        text +=
            &format!("{route} stopped at {cases} cases to spare a rate bucket; see --control.\n");
    }
    text
}
