//! Sending one case, and judging what comes of it.

use std::time::Duration;

use futures_util::future::join_all;
use http::StatusCode;
use hubcheck_client::{Error, MOST_TRIES, Reply, Request, TransportError};
use hubcheck_wire::header;
use hubcheck_wire::registry::Route;

use super::allowance::Allowance;
use super::case::Case;
use super::edit::Edit;
use super::valid_call::ValidCall;
use crate::{Step, Stop, Trial};

/// No 5xx and no silence.
pub(super) const ANSWERED: &str = "FUZZ-01";
/// A refusal changes nothing.
pub(super) const WITHOUT_EFFECT: &str = "FUZZ-02";
/// Each signature takes a millisecond of its own, so a fast signer runs ahead of the clock.
const LONGEST_LEAD_MS: u64 = 500;

/// Sends cases to one route, within an allowance.
pub(super) struct Probe {
    pub t: Trial,
    pub valid_call: ValidCall,
    pub allowance: Allowance,
    route: Route,
    /// The hub may have acted on the valid request.
    spent: bool,
}

/// What came of a case.
pub(super) enum Outcome {
    Held,
    /// It does not apply, there is no allowance for it, or the hub never saw it.
    Unjudged,
    Broken(Box<Breach>),
}

/// A rule that a case has shown to be broken.
pub(super) struct Breach {
    pub rule: &'static str,
    pub expected: String,
    pub actual: String,
    /// The exchange, or the request that went unanswered.
    pub evidence: Result<Reply, Request>,
    /// The hub hangs or is gone, so that nothing more can be asked of it.
    pub is_final: bool,
}

impl Probe {
    /// Each `caller` is another agent or peer.
    pub async fn of(t: &Trial, route: Route, caller: usize) -> Step<Self> {
        let valid_call = ValidCall::of(t, route, caller).await?;
        let allowance = Allowance::of(t, route);
        Ok(Self { t: t.clone(), valid_call, allowance, route, spent: false })
    }

    /// Shows that the unbroken request succeeds.
    pub async fn twin(&mut self) -> Step {
        self.prepare(true).await?;
        let request = self.valid_call.request(None).await?;
        let request = request.ok_or_else(|| Stop::skipped("the hub's body cap is too small"))?;
        self.send(request).await?.ok()?;
        Ok(())
    }

    /// Sends a case. If it is `watched`, a refusal is also held to have had no effect.
    pub async fn attempt(&mut self, case: &Case, watched: bool) -> Step<Outcome> {
        // The last request, and the last acceptance, are kept for the twin.
        if self.allowance.requests <= 1 || case.is_legal() && self.allowance.acceptances <= 1 {
            return Ok(Outcome::Unjudged);
        }
        // A lost exchange may be the network's fault, and the hub may have acted on it.
        let mut tries = 0;
        let answer = loop {
            self.prepare(case.is_legal()).await?;
            let Some(request) = self.valid_call.request(Some(case)).await? else {
                return Ok(Outcome::Unjudged);
            };
            // The connection has a question sent again by itself.
            tries += if request.is_repeatable() { MOST_TRIES } else { 1 };
            match self.send(request).await {
                Err(Error::NoAnswer { cause, .. }) if tries < most_tries(&cause) => {
                    self.spent = true;
                }
                answer => break answer,
            }
        };
        match answer {
            Ok(reply) => self.judge(case, reply, watched).await,
            Err(Error::NoAnswer { request, cause }) => {
                self.judge_silence(case, *request, cause).await
            }
            Err(other) => Err(other.into()),
        }
    }

    /// Sends cases that should be refused side by side. Where there is no outcome, the case is
    /// still to be [attempted](Probe::attempt).
    pub async fn attempt_together(&mut self, cases: &[&Case]) -> Step<Vec<Option<Outcome>>> {
        let mut outcomes: Vec<_> = cases.iter().map(|_| None).collect();
        if self.allowance.requests <= cases.len() as u64 || cases.iter().any(|it| it.is_legal()) {
            return Ok(outcomes);
        }
        self.prepare(false).await?;
        let mut requests = Vec::new();
        for (index, case) in cases.iter().enumerate() {
            // One that is signed already could not be signed again if it were overtaken.
            let request = self.valid_call.request(Some(case)).await?;
            let request = request.filter(|it| it.header_value(header::SIG).is_none());
            requests.extend(request.map(|request| (index, request)));
        }
        self.allowance.requests -= requests.len() as u64;
        let (t, from_new_addresses) = (&self.t, self.allowance.from_new_addresses);
        let sending =
            requests.iter().map(|(_, it)| t.send_rationed(it.clone(), from_new_addresses));
        let answers = join_all(sending.collect::<Vec<_>>()).await;
        // After an acceptance or a loss, the others may have met a hub that had changed.
        let is_unchanged = answers.iter().all(|it| it.as_ref().is_ok_and(|it| !it.is_ok()));
        self.spent |= !is_unchanged;
        for ((index, _), answer) in requests.into_iter().zip(answers) {
            if let Some(reply) = answer.ok().filter(|it| is_unchanged || it.is_ok()) {
                outcomes[index] = Some(self.judge(cases[index], reply, false).await?);
            }
        }
        Ok(outcomes)
    }

