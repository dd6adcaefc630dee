//! `hubcheck explain`: one rule, check or reason code.

use std::process::ExitCode;

use anyhow::bail;
use hubcheck_conformance::{Check, Rule, catalogue};
use hubcheck_wire::registry::{Reason, Route};

use crate::console;

/// The Jaro-Winkler similarity from which an id is offered as what the user meant.
const NEAR: f64 = 0.8;
const SUGGESTIONS: usize = 3;

#[derive(clap::Args)]
pub struct Args {
    /// A rule (SEND-24), a check's id, or a reason code (kid_stale)
    id: String,
}

pub fn execute(args: Args) -> anyhow::Result<ExitCode> {
    let (asked, checks) = (args.id.trim(), catalogue());
    let is_asked = |id: &str| id.eq_ignore_ascii_case(asked);
    // `REG-14` stands for its parts, `REG-14.a` and `REG-14.b`.
    let has_asked_stem = |id: &str| id.split_once('.').is_some_and(|(stem, _)| is_asked(stem));
    let rules = Rule::all().filter(|rule| is_asked(&rule.id) || has_asked_stem(&rule.id));
    let reasons = Reason::ALL.iter().filter(|reason| is_asked(reason.code()));
    let entries: Vec<_> = (rules.map(|rule| describe_rule(rule, &checks)))
        .chain(checks.iter().filter(|check| is_asked(&check.id)).map(describe_check))
        .chain(reasons.copied().map(describe_reason))
        .collect();
    if entries.is_empty() {
        bail!("`{asked}` is no rule, check or reason code; {}", advice(asked, &checks));
    }
    console::print(entries.join("\n"))?;
    Ok(ExitCode::SUCCESS)
}

fn describe_rule(rule: &Rule, checks: &[Check]) -> String {
    let provers = checks.iter().filter(|check| check.rules.contains(&rule.id.as_str()));
    [
        format!("{} ({}) {}\n", rule.id, rule.level(), rule.text),
        field("source", [rule.source()]),
        field("checks", provers.map(|check| &check.id)),
        field("unchecked", &rule.unchecked),
        field("unit test", &rule.unit_test),
    ]
    .concat()
}

fn describe_check(check: &Check) -> String {
    let rules = check.rules.iter().filter_map(|id| Rule::find(id));
    [
        format!("{} ({})\n", check.id, check.level()),
        field("proves", rules.map(|rule| format!("{} ({}) {}", rule.id, rule.level(), rule.text))),
        field("run", [format!("hubcheck run [URL] --only {}", check.id)]),
    ]
    .concat()
}

fn describe_reason(reason: Reason) -> String {
    let routes = Route::ALL.iter().filter(|route| route.reasons().contains(&reason));
    [
        format!("{reason} (HTTP {}) {}\n", reason.status(), reason.meaning()),
        field("members", [[&["reason", "error"], reason.extra_members()].concat().join(", ")]),
        field("header", reason.waits().then_some("Retry-After")),
        if reason.is_general() {
            field("routes", ["not particular to any"])
        } else {
            field("routes", routes)
        },
    ]
    .concat()
}

/// One value a line, with the name before the first; nothing if there is no value.
fn field(name: &str, values: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    let names = std::iter::once(name).chain(std::iter::repeat(""));
    names.zip(values).map(|(name, value)| format!("  {name:<9} {value}\n")).collect()
}

fn advice(asked: &str, checks: &[Check]) -> String {
    let asked = asked.to_lowercase();
    let ids = (Rule::all().map(|rule| rule.id.as_str()))
        .chain(checks.iter().map(|check| check.id.as_str()))
        .chain(Reason::ALL.iter().map(|reason| reason.code()));
    let scored = ids.map(|id| (strsim::jaro_winkler(&asked, &id.to_lowercase()), id));
    let mut near: Vec<_> = scored.filter(|&(score, _)| score >= NEAR).collect();
    near.sort_by(|(left, _), (right, _)| right.total_cmp(left));
    let near: Vec<_> = near.into_iter().take(SUGGESTIONS).map(|(_, id)| id).collect();
    if near.is_empty() {
        return "`hubcheck list` shows the checks, and `hubcheck list --rules` the rules".into();
    }
    format!("did you mean {}?", near.join(" or "))
}
