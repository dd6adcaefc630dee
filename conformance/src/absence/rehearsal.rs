//! Counting the checks that the next part opens.
//!
//! A story ends at the first absent route, and so does not show what else it needs. A complete hub
//! lets it go on.

use std::collections::BTreeSet;

use hubcheck_reports::Report;
use hubcheck_wire::registry::Route;

use crate::{Check, FuzzLog, Options, Target, run};

/// Enters in `report` how many of its waiting `checks` need no absent route beyond the next part.
/// They are run against `complete`, a disposable hub that has every route.
pub async fn count_opened(
    report: &mut Report,
    complete: Target,
    options: &Options,
    checks: &[Check],
    interruption: impl Future<Output = ()>,
) {
    let Some(absent) = &mut report.absent else {
        return;
    };
    let is_later =
        |name: &String| absent.routes.contains(name) && !absent.next.routes.contains(name);
    let waiting =
        report.checks.iter().filter(|it| it.waits() && !it.waits_for.iter().any(is_later));
    let waiting: BTreeSet<_> = waiting.map(|check| &check.id).collect();
    let options = Options {
        absent: Route::ALL.iter().copied().filter(|it| is_later(&it.to_string())).collect(),
        fuzz_log: FuzzLog::default(),
        jobs: None,
        ..options.clone()
    };
    let candidates = checks.iter().filter(|check| waiting.contains(&check.id));
    let candidates = candidates.filter(|check| options.lacks_before(check).is_empty());
    // A long check would make the count cost more than it tells.
    let (long, short): (Vec<_>, Vec<_>) =
        candidates.cloned().partition(|it| it.is_slow() || it.needs.without_deadline);
    let rehearsed = run(complete, &options, &short, &|_| {}, interruption).await;
    let opened = rehearsed.checks.iter().filter(|check| check.outcome.ran()).count();
    absent.next.opens = rehearsed.problem.is_none().then_some(opened + long.len());
}
