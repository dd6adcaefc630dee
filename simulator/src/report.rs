//! From judged seeds to a report.

use std::collections::{BTreeMap, BTreeSet};

use hubcheck_reports::{
    CheckResult, Coverage, Exhibit, FORMAT, Finding, Level, Outcome, Problem, Reach, Report, Scope,
    Simulation, Target, TargetKind, Verdict,
};
use hubcheck_wire::hash::sha256;
use hubcheck_wire::hex;
use hubcheck_wire::registry::{self, Reason, Route};

use crate::Campaign;
use crate::campaign::JudgedSeed;
use crate::invariants::{INVARIANTS, Invariant};

/// The sum of some seeds, whatever order they finished in.
#[derive(Default)]
pub(crate) struct Totals {
    digests: BTreeMap<u64, [u8; 32]>,
    operations: u64,
    reached: BTreeSet<(Route, Option<Reason>)>,
    judgments: BTreeMap<usize, u64>,
    /// For each invariant, what broke it in each seed.
    violations: BTreeMap<usize, BTreeMap<u64, String>>,
    rare_paths: BTreeMap<String, u64>,
    left_out: BTreeSet<String>,
    halts: BTreeMap<u64, String>,
}

impl Totals {
    pub fn add(&mut self, seed: u64, trial: JudgedSeed) {
        self.digests.insert(seed, trial.traffic.digest());
        self.operations += trial.traffic.operations;
        self.reached.extend(trial.traffic.reached);
        for (invariant, ruling) in trial.rulings.into_iter().enumerate() {
            *self.judgments.entry(invariant).or_default() += ruling.judgments;
            if let Some(violation) = ruling.violation {
                self.violations.entry(invariant).or_default().insert(seed, violation);
            }
        }
        for (path, times) in trial.rare_paths {
            *self.rare_paths.entry(path).or_default() += times;
        }
        self.left_out.extend(trial.left_out);
        self.halts.extend(trial.halt.map(|halt| (seed, halt.0)));
    }

    /// The seed, invariant and violation to look at first: a `must` before a `should`.
    pub fn first_failure(&self) -> Option<(u64, usize, String)> {
        let firsts = self
            .violations
            .iter()
            .filter_map(|(&invariant, seeds)| Some((invariant, seeds.first_key_value()?)));
        let first = firsts.min_by_key(|&(invariant, (seed, _))| {
            (INVARIANTS[invariant].level != Level::Must, seed)
        });
        first.map(|(invariant, (&seed, violation))| (seed, invariant, violation.clone()))
    }

    pub fn into_report(mut self, campaign: &Campaign, seed: u64, exhibit: Exhibit) -> Report {
        if campaign.has_guests() {
            self.left_out.insert(
                "all but one seed, 4 agents a hub and a short run: pass --control".to_owned(),
            );
        }
        let checks: Vec<_> =
            INVARIANTS.iter().enumerate().map(|(index, it)| self.check(index, it)).collect();
        let halt =
            self.halts.first_key_value().map(|(seed, cause)| format!("seed {seed}: {cause}"));
        let cause = halt.or(campaign.stop.borrow().then(|| "interrupted".to_owned()));
        let problem = cause.map(|message| Problem {
            changes: Vec::new(),
            verdict: Verdict::Inconclusive,
            message,
        });
        let partial =
            !self.left_out.is_empty() || checks.iter().any(|it| it.outcome == Outcome::Skipped);
        let live = campaign.fleet.live.first();
        let kind = live.map_or(TargetKind::Embedded, |hub| {
            if hub.operator.is_some() { TargetKind::Controlled } else { TargetKind::Url }
        });
        let digests: Vec<_> = self.digests.values().map(|digest| &digest[..]).collect();
        let coverage = self.coverage(&checks);
        Report {
            format: FORMAT.to_owned(),
            tool_version: env!("CARGO_PKG_VERSION").to_owned(),
            registry_digest: registry::digest(),
            target: Target {
                kind,
                url: live.map(|hub| hub.url.clone()),
                aid: None,
                version: None,
                commit: None,
            },
            verdict: Verdict::of(&checks, problem.as_ref(), campaign.strict),
            scope: if partial { Scope::Partial } else { Scope::Full },
            seed,
            strict: campaign.strict,
            duration_ms: 0,
            problem,
            promises: coverage.standings(),
            coverage,
            checks,
            started_at: None,
            options: None,
            gate: None,
            shard: None,
            absent: None,
            advice: Vec::new(),
            simulation: Some(Simulation {
                history_digest: live.is_none().then(|| hex::encode(sha256(&digests))),
                operations: self.operations,
                invariants: INVARIANTS
                    .iter()
                    .enumerate()
                    .map(|(index, it)| self.summary(index, it))
                    .collect(),
                seeds: self.digests.len() as u64,
                rare_paths: self.rare_paths,
                left_out: self.left_out.into_iter().collect(),
                exhibit,
            }),
        }
    }

