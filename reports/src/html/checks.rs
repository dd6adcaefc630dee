//! Every check by area, under filters that the style sheet applies.

use std::collections::{BTreeMap, BTreeSet};

use maud::{Markup, html};

use super::{badge, causes::Causes, prose, text};
use crate::{CheckResult, Level, Outcome, Report, digest};

/// A list of at most so many checks starts unfolded.
const FEW_CHECKS: usize = 40;

pub fn section(report: &Report, causes: &Causes) -> Option<Markup> {
    let mut areas = BTreeMap::<_, Vec<_>>::new();
    for check in &report.checks {
        areas.entry(digest::area(check)).or_default().push(check);
    }
    let checks = || report.checks.iter();
    let outcomes =
        (Outcome::ALL.iter()).map(|&it| (it.to_string(), report.checks_with(it).count()));
    let levels = [Level::Must, Level::Should].map(|level| {
        let count = checks().filter(|check| check.level == level).count();
        (level.to_string(), count)
    });
    let unfolded = report.checks.len() <= FEW_CHECKS;
    (!areas.is_empty()).then(|| {
        html! {
            div.filters { (filter("Outcome", outcomes)) (filter("Level", levels)) }
            @for (name, checks) in &areas { (area(name, checks, causes, unfolded)) }
        }
    })
}

fn filter(name: &str, choices: impl IntoIterator<Item = (String, usize)>) -> Markup {
    html! {
        fieldset {
            legend { (name) }
            label { input type="radio" name=(name) checked; "all" }
            @for (choice, count) in choices.into_iter().filter(|&(_, count)| count > 0) {
                label {
                    input type="radio" name=(name) id={ "only-" (choice) };
                    (choice) " " span.quiet { (count) }
                }
            }
        }
    }
}

fn area(name: &str, checks: &[&CheckResult], causes: &Causes, unfolded: bool) -> Markup {
    let having = |outcome| checks.iter().filter(move |it| it.outcome == outcome);
    let count = |outcome| having(outcome).count();
    let kinds = checks.iter().flat_map(|check| kinds(check));
    let kinds = Vec::from_iter(BTreeSet::from_iter(kinds)).join(" ");
    html! {
        details.card data-kinds=(kinds) open[unfolded || count(Outcome::Failed) > 0] {
            summary {
                b.grow { (text(name)) }
                @for &outcome in Outcome::ALL.iter().filter(|&&it| count(it) > 0) {
                    span.badge.(outcome) { (count(outcome)) " " (outcome) }
                }
            }
            ul.rows {
                @for outcome in digest::TROUBLES.into_iter().chain([Outcome::Passed]) {
                    @for check in having(outcome) { (row(check, causes)) }
                }
            }
        }
    }
}

fn row(check: &CheckResult, causes: &Causes) -> Markup {
    html! {
        li data-kinds=(kinds(check).join(" ")) {
            (badge(check.outcome))
            div {
                @match causes.link(&check.id) {
                    Some(cause) => a href=(cause) { code { (text(&check.id)) } },
                    None => code { (text(&check.id)) },
                }
                p { (prose(&check.title)) }
                @if let Some(message) = &check.message { p.quiet { (text(message)) } }
            }
            p.quiet {
                (text(&check.rules.join(", "))) br;
                (check.level) ", " (check.duration_ms) " ms"
            }
        }
    }
}

fn kinds(check: &CheckResult) -> [String; 2] {
    [check.outcome.to_string(), check.level.to_string()]
}
