//! Splitting a run over several machines, and joining their reports.

use std::collections::{BTreeMap, BTreeSet};
use std::{fmt, str::FromStr};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{AbsentRoutes, CheckResult, Reach, Report, Scope, TargetKind, Verdict, known};

/// One of the parts into which a run is split, written `I/N`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Part {
    /// Which part this is, from 1.
    pub index: u32,
    /// How many parts there are.
    pub count: u32,
}

/// What a shard's report says of the run that it is a part of.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Shard {
    /// The part that ran.
    pub part: Part,
    /// A digest of the checks and settings of the whole run, which its shards share.
    pub selection: String,
    /// How many checks the whole run has.
    pub total_checks: usize,
    /// The scope of the whole run, if each of its checks runs.
    pub scope: Scope,
}

/// Why reports are not the shards of one run.
#[derive(Debug, thiserror::Error)]
pub enum MergeError {
    /// Nothing was given.
    #[error("there is no report to merge")]
    Empty,
    /// A report comes from a run without `--shard`.
    #[error("{0} is not a shard; only reports of `run --shard I/N` can be merged")]
    Whole(String),
    /// Two reports differ in something that shards share.
    #[error("{0} and {1} are not shards of one run: they differ in {2}")]
    Mismatched(String, String, &'static str),
    /// Two reports are of one part.
    #[error("{0} and {1} are both shard {2}")]
    Repeated(String, String, Part),
    /// No report is of this part.
    #[error("shard {0} is missing")]
    Missing(Part),
    /// The reports were changed after the run.
    #[error("the shards do not hold each of the run's {0} checks once")]
    Altered(usize),
}

/// Joins the shards of a run, each under the name of its file, into the report of that run.
pub fn merge(reports: Vec<(String, Report)>) -> Result<Report, MergeError> {
    let whole = common_run(&reports)?;
    let mut reports: Vec<_> = reports.into_iter().map(|(_, report)| report).collect();
    reports.sort_by_key(|report| report.shard.as_ref().map(|shard| shard.part.index));
    let joined = reports.into_iter().reduce(join);
    let mut merged = joined.ok_or(MergeError::Empty)?;

    let ids: BTreeSet<_> = merged.checks.iter().map(|check| &check.id).collect();
    let complete = ids.len() == whole.total_checks;
    // A shard that its problem stopped before the first check lists none.
    if ids.len() != merged.checks.len() || !(complete || merged.problem.is_some()) {
        return Err(MergeError::Altered(whole.total_checks));
    }
    let all_ran = complete && merged.checks.iter().all(CheckResult::is_complete);
    merged.scope = if all_ran { whole.scope } else { Scope::Partial };
    merged.shard = None;
    merged.gate = None;
    merged.promises = merged.coverage.standings();
    merged.checks.sort_by(|a, b| a.id.cmp(&b.id));
    // A check's prerequisite may be a known failure of another shard.
    known::conclude(&mut merged);
    Ok(merged)
}

impl Part {
    /// Whether the check belongs to this part. Adding or removing others never moves it.
    pub fn holds(self, id: &str) -> bool {
        let [a, b, c, d, ..]: [u8; 32] = Sha256::digest(id).into();
        let place = u32::from_be_bytes([a, b, c, d]).checked_rem(self.count);
        place.is_some_and(|place| place + 1 == self.index)
    }
}

impl Shard {
    /// `part` of the run of the checks `ids`, under `settings` that its other parts must share.
    pub fn new(part: Part, ids: &BTreeSet<&str>, settings: &str, scope: Scope) -> Self {
        let mut digest = Sha256::new_with_prefix(settings);
        for id in ids {
            digest.update("\n");
            digest.update(id);
        }
        Self {
            part,
            selection: data_encoding::HEXLOWER.encode(&digest.finalize()),
            total_checks: ids.len(),
            scope,
        }
    }
}

impl FromStr for Part {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = |text: &str| text.trim().parse().ok();
        text.split_once('/')
            .and_then(|(index, count)| number(index).zip(number(count)))
            .map(|(index, count)| Self { index, count })
            .filter(|part| (1..=part.count).contains(&part.index))
            .ok_or("expected I/N with I from 1 to N, such as 2/4")
    }
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

/// What the reports say of their run, if they are all of its shards.
fn common_run(reports: &[(String, Report)]) -> Result<Shard, MergeError> {
    let shard_of = |(name, report): &(String, Report)| {
        let shard = report.shard.clone();
        shard.ok_or_else(|| MergeError::Whole(name.clone()))
    };
    // A shard that never reached its hub cannot say which hub the others must have met.
    let met_hub = reports.iter().find(|(_, it)| it.target.aid.is_some());
    let model = met_hub.or(reports.first()).ok_or(MergeError::Empty)?;
    let whole = shard_of(model)?;
    let mut seen = BTreeMap::new();
    for named in reports {
        let (shard, name) = (shard_of(named)?, &named.0);
        if let Some(what) = difference((&model.1, &whole), (&named.1, &shard)) {
            return Err(MergeError::Mismatched(model.0.clone(), name.clone(), what));
        }
        if let Some(twin) = seen.insert(shard.part.index, name) {
            return Err(MergeError::Repeated(twin.clone(), name.clone(), shard.part));
        }
    }
    let count = whole.part.count;
    match (1..=count).find(|index| !seen.contains_key(index)) {
        Some(index) => Err(MergeError::Missing(Part { index, count })),
        None => Ok(whole),
    }
}

fn difference(one: (&Report, &Shard), other: (&Report, &Shard)) -> Option<&'static str> {
    let ((a, a_shard), (b, b_shard)) = (one, other);
    let (a_hub, b_hub) = (&a.target, &b.target);
    let other_build = (&a_hub.version, &a_hub.commit) != (&b_hub.version, &b_hub.commit);
    // Shards may each have a disposable hub of their own, but a live hub is one hub.
    let other_hub =
        a_hub.kind == TargetKind::Url && a_hub.url != b_hub.url && a_hub.aid != b_hub.aid;
    let differences = [
        (a_shard.part.count != b_shard.part.count, "the number of shards"),
        (a.tool_version != b.tool_version, "the version of hubcheck"),
        (a.registry_digest != b.registry_digest, "the registry"),
        (a.seed != b.seed, "--seed"),
        (a.strict != b.strict, "--strict"),
        (a_hub.kind != b_hub.kind, "the kind of target"),
        (other_hub, "the hub's URL and AID"),
        (b_hub.aid.is_some() && other_build, "the hub's version or commit"),
        (a_shard.selection != b_shard.selection, "the selected checks or their settings"),
    ];
    let mut differences = differences.into_iter();
    differences.find_map(|(differs, what)| differs.then_some(what))
}

