//! The record of one trial, and the outcome that follows from it.

use std::collections::{BTreeMap, BTreeSet};

use hubcheck_client::{Observer, PeerHub, Reply, Request, TransportError};
use hubcheck_reports::{CheckResult, Exchange, Finding, Level, Outcome, Reached, WrongAnswer};
use hubcheck_wire::kel::Kel;
use hubcheck_wire::registry::{Bucket, Reason, Route};
use parking_lot::{Mutex, RwLock};
use tokio::sync::Notify;

use super::evidence::{Evidence, remarks, transcript, unanswered};
use super::judge::Aspect;
use super::losses::{Loss, Losses};
use super::stop::wrong_answer;
use super::{Step, Stop};
use crate::coverage::{Reachable, Tally};
use crate::{Check, Options, Rule, universal};

/// Findings kept for one rule, route and status in one check.
const FINDINGS_PER_RULE: usize = 3;

/// Watches a trial's exchanges and collects its findings.
pub(crate) struct Journal {
    hub_kel: RwLock<Option<Kel>>,
    pub options: Options,
    entries: Mutex<Entries>,
    /// Told when the story needs a route that the hub lacks.
    pub held_back: Notify,
}

/// A finished check.
pub(crate) struct Conclusion {
    pub result: CheckResult,
    pub tally: Tally,
}

#[derive(Default)]
struct Entries {
    findings: Vec<Finding>,
    /// The route of each finding.
    routes: Vec<Option<Route>>,
    tally: Tally,
    cited: BTreeSet<&'static str>,
    /// If so, a later step that fails may only follow from that.
    has_broken_a_cited_rule: bool,
    /// The operator was asked to fail a request.
    expects_internal: bool,
    reached: BTreeSet<(Route, Option<Reason>)>,
    wrong_answers: BTreeSet<WrongAnswer>,
    spent: BTreeMap<Bucket, u64>,
    /// The routes that the story needed, and that are absent or left out.
    lacking: BTreeSet<Route>,
    latest: Option<Reply>,
    losses: Losses,
}

impl Journal {
    pub fn new(hub_kel: Option<Kel>, options: &Options) -> Self {
        Self {
            hub_kel: RwLock::new(hub_kel),
            options: options.clone(),
            entries: Mutex::default(),
            held_back: Notify::new(),
        }
    }

    /// From now on, what the hub signs is held to this history.
    pub fn follow_hub(&self, kel: Kel) {
        *self.hub_kel.write() = Some(kel);
    }

    pub fn note(&self, subject: Reachable, held: bool) {
        self.entries.lock().tally.note(subject, held);
    }

    /// The story has made an assertion under `rule`.
    pub fn cite(&self, rule: &'static Rule, aspect: Aspect, held: bool) {
        let mut entries = self.entries.lock();
        entries.cited.insert(&rule.id);
        entries.has_broken_a_cited_rule |= !held;
        entries.note_rule(rule, aspect, held);
    }

    /// From now on a 500 is the story's own doing.
    pub fn expect_internal(&self) {
        self.entries.lock().expects_internal = true;
    }

    /// Records a finding about `evidence`, or else about the latest exchange.
    pub fn violation(
        &self,
        rule: &Rule,
        aspect: Aspect,
        expected: String,
        actual: String,
        evidence: Option<&Reply>,
    ) {
        let mut entries = self.entries.lock();
        let evidence = evidence.or(entries.latest.as_ref()).cloned();
        let route =
            evidence.as_ref().and_then(|reply| self.options.contract.route_of(reply.request()));
        if let (Some((route, _)), Level::Must) = (route, aspect.level_in(rule)) {
            if !evidence.as_ref().is_some_and(universal::is_unrouted) {
                entries.tally.note(route, false);
            }
            entries.wrong_answers.extend(evidence.as_ref().and_then(wrong_answer));
        }
        let reason = evidence.as_ref().and_then(|reply| self.options.contract.reason_of(reply));
        if let (Some((reason, _)), Level::Must) = (reason, aspect.level_in(rule)) {
            entries.tally.note(reason, false);
        }
        entries.record(rule, aspect, &expected, &actual, evidence.as_ref().map(Evidence::Reply));
    }

