//! The record of one trial, and the outcome that follows from it.

use std::collections::{BTreeMap, BTreeSet};

use hubcheck_client::{Observer, PeerHub, Reply, Request};
use hubcheck_reports::{
    Body, CheckResult, Exchange, Finding, Level, Message, Outcome, Reached, Stumble,
};
use hubcheck_wire::kel::Kel;
use hubcheck_wire::registry::{Bucket, Reason, Route};
use parking_lot::Mutex;

use super::stop::stumble;
use super::{Step, Stop};
use crate::coverage::{Subject, Tally};
use crate::{Area, Check, Options, Rule, universal};

/// Characters kept of what a finding expected or saw; a hub's values can be of any length.
const LONGEST_REMARK: usize = 600;
/// Findings kept for one rule in one check.
const FINDINGS_PER_RULE: usize = 3;

/// Watches a trial's exchanges and collects its findings.
pub(crate) struct Journal {
    hub_kel: Option<Kel>,
    pub options: Options,
    entries: Mutex<Entries>,
}

/// A finished check.
pub(crate) struct Conclusion {
    pub result: CheckResult,
    pub tally: Tally,
}

#[derive(Default)]
struct Entries {
    findings: Vec<Finding>,
    tally: Tally,
    cited: BTreeSet<&'static str>,
    /// A cited rule was broken, so later steps of the story may have lost their footing.
    derailed: bool,
    reached: BTreeSet<(Route, Option<Reason>)>,
    stumbles: BTreeSet<Stumble>,
    spent: BTreeMap<Bucket, u64>,
    absent_area: Option<Area>,
    latest: Option<Reply>,
}

impl Journal {
    pub fn new(hub_kel: Option<Kel>, options: &Options) -> Self {
        Self { hub_kel, options: options.clone(), entries: Mutex::default() }
    }

    pub fn note(&self, subject: Subject, held: bool) {
        self.entries.lock().tally.note(subject, held);
    }

    /// The story has made an assertion under `rule`.
    pub fn cite(&self, rule: &'static Rule, held: bool) {
        let mut entries = self.entries.lock();
        entries.cited.insert(&rule.id);
        entries.derailed |= !held;
        entries.tally.note(Subject::Rule(&rule.id), held);
    }

    /// Records a finding about `evidence`, or else about the latest exchange.
    pub fn violation(
        &self,
        rule: &Rule,
        expected: String,
        actual: String,
        evidence: Option<&Reply>,
    ) {
        let mut entries = self.entries.lock();
        let evidence = evidence.or(entries.latest.as_ref()).cloned();
        let route =
            evidence.as_ref().and_then(|reply| self.options.contract.route_of(reply.request()));
        if let (Some((route, _)), Level::Must) = (route, rule.level()) {
            entries.tally.note(route, false);
            entries.stumbles.extend(evidence.as_ref().and_then(stumble));
        }
        entries.record(rule, &expected, &actual, || evidence.as_ref().map(transcript));
    }

    /// Judges the requests that the hub has sent to a played peer.
    pub fn observe_calls(&self, peer: &PeerHub) {
        let calls = peer.received();
        let mut entries = self.entries.lock();
        for (call, ruling) in universal::outbound::judge(&calls, peer.aid(), self.hub_kel.as_ref())
        {
            let rule = Rule::find(ruling.rule).expect("a test finds every universal rule");
            entries.tally.note(Subject::Rule(&rule.id), ruling.fault.is_none());
            if let Some((expected, actual)) = ruling.fault {
                let exchange = || Some(Exchange { request: message(call), response: None });
                entries.record(rule, &expected, &actual, exchange);
            }
        }
    }

