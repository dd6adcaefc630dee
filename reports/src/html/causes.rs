//! Why checks did not pass, one card for each cause.

use std::collections::BTreeSet;

use maud::{Markup, html};

use super::{badge, exchange, marked, prose, text};
use crate::digest::{self, counted};
use crate::{Cause, Evidence, Finding, Outcome, Report, terminal};

/// A longer list of checks starts folded.
const FEW_CHECKS: usize = 12;

pub fn section(report: &Report, causes: &[Cause]) -> Option<Markup> {
    let remarks = digest::TROUBLES.map(|outcome| (outcome, digest::remarks(report, outcome)));
    let is_empty = causes.is_empty() && remarks.iter().all(|(_, it)| it.is_empty());
    (!is_empty).then(|| {
        html! {
            // An open card would bury a list of several.
            @for cause in causes { (card(cause, causes.len() == 1)) }
            @for (outcome, remarks) in &remarks {
                @for (why, checks) in remarks { (remark(*outcome, why, checks)) }
            }
            @for advice in &report.advice {
                p.card.padded {
                    "To run " (counted(advice.opens, "more check")) ": " (command(&advice.command))
                    br; span.quiet { (prose(&advice.note)) }
                }
            }
        }
    })
}

pub fn anchor(cause: &Cause) -> String {
    format!("cause-{}", cause.id)
}

fn card(cause: &Cause, is_open: bool) -> Markup {
    let as_text = terminal::plain_cause(cause);
    html! {
        details.card.cause open[is_open] data-areas=(areas(&cause.checks)) {
            summary {
                (badge(cause.outcome))
                b.grow { (prose(&cause.title)) }
                @for promise in &cause.promises { span.badge.failed { "breaks " (promise) } }
                span.quiet { (counted(cause.checks.len(), "check")) }
            }
            // A link to what is inside a closed card opens it.
            div.padded id=(anchor(cause)) {
                p.tools {
                    a href={ "#" (anchor(cause)) } title="A link to this cause" { "#" (anchor(cause)) }
                    button type="button" data-copy=(as_text) hidden { "Copy as text" }
                }
                @match &cause.next_step {
                    Some(step) => p.lead { (prose(step)) },
                    None => (evidence(&cause.evidence)),
                }
                @if !cause.consequences.is_empty() { h3 { "It leads to" } }
                @for it in &cause.consequences {
                    details.consequence {
                        summary {
                            (prose(&it.title)) " " span.quiet { (counted(it.checks, "check")) }
                        }
                        (evidence(&it.evidence))
                    }
                }
                dl.extent {
                    (names("Routes", &cause.routes))
                    (names("Rules", &cause.rules))
                    (check_list(&cause.checks))
                }
            }
        }
    }
}

fn remark(outcome: Outcome, why: &str, checks: &BTreeSet<&str>) -> Markup {
    html! {
        details.card.cause data-areas=(areas(checks)) {
            summary {
                (badge(outcome))
                span.grow { (text(why)) }
                span.quiet { (counted(checks.len(), "check")) }
            }
            dl.padded { (check_list(checks)) }
        }
    }
}

fn evidence(evidence: &Evidence) -> Markup {
    let check = evidence.check;
    html! {
        dl {
            @match (evidence.finding, &check.message) {
                (Some(finding), _) => (judgment(finding)),
                (None, Some(why)) => { dt { "Stopped" } dd { (text(why)) } },
                (None, None) => {},
            }
            @if let Some(rerun) = &check.rerun { dt { "Rerun" } dd { (command(rerun)) } }
        }
        @if !evidence.story().is_empty() {
            h3 { "The story" }
            pre tabindex="0" { @for line in evidence.story() { (text(line)) "\n" } }
        }
        @if let Some(it) = evidence.exchange { (exchange::render(it, evidence.spot.as_ref())) }
        @if let Some(log) = &check.hub_log {
            h3 { "The hub's log" }
            pre tabindex="0" { @for line in log.lines() { (text(line)) "\n" } }
        }
    }
}

fn judgment(finding: &Finding) -> Markup {
    let [expected, actual] = match finding.difference() {
        Some(sides) => sides.map(|side| html! { code { (marked(&side)) } }),
        None => [&finding.expected, &finding.actual].map(|side| html! { (text(side)) }),
    };
    // A saved report may name any address, and only the reference's pages are followed.
    let link = finding.link.as_ref().filter(|link| link.starts_with("protocol/"));
    html! {
        dt { "Rule" }
        dd { b { (text(&finding.rule)) } " (" (digest::gravity(finding)) ") " (prose(&finding.statement)) }
        dt { "Source" }
        dd {
            (prose(digest::place(finding)))
            @if let Some(link) = link {
                "; see "
                a href=(text(link)) title="Run `hubcheck protocol` beside this page" { (text(link)) }
                " or " code.command { "hubcheck explain " (text(&finding.rule)) }
            }
        }
        dt { "Expected" } dd { (expected) }
        dt { "Actual" } dd { (actual) }
    }
}

fn command(command: &str) -> Markup {
    html! {
        code.command { (text(command)) } " "
        button type="button" data-copy=(text(command)) aria-label="Copy the command" hidden { "Copy" }
    }
}

fn names(term: &str, names: &BTreeSet<&str>) -> Markup {
    html! {
        @if !names.is_empty() {
            dt { (term) }
            dd { ul.chips { @for name in names { li { (text(name)) } } } }
        }
    }
}

fn check_list(checks: &BTreeSet<&str>) -> Markup {
    let chips = html! {
        ul.chips { @for id in checks { li { a href={ "#check-" (text(id)) } { (text(id)) } } } }
    };
    html! {
        dt { "Checks" }
        dd {
            @if checks.len() <= FEW_CHECKS { (chips) } @else {
                details { summary { (counted(checks.len(), "check")) } (chips) }
            }
        }
    }
}

fn areas(checks: &BTreeSet<&str>) -> String {
    let areas = BTreeSet::from_iter(checks.iter().map(|id| digest::area(id)));
    text(&Vec::from_iter(areas).join(" "))
}
