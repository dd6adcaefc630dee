//! From judged seeds to a report.

use std::collections::{BTreeMap, BTreeSet};

use hubcheck_reports::{
    CheckResult, Coverage, Exhibit, FORMAT, Finding, Level, Outcome, Problem, Reach, Report, Scope,
    Simulation, Target, TargetKind, Verdict,
};
use hubcheck_wire::hash::sha256;
use hubcheck_wire::hex;
use hubcheck_wire::registry::{self, Reason, Route};

use crate::invariants::{DURABILITY, INVARIANTS, Invariant};
use crate::trial::{Case, Trial};
use crate::{Campaign, Scenario};

/// The sum of some seeds, whatever order they finished in.
#[derive(Default)]
pub(crate) struct Totals {
    first_seed: u64,
    exhibit: Exhibit,
    digests: BTreeMap<u64, [u8; 32]>,
    operations: u64,
    reached: BTreeSet<(Route, Option<Reason>)>,
    judgments: BTreeMap<usize, u64>,
    /// For each invariant, the seeds that broke it.
    violations: BTreeMap<usize, BTreeSet<u64>>,
    /// For each invariant, the plainest of those.
    cases: BTreeMap<usize, Case>,
    rare_paths: BTreeMap<String, u64>,
    scenarios: BTreeMap<String, u64>,
    faults: BTreeMap<String, u64>,
    left_out: BTreeSet<String>,
    halts: BTreeMap<u64, String>,
}

impl Totals {
    pub fn starting_at(first_seed: u64) -> Self {
        Self { first_seed, ..Self::default() }
    }

    /// A saved schedule has no scenario.
    pub fn add(&mut self, trial: Trial, scenario: Option<Scenario>) {
        let seed = trial.exhibit.seed;
        self.digests.insert(seed, trial.traffic.digest());
        self.operations += trial.traffic.operations;
        self.reached.extend(trial.traffic.reached);
        add_up(&mut self.judgments, trial.judgments.into_iter().enumerate());
        add_up(&mut self.rare_paths, trial.rare_paths);
        add_up(&mut self.scenarios, scenario.map(|it| (it.to_string(), 1)));
        add_up(&mut self.faults, trial.faults.into_iter().map(|(it, n)| (it.to_owned(), n)));
        for case in trial.cases {
            self.violations.entry(case.invariant).or_default().insert(seed);
            let rank = |it: &Case| (it.follows_a_restart, it.seed);
            if self.cases.get(&case.invariant).is_none_or(|held| rank(&case) < rank(held)) {
                self.cases.insert(case.invariant, case);
            }
        }
        self.left_out.extend(trial.left_out);
        self.halts.extend(trial.halt.map(|halt| (seed, halt.0)));
        if seed == self.first_seed {
            self.exhibit = trial.exhibit;
        }
    }

    /// A case for each broken invariant, a `must` before a `should`.
    pub fn take_cases(&mut self) -> Vec<Case> {
        let mut cases: Vec<_> = std::mem::take(&mut self.cases).into_values().collect();
        cases.sort_by_key(|case| (INVARIANTS[case.invariant].level != Level::Must, case.seed));
        cases
    }

    /// The report, which tells the story of the first of `cases`.
    pub fn into_report(mut self, campaign: &Campaign, cases: Vec<Case>) -> Report {
        if campaign.fleet.has_guests() {
            self.left_out.insert(
                "all but one seed, 4 agents a hub and a short run: pass --control or --disposable"
                    .to_owned(),
            );
        }
        for case in cases.iter().filter(|case| case.needs_a_restart) {
            let seeds = self.violations.remove(&case.invariant).unwrap_or_default();
            self.violations.entry(DURABILITY).or_default().extend(seeds);
        }
        let check = |(index, invariant)| {
            self.check(index, invariant, cases.iter().find(|case| case.filed_under() == index))
        };
        let checks: Vec<_> = INVARIANTS.iter().enumerate().map(check).collect();
        let story = cases.into_iter().next().and_then(|case| case.exhibit);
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
        let live = campaign.fleet.live.first().map(|hub| &hub.target);
        let kind = live.map_or(TargetKind::Embedded, |target| target.kind);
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
            seed: self.first_seed,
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
                scenarios: self.scenarios,
                faults: self.faults,
                left_out: self.left_out.into_iter().collect(),
                exhibit: story.unwrap_or(self.exhibit),
            }),
        }
    }

    fn summary(&self, index: usize, invariant: &Invariant) -> hubcheck_reports::Invariant {
        let violations = self.violations.get(&index).map_or(0, |seeds| seeds.len() as u64);
        hubcheck_reports::Invariant {
            name: invariant.name.to_owned(),
            rules: invariant.rules.iter().map(ToString::to_string).collect(),
            judgments: self.judgments.get(&index).copied().unwrap_or_default() + violations,
            violations,
        }
    }

    fn check(&self, index: usize, invariant: &Invariant, case: Option<&Case>) -> CheckResult {
        let summary = self.summary(index, invariant);
        let finding = case.map(|case| {
            let broken = &INVARIANTS[case.invariant];
            Finding {
                rule: if case.needs_a_restart { broken.restart_rule } else { broken.rules[0] }
                    .into(),
                level: invariant.level,
                promise: invariant.promise,
                source: format!("the invariant {}", broken.name),
                place: None,
                link: None,
                statement: broken.statement.to_owned(),
                expected: match case.needs_a_restart {
                    true => "that it holds across a restart".to_owned(),
                    false => "that it holds in every seed".to_owned(),
                },
                actual: format!("seed {}: {}", case.seed, case.text),
                exchange: case.exchange(),
            }
        });
        let outcome = match (&finding, invariant.level) {
            (Some(_), Level::Must) => Outcome::Failed,
            (Some(_), Level::Should) => Outcome::Warned,
            (None, _) if summary.judgments == 0 => Outcome::Skipped,
            (None, _) => Outcome::Passed,
        };
        let unchecked = "unchecked: the run did not get there, or the target does not show it";
        let id = check_id(invariant);
        CheckResult {
            message: (outcome == Outcome::Skipped).then(|| unchecked.to_owned()),
            hub_log: case.and_then(|case| case.hub_log.clone()),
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

impl Case {
    /// The invariant whose check reports it.
    pub fn filed_under(&self) -> usize {
        if self.needs_a_restart { DURABILITY } else { self.invariant }
    }

    pub fn check_id(&self) -> String {
        check_id(&INVARIANTS[self.filed_under()])
    }
}

fn check_id(invariant: &Invariant) -> String {
    format!("sim/{}", invariant.name)
}

fn add_up<K: Ord>(sums: &mut BTreeMap<K, u64>, counts: impl IntoIterator<Item = (K, u64)>) {
    counts.into_iter().for_each(|(key, count)| *sums.entry(key).or_default() += count);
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