    /// Judges the requests that the hub has sent to a played peer.
    pub fn observe_calls(&self, peer: &PeerHub) {
        let calls = peer.received();
        let rulings = universal::outbound::judge(&calls, peer.aid(), self.hub_kel.read().as_ref());
        let mut entries = self.entries.lock();
        for (call, ruling) in rulings {
            let rule = Rule::find(ruling.rule).expect("a test finds every universal rule");
            entries.note_rule(rule, Aspect::Effect, ruling.fault.is_none());
            if let Some((expected, actual)) = ruling.fault {
                let evidence = Some(Evidence::Request(call));
                entries.record(rule, Aspect::Effect, &expected, &actual, evidence);
            }
        }
    }

    /// Records a finding about a request that got no answer.
    pub fn silence(&self, rule: &'static Rule, expected: &str, actual: &str, request: &Request) {
        self.cite(rule, Aspect::Effect, false);
        let evidence = Some(Evidence::Request(request));
        self.entries.lock().record(rule, Aspect::Effect, expected, actual, evidence);
    }

    /// The latest request that was given up on.
    pub fn loss(&self) -> Option<Loss> {
        self.entries.lock().losses.latest.clone()
    }

    /// From here on, a finding may be the doing of an exchange whose outcome is unknown.
    pub fn note_loss(&self) {
        let mut entries = self.entries.lock();
        let findings = entries.findings.len();
        entries.losses.sure_findings.get_or_insert(findings);
    }

    /// Whether the story has tried to send or to acknowledge, and so may have left mail behind.
    pub fn has_touched_mail(&self) -> bool {
        let entries = self.entries.lock();
        [Route::RelaySend, Route::RelayAck].iter().any(|&route| entries.losses.has_sent_to(route))
    }

    /// Whether the story has needed a route that the hub lacks, so that nothing it finds counts.
    pub fn is_held_back(&self) -> bool {
        !self.entries.lock().lacking.is_empty()
    }

    pub fn has_lost_any(&self) -> bool {
        self.entries.lock().losses.sure_findings.is_some()
    }

    pub fn has_findings_after_a_loss(&self) -> bool {
        let entries = self.entries.lock();
        entries.losses.sure_findings.is_some_and(|sure| sure < entries.findings.len())
    }

    pub fn has_failed(&self) -> bool {
        self.entries.lock().findings.iter().any(|finding| finding.level == Level::Must)
    }

    pub fn has_failed_before_any_loss(&self) -> bool {
        let entries = self.entries.lock();
        let mut sure =
            entries.findings.iter().take(entries.losses.sure_findings.unwrap_or(usize::MAX));
        sure.any(|finding| finding.level == Level::Must)
    }

    /// Takes back a token that the runner spent on the story's behalf.
    pub fn excuse(&self, bucket: Bucket) {
        self.entries
            .lock()
            .spent
            .entry(bucket)
            .and_modify(|spent| *spent = spent.saturating_sub(1));
    }

    /// Turns everything recorded so far into the check's result, and starts afresh.
    pub fn conclude(&self, check: &Check, ending: Step) -> Conclusion {
        let mut entries = std::mem::take(&mut *self.entries.lock());
        if let Some(result) = self.options.held_back(check, &entries.lacking) {
            return Conclusion { result, tally: Tally::default() };
        }
        let ending = ending.and_then(|()| entries.confirm(check, self.options.audit));
        let outcome = entries.outcome(&ending);
        let unjudged = entries.unjudged(check, outcome, &ending);
        if !matches!(outcome, Outcome::Passed | Outcome::Warned) || ending.is_err() {
            entries.tally.forget_passes();
        }
        if let (Outcome::Blocked, Err(Stop::Prerequisite(_, reply))) = (outcome, &ending) {
            entries.wrong_answers.extend(wrong_answer(reply));
        }
        let stop = ending.as_ref().err().filter(|_| outcome == Outcome::Blocked);
        let blocked_at = stop.and_then(|stop| entries.exchange_at(stop));
        let reached = entries.reached.iter().map(|(route, reason)| Reached {
            route: route.to_string(),
            answer: reason.map_or("ok", |reason| reason.code()).to_owned(),
        });
        let result = CheckResult {
            findings: entries.findings,
            unjudged,
            blocked_at,
            reached: reached.collect(),
            wrong_answers: entries.wrong_answers.into_iter().collect(),
            ..check.result(outcome, ending.err().and_then(Stop::into_message))
        };
        Conclusion { result, tally: entries.tally }
    }
}

