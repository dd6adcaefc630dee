//! What a run found, as it is stored.

use std::{collections::BTreeMap, fmt};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    AbsentRoutes, Advice, Decision, Exchange, NO_KEY_ROTATION, NOT_DURABLE, Problem, Promise,
    Shard, Simulation, Standing, Verdict,
};

/// The value of [`Report::format`] that this version writes and reads.
pub const FORMAT: &str = "hubcheck-report/1";

/// The result of judging one hub.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Report {
    /// Always [`FORMAT`].
    #[schemars(extend("const" = FORMAT), description = "The format and its version.")]
    pub format: String,
    /// The version of hubcheck that ran.
    pub tool_version: String,
    /// Names the registry that the hub was judged against.
    pub registry_digest: String,
    /// The hub that was judged.
    pub target: Target,
    /// The judgment.
    pub verdict: Verdict,
    /// How much of the suite the verdict rests on.
    pub scope: Scope,
    /// How each of the nine promises stands. Empty in a report of hubcheck 0.1.0.
    #[serde(default)]
    pub promises: BTreeMap<Promise, Standing>,
    /// The seed that repeats the run.
    pub seed: u64,
    /// Whether a broken `should` rule fails the hub.
    pub strict: bool,
    /// When the run began, in RFC 3339 and UTC. Absent from a report of hubcheck 0.1.0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub started_at: Option<String>,
    /// What the run was asked to do. Absent from a report of hubcheck 0.1.0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub options: Option<RunOptions>,
    /// The release gate's result, if the report was held to one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gate: Option<Decision>,
    /// How long the run took.
    pub duration_ms: u64,
    /// What stopped the run before or during the checks.
    pub problem: Option<Problem>,
    /// The routes that the hub lacks, if a check waits for one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub absent: Option<AbsentRoutes>,
    /// The ways to run checks that were skipped, the least demanding first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub advice: Vec<Advice>,
    /// Every selected check.
    pub checks: Vec<CheckResult>,
    /// What the run's exchanges reached.
    pub coverage: Coverage,
    /// Set if this is one part of a run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
    /// What only a simulation reports.
    #[serde(flatten)]
    pub simulation: Option<Simulation>,
}

/// What a run was asked to do.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct RunOptions {
    /// The command and its arguments, except `--shard` and those that name outputs.
    pub arguments: Vec<String>,
    /// The areas that `--without` left out.
    pub without: Vec<String>,
}

/// A hub under test. Its AID, version and commit are its own claims.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Target {
    /// How the runner came by the hub.
    pub kind: TargetKind,
    /// The base URL.
    pub url: Option<String>,
    /// The AID from `GET /hub/identity`.
    pub aid: Option<String>,
    /// The version from `GET /healthz`.
    pub version: Option<String>,
    /// The commit from `GET /healthz`.
    pub commit: Option<String>,
}

/// How the runner came by a hub.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum TargetKind {
    /// The reference hub inside hubcheck itself.
    Embedded,
    /// A hub known only by its URL.
    Url,
    /// A hub with a control API.
    Controlled,
    /// A hub that the runner started.
    Started,
}

/// How much of the suite a verdict rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Scope {
    /// Every check ran, but for those that restart a hub that does not say it is durable.
    Full,
    /// Some checks were left out or could not run.
    Partial,
}

/// What became of one check.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct CheckResult {
    /// The stable, path-like id.
    pub id: String,
    /// What the check shows, in one sentence.
    pub title: String,
    /// The ids of the rules that it proves.
    pub rules: Vec<String>,
    /// The highest level among those rules.
    pub level: Level,
    /// How it ended.
    pub outcome: Outcome,
    /// Why it was skipped or blocked, with the remedy.
    pub message: Option<String>,
    /// The rules that the hub broke.
    pub findings: Vec<Finding>,
    /// What a failed check did and saw, step by step, where one exchange does not show the fault.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub story: Vec<String>,
    /// The `must` rules that it did not judge to the end, though it ran.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unjudged: Vec<String>,
    /// The routes that it called and the answers that it got.
    pub reached: Vec<Reached>,
    /// The answers that broke a `must` rule or, in a blocked check, the prerequisite's answer.
    #[serde(rename = "stumbles", default, skip_serializing_if = "Vec::is_empty")]
    pub wrong_answers: Vec<WrongAnswer>,
    /// The exchange at which a blocked check stopped.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blocked_at: Option<Exchange>,
    /// The absent routes that block it. It may need others as well.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub waits_for: Vec<String>,
    /// Why the list of known failures excuses it. On a passed or warned check, the entry is stale.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub known_failure: Option<String>,
    /// The end of the log of a hub that the runner started, if the check failed or was blocked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hub_log: Option<String>,
    /// A command that runs this check alone.
    pub rerun: Option<String>,
    /// How long it took.
    pub duration_ms: u64,
}

/// How binding a rule is. `Must` sorts first.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Level {
    /// Breaking it fails the hub.
    Must,
    /// Breaking it is a warning, and fails the hub only in a strict run.
    Should,
}

