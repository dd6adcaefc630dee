//! Every check by area, under filters that the style sheet applies.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use maud::{Markup, html};

use super::{badge, causes, prose, text};
use crate::{Cause, CheckResult, Level, Outcome, Report, digest};

/// A list of at most so many checks starts unfolded.
const FEW_CHECKS: usize = 40;

type CausesByCheck<'a> = HashMap<&'a str, Vec<&'a Cause<'a>>>;

pub fn section(report: &Report, causes: &[Cause]) -> Option<Markup> {
    let causes = &digest::causes_by_check(causes);
    let mut areas = BTreeMap::<_, Vec<_>>::new();
    for check in &report.checks {
        areas.entry(digest::area(&check.id)).or_default().push(check);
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

fn area(name: &str, checks: &[&CheckResult], causes: &CausesByCheck, unfolded: bool) -> Markup {
    let having = |outcome| checks.iter().filter(move |it| it.outcome == outcome);
    let count = |outcome| having(outcome).count();
    let kinds = checks.iter().flat_map(|check| kinds(check));
    let kinds = Vec::from_iter(BTreeSet::from_iter(kinds)).join(" ");
    html! {
        details.card data-kinds=(kinds) open[unfolded || (1..=FEW_CHECKS).contains(&count(Outcome::Failed))] {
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

fn row(check: &CheckResult, causes: &CausesByCheck) -> Markup {
    let broken = BTreeSet::from_iter(check.findings.iter().map(|finding| &*finding.rule));
    let broken = Vec::from_iter(broken).join(", ");
    html! {
        li id={ "check-" (text(&check.id)) } data-kinds=(kinds(check).join(" "))
            data-areas=(text(digest::area(&check.id))) {
            (badge(check.outcome)) " "
            div {
                code { (text(&check.id)) } " "
                p { (prose(&check.title)) } " "
                @if let Some(message) = &check.message { p.quiet { (text(message)) } }
                @for cause in causes.get(&*check.id).into_iter().flatten() {
                    p { a href={ "#" (causes::anchor(cause)) } { (prose(&cause.title)) } } " "
                }
            }
            p.quiet {
                @if !broken.is_empty() {
                    b.broken.(check.outcome) { "Broke " (text(&broken)) } br;
                    " Tests "
                }
                (text(&check.rules.join(", "))) " " br;
                (check.level) ", " (check.duration_ms) " ms"
            }
        }
    }
}

fn kinds(check: &CheckResult) -> [String; 2] {
    [check.outcome.to_string(), check.level.to_string()]
}
