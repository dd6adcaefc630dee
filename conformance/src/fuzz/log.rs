//! What the fuzzer has to tell beyond the report.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use hubcheck_client::Request;
use hubcheck_wire::registry::Route;
use parking_lot::Mutex;

use super::SavedCase;
use super::case::Case;

/// Counts the cases of a run and keeps its findings. Clones share one log.
#[derive(Clone, Debug, Default)]
pub struct FuzzLog(Arc<Mutex<Entries>>);

#[derive(Debug, Default)]
struct Entries {
    cases: BTreeMap<Route, u64>,
    rationed: BTreeSet<Route>,
    findings: Vec<SavedCase>,
}

impl FuzzLog {
    /// How many cases each route has been judged on.
    pub fn cases(&self) -> BTreeMap<Route, u64> {
        self.0.lock().cases.clone()
    }

    /// The routes that stopped early, to spare one of the hub's rate buckets.
    pub fn rationed(&self) -> BTreeSet<Route> {
        self.0.lock().rationed.clone()
    }

    /// The shrunk case of each cause on each route.
    pub fn findings(&self) -> Vec<SavedCase> {
        self.0.lock().findings.clone()
    }

    pub(super) fn count_case(&self, route: Route) {
        *self.0.lock().cases.entry(route).or_default() += 1;
    }

    pub(super) fn note_rationed(&self, route: Route) {
        self.0.lock().rationed.insert(route);
    }

    pub(super) fn keep(&self, route: Route, case: &Case, rule: &str, actual: &str, sent: &Request) {
        let finding = SavedCase::new(route, case, rule, actual, sent);
        self.0.lock().findings.push(finding);
    }
}
