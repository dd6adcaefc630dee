//! Each operation under each disturbance.

use maud::{Markup, html};

use super::{scrolling, text};
use crate::{CellState, Exploration};

/// Far more than the table has. Without a bound, it could be a report's size squared.
const MOST_DISTURBANCES: usize = 64;

pub fn section(table: &Exploration) -> Option<Markup> {
    let columns: Vec<_> = table.disturbances().into_iter().take(MOST_DISTURBANCES).collect();
    let matrix = html! {
        table.matrix {
            thead { tr { td {} @for it in &columns { th scope="col" { span { (text(it)) } } } } }
            tbody {
                @for (operation, cells) in &table.0 {
                    tr {
                        th scope="row" { span { (text(operation)) } }
                        @for it in &columns { (cell(&Exploration::check_id(operation, it), cells.get(it))) }
                    }
                }
            }
        }
    };
    (!table.is_empty()).then(|| {
        html! {
            div.card.padded {
                p.lead { "Each operation that changes state, under each disturbance: " (table.summary()) "." }
                ul.legend {
                    @for state in CellState::ALL { li { span.mark.(tone(state)) { (state.mark()) } " " (state) } }
                }
                (scrolling("Operations and disturbances", matrix))
            }
        }
    })
}

fn cell(check: &str, state: Option<&CellState>) -> Markup {
    let Some(&state) = state else {
        return html! { td {} };
    };
    html! {
        td.(tone(state)) title={ (text(check)) ": " (state) } {
            @if state == CellState::Broken {
                a href={ "#check-" (text(check)) } { (state.mark()) }
            } @else { (state.mark()) }
        }
    }
}

fn tone(state: CellState) -> &'static str {
    match state {
        CellState::Tried => "passed",
        CellState::Broken => "failed",
        CellState::OutOfReach => "unreached",
    }
}
