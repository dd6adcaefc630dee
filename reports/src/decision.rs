//! The gate's result, as it is stored and printed.

use std::fmt::{self, Display, Formatter};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::terminal::escaped;
use crate::{Refusal, Verdict};

/// The gate's answer, with each condition that led to it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Decision {
    verdict: Verdict,
    /// What the release demands.
    pub conditions: Vec<Condition>,
}

/// One thing that a release demands.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Condition {
    /// `conforms` if it is met.
    pub verdict: Verdict,
    /// What was demanded, and what was found.
    pub summary: String,
    /// The checks that it concerns, and advice.
    pub details: Vec<String>,
}

impl Decision {
    pub(crate) fn new(conditions: Vec<Condition>) -> Self {
        Self { verdict: gravest(conditions.iter().map(|it| it.verdict)), conditions }
    }

    /// `Conforms` if every condition is met. A failure outranks any doubt.
    pub fn verdict(&self) -> Verdict {
        self.verdict
    }

    /// The verdict as it is said of a gate.
    pub(crate) fn word(&self) -> &'static str {
        match self.verdict {
            Verdict::Conforms => "passed",
            Verdict::Fails => "failed",
            Verdict::Inconclusive => "inconclusive",
        }
    }
}

impl From<&Refusal> for Decision {
    fn from(refusal: &Refusal) -> Self {
        Self::new(vec![Condition::new(false, format!("refused: {refusal}"), Vec::new())])
    }
}

impl Display for Decision {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for condition in &self.conditions {
            writeln!(f, "{:<5} {}", condition.mark(), escaped(&condition.summary))?;
            for detail in &condition.details {
                writeln!(f, "        {}", escaped(detail))?;
            }
        }
        writeln!(f, "Gate: {}", self.word())
    }
}

impl Condition {
    pub(crate) fn new(met: bool, summary: String, details: Vec<String>) -> Self {
        let verdict = if met { Verdict::Conforms } else { Verdict::Fails };
        Self { verdict, summary, details }
    }

    pub(crate) fn mark(&self) -> &'static str {
        if self.verdict == Verdict::Conforms { "met" } else { "UNMET" }
    }
}

pub(crate) fn gravest(verdicts: impl Iterator<Item = Verdict>) -> Verdict {
    let doubts = verdicts.filter(|&verdict| verdict != Verdict::Conforms);
    let gravest = doubts.min_by_key(|&verdict| verdict != Verdict::Fails);
    gravest.unwrap_or(Verdict::Conforms)
}
