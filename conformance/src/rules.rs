//! The rule catalogue, read from the files in `rules/`.

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use hubcheck_reports::Level;
use serde::Deserialize;

const FILES: &[&str] = &[
    include_str!("../rules/transport.toml"),
    include_str!("../rules/fuzz.toml"),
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

    /// The rule with exactly this id.
    pub fn find(id: &str) -> Option<&'static Self> {
        // Each exchange looks up a dozen rules.
        static INDEX: LazyLock<HashMap<&str, &Rule>> = LazyLock::new(|| {
            REPLAY_RULES.values().chain(RULES.values()).map(|rule| (&*rule.id, rule)).collect()
        });
        INDEX.get(id).copied()
    }

    /// Whether breaking the rule fails a hub or only warns.
    pub fn level(&self) -> Level {
        self.level.unwrap_or(if self.basis == Basis::Code { Level::Should } else { Level::Must })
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
    let mut rules: Rules = toml::from_str(text).expect("a test reads the built-in catalogue");
    rules.iter_mut().for_each(|(id, rule)| rule.id.clone_from(id));
    rules
}
