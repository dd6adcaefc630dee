//! What a release pipeline uses: known failures and shards, and `report gate`, `diff` and `merge`.

mod commands;
mod options;

use std::process::ExitCode;

use hubcheck_reports::{Report, Verdict};

pub use self::commands::Command;
pub use self::options::Bookkeeping;
use crate::{WRONG_USAGE, console};

/// The status for a report. Stale known failures are a wrong input file, which a failure outranks.
fn exit_status(report: &Report) -> ExitCode {
    let mut status = report.verdict.exit_code();
    for check in report.stale_entries() {
        console::error(format_args!(
            "`{}` is listed as a known failure and no longer fails so; remove its entry",
            check.id
        ));
        if report.verdict != Verdict::Fails {
            status = WRONG_USAGE;
        }
    }
    status.into()
}
