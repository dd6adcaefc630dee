//! What a release pipeline uses: known failures and shards, and `report gate`, `diff` and `merge`.

mod commands;
mod conditions;
mod failures;
mod options;

use std::process::ExitCode;

use hubcheck_reports::{Decision, Gate, Report, Verdict};

pub use self::commands::Command;
pub use self::conditions::Conditions;
pub use self::options::Bookkeeping;
use crate::{WRONG_USAGE, console};

/// Enters the gate's result in `report`. A refusal is entered too, so that no format looks green.
pub fn hold(report: &mut Report, gate: Option<&Gate>) -> anyhow::Result<()> {
    let Some(judged) = gate.map(|gate| gate.judge(report)) else {
        return Ok(());
    };
    report.gate = Some(judged.as_ref().map_or_else(Decision::from, Decision::clone));
    Ok(judged.map(drop)?)
}

/// The status for a report. Stale known failures are a wrong input file, which a failure outranks.
pub fn exit_status(report: &Report) -> ExitCode {
    let mut status = report.gate.as_ref().map_or(report.verdict, Decision::verdict).exit_code();
    for check in report.stale_entries() {
        console::error(format_args!(
            "`{}` is listed as a known failure and no longer fails so; remove its entry: {}",
            check.id,
            check.known_failure.as_deref().unwrap_or_default()
        ));
        if report.verdict != Verdict::Fails {
            status = WRONG_USAGE;
        }
    }
    status.into()
}
