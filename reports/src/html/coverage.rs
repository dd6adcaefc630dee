//! Which route gave which answer, and which rules were reached.

use std::collections::{BTreeMap, BTreeSet};

use maud::{Markup, html};

use super::{scrolling, text};
use crate::{Outcome, Reach, Report, answer, digest};

/// Far more than the wire has. Without a bound, the matrix could be a report's size squared.
const MOST_ANSWERS: usize = 128;
const SUCCESS: &str = "ok";
const IN_SOUND_CHECK: &str = "seen in a check that passed or warned";
const IN_OTHER_CHECK: &str = "seen only in other checks";

/// How a rule, route or reason code is shown.
#[derive(Clone, Copy, PartialEq)]
enum State {
    Failed,
    /// Only checks that did not pass have met it, and they vouch for nothing.
    Unconfirmed,
    Unreached,
    Passed,
}

/// The routes and reason codes that a run has met, in any check.
struct Met(BTreeSet<String>);

impl Met {
    fn in_run(report: &Report) -> Self {
        let reached = report.checks.iter().flat_map(|check| &check.reached);
        let names: BTreeSet<_> = reached.flat_map(|it| [&it.route, &it.answer]).collect();
        let findings = report.checks.iter().flat_map(|check| &check.findings);
        let reasons =
            findings.filter_map(|it| answer::reason(it.exchange.as_ref()?.response.as_ref()?));
        Self(names.into_iter().cloned().chain(reasons).collect())
    }

    fn state(&self, name: &str, reach: Reach) -> State {
        match reach {
            Reach::Passed => State::Passed,
            Reach::Failed => State::Failed,
            Reach::Unreached if self.0.contains(name) => State::Unconfirmed,
            Reach::Unreached => State::Unreached,
        }
    }
}

pub fn section(report: &Report) -> Markup {
    let met = &Met::in_run(report);
    html! {
        @if let Some(matrix) = matrix(report, met) {
            div.card.padded {
                h3 { "Routes and their answers" }
                ul.legend {
                    li { span.passed.mark { "●" } " " (IN_SOUND_CHECK) }
                    li { span.blocked.mark { "○" } " " (IN_OTHER_CHECK) }
                    li { (name("the hub was wrong", State::Failed)) }
                    li { (name("met only in checks that did not pass", State::Unconfirmed)) }
                    li { (name("never reached", State::Unreached)) }
                }
                (matrix)
            }
        }
        @for (kind, items) in digest::reaches(report) { (inventory(kind, items, met)) }
    }
}

fn matrix(report: &Report, met: &Met) -> Option<Markup> {
    let mut seen = BTreeMap::new();
    for check in &report.checks {
        let sound = matches!(check.outcome, Outcome::Passed | Outcome::Warned);
        for it in &check.reached {
            *seen.entry((&*it.route, &*it.answer)).or_insert(false) |= sound;
        }
    }
    if seen.is_empty() {
        return None;
    }
    let (routes, reasons) = (&report.coverage.routes, &report.coverage.reasons);
    let mut rows = BTreeSet::from_iter(routes.keys().map(String::as_str));
    rows.extend(seen.keys().map(|&(route, _)| route));
    let mut refusals = BTreeSet::from_iter(reasons.keys().map(String::as_str));
    refusals.extend(seen.keys().map(|&(_, answer)| answer));
    refusals.remove(SUCCESS);
    let mut columns: Vec<_> = [SUCCESS].into_iter().chain(refusals).collect();
    let left_out = columns.len().saturating_sub(MOST_ANSWERS);
    columns.truncate(MOST_ANSWERS);
    let heading = |item: &str, among: &BTreeMap<String, Reach>| match among.get(item) {
        Some(&reach) => name(item, met.state(item, reach)),
        None => html! { span { (text(item)) } },
    };
    let table = html! {
        table.matrix {
            thead { tr { td {} @for it in &columns { th scope="col" { (heading(it, reasons)) } } } }
            tbody {
                @for &route in &rows {
                    tr {
                        th scope="row" { (heading(route, routes)) }
                        @for &answer in &columns { (cell(answer, seen.get(&(route, answer)))) }
                    }
                }
            }
        }
    };
    Some(html! {
        (scrolling("Routes and their answers", table))
        @if left_out > 0 { p.quiet { (left_out) " more answers are in the JSON report." } }
    })
}

fn cell(answer: &str, in_sound_check: Option<&bool>) -> Markup {
    html! {
        @match in_sound_check {
            Some(true) => td.passed title={ (text(answer)) ": " (IN_SOUND_CHECK) } { "●" },
            Some(false) => td.blocked title={ (text(answer)) ": " (IN_OTHER_CHECK) } { "○" },
            None => td {},
        }
    }
}

fn inventory(kind: &str, items: &BTreeMap<String, Reach>, met: &Met) -> Markup {
    let groups =
        [State::Failed, State::Unconfirmed, State::Unreached, State::Passed].map(|state| {
            let names = items.iter().filter(|&(name, &reach)| met.state(name, reach) == state);
            (word(state), Vec::from_iter(names.map(|(it, _)| text(it))))
        });
    let groups = || groups.iter().filter(|(_, names)| !names.is_empty());
    html! {
        @if !items.is_empty() {
            details.card {
                summary {
                    b.grow { (items.len()) " " (kind) }
                    @for (word, names) in groups() {
                        span.badge.(word) { (names.len()) " " (word) }
                    }
                }
                dl.padded {
                    @for (word, names) in groups() {
                        dt { (word) }
                        dd { ul.chips { @for name in names { li { (name) } } } }
                    }
                }
            }
        }
    }
}

fn name(item: &str, state: State) -> Markup {
    html! { span.name.(word(state)) title=(word(state)) { (text(item)) } }
}

fn word(state: State) -> &'static str {
    match state {
        State::Failed => "failed",
        State::Unconfirmed => "unconfirmed",
        State::Unreached => "unreached",
        State::Passed => "passed",
    }
}
