//! The list of failures that a hub's authors know of, and what it excuses.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io;
use std::path::{Path, PathBuf};

use globset::{Glob, GlobSetBuilder};
use serde::{Deserialize, Serialize};

use crate::digest::{is_fatal, weight};
use crate::file::{read_text, replace_file};
use crate::{CheckResult, FileError, Finding, Level, Outcome, Report, Verdict};

const FORMAT: &str = "hubcheck-known-failures/1";

/// The checks that are expected to fail, each with the reason.
#[derive(Debug, Default)]
pub struct KnownFailures(BTreeMap<String, Entry>);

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
    reason: String,
}

impl KnownFailures {
    /// Loads a list. `ids` are those of every check there is, selected for this run or not.
    pub fn read(path: &Path, ids: &BTreeSet<&str>) -> Result<Self, KnownFailuresError> {
        parse(&read_text(path)?)
            .and_then(|entries| Self::resolve(&entries, ids))
            .map_err(|fault| KnownFailuresError::Faulty(path.into(), fault))
    }

    /// Saves the list, one check an entry. A reader sees the old file or the whole new one.
    pub fn write(&self, path: &Path) -> Result<(), KnownFailuresError> {
        let stored =
            Stored { format: FORMAT.to_owned(), failure: self.0.values().cloned().collect() };
        toml::to_string(&stored)
            .map_err(io::Error::other)
            .and_then(|text| replace_file(path, &text))
            .map_err(|error| FileError::Write(path.into(), error).into())
    }

    /// Excuses the listed failures and the checks that they block, marks the entries that are
    /// stale, and judges the run anew.
    pub fn apply(&self, report: &mut Report) {
        for check in report.checks.iter_mut().filter(|it| it.outcome.ran()) {
            if let Some(entry) = self.0.get(&check.id) {
                entry.apply(check, report.strict);
            }
        }
        conclude(report);
    }

    /// Lists what fails in `report`, and drops what no longer does. Reasons are kept, and so are
    /// the entries of checks that did not run.
    pub fn update(&mut self, report: &Report) {
        for check in report.checks.iter().filter(|check| check.outcome.ran()) {
            let earlier = self.0.remove(&check.id);
            let fatal = |finding: &&Finding| is_fatal(report, weight(check, finding));
            let findings: Vec<_> = check.findings.iter().filter(fatal).collect();
            let entry = match findings.first() {
                None => earlier.filter(|entry| !entry.is_stale(check)),
                Some(first) => Some(Entry {
                    check: globset::escape(&check.id),
                    rules: Some(findings.iter().map(|it| it.rule.clone()).collect()),
                    reason: earlier.map_or_else(
                        || format!("expected {}; got {}", first.expected, first.actual),
                        |entry| entry.reason,
                    ),
                }),
            };
            self.0.extend(entry.map(|entry| (check.id.clone(), entry)));
        }
    }

    fn resolve(entries: &[Entry], ids: &BTreeSet<&str>) -> Result<Self, String> {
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
            None => Ok(Self(listed)),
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

/// Excuses each check that stumbled where a known failure did, and judges the run anew.
pub(crate) fn conclude(report: &mut Report) {
    let mut causes = HashMap::new();
    for check in report.checks_with(Outcome::KnownFailure) {
        for stumble in &check.stumbles {
            let excuse = || format!("its prerequisite is the known failure {}", check.id);
            causes.entry(stumble.clone()).or_insert_with(excuse);
        }
    }
    let checks = report.checks.iter_mut();
    for check in checks.filter(|it| it.outcome == Outcome::Blocked && it.known_failure.is_none()) {
        if let Some(excuse) = check.stumbles.iter().find_map(|it| causes.get(it)) {
            check.excuse(excuse);
        }
    }
    report.verdict = Verdict::of(&report.checks, report.problem.as_ref(), report.strict);
}

impl CheckResult {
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
        let mut fatal = check.findings.iter().filter(binding).peekable();
        if self.is_stale(check) {
            check.known_failure = Some(self.reason.clone());
        } else if fatal.peek().is_some() && fatal.all(|finding| self.allows(finding)) {
            check.outcome = Outcome::KnownFailure;
            check.excuse(&self.reason);
        }
    }

    /// A check that fails for another rule may have stopped short of the listed one.
    fn is_stale(&self, check: &CheckResult) -> bool {
        matches!(check.outcome, Outcome::Passed | Outcome::Warned)
            && !check.findings.iter().any(|finding| self.allows(finding))
    }

    fn allows(&self, finding: &Finding) -> bool {
        let named = |rule: &String| rule.trim().eq_ignore_ascii_case(&finding.rule);
        self.rules.as_ref().is_none_or(|it| it.iter().any(named))
    }
}

fn parse(text: &str) -> Result<Vec<Entry>, String> {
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
    let Stored { failure, .. } = toml::from_str(text).map_err(located)?;
    match failure.iter().find(|it| it.reason.trim().is_empty()) {
        Some(entry) => Err(format!("`{}` has no reason", entry.check)),
        None => Ok(failure),
    }
}
