//! The written part of the reference: its outline, and what neither a rule nor the registry says.

use std::sync::LazyLock;

use hubcheck_conformance::{Area, Rule};
use hubcheck_wire::registry::{Endpoint, Registry};
use serde::Deserialize;
use serde::de::DeserializeOwned;

/// The page of one area.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Chapter {
    pub title: String,
    pub subject: String,
    #[serde(rename = "section")]
    pub sections: Vec<Section>,
}

/// A route, or a topic with a title.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Section {
    /// The route's id in the registry.
    route: Option<String>,
    title: String,
    pub text: Option<String>,
    pub example: Option<String>,
    /// For each step: what must hold, the refusals if it does not, and the rules that say so.
    pub order: Vec<[String; 3]>,
    /// The rules that it lists: `KEYS`, `KEYS-20..23` or `KEYS-20`. The narrowest claim wins.
    rules: String,
    /// Rules that are listed elsewhere, and concern it too.
    pub see: String,
}

pub fn chapters() -> &'static [(Area, Chapter)] {
    static CHAPTERS: LazyLock<[(Area, Chapter); 9]> =
        LazyLock::new(|| Area::ALL.map(|area| (area, read(source(area)))));
    &*CHAPTERS
}

pub fn sections() -> impl Iterator<Item = &'static Section> {
    chapters().iter().flat_map(|(_, chapter)| &chapter.sections)
}

pub fn section_of(rule: &Rule) -> Option<&'static Section> {
    let claims = sections().filter_map(|section| Some((section.claim_on(rule)?, section)));
    claims.min_by_key(|&(width, _)| width).map(|(_, section)| section)
}

pub fn read<T: DeserializeOwned>(text: &str) -> T {
    toml::from_str(&hubcheck_vectors::with_figures(text)).expect("a test generates the reference")
}

impl Section {
    pub fn endpoint(&self) -> Option<&'static Endpoint> {
        let mut endpoints = Registry::embedded().hub_api.endpoints.iter();
        endpoints.find(|it| it.id.is_some() && it.id == self.route)
    }

    pub fn name(&self) -> String {
        self.endpoint().map_or_else(|| self.title.clone(), ToString::to_string)
    }

    pub fn rules(&self) -> Vec<&'static Rule> {
        let claimed = Rule::with_replay_rules().filter(|rule| self.claim_on(rule).is_some());
        claimed.filter(|rule| section_of(rule).is_some_and(|it| std::ptr::eq(it, self))).collect()
    }

    /// How wide the range is by which the section claims `rule`, if it does.
    fn claim_on(&self, rule: &Rule) -> Option<u32> {
        let (family, number) = rule.stem().split_once('-')?;
        self.rules.split_whitespace().find_map(|claim| {
            let range = claim.strip_prefix(family)?;
            if range.is_empty() {
                return Some(u32::MAX);
            }
            let range = range.strip_prefix('-')?;
            let (first, last) = range.split_once("..").unwrap_or((range, range));
            let [first, last, number] = [first, last, number].map(|it| it.parse::<u32>().ok());
            let (first, last) = (first?, last?);
            (first..=last).contains(&number?).then(|| last - first)
        })
    }
}

fn source(area: Area) -> &'static str {
    match area {
        Area::Transport => include_str!("../guide/transport.toml"),
        Area::Identity => include_str!("../guide/identity.toml"),
        Area::Registration => include_str!("../guide/registration.toml"),
        Area::Directory => include_str!("../guide/directory.toml"),
        Area::Envelope => include_str!("../guide/envelope.toml"),
        Area::Relay => include_str!("../guide/relay.toml"),
        Area::Payments => include_str!("../guide/payments.toml"),
        Area::Reviews => include_str!("../guide/reviews.toml"),
        Area::Federation => include_str!("../guide/federation.toml"),
    }
}
