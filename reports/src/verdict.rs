//! The judgment on a whole run.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{CheckResult, Outcome};

/// The judgment on a hub.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// Checks ran, and none of them failed or was blocked, known failures aside.
    Conforms,
    /// The hub broke a rule that binds it.
    Fails,
    /// The run cannot tell.
    Inconclusive,
}

/// Something that stopped a run: a cause found before the checks, or an interruption.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Problem {
    /// `Fails` if it is the hub's fault, such as another wire version; else `Inconclusive`.
    pub verdict: Verdict,
    /// What happened, and what to do.
    pub message: String,
    /// What a hub of an older wire has to change, one sentence each.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<String>,
}

impl Verdict {
    /// Judges a run. A failure outranks any doubt, and a run in which nothing ran proves nothing.
    pub fn of(checks: &[CheckResult], problem: Option<&Problem>, strict: bool) -> Self {
        let any = |outcome| checks.iter().any(|check| check.outcome == outcome);
        let hub_at_fault = problem.is_some_and(|problem| problem.verdict == Self::Fails);
        let nothing_ran = !checks.iter().any(|check| check.outcome.ran());
        let lacks_a_route = checks.iter().any(|check| check.waits() && check.leaves_doubt());
        if hub_at_fault || lacks_a_route || any(Outcome::Failed) || (strict && any(Outcome::Warned))
        {
            Self::Fails
        } else if problem.is_some() || checks.iter().any(CheckResult::leaves_doubt) || nothing_ran {
            Self::Inconclusive
        } else {
            Self::Conforms
        }
    }

    /// The exit status of the command. Status 2 is kept for wrong usage.
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Conforms => 0,
            Self::Fails => 1,
            Self::Inconclusive => 3,
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
