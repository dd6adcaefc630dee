//! Whether a report is good enough to release on.

use std::collections::BTreeSet;
use std::str::FromStr;

use globset::Glob;

use crate::decision::gravest;
use crate::digest::{counted, is_fatal, reached, reaches, scope, subject};
use crate::{
    ChangeKind, CheckResult, Condition, Decision, Diff, Expectation, Outcome, Part, Report, Scope,
    TargetKind, Verdict,
};

/// The message of a check that is skipped because the hub says that it does not federate.
pub const NO_FEDERATION: &str = "GET /stats lists no module `federation`";
const FEDERATION: &str = "federation";

/// The names by which a [`Floor`] picks from [`reaches`], in its order.
const FLOOR_KINDS: [&str; 4] = ["rules", "routes", "reasons", "x402"];
const ALL_PERCENT: usize = 100;

/// What a release demands, beyond a verdict of `conforms`.
#[derive(Debug, Default)]
pub struct Gate {
    /// How much the run must have reached.
    pub floors: Vec<Floor>,
    /// Each selects, as `--only` does, checks that must be there and have passed.
    pub required: Vec<Glob>,
    /// An earlier report, from which nothing may have regressed.
    pub baseline: Option<Report>,
    /// The baseline's checks that hubcheck no longer has.
    pub retired: BTreeSet<String>,
    /// Which hub, build and time the report must be of.
    pub expected: Vec<Expectation>,
    /// The areas that the hub may lack, besides those that the run was told of.
    pub without: Vec<String>,
    /// Accept a report on the embedded hub.
    pub allow_embedded: bool,
}

/// The least share of one kind of thing that a run must reach, written `[KIND=]PERCENT`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Floor {
    kind: usize,
    percent: usize,
}

/// Why the gate does not judge a report: passing it would mean nothing.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// The pipeline probably lost its URL.
    #[error(
        "the report is on the embedded reference hub, not on yours; give `run` a URL, or pass \
         --allow-embedded"
    )]
    Embedded,
    /// The report, or the baseline, is one part of a run.
    #[error("the {0} is only shard {1}; join the shards with `hubcheck report merge`")]
    Shard(&'static str, Part),
    /// Nothing says how much may be left out.
    #[error(
        "the report's scope is partial; say how much must have run, with --baseline or \
         --min-coverage"
    )]
    Unbounded,
    /// Nothing could regress from the baseline.
    #[error("no check of this hubcheck passed in the baseline, so nothing can regress from it")]
    EmptyBaseline,
}

impl Gate {
    /// Holds `report` to every condition.
    pub fn judge(&self, report: &Report) -> Result<Decision, Refusal> {
        self.admit(report)?;
        let mut conditions = vec![verdict(report)];
        conditions.extend(self.expected.iter().map(|it| it.judge(report)));
        conditions.extend(stale_entries(report));
        conditions.extend(self.missing_federation(report));
        conditions.extend(self.floors.iter().map(|floor| floor.judge(report)));
        conditions.extend(self.required.iter().map(|glob| required(glob, report)));
        conditions.extend(self.baseline.iter().map(|it| self.regressions(it, report)));
        // What a run that could not tell has left out is no evidence against the hub.
        if report.verdict == Verdict::Inconclusive {
            let unmet = conditions.iter_mut().skip(1);
            for condition in unmet.filter(|it| it.verdict == Verdict::Fails) {
                condition.verdict = Verdict::Inconclusive;
            }
        }
        Ok(Decision::new(conditions))
    }

    /// Refuses what can be refused before a run on a target of this kind.
    pub fn admit_run(&self, kind: TargetKind) -> Result<(), Refusal> {
        if kind == TargetKind::Embedded && !self.allow_embedded {
            return Err(Refusal::Embedded);
        }
        let Some(baseline) = &self.baseline else {
            return Ok(());
        };
        if let Some(shard) = &baseline.shard {
            return Err(Refusal::Shard("baseline", shard.part));
        }
        if baseline.checks_with(Outcome::Passed).all(|check| self.retired.contains(&check.id)) {
            return Err(Refusal::EmptyBaseline);
        }
        Ok(())
    }

    fn admit(&self, report: &Report) -> Result<(), Refusal> {
        self.admit_run(report.target.kind)?;
        if let Some(shard) = &report.shard {
            return Err(Refusal::Shard("report", shard.part));
        }
        // A report that does not conform is turned down with its own cause, whatever its scope.
        let partial_pass = report.scope == Scope::Partial && report.verdict == Verdict::Conforms;
        if partial_pass && self.baseline.is_none() && self.floors.is_empty() {
            return Err(Refusal::Unbounded);
        }
        Ok(())
    }

