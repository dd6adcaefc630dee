//! Rules and checks account for each other.

use std::collections::BTreeSet;
use std::path::Path;

use hubcheck_conformance::{Basis, Rule, catalogue};
use hubcheck_reports::Level;

#[test]
fn check_ids_are_unique_and_name_their_area() {
    let mut seen = BTreeSet::new();
    for check in catalogue() {
        assert!(check.area().is_some(), "{} begins with no area", check.id);
        assert!(seen.insert(check.id.clone()), "{} occurs twice", check.id);
    }
}

#[test]
fn a_rule_has_a_check_or_says_why_not() {
    let proved: BTreeSet<_> = catalogue().into_iter().flat_map(|check| check.rules).collect();
    let unknown: Vec<_> = proved.iter().filter(|id| Rule::find(id).is_none()).collect();
    assert!(unknown.is_empty(), "not in the catalogue: {unknown:?}");
    let odd = Rule::all().filter(|rule| proved.contains(&*rule.id) == rule.unchecked.is_some());
    let odd: Vec<_> = odd.map(|rule| &rule.id).collect();
    assert!(odd.is_empty(), "needs either a check or `unchecked`: {odd:?}");
}

#[test]
fn a_must_rule_without_a_check_names_a_test_that_exists() {
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let exists = |test: &str| {
        let (file, function) = test.split_once("::").unwrap_or_default();
        let source = std::fs::read_to_string(workspace.join(file)).unwrap_or_default();
        source.contains(&format!("fn {function}("))
    };
    let untested = Rule::all().filter(|rule| match &rule.unit_test {
        Some(test) => !exists(test),
        None => rule.unchecked.is_some() && rule.level() == Level::Must,
    });
    let untested: Vec<_> = untested.map(|rule| &rule.id).collect();
    assert!(untested.is_empty(), "no unit test stands in for {untested:?}");
}

#[test]
fn each_place_is_that_of_a_rule_with_such_a_source() {
    let places = include_str!("../../rules/places.toml").lines();
    let ids = places.filter_map(|line| line.split_once("\" = \"")?.1.strip_suffix('"'));
    for id in ids.flat_map(|ids| ids.split(' ')) {
        let rule = Rule::find(id).unwrap_or_else(|| panic!("{id} is no rule"));
        let is_data = rule.place().contains("fixture") || rule.place().contains("vector");
        assert!(rule.basis != Basis::Code && is_data == (rule.basis == Basis::Fixture), "{id}");
    }
    let place = Rule::find("SEND-24").unwrap().place();
    assert_eq!(place, "upstream's fixture relay_send.json, case 2");
}
