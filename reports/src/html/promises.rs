//! The nine promises, with which the page begins.

use maud::{Markup, html};

use super::prose;
use crate::{Report, Standing, digest};

pub fn render(report: &Report) -> Markup {
    html! {
        @if !report.promises.is_empty() {
            ul.promises aria-label="Promises" {
                @for (&promise, &standing) in &report.promises {
                    li.(tone(standing)) {
                        p { b { (promise) } span.badge { (standing) } }
                        p.quiet { (promise.meaning()) }
                        p.quiet { (digest::tried(report, promise)) }
                    }
                }
            }
        }
        @for caveat in digest::caveats(report) { p.problem.warned { (prose(&caveat)) } }
    }
}

fn tone(standing: Standing) -> &'static str {
    match standing {
        Standing::Held => "passed",
        Standing::Broken => "failed",
        Standing::Untested => "warned",
    }
}
