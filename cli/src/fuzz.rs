//! `hubcheck fuzz`: a long run of the fuzzer.

use std::fs;
use std::num::NonZeroU64;
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Context;
use hubcheck_conformance::{Campaign, FuzzLog};
use hubcheck_reports::terminal::escaped;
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

/// Saves each finding in `folder`, which is made only if there is one, and gives a line to print.
pub fn save_findings(log: &FuzzLog, folder: &Path) -> anyhow::Result<String> {
    let findings = log.findings();
    for finding in &findings {
        let file = folder.join(finding.file_name());
        let text = serde_json::to_string_pretty(finding)? + "\n";
        let saved = fs::create_dir_all(folder).and_then(|()| fs::write(&file, text));
        saved.with_context(|| format!("cannot write {}", file.display()))?;
    }
    if findings.is_empty() {
        return Ok(String::new());
    }
    Ok(format!(
        "Saved the fuzzer's findings ({}) in {}; `hubcheck replay FILE [URL]` tries one again.\n",
        findings.len(),
        escaped(&folder.display().to_string()),
    ))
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
