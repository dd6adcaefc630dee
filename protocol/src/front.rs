//! The first page with the build order, and the promises and terms that all pages rely on.

use std::collections::BTreeMap;

use hubcheck_conformance::{ApiPart, Rule};
use hubcheck_reports::Promise;
use hubcheck_wire::registry::WIRE_VERSION;

use crate::guide;
use crate::page::{Block, Entry, Page, codes};

const OPENING: &str = "This reference holds what it takes to write a hub. `hubcheck protocol` \
    generates it from the registry and the rules that hubcheck judges by, and `hubcheck explain` \
    shows any one entry. It is independent of ANet's makers.";
const BUILDING: &str = "Build a hub in this order, and run `hubcheck run URL` after each part: \
    the report names the next one. `--without` takes the same names.";
const READING: &str = "A rule has an id, a level and a place. Breaking a `must` fails a hub. \
    Breaking a `should` is a warning. A rule that also names one of the [Promises] is a `must` in \
    its effect, whatever its place. The place is where upstream writes the rule; a case is counted \
    from 1 in its file. Levels and places are model-labelled.";

pub fn page(others: &[Page]) -> Page {
    let notes: BTreeMap<String, String> = guide::read(include_str!("../guide/build-order.toml"));
    let entry = |(part, number): (&ApiPart, u32)| {
        let blocks = vec![Block::Text(codes(part.routes)), Block::text(&notes[part.name])];
        Entry { heading: format!("{number}. `{}`", part.name), ..Entry::coded(part.name, blocks) }
    };
    let title = format!("The ANet hub API, wire {WIRE_VERSION}");
    let contents = others.iter().map(|it| vec![format!("[{}]", it.title), it.subject.clone()]);
    Page {
        opening: vec![Block::text(OPENING), Block::caption("Build order"), Block::text(BUILDING)],
        columns: &["Part", "Routes", "Notes"],
        closing: vec![
            Block::caption("Pages"),
            Block::Table(&["Page", "Subject"], contents.collect()),
            Block::caption("Reading a rule"),
            Block::text(READING),
        ],
        ..Page::new("README", &title, "", ApiPart::ALL.iter().zip(1..).map(entry).collect())
    }
}

pub fn promises() -> Page {
    let entry = |promise: Promise| {
        let rules = Rule::all().filter(|rule| rule.promise == Some(promise));
        let rules: Vec<_> = rules.map(|rule| rule.id.as_str()).collect();
        let mut blocks = vec![Block::Text(format!("The promise: {}.", promise.meaning()))];
        if !rules.is_empty() {
            blocks.push(Block::Text(format!("Its rules are {}.", rules.join(", "))));
        }
        Entry::titled(&promise.to_string(), blocks)
    };
    let subject = "what a hub is for; breaking one fails the hub";
    Page::new("promises", "Promises", subject, Promise::ALL.map(entry).into())
}

pub fn terms() -> Page {
    let terms: BTreeMap<String, String> = guide::read(include_str!("../guide/terms.toml"));
    let entry = |(term, meaning): (&String, _)| Entry::titled(term, vec![Block::text(meaning)]);
    let mut entries: Vec<_> = terms.iter().map(entry).collect();
    entries.sort_by_key(Entry::anchor);
    let page = Page::new("terms", "Terms", "the words that the rules use", entries);
    Page { columns: &["Term", "Meaning"], ..page }
}
