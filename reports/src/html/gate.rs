//! The conditions of the release gate.

use maud::{Markup, html};

use super::{text, tone};
use crate::Decision;

pub fn section(gate: &Decision) -> Markup {
    html! {
        @for condition in &gate.conditions {
            div.problem.(tone(condition.verdict)) {
                b { (condition.mark()) } " " (text(&condition.summary))
                @if !condition.details.is_empty() {
                    details {
                        summary { "Details (" (condition.details.len()) ")" }
                        ul { @for detail in &condition.details { li { code { (text(detail)) } } } }
                    }
                }
            }
        }
    }
}
