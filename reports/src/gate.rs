//! Whether a report is good enough to release on.

use std::fmt::{self, Display, Formatter};
use std::str::FromStr;

use globset::Glob;

use crate::digest::{is_fatal, reached, reaches, scope, subject};
use crate::terminal::escaped;
use crate::{ChangeKind, CheckResult, Diff, Outcome, Part, Report, Scope, TargetKind, Verdict};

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
    /// Accept a report on the embedded hub.
    pub allow_embedded: bool,
}

/// The least share of one kind of thing that a run must reach, written `[KIND=]PERCENT`.
#[derive(Clone, Copy, Debug)]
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
    #[error("no check passed in the baseline, so nothing can regress from it")]
    EmptyBaseline,
}

/// The gate's answer, with each condition that led to it.
#[derive(Debug)]
pub struct Decision(Vec<Condition>);

#[derive(Debug)]
struct Condition {
    verdict: Verdict,
    summary: String,
    details: Vec<String>,
}

impl Gate {
    /// Holds `report` to every condition.
    pub fn judge(&self, report: &Report) -> Result<Decision, Refusal> {
        self.admit(report)?;
        let mut conditions = vec![verdict(report)];
        conditions.extend(stale_entries(report));
        conditions.extend(self.floors.iter().map(|floor| floor.judge(report)));
        conditions.extend(self.required.iter().map(|glob| required(glob, report)));
        conditions.extend(self.baseline.iter().map(|it| regressions(it, report)));
        // What a run that could not tell has left out is no evidence against the hub.
        if report.verdict == Verdict::Inconclusive {
            let unmet = conditions.iter_mut().skip(1);
            for condition in unmet.filter(|it| it.verdict == Verdict::Fails) {
                condition.verdict = Verdict::Inconclusive;
            }
        }
        Ok(Decision(conditions))
    }

    fn admit(&self, report: &Report) -> Result<(), Refusal> {
        if report.target.kind == TargetKind::Embedded && !self.allow_embedded {
            return Err(Refusal::Embedded);
        }
        for (role, report) in [("report", Some(report)), ("baseline", self.baseline.as_ref())] {
            if let Some(shard) = report.and_then(|report| report.shard.as_ref()) {
                return Err(Refusal::Shard(role, shard.part));
            }
        }
        // A report that does not conform is turned down with its own cause, whatever its scope.
        let partial_pass = report.scope == Scope::Partial && report.verdict == Verdict::Conforms;
        match &self.baseline {
            Some(baseline) if baseline.checks_with(Outcome::Passed).next().is_none() => {
                Err(Refusal::EmptyBaseline)
            }
            None if partial_pass && self.floors.is_empty() => Err(Refusal::Unbounded),
            _ => Ok(()),
        }
    }
}

impl Decision {
    /// `Conforms` if every condition is met. A failure outranks any doubt.
    pub fn verdict(&self) -> Verdict {
        gravest(self.0.iter().map(|condition| condition.verdict))
    }
}

impl Display for Decision {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for condition in &self.0 {
            let met = condition.verdict == Verdict::Conforms;
            let mark = if met { "met  " } else { "UNMET" };
            writeln!(f, "{mark} {}", escaped(&condition.summary))?;
            for detail in &condition.details {
                writeln!(f, "        {}", escaped(detail))?;
            }
        }
        f.write_str(match self.verdict() {
            Verdict::Conforms => "Gate: passed\n",
            Verdict::Fails => "Gate: failed\n",
            Verdict::Inconclusive => "Gate: inconclusive\n",
        })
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

impl Condition {
    fn new(met: bool, summary: String, details: Vec<String>) -> Self {
        let verdict = if met { Verdict::Conforms } else { Verdict::Fails };
        Self { verdict, summary, details }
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

fn regressions(baseline: &Report, report: &Report) -> Condition {
    let diff = Diff::between(baseline, report);
    let kinds = [ChangeKind::Regressed, ChangeKind::New];
    let [regressed, new] = kinds.map(|kind| diff.of_kind(kind).count());
    let listed = kinds.into_iter().flat_map(|kind| diff.of_kind(kind));
    let summary = format!("no regression from the baseline: {regressed} regressed, {new} new");
    Condition::new(regressed == 0, summary, listed.map(ToString::to_string).collect())
}

fn outcome(check: &CheckResult) -> String {
    format!("{}: {}", check.id, check.outcome)
}

fn gravest(verdicts: impl Iterator<Item = Verdict>) -> Verdict {
    let doubts = verdicts.filter(|&verdict| verdict != Verdict::Conforms);
    let gravest = doubts.min_by_key(|&verdict| verdict != Verdict::Fails);
    gravest.unwrap_or(Verdict::Conforms)
}
