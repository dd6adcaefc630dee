//! `hubcheck explain`: one rule, one check, or one entry of the protocol reference.

use std::process::ExitCode;

use anyhow::bail;
use hubcheck_conformance::{Check, Rule, catalogue};
use hubcheck_protocol::{Reference, topic_of};

use crate::console;

/// The Jaro-Winkler similarity from which an id is offered as what the user meant.
const NEAR: f64 = 0.8;
const SUGGESTIONS: usize = 3;
const LENIENT_DETAILS: &str =
    "the effect is a must; the exact status, reason or number is a should";

#[derive(clap::Args)]
pub struct Args {
    /// A rule (SEND-24) or its link, a check's id, a route (POST /relay/send), a reason code
    /// (kid_stale), an object (CapBody), a label (L22), a promise (mail), a part (cards) or a term
    #[arg(required = true, value_name = "NAME")]
    words: Vec<String>,
}

pub fn execute(args: Args) -> anyhow::Result<ExitCode> {
    let (asked, checks) = (args.words.join(" "), catalogue());
    let asked = asked.trim();
    let is_asked = |name: &str| name.eq_ignore_ascii_case(asked);
    // `REG-14` stands for its parts, `REG-14.a` and `REG-14.b`.
    let rules = Rule::with_replay_rules().filter(|rule| {
        is_asked(&rule.id) || is_asked(rule.stem()) || asked.ends_with(&rule.address())
    });
    let mut entries: Vec<_> = (rules.map(|rule| describe_rule(rule, &checks)))
        .chain(checks.iter().filter(|check| is_asked(&check.id)).map(describe_check))
        .collect();
    if entries.is_empty() {
        let reference = Reference::generate();
        entries = reference.explain(asked);
        if entries.is_empty() {
            let advice = advice(asked, &checks, &reference);
            bail!("`{asked}` is no rule, check or entry of the protocol reference; {advice}");
        }
    }
    console::print(entries.join("\n"))?;
    Ok(ExitCode::SUCCESS)
}

fn describe_rule(rule: &Rule, checks: &[Check]) -> String {
    let provers = checks.iter().filter(|check| check.rules.contains(&rule.id.as_str()));
    [
        format!("{} ({}) {}\n", rule.id, rule.level(), rule.text),
        field("place", [rule.place()]),
        field("link", [rule.link()]),
        field("context", topic_of(rule).map(|topic| format!("hubcheck explain '{topic}'"))),
        field("promise", rule.promise.map(|it| format!("{it}: {}", it.meaning()))),
        field("details", (rule.detail_level() != rule.level()).then_some(LENIENT_DETAILS)),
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

/// One value a line, with the name before the first; nothing if there is no value.
fn field(name: &str, values: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    let names = std::iter::once(name).chain(std::iter::repeat(""));
    names.zip(values).map(|(name, value)| format!("  {name:<9} {value}\n")).collect()
}

fn advice(asked: &str, checks: &[Check], reference: &Reference) -> String {
    let asked = asked.to_lowercase();
    let ids = (Rule::all().map(|rule| rule.id.as_str()))
        .chain(checks.iter().map(|check| check.id.as_str()))
        .chain(reference.names());
    let scored = ids.map(|id| (strsim::jaro_winkler(&asked, &id.to_lowercase()), id));
    let mut near: Vec<_> = scored.filter(|&(score, _)| score >= NEAR).collect();
    near.sort_by(|(left, _), (right, _)| right.total_cmp(left));
    let near: Vec<_> = near.into_iter().take(SUGGESTIONS).map(|(_, id)| id).collect();
    if near.is_empty() {
        return "`hubcheck list` shows the checks, and `hubcheck protocol` writes the rest".into();
    }
    format!("did you mean {}?", near.join(" or "))
}
