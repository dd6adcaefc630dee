//! The separate faults behind a run's findings.
//!
//! Causes are derived from the checks whenever a report is shown or saved, so a merged report and
//! one of an earlier release have them too.

mod deed;
mod grouping;
mod suspect;
mod symptom;
mod title;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use schemars::JsonSchema;
use serde::Serialize;

use self::deed::Deed;
use self::grouping::{FindingGroup, Group};
use self::symptom::{Keys, Symptom, slug, wording};
use crate::digest::TROUBLES;
use crate::{CheckResult, Excerpt, Exchange, Finding, Outcome, Promise, Report};

/// How a cell calls its first step. A fault that shows there needs no disturbance.
const UNDISTURBED: &str = "sent once";

/// One fault of a hub, with all that follows from it.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Cause<'a> {
    /// Names what the hub did, and is the same in every run that meets it.
    pub id: String,
    /// What the hub did, and where. Code stands between backticks.
    pub title: String,
    /// For absent routes, what to build next.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_step: Option<String>,
    /// The gravest outcome that it leads to.
    pub outcome: Outcome,
    /// The promises that it breaks.
    pub promises: BTreeSet<Promise>,
    /// The routes on which it shows.
    pub routes: BTreeSet<&'a str>,
    /// The rules that it breaks.
    pub rules: BTreeSet<&'a str>,
    /// The ids of the checks that it affects.
    pub checks: BTreeSet<&'a str>,
    /// What follows from it, the most frequent first.
    pub consequences: Vec<Consequence<'a>>,
    /// Where it shows most plainly.
    pub evidence: Evidence<'a>,
}

/// Something that follows from a cause.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Consequence<'a> {
    /// What the hub did.
    pub title: String,
    /// How many checks saw it.
    pub checks: usize,
    /// Where one of them did.
    pub evidence: Evidence<'a>,
}

/// One occurrence of a cause.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Evidence<'a> {
    /// The id of the check.
    #[serde(serialize_with = "serialize_id")]
    #[schemars(with = "String")]
    pub check: &'a CheckResult,
    /// The finding; null if the check was blocked.
    pub finding: Option<&'a Finding>,
    /// The finding's exchange, or the one that blocked the check.
    #[serde(skip)]
    pub exchange: Option<&'a Exchange>,
    /// The part of the response that is in question.
    #[serde(skip)]
    pub spot: Option<Spot>,
}

/// A part of a response.
#[derive(Debug)]
pub enum Spot {
    /// The status.
    Status,
    /// A header, which may be absent.
    Header(String),
    /// A member of the body, which may be absent.
    Member(Excerpt),
}

impl Report {
    /// One entry for each separate fault: by outcome, then by whether it breaks a promise, then by
    /// how many checks it affects.
    pub fn causes(&self) -> Vec<Cause<'_>> {
        let symptoms = self.checks.iter().flat_map(|check| Symptom::all_of(check, self));
        let symptoms: Vec<_> = symptoms.collect();
        if symptoms.is_empty() {
            return Vec::new();
        }
        let faults = grouping::faults(&symptoms, &suspect::Usage::of(self));
        let mut causes: Vec<_> =
            faults.iter().filter_map(|it| Cause::of(it, &symptoms, self)).collect();
        causes.sort_by_cached_key(|it| {
            (gravity(it.outcome), it.promises.is_empty(), Reverse(it.checks.len()), it.id.clone())
        });
        let mut uses = HashMap::<_, usize>::new();
        for cause in &mut causes {
            let used = uses.entry(cause.id.clone()).or_default();
            *used += 1;
            if *used > 1 {
                cause.id += &format!("_{used}");
            }
        }
        causes
    }
}