impl Observer for Journal {
    fn observe(&self, reply: &Reply) {
        self.entries.lock().latest = Some(reply.clone());
        if universal::is_from_proxy(reply) {
            return;
        }
        let rulings = universal::judge(reply, self.hub_kel.read().as_ref(), &self.options.contract);
        for ruling in rulings {
            let rule = Rule::find(ruling.rule).expect("a test finds every universal rule");
            if ruling.rule == universal::NO_SERVER_ERROR && self.entries.lock().expects_internal {
                continue;
            }
            self.entries.lock().note_rule(rule, Aspect::Effect, ruling.fault.is_none());
            if let Some((expected, actual)) = ruling.fault {
                self.violation(rule, Aspect::Effect, expected, actual, Some(reply));
            }
        }
        self.entries.lock().count(reply, &self.options);
    }

    fn number(&self, request: &Request) -> u32 {
        let mut entries = self.entries.lock();
        entries.lacking.extend(self.options.lacks_for(request));
        if !entries.lacking.is_empty() {
            self.held_back.notify_one();
        }
        entries.losses.number(request)
    }

    fn miss(&self, request: &Request, cause: &TransportError, given_up: Option<u32>) {
        if !cause.is_loss() {
            return;
        }
        self.note_loss();
        if let Some(number) = given_up {
            let (place, cause) = ((request.route(), number), cause.clone());
            self.entries.lock().losses.latest =
                Some(Loss { request: request.clone(), cause, place });
        }
    }
}

impl Entries {
    fn note_rule(&mut self, rule: &'static Rule, aspect: Aspect, held: bool) {
        self.tally.note(Reachable::Rule(&rule.id), held);
        if aspect.promise_in(rule).is_some() {
            self.tally.note(Reachable::Effect(&rule.id), held);
        }
    }

    fn record(
        &mut self,
        rule: &Rule,
        aspect: Aspect,
        expected: &str,
        actual: &str,
        evidence: Option<Evidence>,
    ) {
        let exchange = || evidence.map(|it| it.exchange(expected, actual));
        let (expected, actual) = remarks(expected, actual);
        let promise = aspect.promise_in(rule);
        // A run of one wrong status must not crowd out another, which a known failure would hide.
        let status = |actual: &str| actual.get(..3).and_then(|it| it.parse::<u16>().ok());
        let route = evidence.and_then(Evidence::route);
        let alike = |it: &&Finding| {
            it.rule == rule.id && it.promise == promise && status(&it.actual) == status(&actual)
        };
        let on_route = self.findings.iter().zip(&self.routes).filter(|(_, it)| **it == route);
        let earlier: Vec<_> = on_route.map(|(finding, _)| finding).filter(alike).collect();
        let repeated = earlier.iter().any(|it| it.expected == expected && it.actual == actual);
        if !repeated && earlier.len() < FINDINGS_PER_RULE {
            self.routes.push(route);
            self.findings.push(Finding {
                rule: rule.id.clone(),
                level: aspect.level_in(rule),
                promise,
                source: rule.source().to_owned(),
                place: Some(rule.place().to_owned()),
                link: Some(rule.link()),
                statement: rule.text.clone(),
                expected,
                actual,
                exchange: exchange(),
            });
        }
    }

    fn exchange_at(&self, stop: &Stop) -> Option<Exchange> {
        match stop {
            Stop::Prerequisite(_, reply) => Some(transcript(reply)),
            Stop::Unanswered(_) | Stop::TimedOut(_) => {
                self.losses.latest.as_ref().map(|loss| unanswered(&loss.request))
            }
            _ => self.latest.as_ref().map(transcript),
        }
    }

