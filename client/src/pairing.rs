//! Making sure that a control API belongs to the hub that it was given with.

use std::sync::Arc;

use async_trait::async_trait;
use hubcheck_wire::registry::constant::SIGNATURE_SKEW_MS;
use hubcheck_wire::registry::{Limit, Reason, Route};
use serde_json::json;
use tokio::sync::OnceCell;

use crate::operator::{Action, ActionKind, Admission, HubState, Operator, OperatorError};
use crate::{Agent, Clock, Connection, ControlApi, Entropy, Error, Reply, Request, Transport};

/// A move of the clock that takes a signing time out of the window, or into it.
const CLOCK_STEP: u64 = 2 * SIGNATURE_SKEW_MS;
/// One change that does not show may be a bug of the right hub.
const MISSES_THAT_SETTLE: usize = 2;

/// A control API that does nothing until it is known to act on its hub.
///
/// It is known by the AID in its state. Without one, a small change has to show at the hub.
pub struct Paired {
    control: ControlApi,
    transport: Arc<dyn Transport>,
    hub: Connection,
    consent: Consent,
    /// Why the two do not belong together, if they do not.
    objection: OnceCell<Option<String>>,
}

/// What the user has said of the hub, apart from giving its control API.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Consent {
    /// Nothing may change, so only the AIDs are compared.
    ReadOnly,
    /// It is disposable if the control API proves to be its own.
    IfProven,
    /// It is disposable anyway, so a control API that cannot be tested is believed.
    Disposable,
}

/// A change, and how it shows at the hub.
struct Probe {
    change: Action,
    undo: Option<Undo>,
    sign: Sign,
}

enum Undo {
    Perform(Action),
    /// The time to go back to is known only then.
    Clock,
}

enum Sign {
    Admitted,
    Door(Admission),
    ProofBits(u64),
    /// An enquiry that is signed at this time is accepted.
    Time(u64),
    Failure,
}

impl Paired {
    /// For the hub at `url`. It sends nothing yet.
    pub fn new(
        control: ControlApi,
        transport: Arc<dyn Transport>,
        url: &str,
        consent: Consent,
    ) -> Self {
        let hub = Connection::new(transport.clone(), url, Clock::system()).on_a_real_network();
        Self { control, transport, hub, consent, objection: OnceCell::new() }
    }

    async fn confirmed(&self) -> Result<&ControlApi, OperatorError> {
        let Some(objection) = self.objection.get_or_try_init(|| self.object()).await? else {
            return Ok(&self.control);
        };
        Err(self.control.failure(format_args!("{objection}; nothing was emptied")))
    }

    async fn object(&self) -> Result<Option<String>, OperatorError> {
        let (state, url) = (self.control.state().await?, self.hub.url());
        let identity = self.hub.send(Request::to(Route::HubIdentity)).await.and_then(Reply::ok);
        let aid = identity.and_then(|reply| reply.text("/aid").map(str::to_owned));
        let aid = aid.map_err(|error| self.unseen(&error))?;
        match &state.aid {
            Some(own) => Ok((*own != aid).then(|| {
                format!("it belongs to another hub, {own:.64}, while {url} is {aid:.64}")
            })),
            None if self.consent == Consent::ReadOnly => Ok(None),
            None => self.object_by_effects(&state, &aid).await,
        }
    }

    async fn object_by_effects(
        &self,
        state: &HubState,
        aid: &str,
    ) -> Result<Option<String>, OperatorError> {
        let (hub, url) = (self.hub.clone().with_aid(aid), self.hub.url());
        hub.clock().set(state.now_ms, state.frozen);
        let (stranger, mut misses, mut failure) = (stranger(&hub), 0, None);
        for probe in probes(state, stranger.aid()) {
            match self.shows(probe, &stranger, &hub).await {
                Ok(true) => return Ok(None),
                Ok(false) => misses += 1,
                Err(error) => failure = Some(error),
            }
            if misses == MISSES_THAT_SETTLE {
                break;
            }
        }
        match (misses, failure) {
            (1.., _) => Ok(Some(format!(
                "it belongs to another hub, since what it changes does not show at {url}"
            ))),
            _ if self.consent == Consent::Disposable => Ok(None),
            (_, Some(error)) => Err(error),
            (_, None) => Ok(Some(format!(
                "nothing shows that it belongs to {url}: add `aid` to its state, or pass \
                 --disposable if it does"
            ))),
        }
    }

    async fn shows(
        &self,
        Probe { change, undo, sign }: Probe,
        stranger: &Agent,
        hub: &Connection,
    ) -> Result<bool, OperatorError> {
        let seen = || async {
            sign.is_seen(stranger, hub, &self.transport).await.map_err(|it| self.unseen(&it))
        };
        if seen().await? {
            return Ok(false);
        }
        self.control.perform(change).await?;
        let after = seen().await;
        let clock = hub.clock();
        let undo = undo.map(|undo| match undo {
            Undo::Perform(action) => action,
            Undo::Clock => Action::SetClock { now_ms: clock.now_ms(), frozen: clock.is_frozen() },
        });
        if let Some(action) = undo {
            self.control.perform(action).await?;
        }
        after
    }

