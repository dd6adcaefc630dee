//! What a simulation adds to a report.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::Exchange;

/// The members that only a `sim` report has. Each invariant is also one of its checks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Simulation {
    /// A digest of every seed's history; none if a live hub took part.
    pub history_digest: Option<String>,
    /// The requests that agents and the auditor made.
    pub operations: u64,
    /// Every invariant, judged or not.
    pub invariants: Vec<Invariant>,
    /// How many seeds ran.
    pub seeds: u64,
    /// How often each rare situation came about.
    pub rare_paths: BTreeMap<String, u64>,
    /// How many seeds each scenario had; none for a saved schedule.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub scenarios: BTreeMap<String, u64>,
    /// How often each kind of fault struck.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub faults: BTreeMap<String, u64>,
    /// What the target did not allow, with the remedy.
    pub left_out: Vec<String>,
    /// The first failing seed, shrunk; or else the first seed.
    pub exhibit: Exhibit,
}

/// A promise about a whole history.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Invariant {
    /// Its permanent name.
    pub name: String,
    /// The rules behind it.
    pub rules: Vec<String>,
    /// How many facts were held against it; 0 means unchecked.
    pub judgments: u64,
    /// How many seeds broke it.
    pub violations: u64,
}

/// One run, for people to look at.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Exhibit {
    /// Its seed.
    pub seed: u64,
    /// Its hubs.
    pub hubs: Vec<HubSketch>,
    /// Pairs of hubs that are peers, as positions in `hubs`.
    pub peerings: Vec<(usize, usize)>,
    /// The depth of the fullest mailboxes.
    pub mailboxes: Vec<Series>,
    /// The balances of the busiest accounts.
    pub balances: Vec<Series>,
    /// The shrunk failure, a step at a time; empty if nothing failed.
    pub story: Vec<Scene>,
    /// What the story's last step broke.
    pub moral: Option<String>,
}

/// A hub of the topology.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct HubSketch {
    /// Such as `hub 2`.
    pub name: String,
    /// Its agents at the start.
    pub agents: u64,
    /// The URL of a live hub.
    pub url: Option<String>,
}

/// A figure over the steps of a run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Series {
    /// Whose it is.
    pub name: String,
    /// Each step at which it changed, with the new value.
    pub points: Vec<(u64, i64)>,
}

/// One step of a story.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Scene {
    /// What was done.
    pub text: String,
    /// The requests that it took, in the order they were sent.
    pub calls: Vec<Call>,
}

/// An arrow of a sequence diagram.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Call {
    /// The caller: `agents`, `auditor`, or a hub's name.
    pub from: String,
    /// A hub's name.
    pub to: String,
    /// The route.
    pub request: String,
    /// The status and reason, or what became of the request.
    pub answer: String,
    /// What was sent and what came back, for the one call that went wrong.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exchange: Option<Exchange>,
}

impl Simulation {
    const MEMBERS: [&str; 9] = [
        "history_digest",
        "operations",
        "invariants",
        "seeds",
        "rare_paths",
        "scenarios",
        "faults",
        "left_out",
        "exhibit",
    ];

    /// Reads the text of a report, which has to hold a whole simulation or no member of one.
    pub(crate) fn within(report: &str) -> serde_json::Result<Option<Self>> {
        let members: BTreeMap<String, IgnoredAny> = serde_json::from_str(report)?;
        let simulated = Self::MEMBERS.iter().any(|&name| members.contains_key(name));
        simulated.then(|| serde_json::from_str(report)).transpose()
    }
}
