//! The first look at a hub, which names a fundamental fault once instead of in every check.

use std::sync::Arc;
use std::time::{Duration, Instant};

use hubcheck_client::operator::{
    Action, ActionKind, Admission, HubState, Operator, OperatorError, Setup,
};
use hubcheck_client::{Clock, Connection, Reply, Request, Transport};
use hubcheck_reports::{Problem, Verdict};
use hubcheck_targets::{Preparer, Target};
use hubcheck_wire::kel::Kel;
use hubcheck_wire::registry::constant::SIGNATURE_SKEW_MS;
use hubcheck_wire::registry::{Limit, Limits, Reason, Route, WIRE_VERSION};
use hubcheck_wire::time::SECOND;
use hubcheck_wire::{cid, header};

use crate::absence::is_unbuilt;
use crate::{Step, Stop, wire_one};

/// `Date` is cut to the second and may be cached for one, so it may lag by this much.
const DATE_PRECISION: u64 = 2 * SECOND;

/// Stands in paths for the AID of a hub that lacks `GET /hub/identity`.
const NO_AID: &str = "unnamed";

/// How the TLS library says that no trusted certificate vouches for a server's.
const UNTRUSTED: [&str; 4] =
    ["UnknownIssuer", "CaUsedAsEndEntity", "BadSignature", "No CA certificates"];

/// A hub that answers as a wire-3 hub, and what is known about it.
#[derive(Clone)]
pub(crate) struct Survey {
    pub hub: Connection,
    /// How long one request took on an open connection.
    pub round_trip: Duration,
    /// The hub's own key history; `None` if it does not replay, which a check reports.
    pub kel: Option<Kel>,
    pub version: Option<String>,
    pub commit: Option<String>,
    pub operator: Option<Arc<dyn Operator>>,
    pub state: Option<Arc<HubState>>,
    pub limits: Limits,
    pub admission: Option<Admission>,
}

impl Survey {
    /// Looks at the hub, changing nothing.
    pub async fn of(
        transport: Arc<dyn Transport>,
        url: &str,
        operator: Option<Arc<dyn Operator>>,
    ) -> Result<Self, Problem> {
        let hub = Connection::new(transport, url, Clock::system()).on_a_real_network();
        let health = fetch(&hub, Route::Healthz).await?;
        if let Some(problem) = other_wire(&hub, &health).await {
            return Err(problem);
        }
        let asked = Instant::now();
        let identity = fetch(&hub, Route::HubIdentity).await?;
        let round_trip = asked.elapsed();
        let aid = identity["aid"].as_str().filter(|aid| identity.is_ok() && cid::is_aid(aid));
        let is_half_built = health.is_ok() && is_unbuilt(&identity);
        let aid = aid.or(is_half_built.then_some(NO_AID));
        let aid = aid.ok_or_else(|| no_identity(url, &health, &identity))?;
        let text = |member| health[member].as_str().map(str::to_owned);
        let mut survey = Self {
            hub: hub.with_aid(aid),
            round_trip,
            kel: identity.binary("/kel").ok().and_then(|bytes| Kel::decode(&bytes).ok()),
            version: text("version"),
            commit: text("commit"),
            operator,
            state: None,
            limits: Limits::default(),
            admission: None,
        };
        if let Some(operator) = &survey.operator {
            survey.note(operator.state().await.map_err(inconclusive)?);
        }
        if !survey.is_told_the_time() {
            follow_date(survey.hub.clock(), &health)?;
        }
        Ok(survey)
    }

    /// The hub's AID, unless it lacks `GET /hub/identity`.
    pub fn aid(&self) -> Option<&str> {
        Some(self.hub.aid()).filter(|&aid| aid != NO_AID)
    }

    /// Takes in what the operator reported.
    pub fn note(&mut self, state: HubState) {
        // A reading arrives late, so it sets a running clock back only if that is really off.
        let clock = self.hub.clock();
        let lag = clock.now_ms().checked_sub(state.now_ms);
        let is_off = state.frozen || clock.is_frozen() || lag.is_none_or(|lag| lag > SECOND);
        if is_off && self.is_told_the_time() {
            clock.set(state.now_ms, state.frozen);
        }
        self.limits = state.limits.clone();
        self.admission = Some(state.admission);
        self.state = Some(state.into());
    }

    /// Has the operator act, and takes in the new state.
    pub async fn perform(&mut self, action: Action) -> Result<(), OperatorError> {
        let operator = self.operator.as_ref().ok_or(OperatorError::Unsupported)?;
        let state = operator.perform(action).await?;
        self.note(state);
        Ok(())
    }

    /// Prepares this hub, as far as its operator can.
    pub fn preparer(&self) -> Preparer {
        Preparer::knowing(self.operator.clone(), self.state.clone())
    }

    /// Empties the hub, which is that of `target`, and looks at it anew.
    pub async fn afresh(&self, target: &Target) -> Step<Self> {
        self.preparer().reset().await?;
        Ok(Self::of(target.transport.clone(), &target.url, target.operator.clone()).await?)
    }

    /// Gives the hub the limits and peers of `setup`, and takes in the new state.
    pub async fn apply(&mut self, setup: Setup) -> Result<(), OperatorError> {
        let mut preparer = self.preparer();
        preparer.apply(setup).await?;
        // An unchanged state is old, and would set the clock back.
        if let Some(state) = preparer.state().filter(|&new| Some(new) != self.state.as_deref()) {
            self.note(state.clone());
        }
        Ok(())
    }