    /// A hub must not shed checks on its own word. A baseline that has them shows any loss itself.
    fn missing_federation(&self, report: &Report) -> Option<Condition> {
        let skipped = report.checks_with(Outcome::Skipped);
        let skipped = skipped.filter(|check| check.message.as_deref() == Some(NO_FEDERATION));
        let skipped: BTreeSet<_> = skipped.map(|check| &check.id).collect();
        let of_run = report.options.iter().flat_map(|options| &options.without);
        let declared = self.without.iter().chain(of_run).any(|area| area == FEDERATION);
        let mut earlier = self.baseline.iter().flat_map(|baseline| &baseline.checks);
        if skipped.is_empty() || declared || earlier.any(|check| skipped.contains(&check.id)) {
            return None;
        }
        let checks = counted(skipped.len(), "check");
        let summary = format!("the hub federates: {checks} skipped, as {NO_FEDERATION}");
        let advice = format!("if that is meant, pass --without {FEDERATION}");
        Some(Condition::new(false, summary, vec![advice]))
    }

    fn regressions(&self, baseline: &Report, report: &Report) -> Condition {
        let diff = Diff::between(baseline, report).retiring(&self.retired);
        let kinds = [ChangeKind::Regressed, ChangeKind::Retired, ChangeKind::New];
        let [regressed, retired, new] = kinds.map(|kind| diff.of_kind(kind).count());
        let mut summary =
            format!("no regression from the baseline: {regressed} regressed, {new} new");
        if retired > 0 {
            summary += &format!(", {retired} retired from hubcheck");
        }
        let advice = other_settings(baseline, report).filter(|_| regressed > 0);
        let listed = kinds.into_iter().flat_map(|kind| diff.of_kind(kind));
        let details = advice.into_iter().chain(listed.map(ToString::to_string));
        Condition::new(regressed == 0, summary, details.collect())
    }
}

impl FromStr for Floor {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, share) = text.split_once('=').unwrap_or((FLOOR_KINDS[0], text));
        let mut kinds = FLOOR_KINDS.iter();
        let kind = kinds.position(|kind| kind.eq_ignore_ascii_case(name.trim()));
        let kind = kind.ok_or_else(|| format!("the kinds are {}", FLOOR_KINDS.join(", ")))?;
        let percent = share.trim().trim_end_matches('%').parse().ok();
        let percent = percent.filter(|percent| (1..=ALL_PERCENT).contains(percent));
        let percent = percent.ok_or("expected a whole percentage from 1 to 100")?;
        Ok(Self { kind, percent })
    }
}

impl Floor {
    fn judge(self, report: &Report) -> Condition {
        let (name, items) = reaches(report)[self.kind];
        let (reached, all, percent) = (reached(items), items.len(), self.percent);
        let share = (reached * ALL_PERCENT).checked_div(all).unwrap_or_default();
        let summary =
            format!("at least {percent}% of {name} reached: {reached} of {all}, {share}%");
        Condition::new(share >= percent, summary, Vec::new())
    }
}

fn verdict(report: &Report) -> Condition {
    // A report whose verdict is better than its checks does not pass on its word.
    let earned = Verdict::of(&report.checks, report.problem.as_ref(), report.strict);
    let verdict = gravest([report.verdict, earned].into_iter());
    let checks = report.checks.iter();
    let culprits = checks.filter(|it| is_fatal(report, it.outcome) || it.leaves_doubt());
    let problem = report.problem.iter().map(|it| it.message.clone());
    let (scope, subject) = (scope(report), subject(report));
    Condition {
        verdict,
        summary: format!("verdict: {verdict} ({scope}) for {subject}"),
        details: problem.chain(culprits.map(outcome)).collect(),
    }
}

fn stale_entries(report: &Report) -> Option<Condition> {
    let stale: Vec<_> = report.stale_entries().map(outcome).collect();
    let summary = "no stale entry among the known failures".to_owned();
    (!stale.is_empty()).then(|| Condition::new(false, summary, stale))
}

fn required(glob: &Glob, report: &Report) -> Condition {
    let matcher = glob.compile_matcher();
    let selected = |check: &&CheckResult| {
        let rules = check.rules.iter().map(String::as_str);
        crate::check_names(&check.id, rules).any(|name| matcher.is_match(name))
    };
    let checks: Vec<_> = report.checks.iter().filter(selected).collect();
    let unmet = checks.iter().filter(|it| it.outcome != Outcome::Passed);
    let unmet: Vec<_> = unmet.copied().map(outcome).collect();
    let summary = match checks.len() {
        0 => format!("required `{glob}`: it matches no check of the report"),
        all => format!("required `{glob}`: {} of {all} passed", all - unmet.len()),
    };
    Condition::new(!checks.is_empty() && unmet.is_empty(), summary, unmet)
}

/// Says so if the two runs could not have run the same checks, whatever the hub did.
fn other_settings(baseline: &Report, report: &Report) -> Option<String> {
    let difference = if baseline.target.kind != report.target.kind {
        "kind of target (URL, --control or --target)"
    } else if baseline.seed != report.seed {
        "--seed"
    } else {
        return None;
    };
    Some(format!("the baseline was made with another {difference}; give both runs the same"))
}

fn outcome(check: &CheckResult) -> String {
    format!("{}: {}", check.id, check.outcome)
}
