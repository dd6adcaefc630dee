//! How long after a task its review may be written and uploaded.

use hubcheck_client::Task;
use hubcheck_wire::registry::constant;
use hubcheck_wire::review::Review;
use hubcheck_wire::time::{DAY, MINUTE};

use super::steps::*;
use crate::checks::directory::steps::advance_to_tomorrow;
use crate::checks::prelude::*;

const CLOSED: Answer = Answer::Refusal(Reason::ReviewWindowClosed);
const OPEN: Answer = Answer::Ok;
const DAYS: i64 = constant::REVIEW_WINDOW_DAYS.cast_signed();

/// The rule, the days from today to the task and to its review, and the allowed answers.
type Row = (&'static str, i64, i64, &'static [Answer]);

/// Rows that hold even if midnight passes meanwhile.
const CLEAR: &[Row] = &[
    ("REV-11.a", -DAYS - 1, 0, &[CLOSED]),
    ("REV-11.a", 0, 3, &[CLOSED]),
    ("REV-11.a", 400, 400, &[CLOSED]),
    ("REV-11.a", i64::MAX, i64::MAX, &[Answer::AnyRefusal]),
    ("REV-12.a", -DAYS - 10, -DAYS - 10, &[CLOSED]),
    ("REV-12.a", 2 - DAYS, -1, &[OPEN]),
    ("REV-11.b", -2, -3, &[CLOSED]),
];

const EDGES: &[Row] = &[
    ("REV-11.a", -DAYS, 0, &[OPEN]),
    ("REV-11.a", -DAYS, 1, &[CLOSED]),
    ("REV-11.a", 0, 1, &[OPEN]),
    ("REV-11.a", 0, 2, &[CLOSED]),
    ("REV-12.a", -DAYS, -DAYS, &[OPEN]),
    ("REV-12.a", -DAYS - 7, -DAYS - 7, &[OPEN, CLOSED]),
    ("REV-12.a", -DAYS - 8, -DAYS - 8, &[CLOSED]),
    ("REV-12.b", -DAYS - 1, -DAYS - 1, &[CLOSED]),
];

pub(super) fn checks() -> Vec<Check> {
    let rules = |rows: &'static [Row]| rows.iter().map(|row| row.0);
    let checks = [
        Check::new("reviews/window/is-30-days", clear).proves_each(rules(CLEAR)),
        Check::new("reviews/window/ends-at-midnight", edges)
            .proves_each(rules(EDGES))
            .frozen_clock(),
    ];
    checks.map(reviewing).into()
}

async fn clear(t: Trial) -> Step {
    hold(&t, &Reviewable::set(&t).await?, CLEAR).await
}

async fn edges(t: Trial) -> Step {
    let reviewable = Reviewable::set(&t).await?;
    for time_of_day in [0, DAY - MINUTE] {
        advance_to_tomorrow(&t, time_of_day).await?;
        hold(&t, &reviewable, EDGES).await?;
    }
    Ok(())
}

async fn hold(t: &Trial, Reviewable { alice, bob, .. }: &Reviewable, rows: &[Row]) -> Step {
    let today = today(t);
    for &(rule, completed, created, allowed) in rows {
        let completed_day = today.saturating_add_signed(completed);
        let task = Task::new(&bob.identity, alice.aid(), completed_day, t.entropy());
        let review =
            Review { created_day: today.saturating_add_signed(created), ..task.review(RATING) };
        let rule = t.rule(rule).case(format!("done on day {completed}, reviewed on day {created}"));
        let before = standing(t, bob).await?;
        if !rule.answers(upload(alice, task.upload(review)), allowed).await?.is_ok() {
            rule.equal("the reviews after that refusal", standing(t, bob).await?, before)?;
        }
    }
    Ok(())
}
