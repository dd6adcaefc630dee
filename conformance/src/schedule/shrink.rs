//! Cutting a broken cell of the table down to what its fault needs.

use std::sync::atomic::Ordering;

use hubcheck_reports::{CheckResult, Level};

use super::perform::try_and_conclude;
use super::stage::Stage;
use crate::Check;

/// One fault can break many cells, and the first few tell it.
const MOST_SHRUNK: u32 = 12;

/// Replaces the findings and the story of a broken cell by those of its smallest form that breaks
/// the same rule, and keeps that form for `hubcheck replay`.
pub(super) async fn shrink(stage: &Stage, check: &Check, own_hub: bool, result: &mut CheckResult) {
    let (Some(mut smallest), Some(saved), Some(rule)) =
        (check.cell, &stage.options.saved_cells, broken_rule(check, result))
    else {
        return;
    };
    let is_affordable = (own_hub || stage.pool.is_none() || check.needs.newcomers)
        && !stage.rations_resets()
        && stage.shrunk.fetch_add(1, Ordering::Relaxed) < MOST_SHRUNK;
    for cell in smallest.simpler().filter(|_| is_affordable) {
        let smaller = try_and_conclude(stage, &cell.check(), own_hub).await.0.result;
        if broken_rule(check, &smaller) == Some(rule) {
            // The whole cell's other findings stand.
            result.findings.retain(|finding| finding.rule != rule);
            result.findings.extend(smaller.findings.into_iter().filter(|it| it.rule == rule));
            (result.story, smallest) = (smaller.story, cell);
            break;
        }
    }
    saved.keep(smallest, &result.story);
}

/// What a universal rule finds needs no story.
fn broken_rule(check: &Check, result: &CheckResult) -> Option<&'static str> {
    let mut musts = result.findings.iter().filter(|finding| finding.level == Level::Must);
    musts.find_map(|finding| check.rules.iter().copied().find(|rule| *rule == finding.rule))
}
