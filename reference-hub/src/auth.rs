//! Signed requests (AUTH-08 to AUTH-17).

use bytes::Bytes;
use hubcheck_wire::kel::Kel;
use hubcheck_wire::registry::Reason;
use hubcheck_wire::registry::constant::SIGNATURE_SKEW_MS;
use hubcheck_wire::relayauth::SignedRequest;
use hubcheck_wire::{b64, cid, decimal, header};
use parking_lot::MutexGuard;

use crate::Hub;
use crate::exchange::{Call, Refusal, ensure};
use crate::ids::Aid;
use crate::state::State;
use crate::state::agents::Agent;
use crate::state::replay::ReplayRule;

/// The four signature headers, well formed but not yet verified.
pub(crate) struct Credentials {
    pub(crate) aid: Aid,
    pub(crate) ts: u64,
    pub(crate) seq: u64,
    signature: [u8; 64],
}

/// A request that a registered agent has signed, whose signing time is now used up.
pub(crate) struct FromAgent {
    pub(crate) aid: Aid,
    /// The history under whose last key it was signed.
    pub(crate) kel: Kel,
    pub(crate) body: Bytes,
}

/// Checks the headers, the signer's registration, the body's size, the signature and replay.
pub(crate) async fn authenticate(hub: &Hub, call: &mut Call<'_>) -> Result<FromAgent, Refusal> {
    authenticate_or(hub, call, |_| not_registered()).await
}

/// Like [`authenticate`], with the route's own refusal for an unregistered signer (AUTH-16).
pub(crate) async fn authenticate_or(
    hub: &Hub,
    call: &mut Call<'_>,
    unregistered: fn(&str) -> Refusal,
) -> Result<FromAgent, Refusal> {
    let credentials = Credentials::of(call)?;
    if !call.path_aid.is_empty() && *call.path_aid != *credentials.aid {
        return Err(unauthorized("the signer is not the agent that the path names"));
    }
    let held = hub.lock().agents.get(&credentials.aid).map(|it| (it.aid.clone(), it.kel.clone()));
    let (aid, kel) = held.ok_or_else(|| unregistered(&credentials.aid))?;
    let signed = FromAgent { aid, kel, body: call.read_body().await? };
    credentials.verify(hub, call, &signed.body, &signed.kel)?;
    let mut state = signed.lock(hub)?;
    state.replay.admit(&signed.aid, credentials.ts, ReplayRule::AGENT)?;
    state.pay_trial(&signed.aid, call.client);
    Ok(signed)
}

pub(crate) fn unauthorized(defect: &str) -> Refusal {
    Refusal::naming(Reason::Unauthorized, defect)
}

impl Credentials {
    pub(crate) fn of(call: &Call<'_>) -> Result<Self, Refusal> {
        let parse = || {
            Some(Self {
                aid: call.header(header::AID).filter(|aid| cid::is_aid(aid))?.into(),
                ts: decimal::parse(call.header(header::TS)?)?,
                seq: decimal::parse(call.header(header::SEQ)?)?,
                signature: b64::decode_array(call.header(header::SIG)?).ok()?,
            })
        };
        parse().ok_or_else(|| unauthorized("a signature header is missing, repeated or malformed"))
    }

    pub(crate) fn check_time(&self, hub: &Hub) -> Result<(), Refusal> {
        if self.ts.abs_diff(hub.clock().now_ms()) > SIGNATURE_SKEW_MS {
            return Err(unauthorized("its time is too far from the hub's clock"));
        }
        Ok(())
    }

    /// Checks the time, the signature, and that the key is current. Call it without the lock.
    pub(crate) fn verify(
        &self,
        hub: &Hub,
        call: &Call<'_>,
        body: &[u8],
        kel: &Kel,
    ) -> Result<(), Refusal> {
        self.check_time(hub)?;
        let request = SignedRequest {
            action: call.route.action().unwrap_or_default(),
            signer: &self.aid,
            hub: hub.aid(),
            ts: self.ts,
            method: call.head.method.as_str(),
            target: call.target(),
            body,
        };
        let key = kel.state(self.seq).and_then(|state| state.key);
        if !key.is_some_and(|key| key.verify(request.preimage().as_bytes(), &self.signature)) {
            return Err(unauthorized("the signature does not verify under the key state named"));
        }
        ensure(self.seq == kel.tip().seq, Reason::KeyRetired)
    }
}

impl FromAgent {
    /// The hub's state, unless the signer has rotated or left since the signature was verified.
    pub(crate) fn lock<'h>(&self, hub: &'h Hub) -> Result<MutexGuard<'h, State>, Refusal> {
        let mut state = hub.lock();
        ensure(state.signer(&self.aid)?.kel.head() == self.kel.head(), Reason::KeyRetired)?;
        Ok(state)
    }
}

impl State {
    /// The record of the agent that signed a request.
    pub(crate) fn signer(&mut self, aid: &str) -> Result<&mut Agent, Refusal> {
        self.agents.registered.get_mut(aid).ok_or_else(not_registered)
    }
}

fn not_registered() -> Refusal {
    Refusal::new(Reason::Unauthorized, "The signer is not registered here; register first.")
}