impl<'a> Cause<'a> {
    fn of(fault: &FindingGroup, symptoms: &[Symptom<'a>], report: &'a Report) -> Option<Self> {
        let members = |group: &Group| group.iter().map(|&it| &symptoms[it]).collect::<Vec<_>>();
        let all: Vec<_> = fault.symptoms().map(|it| &symptoms[it]).collect();
        let lead = members(&fault.lead);
        let model = model(&lead)?;
        let outcome = all.iter().map(|it| it.weight).min_by_key(|&it| gravity(it))?;
        // What is excused is no evidence for what is not.
        let unexcused = all.iter().find(|it| it.weight == outcome);
        let shown =
            unexcused.filter(|_| model.weight == Outcome::KnownFailure && outcome != model.weight);
        let findings = || all.iter().filter_map(|it| it.finding);
        let routes = lead.iter().map(|it| it.route).filter(|it| !it.is_empty());
        let absent = report.absent.as_ref().filter(|_| model.deed == Deed::Absence);
        let routes: BTreeSet<_> = match absent {
            Some(absent) => absent.routes.iter().map(String::as_str).collect(),
            None => routes.collect(),
        };
        Some(Self {
            id: id(model, fault.suspect, routes.len()),
            title: absent.map_or_else(|| title::of(model, &lead, fault.suspect), |it| it.title()),
            next_step: absent.map(|it| it.next_step()),
            outcome,
            promises: findings().filter_map(|it| it.promise).collect(),
            routes,
            rules: findings().map(|it| &*it.rule).collect(),
            checks: all.iter().map(|it| &*it.check.id).collect(),
            consequences: consequences(fault.sequels.iter().map(members)),
            evidence: Evidence::of(shown.unwrap_or(&model)),
        })
    }
}

impl<'a> Evidence<'a> {
    fn of(symptom: &Symptom<'a>) -> Self {
        let Symptom { check, finding, exchange, .. } = *symptom;
        let spot = match (&symptom.deed, &symptom.excerpt) {
            (Deed::Answer { .. }, None) => Some(Spot::Status),
            (Deed::Header { name, .. }, _) => Some(Spot::Header(name.clone())),
            (_, excerpt) => excerpt.as_deref().cloned().map(Spot::Member),
        };
        Self { check, finding, exchange, spot }
    }

    /// The check's story, unless the finding is one that any exchange could have drawn.
    pub(crate) fn story(&self) -> &'a [String] {
        let is_its_own = |it: &Finding| it.promise.is_some() || self.check.rules.contains(&it.rule);
        if self.finding.is_some_and(is_its_own) { &self.check.story } else { &[] }
    }
}

impl Spot {
    pub(crate) fn header(&self) -> Option<&str> {
        if let Self::Header(name) = self { Some(name) } else { None }
    }

    pub(crate) fn member(&self) -> Option<&Excerpt> {
        if let Self::Member(excerpt) = self { Some(excerpt) } else { None }
    }
}

/// Leaves out the route wherever other routes could have the same fault.
fn id(model: &Symptom, suspect: Option<&str>, routes: usize) -> String {
    let Keys { sure, if_widespread } = model.keys();
    match (suspect, &sure[..], if_widespread) {
        (Some(route), ..) => slug(&format!("after {route}")),
        (None, [_], Some(key)) if routes > 1 => key,
        (None, [key, ..], _) => key.clone(),
        (None, [], _) => slug(&format!("against {}", model.rule_stem().unwrap_or(model.route))),
    }
}

/// The symptom that stands for a group: of its most telling and frequent deed, the gravest, in the
/// simplest check.
fn model<'s, 'a>(group: &[&'s Symptom<'a>]) -> Option<&'s Symptom<'a>> {
    let mut counts = BTreeMap::<_, usize>::new();
    group.iter().for_each(|it| *counts.entry(&it.deed).or_default() += 1);
    group.iter().copied().min_by_key(|it| {
        let is_vague = matches!(it.deed, Deed::Value { .. } | Deed::Answer { due: None, .. });
        let keeps_promises = it.finding.is_none_or(|it| it.promise.is_none());
        let deed = (is_vague, Reverse(counts[&it.deed]), &it.deed);
        let gravity = (it.finding.is_none(), gravity(it.weight), keeps_promises);
        (deed, gravity, it.disturbance() != Some(UNDISTURBED), it.check.reached.len(), &it.check.id)
    })
}

fn consequences<'s, 'a: 's>(
    groups: impl Iterator<Item = Vec<&'s Symptom<'a>>>,
) -> Vec<Consequence<'a>> {
    // Effects have no key, and are alike if their stories looked at the same thing.
    let mut alike = BTreeMap::<_, Vec<_>>::new();
    for symptom in groups.flatten() {
        let key = symptom.keys().sure.pop().unwrap_or_else(|| wording(symptom.topic()));
        alike.entry(key).or_default().push(symptom);
    }
    let consequence = |group: Vec<_>| {
        let model = model(&group)?;
        let checks = BTreeSet::from_iter(group.iter().map(|it| &it.check.id)).len();
        let title = title::of(model, &group, None);
        Some(Consequence { title, checks, evidence: Evidence::of(model) })
    };
    let mut consequences: Vec<_> = alike.into_values().filter_map(consequence).collect();
    consequences.sort_by_key(|it| Reverse(it.checks));
    consequences
}

/// The gravest is 0.
fn gravity(outcome: Outcome) -> Option<usize> {
    TROUBLES.iter().position(|&it| it == outcome)
}

fn serialize_id<S: serde::Serializer>(check: &&CheckResult, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_str(&check.id)
}
