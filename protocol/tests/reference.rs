//! The reference is current, whole and linked.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use hubcheck_conformance::{ApiPart, PROTOCOL_FOLDER, Rule};
use hubcheck_protocol::Reference;
use hubcheck_wire::registry::{Registry, Route};

static FILES: LazyLock<BTreeMap<String, String>> = LazyLock::new(|| Reference::generate().files());

/// What follows each `start` in `text`, up to `end`.
fn between<'a>(text: &'a str, start: &'a str, end: char) -> impl Iterator<Item = &'a str> {
    text.split(start).skip(1).filter_map(move |rest| rest.split(end).next())
}

fn resolves(from: &str, target: &str) -> bool {
    let (file, anchor) = target.split_once('#').unwrap_or((target, ""));
    let page = FILES.get(if file.is_empty() { from } else { file });
    page.is_some_and(|page| anchor.is_empty() || page.contains(&format!("<a id=\"{anchor}\">")))
}

#[test]
fn the_committed_pages_are_current() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs/protocol");
    let read = |entry: std::io::Result<fs::DirEntry>| {
        let entry = entry.unwrap();
        let text = fs::read_to_string(entry.path()).unwrap().replace("\r\n", "\n");
        (entry.file_name().into_string().unwrap(), text)
    };
    let committed: BTreeMap<_, _> = fs::read_dir(folder).unwrap().map(read).collect();
    assert!(committed == *FILES, "run: cargo run -- protocol --out docs/protocol");
}

#[test]
fn every_link_resolves_to_one_anchor() {
    for (name, page) in FILES.iter() {
        let targets: BTreeSet<_> = between(page, "](", ')').collect();
        let broken: Vec<_> = targets.iter().filter(|target| !resolves(name, target)).collect();
        assert!(!targets.is_empty() && broken.is_empty(), "{name}: {broken:?}");
        let mut seen = BTreeSet::new();
        let twice: Vec<_> = between(page, "<a id=\"", '"').filter(|it| !seen.insert(*it)).collect();
        assert!(twice.is_empty(), "{name}: {twice:?}");
    }
}

#[test]
fn the_link_of_every_finding_resolves() {
    for rule in Rule::with_replay_rules() {
        let link = rule.link();
        let target = link.strip_prefix(&format!("{PROTOCOL_FOLDER}/")).unwrap();
        assert!(resolves("", target), "no section of protocol/guide lists {link}");
    }
}

#[test]
fn no_page_names_a_rule_or_a_topic_that_does_not_exist() {
    let families: BTreeSet<_> = Rule::all().filter_map(|it| it.id.split('-').next()).collect();
    for (name, page) in FILES.iter() {
        assert_eq!(between(page, "\\[", ']').next(), None, "{name}");
        // A rule's own heading is bold, and every other mention begins a link.
        let words = page.split([' ', '(']).filter_map(|word| word.split_once('-'));
        let is_number = |rest: &str| rest.get(..2).is_some_and(|it| it.parse::<u8>().is_ok());
        let unlinked: Vec<_> =
            words.filter(|(family, rest)| families.contains(family) && is_number(rest)).collect();
        assert!(unlinked.is_empty(), "{name}: {unlinked:?}");
    }
}

/// The text under each heading that names `route`.
fn sections_of(route: &str) -> Vec<&'static str> {
    let heading = format!("</a>`{route}`");
    let sections = FILES.values().flat_map(|page| page.split("\n## "));
    sections.filter(|it| it.lines().next().is_some_and(|line| line.ends_with(&heading))).collect()
}

#[test]
fn each_route_has_one_section_and_one_place_in_the_build_order() {
    for route in Route::ALL {
        let parts = ApiPart::ALL.iter().filter(|part| part.routes.contains(route));
        assert_eq!((sections_of(&route.to_string()).len(), parts.count()), (1, 1), "{route}");
    }
}

#[test]
fn an_order_of_checks_has_exactly_the_refusals_of_its_route() {
    let registry = Registry::embedded();
    let is_own = |code: &&str| {
        let is_general = |class: &str| matches!(class, "wire" | "auth");
        let is_of_peers = matches!(*code, "not_peer" | "source_rate");
        registry.reason(code).is_some_and(|it| !is_general(&it.class) && !is_of_peers)
    };
    for endpoint in &registry.hub_api.endpoints {
        let section = sections_of(&endpoint.to_string())[0];
        let order = section.split("\n### ").find(|it| it.starts_with("Order of checks")).unwrap();
        let written: BTreeSet<_> = between(order, "reasons.md#", ')').filter(is_own).collect();
        let listed = endpoint.reasons.iter().map(String::as_str).filter(is_own);
        assert_eq!(written, listed.collect(), "{endpoint}");
    }
}