    /// Records a finding about a request that got no answer.
    pub fn silence(&self, rule: &'static Rule, expected: &str, actual: &str, request: &Request) {
        self.cite(rule, false);
        let exchange = || Some(Exchange { request: message(request), response: None });
        self.entries.lock().record(rule, expected, actual, exchange);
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
        if let Some(area) = entries.absent_area {
            let message = format!("uses the area `{area}`, which --without leaves out");
            let result = check.result(Outcome::Skipped, Some(message));
            return Conclusion { result, tally: Tally::default() };
        }
        let ending = ending.and_then(|()| entries.confirm(check, self.options.audit));
        let outcome = entries.outcome(&ending);
        if !matches!(outcome, Outcome::Passed | Outcome::Warned) {
            entries.tally.forget_passes();
        }
        if let (Outcome::Blocked, Err(Stop::Prerequisite(_, stumble))) = (outcome, &ending) {
            entries.stumbles.insert(stumble.clone());
        }
        let reached = entries.reached.iter().map(|(route, reason)| Reached {
            route: route.to_string(),
            answer: reason.map_or("ok", |reason| reason.code()).to_owned(),
        });
        let result = CheckResult {
            findings: entries.findings,
            reached: reached.collect(),
            stumbles: entries.stumbles.into_iter().collect(),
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
        for ruling in universal::judge(reply, self.hub_kel.as_ref(), &self.options.contract) {
            let rule = Rule::find(ruling.rule).expect("a test finds every universal rule");
            self.note(Subject::Rule(&rule.id), ruling.fault.is_none());
            if let Some((expected, actual)) = ruling.fault {
                self.violation(rule, expected, actual, Some(reply));
            }
        }
        self.entries.lock().count(reply, &self.options);
    }
}

impl Entries {
    fn record(
        &mut self,
        rule: &Rule,
        expected: &str,
        actual: &str,
        exchange: impl FnOnce() -> Option<Exchange>,
    ) {
        let (expected, actual) = (shortened(expected), shortened(actual));
        let earlier: Vec<_> = self.findings.iter().filter(|it| it.rule == rule.id).collect();
        let repeated = earlier.iter().any(|it| it.expected == expected && it.actual == actual);
        if !repeated && earlier.len() < FINDINGS_PER_RULE {
            self.findings.push(Finding {
                rule: rule.id.clone(),
                level: rule.level(),
                source: rule.source().to_owned(),
                statement: rule.text.clone(),
                expected,
                actual,
                exchange: exchange(),
            });
        }
    }

    fn count(&mut self, reply: &Reply, options: &Options) {
        let Options { without, contract, .. } = options;
        let reason = reply.reason().filter(|&reason| reply.is(reason));
        let coded = contract.reason_of(reply);
        if let Some((subject, _)) = coded.filter(|(_, listed)| listed.status == reply.status()) {
            self.tally.note(subject, true);
        }
        if let Some(reason) = reply.payment_reason() {
            self.tally.note(Subject::PaymentReason(reason), true);
        }
        // The tombstone route has no other success than its 410.
        let served = reply.is_ok() || reason == Some(Reason::GatewayRemoved);
        if let Some((subject, _)) = contract.route_of(reply.request()).filter(|_| served) {
            self.tally.note(subject, true);
        }
        let Some(route) = reply.request().route() else {
            return;
        };
        self.absent_area = self.absent_area.or(Area::of(route).filter(|it| without.contains(it)));
        if reply.is_ok() || reason.is_some() {
            self.reached.insert((route, reason));
        }
        if let Some(bucket) = address_bucket(route, reason) {
            *self.spent.entry(bucket).or_default() += 1;
        }
    }

    /// A story that ran to its end must have asserted something, and been what it declared.
    fn confirm(&self, check: &Check, audit: bool) -> Step {
        let fault = |what: String| Err(Stop::blocked(format!("a fault in hubcheck: it {what}")));
        let judged = |rule: &&'static str| self.tally.has(Subject::Rule(rule));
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

    fn outcome(&self, ending: &Step) -> Outcome {
        if self.findings.iter().any(|finding| finding.level == Level::Must) {
            return Outcome::Failed;
        }
        match ending {
            Err(Stop::Blocked(_) | Stop::Prerequisite(..)) if self.derailed => Outcome::Warned,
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

fn shortened(text: &str) -> String {
    match text.char_indices().nth(LONGEST_REMARK) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

fn transcript(reply: &Reply) -> Exchange {
    let headers = reply.headers().iter().map(|(name, value)| {
        (name.to_string(), shortened(&String::from_utf8_lossy(value.as_bytes())))
    });
    Exchange {
        request: message(reply.request()),
        response: Some(Message {
            start_line: reply.status().to_string(),
            headers: headers.collect(),
            body: Body::capture(reply.body()),
        }),
    }
}

fn message(request: &Request) -> Message {
    Message {
        start_line: format!("{} {}", request.method, request.target),
        headers: request.headers.clone(),
        body: Body::capture(&request.body),
    }
}
