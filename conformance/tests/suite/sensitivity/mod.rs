//! Every check can fail under one of its own rules.

mod answers;
mod conduct;

use hubcheck_reports::CheckResult;

fn noticed(check: &CheckResult) -> bool {
    check.findings.iter().any(|finding| check.rules.contains(&finding.rule))
}