    /// Whether some refusal has had the effect of the valid request.
    pub async fn has_leaked(&mut self) -> Step<bool> {
        let leaked = !self.spent && self.valid_call.effect().await?.is_some();
        self.spent |= leaked;
        Ok(leaked)
    }

    /// Renews a spent request where that matters: for its effect to show, or for a review, which
    /// is accepted only once.
    async fn prepare(&mut self, to_be_accepted: bool) -> Step {
        let is_watchable = !to_be_accepted && self.valid_call.has_visible_effect();
        if self.spent && (is_watchable || self.route == Route::Reviews) {
            self.valid_call.renew().await?;
            self.spent = false;
        }
        Ok(())
    }

    async fn send(&mut self, request: Request) -> Result<Reply, Error> {
        let allowance = &mut self.allowance;
        allowance.requests = allowance.requests.saturating_sub(1);
        let reply = self.t.send_rationed(request, allowance.from_new_addresses).await?;
        if reply.is_ok() {
            allowance.acceptances = allowance.acceptances.saturating_sub(1);
            self.spent = true;
        }
        let signed_at = reply.request().header_value(header::TS).and_then(|it| it.parse().ok());
        let lead = signed_at.map_or(0, |ts: u64| ts.saturating_sub(self.t.now()));
        if lead > LONGEST_LEAD_MS {
            tokio::time::sleep(Duration::from_millis(lead - LONGEST_LEAD_MS / 2)).await;
        }
        Ok(reply)
    }

    async fn judge(&mut self, case: &Case, reply: Reply, watched: bool) -> Step<Outcome> {
        match Stop::excusing(&reply) {
            // A proxy has a body limit of its own.
            Some(Stop::Skipped(_)) => return Ok(Outcome::Unjudged),
            Some(stop) => return Err(stop),
            None if reply.status() == StatusCode::TOO_MANY_REQUESTS => {
                return Err(Error::Refused(reply).into());
            }
            None => {}
        }
        let breach = |rule, expected, actual| {
            let evidence = Ok(reply.clone());
            Ok(Outcome::Broken(Box::new(Breach {
                rule,
                expected,
                actual,
                evidence,
                is_final: false,
            })))
        };
        if reply.status() >= StatusCode::INTERNAL_SERVER_ERROR.as_u16() {
            return breach(ANSWERED, "no 5xx".to_owned(), reply.summary());
        }
        self.t.rule(ANSWERED).holds(true, "", "")?;
        for demand in &case.demands {
            if !demand.is_met_by(&reply) {
                return breach(&demand.rule.id, demand.expected(), reply.summary());
            }
            self.t.rule(&demand.rule.id).holds(true, "", "")?;
        }
        if watched
            && !self.spent
            && let Some(effect) = self.valid_call.effect().await?
        {
            self.spent = true;
            let actual = format!("{}, and {effect}", reply.summary());
            return breach(WITHOUT_EFFECT, "no effect".to_owned(), actual);
        }
        Ok(Outcome::Held)
    }

    async fn judge_silence(
        &mut self,
        case: &Case,
        request: Request,
        cause: TransportError,
    ) -> Step<Outcome> {
        self.spent = true;
        let is_large = case.edits.iter().any(|it| matches!(it, Edit::PadOverCap(_)));
        let is_dropped = matches!(cause, TransportError::Broken(_) | TransportError::Gateway(502));
        if matches!(cause, TransportError::Gateway(_)) && !is_dropped {
            return Err(Error::NoAnswer { request: Box::new(request), cause }.into());
        }
        // A hub or a proxy may hang up on a body that it will not read.
        if is_large && is_dropped {
            return Ok(Outcome::Unjudged);
        }
        if let Err(gone) = self.t.send(Request::to(Route::Healthz)).await {
            self.t.options().fuzz_log.keep(
                self.route,
                case,
                ANSWERED,
                &cause.to_string(),
                &request,
            );
            return Err(gone);
        }
        Ok(Outcome::Broken(Box::new(Breach {
            rule: ANSWERED,
            expected: "an answer".to_owned(),
            actual: format!("each time: {cause}"),
            evidence: Err(request),
            is_final: !is_dropped,
        })))
    }

    /// Puts a breach on record, in the report and for `hubcheck replay`.
    pub fn report(&self, case: &Case, breach: &Breach) -> Step {
        let Breach { rule, expected, actual, evidence, is_final } = breach;
        let (t, judge) = (&self.t, self.t.rule(rule).case(&case.mutation));
        let request = evidence.as_ref().map_or_else(|request| request, Reply::request);
        t.options().fuzz_log.keep(self.route, case, rule, actual, request);
        let is_demanded = case.demands.iter().any(|demand| demand.rule.id == *rule);
        let ending = match evidence {
            // A refusal in other words keeps the rule's promise.
            Ok(reply) if is_demanded && !reply.is_ok() => {
                judge.detail().on(reply).holds(false, expected, actual)
            }
            Ok(reply) => judge.on(reply).holds(false, expected, actual),
            Err(request) => judge.unanswered(request, expected, actual),
        };
        match ending {
            // Other mutations may have other causes to show.
            Err(Stop::Violated) if !is_final => Ok(()),
            ending => ending,
        }
    }
}

fn most_tries(cause: &TransportError) -> u32 {
    if cause.is_quick_loss() { MOST_TRIES } else { 2 }
}
