use hubcheck_reports::{Outcome, Outcome::*, Verdict, Verdict::*};
use rstest::rstest;

use crate::samples::{check, problem};

#[rstest]
#[case::skips_and_warnings(&[Passed, Skipped, Warned, KnownFailure], None, false, 0)]
#[case::strict_without_warnings(&[Passed], None, true, 0)]
#[case::strict_warning(&[Passed, Warned], None, true, 1)]
#[case::failure_outranks_doubt(&[Failed, Blocked], Some(Inconclusive), false, 1)]
#[case::another_wire_version(&[], Some(Fails), false, 1)]
#[case::blocked(&[Passed, Blocked], None, false, 3)]
#[case::interrupted(&[Passed], Some(Inconclusive), false, 3)]
#[case::all_skipped(&[Skipped], None, false, 3)]
#[case::no_checks(&[], None, false, 3)]
fn exit_status(
    #[case] outcomes: &[Outcome],
    #[case] stopped: Option<Verdict>,
    #[case] strict: bool,
    #[case] status: u8,
) {
    let checks: Vec<_> = outcomes.iter().map(|&ended| check("a", ended)).collect();
    let verdict = Verdict::of(&checks, stopped.map(problem).as_ref(), strict);
    assert_eq!(verdict.exit_code(), status);
}
