//! The list of failures that a hub's authors know of, and what it excuses.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io;
use std::path::{Path, PathBuf};

use globset::{Glob, GlobSetBuilder};
use serde::{Deserialize, Serialize};

use crate::answer::leading_status;
use crate::digest::{is_fatal, weight};
use crate::file::{read_text, replace_file};
use crate::{CheckResult, FileError, Finding, Level, Outcome, Promise, Report, Verdict};

const FORMAT: &str = "hubcheck-known-failures/1";
/// Begins the message of a check that is listed, and failed in another way.
pub(crate) const NOT_EXCUSED: &str = "its entry among the known failures does not name";

/// The checks that are expected to fail, each with the reason.
#[derive(Debug, Default)]
pub struct KnownFailures {
    checks: BTreeMap<String, Entry>,
    /// The routes that the hub is known to lack.
    absent: BTreeSet<String>,
}

/// Why a file of known failures cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum KnownFailuresError {
    /// It cannot be read or written.
    #[error(transparent)]
    File(#[from] FileError),
    /// Its content is wrong.
    #[error("{0} is no usable list of known failures: {1}")]
    Faulty(PathBuf, String),
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored {
    format: String,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    absent: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    failure: Vec<Entry>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    /// A glob over check ids.
    check: String,
    /// The rules that the check may break; `None` allows any.
    rules: Option<BTreeSet<String>>,
    /// The kinds of answer that the hub may give, as [`Finding::answer`] spells them.
    answers: Option<BTreeSet<String>>,
    /// The promises that it may break.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    promises: BTreeSet<Promise>,
    reason: String,
}

impl KnownFailures {
    /// Loads a list. `ids` are those of every check there is, selected for this run or not.
    pub fn read(path: &Path, ids: &BTreeSet<&str>) -> Result<Self, KnownFailuresError> {
        parse(&read_text(path)?)
            .and_then(|stored| Self::resolve(stored, ids))
            .map_err(|fault| KnownFailuresError::Faulty(path.into(), fault))
    }

    /// Saves the list, one check an entry. A reader sees the old file or the whole new one.
    pub fn write(&self, path: &Path) -> Result<(), KnownFailuresError> {
        let stored = Stored {
            format: FORMAT.to_owned(),
            absent: self.absent.clone(),
            failure: self.checks.values().cloned().collect(),
        };
        toml::to_string(&stored)
            .map_err(io::Error::other)
            .and_then(|text| replace_file(path, &text))
            .map_err(|error| FileError::Write(path.into(), error).into())
    }

    /// Excuses the listed failures and the checks that they block, marks the entries that are
    /// stale, and judges the run anew.
    pub fn apply(&self, report: &mut Report) {
        for check in report.checks.iter_mut().filter(|it| it.outcome.ran()) {
            if let Some(entry) = self.checks.get(&check.id) {
                entry.apply(check, report.strict);
            }
        }
        self.excuse_absent_routes(report);
        conclude(report);
    }

    /// Lists what fails in `report`, and drops what no longer does. Reasons are kept, and so are
    /// the entries of checks that did not run.
    pub fn update(&mut self, report: &Report) {
        self.absent.retain(|route| report.checks.iter().all(|check| !check.was_served_by(route)));
        self.absent.extend(report.absent.iter().flat_map(|absent| absent.routes.clone()));
        for check in report.checks.iter().filter(|check| check.outcome.ran()) {
            let earlier = self.checks.remove(&check.id);
            let fatal = |finding: &&Finding| is_fatal(report, weight(check, finding));
            let findings: Vec<_> = check.findings.iter().filter(fatal).collect();
            let entry = match findings.first() {
                None => earlier.filter(|entry| !entry.is_stale(check)),
                Some(first) => Some(Entry {
                    check: globset::escape(&check.id),
                    rules: Some(findings.iter().map(|it| it.rule.clone()).collect()),
                    answers: Some(findings.iter().map(|it| it.answer()).collect()),
                    promises: findings.iter().filter_map(|it| it.promise).collect(),
                    reason: earlier.map_or_else(
                        || format!("expected {}; got {}", first.expected, first.actual),
                        |entry| entry.reason,
                    ),
                }),
            };
            self.checks.extend(entry.map(|entry| (check.id.clone(), entry)));
        }
    }

    fn excuse_absent_routes(&self, report: &mut Report) {
        let is_listed = |route: &String| names(&self.absent, route);
        let is_known = |check: &CheckResult| check.waits_for.iter().all(is_listed);
        // A route that is not listed must fail the hub, also if no check gets as far as calling it.
        let hides_one = report.absent.iter().any(|absent| !absent.routes.iter().all(is_listed))
            && report.checks.iter().all(is_known);
        for check in report.checks.iter_mut().filter(|it| it.waits() && is_known(it) && !hides_one)
        {
            check.excuse("the known failures list the route as absent");
        }
        for route in &self.absent {
            let is_proof = |check: &&mut CheckResult| {
                check.outcome == Outcome::Passed
                    && check.known_failure.is_none()
                    && check.was_served_by(route)
            };
            if let Some(check) = report.checks.iter_mut().find(is_proof) {
                check.known_failure = Some(format!("`{route}` under `absent`"));
            }
        }
    }

    fn resolve(stored: Stored, ids: &BTreeSet<&str>) -> Result<Self, String> {
        let entries = &stored.failure;
        let mut globs = GlobSetBuilder::new();
        for entry in entries {
            // Unlike a case-insensitive glob, a plain id in one case is found by its hash.
            let glob = Glob::new(&entry.check.trim().to_lowercase());
            globs.add(glob.map_err(|error| error.to_string())?);
        }
        let globs = globs.build().map_err(|error| error.to_string())?;
        let mut unused: BTreeMap<_, _> = entries.iter().map(|it| &it.check).enumerate().collect();
        let mut listed = BTreeMap::new();
        for &id in ids {
            for index in globs.matches(id.to_lowercase()) {
                unused.remove(&index);
                let entry = Entry { check: globset::escape(id), ..entries[index].clone() };
                if listed.insert(id.to_owned(), entry).is_some() {
                    return Err(format!("two entries match `{id}`; keep one"));
                }
            }
        }
        match unused.first_key_value() {
            Some((_, glob)) => {
                Err(format!("`{glob}` matches no check; `hubcheck list` shows them"))
            }
            None => Ok(Self { checks: listed, absent: stored.absent }),
        }
    }
}

impl Report {
    /// The checks that are listed as known failures, and did not fail as listed.
    pub fn stale_entries(&self) -> impl Iterator<Item = &CheckResult> {
        self.checks.iter().filter(|check| {
            check.known_failure.is_some()
                && !matches!(check.outcome, Outcome::KnownFailure | Outcome::Blocked)
        })
    }
}

/// Excuses each check that met the wrong answer of a known failure, and judges the run anew.
pub(crate) fn conclude(report: &mut Report) {
    let mut causes = HashMap::new();
    for check in report.checks_with(Outcome::KnownFailure) {
        for wrong_answer in &check.wrong_answers {
            let excuse = || format!("its prerequisite is the known failure {}", check.id);
            causes.entry(wrong_answer.clone()).or_insert_with(excuse);
        }
    }
    let checks = report.checks.iter_mut();
    for check in checks.filter(|it| it.outcome == Outcome::Blocked && it.known_failure.is_none()) {
        if let Some(excuse) = check.wrong_answers.iter().find_map(|it| causes.get(it)) {
            check.excuse(excuse);
        }
    }
    report.verdict = Verdict::of(&report.checks, report.problem.as_ref(), report.strict);
}

impl CheckResult {
    fn was_served_by(&self, route: &str) -> bool {
        self.reached
            .iter()
            .any(|it| it.route.eq_ignore_ascii_case(route.trim()) && it.answer == "ok")
    }

    fn excuse(&mut self, reason: &str) {
        self.known_failure = Some(reason.to_owned());
        self.message = Some(match self.message.take() {
            Some(message) => format!("{message} (excused: {reason})"),
            None => reason.to_owned(),
        });
    }
}

impl Entry {
    fn apply(&self, check: &mut CheckResult, strict: bool) {
        let binding = |finding: &&Finding| strict || finding.level == Level::Must;
        let fatal: Vec<_> = check.findings.iter().filter(binding).collect();
        let unnamed: BTreeSet<_> = fatal.iter().flat_map(|it| self.unnamed(it)).collect();
        if self.is_stale(check) {
            check.known_failure = Some(self.reason.clone());
        } else if !unnamed.is_empty() {
            let refusal = format!("{NOT_EXCUSED} {}", Vec::from_iter(unnamed).join(", "));
            let message = [refusal].into_iter().chain(check.message.take());
            check.message = Some(message.collect::<Vec<_>>().join("; "));
        } else if !fatal.is_empty() {
            check.outcome = Outcome::KnownFailure;
            check.excuse(&self.reason);
        }
    }

    /// A check that fails for another rule may have stopped short of the listed one.
    fn is_stale(&self, check: &CheckResult) -> bool {
        matches!(check.outcome, Outcome::Passed | Outcome::Warned)
            && !check.findings.iter().any(|finding| self.unnamed(finding).is_empty())
    }

    /// What the entry would have to name to excuse `finding`.
    fn unnamed(&self, finding: &Finding) -> Vec<String> {
        let (rule, answer) = (&finding.rule, finding.answer());
        let has_rule = self.rules.as_ref().is_none_or(|rules| names(rules, rule));
        let has_answer = match &self.answers {
            Some(answers) => names(answers, &answer),
            None => !(self.tells_of_a_refusal() && leading_status(&answer).is_some_and(grants)),
        };
        let promise = finding.promise.filter(|promise| !self.promises.contains(promise));
        let unnamed = [
            (!has_rule).then(|| format!("the rule {rule}")),
            (!has_answer).then(|| format!("the answer `{answer}`")),
            promise.map(|promise| format!("the promise `{promise}`")),
        ];
        unnamed.into_iter().flatten().collect()
    }

    /// An entry of hubcheck 0.1.0 has its answer only in the reason that was generated for it.
    fn tells_of_a_refusal(&self) -> bool {
        let status = self.reason.split_once("; got ").and_then(|(_, got)| leading_status(got));
        status.is_some_and(|status| !grants(status))
    }
}

fn names(list: &BTreeSet<String>, name: &str) -> bool {
    list.iter().any(|it| it.trim().eq_ignore_ascii_case(name))
}

fn grants(status: u16) -> bool {
    (200..300).contains(&status)
}

fn parse(text: &str) -> Result<Stored, String> {
    #[derive(Deserialize)]
    struct Versioned {
        format: Option<String>,
    }

    let located = |error: toml::de::Error| {
        let before = error.span().and_then(|span| text.get(..span.start));
        let line = before.unwrap_or_default().split('\n').count();
        format!("line {line}: {}", error.message())
    };
    let Versioned { format } = toml::from_str(text).map_err(located)?;
    if format.as_deref() != Some(FORMAT) {
        return Err(format!("it must begin with format = \"{FORMAT}\""));
    }
    let stored: Stored = toml::from_str(text).map_err(located)?;
    match stored.failure.iter().find(|it| it.reason.trim().is_empty()) {
        Some(entry) => Err(format!("`{}` has no reason", entry.check)),
        None => Ok(stored),
    }
}