fn join(mut merged: Report, shard: Report) -> Report {
    if merged.target.aid.is_none() {
        merged.target = shard.target;
    }
    // The run is as old as its oldest shard, and of unknown age if one of them is.
    merged.started_at = merged.started_at.min(shard.started_at);
    // Shards run side by side.
    merged.duration_ms = merged.duration_ms.max(shard.duration_ms);
    let problems = merged.problem.into_iter().chain(shard.problem);
    merged.problem = problems.min_by_key(|problem| problem.verdict != Verdict::Fails);
    merged.absent = merged.absent.into_iter().chain(shard.absent).reduce(AbsentRoutes::join);
    // Each shard has counted its own checks, for a command of its own.
    merged.advice.clear();
    merged.checks.extend(shard.checks);
    let (all, part) = (&mut merged.coverage, shard.coverage);
    join_reaches(&mut all.rules, part.rules);
    join_reaches(&mut all.routes, part.routes);
    join_reaches(&mut all.reasons, part.reasons);
    join_reaches(&mut all.payment_reasons, part.payment_reasons);
    for (promise, rules) in part.promises {
        join_reaches(all.promises.entry(promise).or_default(), rules);
    }
    merged
}

fn join_reaches(all: &mut BTreeMap<String, Reach>, part: BTreeMap<String, Reach>) {
    for (name, reach) in part {
        let known = all.entry(name).or_insert(reach);
        if reach == Reach::Failed || *known == Reach::Unreached {
            *known = reach;
        }
    }
}