    /// Whether the operator offers `action`.
    pub fn offers(&self, action: ActionKind) -> bool {
        self.state.as_ref().is_some_and(|state| state.actions.contains(&action))
    }

    /// Whether the operator can choose `limit`.
    pub fn adjusts(&self, limit: Limit) -> bool {
        self.state.as_ref().is_some_and(|state| state.adjustable_limits.contains(&limit))
    }

    fn is_told_the_time(&self) -> bool {
        self.operator.as_ref().is_some_and(|it| it.reads_the_clock())
    }
}

/// Makes the pre-flight, empties the hub if it can, and gives a connection on the hub's clock.
pub async fn connect_afresh(target: &Target) -> Result<Connection, Problem> {
    let found = Survey::of(target.transport.clone(), &target.url, target.operator.clone()).await?;
    found
        .aid()
        .ok_or_else(|| inconclusive("the hub lacks GET /hub/identity, so nothing can be signed"))?;
    let stopped = |stop: Stop| inconclusive(stop.into_message().unwrap_or_default());
    Ok(found.afresh(target).await.map_err(stopped)?.hub)
}

/// A cause that leaves the hub unjudged.
pub(crate) fn inconclusive(message: impl ToString) -> Problem {
    Problem { verdict: Verdict::Inconclusive, message: message.to_string(), changes: Vec::new() }
}

/// A cause that fails the hub before any check.
fn failure(message: String) -> Problem {
    Problem { verdict: Verdict::Fails, ..inconclusive(message) }
}

async fn fetch(hub: &Connection, route: Route) -> Result<Reply, Problem> {
    hub.send(Request::to(route)).await.map_err(|error| {
        let url = hub.url();
        let cause = error.to_string();
        let remedy = if UNTRUSTED.iter().any(|words| cause.contains(words)) {
            "`ca` in a target file must name the hub's certificate, or that of its CA"
        } else if cause.contains("certificate") {
            "the hub needs a certificate that is in date and has the URL's host as a subjectAltName"
        } else {
            "check the URL and that the hub runs"
        };
        inconclusive(format!("{url} is unreachable ({error}); {remedy}"))
    })
}

async fn other_wire(hub: &Connection, health: &Reply) -> Option<Problem> {
    let declared = health.header(header::WIRE).and_then(|value| value.parse::<u64>().ok());
    let spoken = match declared {
        Some(version) if version != WIRE_VERSION => format!("wire {version}"),
        _ if health.is(Reason::WireTooNew) => "an older wire version".to_owned(),
        _ => return None,
    };
    let message = format!("the hub speaks {spoken}, and this suite judges wire {WIRE_VERSION}");
    let changes = match declared {
        Some(1) => wire_one::changes(hub).await,
        Some(other) => hubcheck_vectors::changes_since(other),
        None => Vec::new(),
    };
    Some(Problem { changes, ..failure(message) })
}

fn no_identity(url: &str, health: &Reply, identity: &Reply) -> Problem {
    let answers = format!(
        "GET /healthz answered {}, and GET /hub/identity {} without an AID",
        health.summary(),
        identity.summary()
    );
    if identity.header(header::WIRE).is_some() && identity.status() != Reason::RateLimited.status()
    {
        let is_refused = (400..500).contains(&identity.status());
        let is_healthy = health.is_ok() && health.json().is_object();
        if !is_healthy && (is_refused || path_of(url).is_some()) {
            return inconclusive(format!(
                "a hub answers at {url}, but that is not its base URL: {answers}; {}",
                path_advice(url)
            ));
        }
        let message = format!("the hub does not name itself, so nothing can be signed: {answers}");
        return failure(message);
    }
    if matches!(identity.status(), 401 | 403) {
        return inconclusive(format!(
            "at {url} a proxy answers in the hub's place: {answers}; give what it asks for under \
             [headers] in a target file"
        ));
    }
    inconclusive(format!(
        "{url} is not a hub: {answers}; {} (redirects are not followed)",
        path_advice(url)
    ))
}

fn path_of(url: &str) -> Option<String> {
    Some(url.parse::<http::Uri>().ok()?.path().to_owned()).filter(|path| path != "/")
}

fn path_advice(url: &str) -> String {
    let advice = "give the base URL, to which /healthz is added";
    match path_of(url).and_then(|path| url.strip_suffix(&path)) {
        Some(origin) => format!("{advice}; the path may be wrong, so try {origin}"),
        None => advice.to_owned(),
    }
}

/// Signs by the hub's clock. Beyond the protocol's window the `Date` could as well be a proxy's.
fn follow_date(clock: &Clock, reply: &Reply) -> Result<(), Problem> {
    let parse = |date| jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(date).ok();
    let date = reply.header("date").and_then(parse);
    let Some(theirs) = date.and_then(|date| u64::try_from(date.as_millisecond()).ok()) else {
        return Ok(());
    };
    let offset = theirs.abs_diff(clock.now_ms());
    if offset > SIGNATURE_SKEW_MS {
        let side = if theirs > clock.now_ms() { "ahead of" } else { "behind" };
        let seconds = offset / SECOND;
        return Err(inconclusive(format!(
            "clock skew: the hub's clock is {seconds} s {side} this machine's; correct the one \
             that is wrong, or pass --control, which empties the hub, to sign by its clock"
        )));
    }
    // The latest time that the hub may have: one before its start is refused (AUTH-22).
    let latest = theirs.saturating_add(DATE_PRECISION);
    if !(theirs..=latest).contains(&clock.now_ms()) {
        clock.set(latest, false);
    }
    Ok(())
}
