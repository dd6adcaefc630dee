//! What would let a run judge more: routes to build, and options to pass.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{CheckResult, Outcome, counted};

/// The routes that a hub lacks and that `--without` does not leave out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct AbsentRoutes {
    /// Each as in `POST /relay/poll`, in the order in which to build them.
    pub routes: Vec<String>,
    /// The part of the API to build next.
    pub next: NextPart,
}

/// The first part in the build order that has an absent route.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct NextPart {
    /// Its name, which `hubcheck explain` and `--without` take.
    pub name: String,
    /// Its absent routes.
    pub routes: Vec<String>,
    /// How many of the waiting checks need no other absent route, if that was counted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub opens: Option<usize>,
}

/// A way to run checks that were skipped.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Advice {
    /// The command to copy.
    pub command: String,
    /// How many of the skipped checks it runs.
    pub opens: usize,
    /// What it takes or does to the hub, in one sentence.
    pub note: String,
}

impl AbsentRoutes {
    /// As in ``The hub lacks `GET /graph` `` or `The hub lacks 31 routes`.
    pub fn title(&self) -> String {
        match &self.routes[..] {
            [route] => format!("The hub lacks `{route}`"),
            routes => format!("The hub lacks {} routes", routes.len()),
        }
    }

    /// What to build next, what that opens, and where to read about it.
    pub fn next_step(&self) -> String {
        let NextPart { name, routes, opens } = &self.next;
        let opens = opens.map(|count| format!(", which opens {}", counted(count, "check")));
        format!(
            "Build `{}` next{}; see `hubcheck explain {name}`.",
            routes.join("`, `"),
            opens.unwrap_or_default()
        )
    }

    /// Adds what another shard of the run counted.
    pub(crate) fn join(mut self, other: Self) -> Self {
        let same_part = self.next.name == other.next.name;
        let counts = self.next.opens.zip(other.next.opens).filter(|_| same_part);
        self.next.opens = counts.map(|(one, other)| one.saturating_add(other));
        self
    }
}

impl CheckResult {
    /// Whether it is blocked by a route that the hub lacks.
    pub fn waits(&self) -> bool {
        self.outcome == Outcome::Blocked && !self.waits_for.is_empty()
    }
}