    fn count(&mut self, reply: &Reply, options: &Options) {
        let contract = &options.contract;
        let reason = reply.reason().filter(|&reason| reply.is(reason));
        let coded = contract.reason_of(reply);
        if let Some((subject, _)) = coded.filter(|(_, listed)| listed.status == reply.status()) {
            self.tally.note(subject, true);
        }
        if let Some(reason) = reply.payment_reason() {
            self.tally.note(Reachable::PaymentReason(reason), true);
        }
        // The tombstone route has no other success than its 410.
        let served = reply.is_ok() || reason == Some(Reason::GatewayRemoved);
        if let Some((subject, _)) = contract.route_of(reply.request()).filter(|_| served) {
            self.tally.note(subject, true);
        }
        let Some(route) = reply.request().route() else {
            return;
        };
        let unlisted =
            universal::is_unrouted(reply) && !route.reasons().contains(&Reason::NotFound);
        if reply.is_ok() || reason.is_some() && !unlisted {
            self.reached.insert((route, reason));
        }
        if let Some(bucket) = address_bucket(route, reason) {
            *self.spent.entry(bucket).or_default() += 1;
        }
    }

    /// A story that ran to its end must have asserted something, and been what it declared.
    fn confirm(&self, check: &Check, audit: bool) -> Step {
        let fault = |what: String| Err(Stop::blocked(format!("a fault in hubcheck: it {what}")));
        let judged = |rule: &&'static str| self.tally.has(Reachable::Rule(rule));
        if !check.rules.iter().any(judged) {
            return fault("asserted none of the check's rules".to_owned());
        }
        if !audit {
            return Ok(());
        }
        if let Some(rule) = check.rules.iter().find(|rule| !judged(rule)) {
            return fault(format!("declares {rule} and did not cite it"));
        }
        if let Some(rule) = self.cited.iter().find(|rule| !check.rules.contains(rule)) {
            return fault(format!("cites {rule} and does not declare it"));
        }
        let needs = &check.needs;
        let declared = |bucket| needs.costs.get(bucket).copied().unwrap_or_default();
        let mut overspent = self.spent.iter().filter(|&(bucket, &spent)| spent > declared(bucket));
        match overspent
            .next()
            .filter(|_| !(needs.own_hub || needs.drains_address || needs.newcomers))
        {
            Some((bucket, spent)) => fault(format!("must declare .costs({bucket:?}, {spent})")),
            None => Ok(()),
        }
    }

    /// A story that stopped short may have had more to say under a rule that it has cited.
    fn unjudged(&self, check: &Check, outcome: Outcome, ending: &Step) -> Vec<String> {
        let judged =
            |rule: &'static Rule| ending.is_ok() && self.tally.has(Reachable::Rule(&rule.id));
        let musts = check.catalogued_rules().filter(|rule| rule.level() == Level::Must);
        let unjudged = musts.filter(|rule| !judged(rule)).map(|rule| rule.id.clone());
        let stands = matches!(outcome, Outcome::Passed | Outcome::Warned);
        if stands { unjudged.collect() } else { Vec::new() }
    }

    fn outcome(&self, ending: &Step) -> Outcome {
        if self.findings.iter().any(|finding| finding.level == Level::Must) {
            return Outcome::Failed;
        }
        match ending {
            Err(Stop::Prerequisite(..)) if self.has_broken_a_cited_rule => Outcome::Warned,
            Err(
                Stop::Blocked(_) | Stop::Prerequisite(..) | Stop::Unanswered(_) | Stop::TimedOut(_),
            ) => Outcome::Blocked,
            Err(Stop::Skipped(_)) => Outcome::Skipped,
            Ok(()) if self.findings.is_empty() => Outcome::Passed,
            Ok(()) | Err(Stop::Violated) => Outcome::Warned,
        }
    }
}

/// The bucket of the client address that an exchange took a token from (AUTH-07).
pub(crate) fn address_bucket(route: Route, reason: Option<Reason>) -> Option<Bucket> {
    match (route, reason) {
        (_, Some(Reason::WireTooOld | Reason::WireTooNew)) => None,
        (Route::Register, _) => Some(Bucket::Register),
        (Route::KelPush, _) => Some(Bucket::KelPush),
        (Route::DirectoryBucket, _) => Some(Bucket::Directory),
        (Route::RelayStatus, _) => Some(Bucket::Status),
        (Route::RelaySend, Some(Reason::AccessInvalid)) => Some(Bucket::RefusedCapability),
        _ => None,
    }
}
