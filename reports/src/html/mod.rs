//! A report as one HTML page, which loads nothing and reads without its script.

mod causes;
mod cbor;
mod chart;
mod checks;
mod coverage;
mod exchange;
mod exploration;
mod gate;
mod promises;
mod sequence;
mod simulation;
mod topology;

use std::collections::BTreeSet;

use base64::{Engine, engine::general_purpose::STANDARD};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use sha2::{Digest, Sha256};

use crate::terminal::escaped;
use crate::{Decision, Marked, Outcome, Report, Verdict, digest};

const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("page.js");

/// The whole page. Its policy admits its own style sheet and script, and nothing else.
pub fn render(report: &Report) -> String {
    // A browser hashes them after turning CRLF, which a checkout may hold, into LF.
    let [style, script] = [STYLE, SCRIPT].map(|text| text.replace('\r', ""));
    let [style_hash, script_hash] = [&style, &script].map(|it| STANDARD.encode(Sha256::digest(it)));
    let policy = format!(
        "default-src 'none'; style-src 'sha256-{style_hash}'; script-src 'sha256-{script_hash}'; \
         base-uri 'none'; form-action 'none'"
    );
    let causes = report.causes();
    let simulation = report.simulation.as_ref();
    let sections = [
        ("Gate", report.gate.as_ref().map(gate::section)),
        ("Findings", causes::section(report, &causes)),
        ("Simulation", simulation.map(simulation::section)),
        ("Explored", exploration::section(&report.exploration())),
        ("Coverage", Some(coverage::section(report))),
        ("Checks", checks::section(report, &causes)),
        ("Run", Some(provenance(report))),
    ];
    let sections: Vec<_> = sections
        .into_iter()
        .filter_map(|(name, content)| Some((name, name.to_lowercase(), content?)))
        .collect();
    let gated = report.gate.as_ref().map(|gate| format!("gate {}; the run: ", gate.word()));
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(policy);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title {
                    "hubcheck: " (gated.unwrap_or_default()) (report.verdict)
                    " for " (text(&occasion(report)))
                }
                style { (PreEscaped(style)) }
            }
            body {
                nav {
                    b { "hubcheck" }
                    @for (name, id, _) in &sections { a href={ "#" (id) } { (name) } }
                    (search(report))
                }
                main {
                    (verdict(report))
                    @for (name, id, content) in &sections {
                        section id=(id) { h2 { (name) } (content) }
                    }
                }
                script type="module" { (PreEscaped(script)) }
            }
        }
    };
    page.into_string() + "\n"
}

/// The script shows it.
fn search(report: &Report) -> Markup {
    let areas = BTreeSet::from_iter(report.checks.iter().map(|check| digest::area(&check.id)));
    html! {
        search hidden {
            input #search type="search" placeholder="Search ( / )" aria-label="Search findings and checks";
            select #area aria-label="Area" {
                option value="" { "all areas" }
                @for area in areas { option { (text(area)) } }
            }
            output #matches .quiet {}
        }
    }
}

fn verdict(report: &Report) -> Markup {
    let word = match report.verdict {
        Verdict::Conforms => "Conforms",
        Verdict::Fails => "Fails",
        Verdict::Inconclusive => "Inconclusive",
    };
    let tone = match digest::closed_gate(report).map_or(report.verdict, Decision::verdict) {
        Verdict::Conforms if !digest::is_clean(report) => "warned",
        verdict => tone(verdict),
    };
    let [version, commit] = digest::build(report).map(text);
    html! {
        header.verdict.card.(tone) {
            div {
                @if let Some(gate) = &report.gate {
                    h1 {
                        "Gate " (gate.word()) " "
                        small { "the run: " (report.verdict) ", " (digest::scope(report)) }
                    }
                } @else {
                    h1 { (word) " " small { (digest::scope(report)) } }
                }
                p.subject { (text(&occasion(report))) }
                p.subject { "version " (version) ", commit " (commit) }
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
            (promises::render(report))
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

/// Whom the verdict is about, and whether a simulation gave it.
fn occasion(report: &Report) -> String {
    let simulated = if report.simulation.is_some() { ", in a simulation" } else { "" };
    format!("{}{simulated}", digest::subject(report))
}

/// The class that colours a verdict.
fn tone(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Conforms => "passed",
        Verdict::Fails => "failed",
        Verdict::Inconclusive => "blocked",
    }
}

fn provenance(report: &Report) -> Markup {
    let target = &report.target;
    let (seed, duration) = (report.seed.to_string(), digest::seconds(report.duration_ms));
    let simulation = report.simulation.as_ref();
    let arguments = digest::arguments(report);
    let facts = [
        ("URL", target.url.as_ref()),
        ("Hub's AID", target.aid.as_ref()),
        ("Hub's version", target.version.as_ref()),
        ("Hub's commit", target.commit.as_ref()),
        ("Started", report.started_at.as_ref()),
        ("Options", arguments.as_ref()),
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

fn marked(line: &Marked) -> Markup {
    html! { (text(&line.before)) mark { (text(&line.marked)) } (text(&line.after)) }
}

fn badge(outcome: Outcome) -> Markup {
    html! { span.badge.(outcome) { (outcome) } }
}

/// A box that scrolls sideways, by keyboard too.
fn scrolling(label: &str, content: Markup) -> Markup {
    html! { div.scroll tabindex="0" role="group" aria-label=(label) { (content) } }
}
