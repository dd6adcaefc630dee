//! What only a simulation's page shows.

use maud::{Markup, html};

use super::{chart, exchange, prose, scrolling, sequence, text, topology};
use crate::digest::counted;
use crate::story::tally;
use crate::{Invariant, Simulation};

pub fn section(simulation: &Simulation) -> Markup {
    let exhibit = &simulation.exhibit;
    let series = exhibit.mailboxes.iter().chain(&exhibit.balances);
    let steps = series.flat_map(|it| &it.points).map(|&(step, _)| step);
    let last_step = steps.fold(1, u64::max);
    let chart = |title, series| panel(title, chart::render(title, series, last_step));
    let calls = exhibit.story.iter().flat_map(|scene| &scene.calls);
    let culprit = calls.filter_map(|call| call.exchange.as_ref()).next_back();
    html! {
        p.lead {
            (counted(simulation.seeds, "seed")) " and "
            (counted(simulation.operations, "operation"))
            ". The drawings show seed " (exhibit.seed) "."
        }
        @if !simulation.scenarios.is_empty() {
            p.lead { b { "Scenarios: " } (text(&tally(&simulation.scenarios))) }
        }
        p.lead { b { "Faults: " } (text(&tally(&simulation.faults))) }
        @for part in &simulation.left_out { p.lead { b { "Left out: " } (prose(part)) } }
        @if let Some(moral) = &exhibit.moral {
            (panel("The shrunk failure", html! {
                (sequence::render(&exhibit.story))
                p.problem.failed { "Then " (text(moral)) "." }
                @if let Some(culprit) = culprit { (exchange::render(culprit, None)) }
            }))
        }
        div.pair {
            (panel("Topology", topology::render(exhibit)))
            div {
                (chart("Mailbox depth", &exhibit.mailboxes))
                (chart("Balances", &exhibit.balances))
            }
        }
        div.pair.uneven {
            (panel("Invariants", scrolling("Invariants", invariants(&simulation.invariants))))
            (panel("Rare paths", rare_paths(simulation)))
        }
    }
}

fn panel(title: &str, content: Markup) -> Markup {
    html! { div.card.padded { h3 { (title) } (content) } }
}

fn invariants(invariants: &[Invariant]) -> Markup {
    html! {
        table.figures {
            thead { tr { th { "Invariant" } th { "Judgments" } th { "Result" } } }
            @for it in invariants {
                tr {
                    td { code { (text(&it.name)) } p.quiet { (text(&it.rules.join(", "))) } }
                    td { (it.judgments) }
                    td {
                        @if it.violations > 0 {
                            span.badge.failed { "broken by " (counted(it.violations, "seed")) }
                        } @else if it.judgments == 0 {
                            span.badge.unreached { "unchecked" }
                        } @else {
                            span.badge.passed { "held" }
                        }
                    }
                }
            }
        }
    }
}

fn rare_paths(simulation: &Simulation) -> Markup {
    html! {
        table.figures {
            thead { tr { th { "Situation" } th { "Times" } } }
            @for (path, &times) in &simulation.rare_paths {
                tr.quiet[times == 0] { td { (text(path)) } td { (times) } }
            }
        }
    }
}
