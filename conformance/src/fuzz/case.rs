//! One changed request, with the verdict that follows from how it was made.

use hubcheck_client::Reply;
use hubcheck_wire::registry::Reason;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

use super::edit::{Draft, Edit};
use crate::{Answer, Rule};

/// A recipe, which applies to any valid request of its route.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Case {
    /// The name of its mutation.
    pub mutation: String,
    /// Legal rewrites, which leave the verdict alone.
    pub noise: Vec<Edit>,
    pub edits: Vec<Edit>,
    /// The first of these that an answer breaks is the finding.
    #[serde(deserialize_with = "some_demands")]
    pub demands: Vec<Demand>,
}

/// The answers that one rule allows.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "WrittenDemand", into = "WrittenDemand")]
pub(super) struct Demand {
    pub rule: &'static Rule,
    pub allowed: Vec<Answer>,
}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenDemand {
    rule: String,
    /// Each is [`ACCEPTED`], [`REFUSED`] or a reason code.
    allowed: Vec<String>,
}

const ACCEPTED: &str = "accepted";
const REFUSED: &str = "refused";

impl Case {
    /// Whether the hub has to accept it.
    pub fn is_legal(&self) -> bool {
        let mut allowed = self.demands.iter().flat_map(|demand| &demand.allowed);
        allowed.any(|answer| matches!(answer, Answer::Ok))
    }

    /// `None` if an edit does not apply.
    pub fn apply(&self, mut draft: Draft) -> Option<Draft> {
        let mut edits = self.noise.iter().chain(&self.edits);
        edits.try_for_each(|edit| draft.apply(edit)).map(|()| draft)
    }
}

impl Demand {
    pub fn is_met_by(&self, reply: &Reply) -> bool {
        self.allowed.iter().any(|answer| answer.fits(reply))
    }

    /// The allowed answers, in words.
    pub fn expected(&self) -> String {
        let answers: Vec<_> = self.allowed.iter().map(Answer::to_string).collect();
        answers.join(" or ")
    }
}

impl PartialEq for Demand {
    fn eq(&self, other: &Self) -> bool {
        WrittenDemand::from(self.clone()) == other.clone().into()
    }
}

impl From<Demand> for WrittenDemand {
    fn from(demand: Demand) -> Self {
        let word = |answer| match answer {
            Answer::Ok => ACCEPTED,
            Answer::Refusal(reason) => reason.code(),
            _ => REFUSED,
        };
        Self {
            rule: demand.rule.id.clone(),
            allowed: demand.allowed.into_iter().map(word).map(String::from).collect(),
        }
    }
}

impl TryFrom<WrittenDemand> for Demand {
    type Error = String;

    fn try_from(WrittenDemand { rule, allowed }: WrittenDemand) -> Result<Self, String> {
        let answer = |word: &String| match word.as_str() {
            ACCEPTED => Ok(Answer::Ok),
            REFUSED => Ok(Answer::AnyRefusal),
            code => (Reason::from_code(code).map(Answer::Refusal))
                .ok_or_else(|| format!("{code:?} is not {ACCEPTED}, {REFUSED} or a reason code")),
        };
        if allowed.is_empty() {
            return Err(format!("no answer is allowed under {rule:?}"));
        }
        Ok(Self {
            rule: Rule::find(&rule).ok_or_else(|| format!("there is no rule {rule:?}"))?,
            allowed: allowed.iter().map(answer).collect::<Result<_, _>>()?,
        })
    }
}

/// A case that demanded nothing would pass on any hub.
fn some_demands<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Demand>, D::Error> {
    let demands = Some(Vec::deserialize(deserializer)?).filter(|it| !it.is_empty());
    demands.ok_or_else(|| Error::custom("the case demands nothing"))
}
