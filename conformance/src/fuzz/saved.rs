//! A finding as a file, and as a check that tries it again.

use hubcheck_client::Request;
use hubcheck_reports::Body;
use hubcheck_wire::registry::Route;
use serde::{Deserialize, Serialize};

use super::case::Case;
use super::probe::{Outcome, Probe};
use crate::{Check, Step, Stop, Trial};

/// A shrunk finding. It holds a recipe, which needs no key and no agent of the run that found it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SavedCase {
    format: String,
    #[serde(with = "route_id")]
    route: Route,
    case: Case,
    /// For the reader; a replay makes no use of it.
    seen: Seen,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Seen {
    rule: String,
    actual: String,
    body: Body,
}

impl SavedCase {
    /// The `format` of the file.
    pub const FORMAT: &str = "hubcheck-fuzz-case/1";

    /// The rule that was broken.
    pub fn rule(&self) -> &str {
        &self.seen.rule
    }

    /// A file name that tells its route and cause.
    pub fn file_name(&self) -> String {
        let (route, Seen { rule, actual, .. }) = (self.route.id(), &self.seen);
        let status: String = actual.chars().take_while(char::is_ascii_digit).collect();
        let words = format!("{route} {} {rule} {status}", self.case.mutation).to_lowercase();
        let words = words.split(|it: char| !it.is_ascii_alphanumeric());
        words.filter(|it| !it.is_empty()).collect::<Vec<_>>().join("-") + ".json"
    }

    /// A check that makes the case anew from a valid request, signs it and judges the answer.
    pub fn check(&self) -> Check {
        let (route, case) = (self.route, self.case.clone());
        let rules = self.case.demands.iter().map(|demand| &*demand.rule.id);
        let check = Check::new(super::check_id(route), move |t| replay(t, route, case.clone()));
        super::declare(check.proves_each(rules), route)
    }

    pub(super) fn new(route: Route, case: &Case, rule: &str, actual: &str, sent: &Request) -> Self {
        let (rule, actual) = (rule.to_owned(), actual.to_owned());
        Self {
            format: Self::FORMAT.to_owned(),
            route,
            case: case.clone(),
            seen: Seen { rule, actual, body: Body::capture(&sent.body) },
        }
    }
}

async fn replay(t: Trial, route: Route, case: Case) -> Step {
    let mut probe = Probe::of(&t, route, 0).await?;
    let ending = match probe.attempt(&case, true).await? {
        Outcome::Held => probe.twin().await,
        Outcome::Broken(breach) => probe.report(&case, &breach),
        Outcome::Unjudged => Err(Stop::blocked(
            "the saved case does not apply to the route's request, or did not reach the hub",
        )),
    };
    ending.and(probe.valid_call.tidy().await)
}

mod route_id {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    use super::Route;

    pub fn serialize<S: Serializer>(route: &Route, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(route.id())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Route, D::Error> {
        let id = String::deserialize(deserializer)?;
        let route = crate::fuzz::routes().find(|route| route.id() == id);
        route.ok_or_else(|| Error::custom(format!("{id:?} is not a route that is fuzzed")))
    }
}