    fn summary(&self, index: usize, invariant: &Invariant) -> hubcheck_reports::Invariant {
        hubcheck_reports::Invariant {
            name: invariant.name.to_owned(),
            rules: invariant.rules.iter().map(ToString::to_string).collect(),
            judgments: self.judgments.get(&index).copied().unwrap_or_default(),
            violations: self.violations.get(&index).map_or(0, |seeds| seeds.len() as u64),
        }
    }

    fn check(&self, index: usize, invariant: &Invariant) -> CheckResult {
        let summary = self.summary(index, invariant);
        let first = self.violations.get(&index).and_then(BTreeMap::first_key_value);
        let finding = first.map(|(seed, violation)| Finding {
            rule: invariant.rules[0].to_owned(),
            level: invariant.level,
            promise: invariant.promise,
            source: format!("the invariant {}", invariant.name),
            place: None,
            link: None,
            statement: invariant.statement.to_owned(),
            expected: "that it holds in every seed".to_owned(),
            actual: format!("seed {seed}: {violation}"),
            exchange: None,
        });
        let outcome = match (&finding, invariant.level) {
            (Some(_), Level::Must) => Outcome::Failed,
            (Some(_), Level::Should) => Outcome::Warned,
            (None, _) if summary.judgments == 0 => Outcome::Skipped,
            (None, _) => Outcome::Passed,
        };
        let unchecked = "unchecked: the run did not get there, or the target does not show it";
        let id = format!("sim/{}", invariant.name);
        CheckResult {
            message: (outcome == Outcome::Skipped).then(|| unchecked.to_owned()),
            findings: finding.into_iter().collect(),
            ..CheckResult::new(&id, invariant.statement, invariant.rules, invariant.level, outcome)
        }
    }

    fn coverage(&self, checks: &[CheckResult]) -> Coverage {
        let reach = |reached: bool| {
            if reached { Reach::Passed } else { Reach::Unreached }
        };
        let (mut rules, mut promises) = (BTreeMap::new(), BTreeMap::new());
        for (check, invariant) in checks.iter().zip(INVARIANTS) {
            note_rules(&mut rules, check);
            if let Some(promise) = invariant.promise {
                note_rules(promises.entry(promise).or_default(), check);
            }
        }
        let refused = |reason| self.reached.iter().any(|&(_, it)| it == Some(reason));
        Coverage {
            rules,
            promises,
            routes: Route::ALL
                .iter()
                .map(|&it| (it.to_string(), reach(self.reached.contains(&(it, None)))))
                .collect(),
            reasons: Reason::ALL.iter().map(|&it| (it.to_string(), reach(refused(it)))).collect(),
            ..Coverage::default()
        }
    }
}

fn note_rules(rules: &mut BTreeMap<String, Reach>, check: &CheckResult) {
    for rule in &check.rules {
        let so_far = rules.entry(rule.clone()).or_insert(Reach::Unreached);
        match check.outcome {
            Outcome::Failed | Outcome::Warned => *so_far = Reach::Failed,
            Outcome::Passed if *so_far == Reach::Unreached => *so_far = Reach::Passed,
            _ => {}
        }
    }
}