    fn unseen(&self, error: &Error) -> OperatorError {
        let url = self.hub.url();
        self.control.failure(format_args!(
            "cannot tell whether it belongs to {url} ({error}); check that hub's base URL"
        ))
    }
}

/// What the control API can be tested by, with the changes that leave least behind first.
fn probes(state: &HubState, aid: &str) -> Vec<Probe> {
    let offers = |action| state.actions.contains(&action);
    let is_open = state.admission == Admission::Open;
    let bits = state.limits.get(Limit::PowBits);
    let other_bits = if bits > 1 { bits - 1 } else { bits + 1 };
    let set_bits = |bits| Action::SetLimits { limits: [(Limit::PowBits, bits)].into() };
    let other_mode = if is_open { Admission::Closed } else { Admission::Open };
    let earlier = state.now_ms.saturating_sub(CLOCK_STEP);
    let revocation = Undo::Perform(Action::RevokeAdmission { aid: aid.to_owned() });
    let sets_bits =
        offers(ActionKind::SetLimits) && state.adjustable_limits.contains(&Limit::PowBits);
    let harmless = [
        offers(ActionKind::Admit).then(|| Probe {
            change: Action::Admit { aid: aid.to_owned(), grant: 0 },
            undo: offers(ActionKind::RevokeAdmission).then_some(revocation),
            sign: Sign::Admitted,
        }),
        (is_open && sets_bits).then(|| Probe {
            change: set_bits(other_bits),
            undo: Some(Undo::Perform(set_bits(bits))),
            sign: Sign::ProofBits(other_bits),
        }),
        offers(ActionKind::SetAdmission).then_some(Probe {
            change: Action::SetAdmission { mode: other_mode },
            undo: Some(Undo::Perform(Action::SetAdmission { mode: state.admission })),
            sign: Sign::Door(other_mode),
        }),
        (is_open && offers(ActionKind::SetClock)).then_some(Probe {
            change: Action::SetClock { now_ms: earlier, frozen: state.frozen },
            undo: Some(Undo::Clock),
            sign: Sign::Time(earlier),
        }),
    ];
    let lasting = [
        offers(ActionKind::FailNext).then_some(Probe {
            change: Action::FailNext,
            undo: None,
            sign: Sign::Failure,
        }),
        (is_open && offers(ActionKind::AdvanceClock)).then_some(Probe {
            change: Action::AdvanceClock { ms: CLOCK_STEP },
            undo: None,
            sign: Sign::Time(state.now_ms.saturating_add(CLOCK_STEP)),
        }),
    ];
    let harmless: Vec<_> = harmless.into_iter().flatten().collect();
    if harmless.is_empty() { lasting.into_iter().flatten().take(1).collect() } else { harmless }
}

fn stranger(hub: &Connection) -> Agent {
    Agent::new(hub, Entropy::derived_from(&[&rand::random::<[u8; 32]>()]))
}

impl Sign {
    /// Stores nothing at the hub, which may be anyone's.
    async fn is_seen(
        &self,
        agent: &Agent,
        hub: &Connection,
        transport: &Arc<dyn Transport>,
    ) -> Result<bool, Error> {
        let enquiry = |agent: &Agent| agent.registration(json!({"check_only": true}));
        let request = match *self {
            Self::Admitted | Self::Door(_) => enquiry(agent),
            // The gate comes before the key history (REG-09), which keeps this from registering.
            Self::ProofBits(_) => stranger(hub).registration(json!({"kel": "AA"})),
            Self::Time(now_ms) => {
                let then =
                    Connection::new(transport.clone(), hub.url(), Clock::starting_at(now_ms));
                enquiry(&stranger(&then.with_aid(hub.aid())))
            }
            Self::Failure => Request::to(Route::HubIdentity),
        };
        let reply = hub.send(request).await?;
        let is_seen = match *self {
            Self::Admitted => reply["status"] == "admitted",
            Self::Door(Admission::Closed) => reply.is(Reason::AdmissionRequired),
            Self::Door(Admission::Open) | Self::Time(_) => reply.is_ok(),
            Self::ProofBits(bits) => reply["challenge"]["bits"] == bits,
            Self::Failure => reply.is(Reason::Internal),
        };
        let says_nothing = reply.status() >= Reason::RateLimited.status();
        if says_nothing && !is_seen { Err(Error::Refused(reply)) } else { Ok(is_seen) }
    }
}

#[async_trait]
impl Operator for Paired {
    async fn state(&self) -> Result<HubState, OperatorError> {
        self.confirmed().await?.state().await
    }

    async fn perform(&self, action: Action) -> Result<HubState, OperatorError> {
        self.confirmed().await?.perform(action).await
    }
}
