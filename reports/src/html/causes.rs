//! Why checks did not pass, one card for each root cause.

use std::collections::{BTreeMap, BTreeSet};

use maud::{Markup, html};

use super::{badge, exchange, prose, text};
use crate::digest::{self, RootCause, counted};
use crate::{Outcome, Report};

/// The cards, the gravest first.
pub struct Causes<'a> {
    cards: Vec<Markup>,
    first_card: BTreeMap<&'a str, usize>,
}

impl<'a> Causes<'a> {
    pub fn of(report: &'a Report) -> Self {
        let mut causes = Self { cards: Vec::new(), first_card: BTreeMap::new() };
        let hub_log = digest::hub_logs(report);
        for outcome in digest::TROUBLES {
            let fatal = digest::is_fatal(report, outcome);
            for cause in digest::root_causes(report, outcome) {
                let finding = cause.finding;
                let title = html! { b { (text(&finding.rule)) } " " (prose(&finding.statement)) };
                let body = html! { (evidence(&cause)) (log(hub_log(&cause.checks))) };
                causes.add(outcome, fatal, &cause.checks, title, body);
            }
            for (why, checks) in digest::remarks(report, outcome) {
                let body = html! { dl { (check_list(&checks)) } (log(hub_log(&checks))) };
                causes.add(outcome, fatal, &checks, html! { (text(why)) }, body);
            }
        }
        causes
    }

    pub fn section(&self) -> Option<Markup> {
        (!self.cards.is_empty()).then(|| html! { @for card in &self.cards { (card) } })
    }

    /// A link to the gravest card that names `check`.
    pub fn link(&self, check: &str) -> Option<String> {
        let card = self.first_card.get(check)?;
        Some(format!("#cause-{card}"))
    }

    fn add(
        &mut self,
        outcome: Outcome,
        fatal: bool,
        checks: &BTreeSet<&'a str>,
        title: Markup,
        body: Markup,
    ) {
        let number = self.cards.len();
        for check in checks {
            self.first_card.entry(check).or_insert(number);
        }
        self.cards.push(html! {
            // More than one open card would bury the list of causes.
            details.card.cause open[fatal && number == 0] {
                summary {
                    (badge(outcome))
                    span.grow { (title) }
                    span.quiet { (counted(checks.len(), "check")) }
                }
                // A link to what is inside a closed card opens it.
                div.padded id={ "cause-" (number) } { (body) }
            }
        });
    }
}

fn evidence(cause: &RootCause) -> Markup {
    let finding = cause.finding;
    html! {
        dl {
            dt { "Expected" } dd { (text(&finding.expected)) }
            dt { "Actual" } dd { b { (text(&finding.actual)) } }
            dt { "Source" } dd { (text(&finding.source)) " (" (finding.level) ")" }
            (check_list(&cause.checks))
            @if let Some(command) = cause.rerun {
                dt { "Rerun" } dd { code.command { (text(command)) } }
            }
        }
        @if let Some(it) = &finding.exchange { (exchange::render(it)) }
    }
}

fn log(log: Option<&str>) -> Markup {
    html! {
        @if let Some(log) = log {
            h3 { "The hub's log" }
            pre tabindex="0" { @for line in log.lines() { (text(line)) "\n" } }
        }
    }
}

fn check_list(checks: &BTreeSet<&str>) -> Markup {
    html! {
        dt { "Checks" }
        dd { ul.chips { @for id in checks { li { (text(id)) } } } }
    }
}
