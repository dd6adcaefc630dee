//! A report as one HTML page, which loads nothing and runs no script.

mod causes;
mod cbor;
mod chart;
mod checks;
mod coverage;
mod exchange;
mod sequence;
mod simulation;
mod topology;

use base64::{Engine, engine::general_purpose::STANDARD};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use sha2::{Digest, Sha256};

use crate::terminal::escaped;
use crate::{Outcome, Report, Verdict, digest};

const STYLE: &str = include_str!("page.css");

/// The whole page. Its policy admits its own style sheet and nothing else.
pub fn render(report: &Report) -> String {
    // A browser hashes the sheet after turning CRLF, which a checkout may hold, into LF.
    let style = STYLE.replace('\r', "");
    let policy = format!(
        "default-src 'none'; style-src 'sha256-{}'; base-uri 'none'; form-action 'none'",
        STANDARD.encode(Sha256::digest(&style))
    );
    let causes = causes::Causes::of(report);
    let simulation = report.simulation.as_ref();
    let sections = [
        ("Findings", causes.section()),
        ("Simulation", simulation.map(simulation::section)),
        ("Coverage", Some(coverage::section(report))),
        ("Checks", checks::section(report, &causes)),
        ("Run", Some(provenance(report))),
    ];
    let sections: Vec<_> = sections
        .into_iter()
        .filter_map(|(name, content)| Some((name, name.to_lowercase(), content?)))
        .collect();
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(policy);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "hubcheck: " (report.verdict) " for " (text(digest::subject(report))) }
                style { (PreEscaped(style)) }
            }
            body {
                nav {
                    b { "hubcheck" }
                    @for (name, id, _) in &sections { a href={ "#" (id) } { (name) } }
                }
                main {
                    (verdict(report))
                    @for (name, id, content) in &sections {
                        section id=(id) { h2 { (name) } (content) }
                    }
                }
            }
        }
    };
    page.into_string() + "\n"
}

fn verdict(report: &Report) -> Markup {
    let (tone, word) = match report.verdict {
        Verdict::Conforms => ("passed", "Conforms"),
        Verdict::Fails => ("failed", "Fails"),
        Verdict::Inconclusive => ("blocked", "Inconclusive"),
    };
    html! {
        header.verdict.card.(tone) {
            div {
                h1 { (word) " " small { (digest::scope(report)) } }
                p.subject { (text(digest::subject(report))) }
            }
            ul.counts {
                @for &outcome in Outcome::ALL {
                    @let count = report.checks_with(outcome).count();
                    li.(outcome).none[count == 0] { b { (count) } " " (outcome) }
                }
            }
            @if let Some(problem) = &report.problem {
                div.problem {
                    b { "Problem: " } (text(&problem.message))
                    ol { @for change in &problem.changes { li { (prose(change)) } } }
                }
            }
            @if let Some(stale) = digest::stale_entries(report) {
                p.problem.warned { (text(&stale)) }
            }
            ul.meters {
                @for (kind, items) in digest::reaches(report) {
                    @let reached = digest::reached(items);
                    li { label {
                        b { (reached) } " of " (items.len()) " " (kind) " reached"
                        progress value=(reached) max=(items.len().max(1)) {}
                    } }
                }
            }
        }
    }
}

fn provenance(report: &Report) -> Markup {
    let target = &report.target;
    let (seed, duration) = (report.seed.to_string(), digest::seconds(report.duration_ms));
    let simulation = report.simulation.as_ref();
    let facts = [
        ("URL", target.url.as_ref()),
        ("Hub's AID", target.aid.as_ref()),
        ("Hub's version", target.version.as_ref()),
        ("Hub's commit", target.commit.as_ref()),
        ("Seed", Some(&seed)),
        ("Duration", Some(&duration)),
        ("hubcheck version", Some(&report.tool_version)),
        ("Registry digest", Some(&report.registry_digest)),
        ("History digest", simulation.and_then(|it| it.history_digest.as_ref())),
    ];
    html! {
        dl.card.padded {
            @for (name, value) in facts {
                @if let Some(value) = value { dt { (name) } dd { code { (text(value)) } } }
            }
        }
    }
}

/// Text of a report, with nothing invisible in it. The template then escapes its markup.
fn text(raw: &str) -> String {
    escaped(raw).to_string()
}

/// A sentence of the catalogue, with what it holds between backticks set as code.
fn prose(sentence: &str) -> Markup {
    html! {
        @for (piece, is_code) in digest::spans(sentence) {
            @if is_code { code { (text(piece)) } } @else { (text(piece)) }
        }
    }
}

fn badge(outcome: Outcome) -> Markup {
    html! { span.badge.(outcome) { (outcome) } }
}

/// A box that scrolls sideways, by keyboard too.
fn scrolling(label: &str, content: Markup) -> Markup {
    html! { div.scroll tabindex="0" role="group" aria-label=(label) { (content) } }
}
