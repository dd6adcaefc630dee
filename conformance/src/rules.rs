//! The rule catalogue, read from the files in `rules/`.

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use hubcheck_reports::{Level, Promise};
use serde::Deserialize;

use crate::Area;

/// The folder that `hubcheck protocol` writes, and with which a rule's link begins.
pub const PROTOCOL_FOLDER: &str = "protocol";

const FILES: &[&str] = &[
    include_str!("../rules/transport.toml"),
    include_str!("../rules/fuzz.toml"),
    include_str!("../rules/stability.toml"),
    include_str!("../rules/exploring.toml"),
    include_str!("../rules/restart.toml"),
    include_str!("../rules/identity.toml"),
    include_str!("../rules/registration.toml"),
    include_str!("../rules/directory.toml"),
    include_str!("../rules/reviews.toml"),
    include_str!("../rules/envelope.toml"),
    include_str!("../rules/relay.toml"),
    include_str!("../rules/payments.toml"),
    include_str!("../rules/settlement.toml"),
    include_str!("../rules/federation.toml"),
    include_str!("../rules/vectors.toml"),
];

static RULES: LazyLock<Rules> = LazyLock::new(|| read(&FILES.concat()));
/// The rules of replayed files, which are no part of the catalogue's coverage.
static REPLAY_RULES: LazyLock<Rules> =
    LazyLock::new(|| read(include_str!("../rules/fixtures.toml")));

/// Where upstream writes each rule, by the rule's id.
static PLACES: LazyLock<HashMap<String, String>> = LazyLock::new(read_places);

type Rules = BTreeMap<String, Rule>;

/// One requirement on a hub.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    /// Permanent, such as `SEND-24` or `REG-14.b`.
    #[serde(skip)]
    pub id: String,
    /// Where the rule comes from.
    pub basis: Basis,
    /// Replaces the level that the basis gives.
    level: Option<Level>,
    /// The promise that a hub breaks if the rule's effect does not hold.
    pub promise: Option<Promise>,
    /// The requirement, in one sentence.
    pub text: String,
    /// Why no check can see the rule from outside, if none can.
    pub unchecked: Option<String>,
    /// The test that stands in for a check, as `path/to/file.rs::function`.
    pub unit_test: Option<String>,
}

/// The kind of evidence behind a rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    /// The API page, the registry or upstream's documents.
    Documented,
    /// An upstream fixture or vector.
    Fixture,
    /// Upstream's code alone.
    Code,
    /// The sources disagree; the rule names each accepted alternative.
    Unsettled,
}

impl Rule {
    /// Every rule, by id.
    pub fn all() -> impl Iterator<Item = &'static Self> {
        RULES.values()
    }

    /// Every rule, and after them those that only replayed files cite.
    pub fn with_replay_rules() -> impl Iterator<Item = &'static Self> {
        RULES.values().chain(REPLAY_RULES.values())
    }

    /// The rule with exactly this id.
    pub fn find(id: &str) -> Option<&'static Self> {
        // Each exchange looks up a dozen rules.
        static INDEX: LazyLock<HashMap<&str, &Rule>> =
            LazyLock::new(|| Rule::with_replay_rules().map(|rule| (&*rule.id, rule)).collect());
        INDEX.get(id).copied()
    }

    /// Whether breaking the rule can fail a hub, or only warns.
    pub fn level(&self) -> Level {
        if self.promise.is_some() { Level::Must } else { self.detail_level() }
    }

    /// The level of the exact status, reason, number or order that the rule names.
    pub fn detail_level(&self) -> Level {
        self.level.unwrap_or(if self.basis == Basis::Code { Level::Should } else { Level::Must })
    }

    /// The id without the letter of a part: `REG-14` for `REG-14.b`.
    pub fn stem(&self) -> &str {
        self.id.split_once('.').map_or(&self.id, |(stem, _)| stem)
    }

    /// Where upstream writes the rule, as exactly as that is known.
    pub fn place(&self) -> &'static str {
        PLACES.get(&self.id).map_or_else(|| self.vague_place(), String::as_str)
    }

    /// The rule's page and anchor among the pages of the protocol reference.
    pub fn address(&self) -> String {
        let area = Area::of_family(self.id.split('-').next().unwrap_or_default());
        format!("{area}.md#{}", self.id.to_lowercase())
    }

    /// The [address](Rule::address) as seen from where `hubcheck protocol` was run.
    pub fn link(&self) -> String {
        format!("{PROTOCOL_FOLDER}/{}", self.address())
    }

    fn vague_place(&self) -> &'static str {
        match self.basis {
            Basis::Documented => "upstream's documents",
            Basis::Fixture => "upstream's fixtures and vectors",
            Basis::Code => "upstream's code",
            Basis::Unsettled => "upstream's documents and code, which disagree",
        }
    }

    /// The basis, in words.
    pub fn source(&self) -> &'static str {
        match self.basis {
            Basis::Documented => "the API page, registry or protocol documents",
            Basis::Fixture => "an upstream fixture or vector",
            Basis::Code => "upstream's code",
            Basis::Unsettled => "sources that disagree; each reading is accepted",
        }
    }
}

fn read(text: &str) -> Rules {
    let mut rules: Rules = toml::from_str(&hubcheck_vectors::with_figures(text))
        .expect("a test reads the built-in catalogue");
    rules.iter_mut().for_each(|(id, rule)| rule.id.clone_from(id));
    rules
}

/// The file has a table for each source, and in it the ids of the rules at each place.
fn read_places() -> HashMap<String, String> {
    let sources: BTreeMap<String, BTreeMap<String, String>> =
        toml::from_str(include_str!("../rules/places.toml")).expect("a test reads the places");
    let mut places = HashMap::new();
    for (source, listed) in &sources {
        for (place, ids) in listed {
            places.extend(ids.split(' ').map(|id| (id.to_owned(), format!("{source} {place}"))));
        }
    }
    places
}