/// How a check ended.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    /// It ran and found nothing wrong.
    Passed,
    /// The hub broke a `must` rule.
    Failed,
    /// The hub broke only `should` rules.
    Warned,
    /// The target lacks something that the check needs.
    Skipped,
    /// A prerequisite failed, so the check could not judge.
    Blocked,
    /// It failed, as the list of known failures expects.
    KnownFailure,
}

/// One broken rule.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    /// The rule's id.
    pub rule: String,
    /// `must` for a broken promise; else the level that the rule's source gives.
    pub level: Level,
    /// The promise that the hub broke with it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub promise: Option<Promise>,
    /// Where the rule comes from.
    pub source: String,
    /// Where the rule is written, which says more than `source`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub place: Option<String>,
    /// The rule's page and anchor in the folder that `hubcheck protocol` writes, as in
    /// `protocol/rules/relay.md#send-24`. `hubcheck explain` takes it too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub link: Option<String>,
    /// The rule, in one sentence.
    pub statement: String,
    /// What the hub had to do.
    pub expected: String,
    /// What it did.
    pub actual: String,
    /// The exchange that shows it.
    pub exchange: Option<Exchange>,
}

/// A route that was called, with one answer that it gave.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
pub struct Reached {
    /// The route, as in `POST /relay/poll`.
    pub route: String,
    /// `ok`, or a reason code.
    pub answer: String,
}

/// An answer that a check could not accept.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
pub struct WrongAnswer {
    /// The route, as in `POST /relay/poll`.
    pub route: String,
    /// The status, and the reason code if there was one: `500 internal`.
    pub answer: String,
}

/// How far a run got with every rule, route and reason code, each by name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Coverage {
    /// By rule id.
    pub rules: BTreeMap<String, Reach>,
    /// By route, as in `POST /relay/poll`.
    pub routes: BTreeMap<String, Reach>,
    /// By reason code.
    pub reasons: BTreeMap<String, Reach>,
    /// By x402 reason, as in `errorReason` and `invalidReason`.
    pub payment_reasons: BTreeMap<String, Reach>,
    /// By promise and then by rule id, for the rule's effect alone.
    #[serde(default)]
    pub promises: BTreeMap<Promise, BTreeMap<String, Reach>>,
}

/// How far a run got with one rule, route or reason code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Reach {
    /// It was exercised, and the hub was right.
    Passed,
    /// It was exercised, and the hub was wrong.
    Failed,
    /// Nothing exercised it.
    Unreached,
}

impl Report {
    /// The checks that ended with `outcome`.
    pub fn checks_with(&self, outcome: Outcome) -> impl Iterator<Item = &CheckResult> {
        let checks = self.checks.iter();
        checks.filter(move |check| check.outcome == outcome)
    }
}

impl CheckResult {
    /// A result of which nothing but the outcome is recorded yet.
    pub fn new(
        id: &str,
        title: &str,
        rules: &[impl ToString],
        level: Level,
        outcome: Outcome,
    ) -> Self {
        Self {
            id: id.to_owned(),
            title: title.to_owned(),
            rules: rules.iter().map(ToString::to_string).collect(),
            level,
            outcome,
            message: None,
            findings: Vec::new(),
            story: Vec::new(),
            unjudged: Vec::new(),
            reached: Vec::new(),
            wrong_answers: Vec::new(),
            blocked_at: None,
            waits_for: Vec::new(),
            known_failure: None,
            hub_log: None,
            rerun: None,
            duration_ms: 0,
        }
    }

    /// Whether it ran and left no `must` rule unjudged, or is about what the hub does not claim to do.
    pub fn is_complete(&self) -> bool {
        let is_unclaimed = matches!(self.message.as_deref(), Some(NOT_DURABLE | NO_KEY_ROTATION));
        is_unclaimed || self.outcome.ran() && self.unjudged.is_empty()
    }

    /// Whether it was blocked, and not by a known failure.
    pub fn leaves_doubt(&self) -> bool {
        self.outcome == Outcome::Blocked && self.known_failure.is_none()
    }
}

/// The names by which a glob selects a check: its id, the folders of its id, its rules, and the
/// stems of those rules.
pub fn check_names<'a>(
    id: &'a str,
    rules: impl Iterator<Item = &'a str> + Clone,
) -> impl Iterator<Item = &'a str> {
    let folders = id.match_indices('/').map(|(end, _)| &id[..end]);
    let stems = rules.clone().filter_map(|rule| Some(rule.split_once('.')?.0));
    std::iter::once(id).chain(folders).chain(stems).chain(rules)
}

impl Outcome {
    /// Every outcome, in the order that summaries use.
    pub const ALL: &[Self] = &[
        Self::Passed,
        Self::Failed,
        Self::Warned,
        Self::Skipped,
        Self::Blocked,
        Self::KnownFailure,
    ];

    /// Whether the check got as far as judging the hub.
    pub fn ran(self) -> bool {
        !matches!(self, Self::Skipped | Self::Blocked)
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
