//! Signed requests (AUTH-08 to AUTH-17).

mod replay;

use bytes::Bytes;
use hubcheck_wire::kel::Kel;
use hubcheck_wire::registry::Reason;
use hubcheck_wire::relayauth::SignedRequest;
use hubcheck_wire::time::CLOCK_SKEW;
use hubcheck_wire::{b64, cid, decimal, header};
use parking_lot::MutexGuard;

pub(crate) use self::replay::{Policy, Replay};
use crate::Hub;
use crate::exchange::{Call, Refusal};
use crate::state::{Aid, State};

/// The four signature headers, well formed but not yet verified.
pub(crate) struct Credentials {
    pub(crate) aid: Aid,
    pub(crate) ts: u64,
    pub(crate) seq: u64,
    signature: [u8; 64],
}

/// A request that a registered agent has signed, whose signing time is now used up.
pub(crate) struct Signed {
    pub(crate) aid: Aid,
    /// The history under whose last key it was signed.
    pub(crate) kel: Kel,
    pub(crate) body: Bytes,
}

/// Steps 1 to 8 for a registered agent.
pub(crate) async fn authenticate(hub: &Hub, call: &mut Call<'_>) -> Result<Signed, Refusal> {
    authenticate_or(hub, call, |_| not_registered()).await
}

/// Like [`authenticate`], with the route's own refusal for an unregistered signer (AUTH-16).
pub(crate) async fn authenticate_or(
    hub: &Hub,
    call: &mut Call<'_>,
    unregistered: fn(&str) -> Refusal,
) -> Result<Signed, Refusal> {
    let credentials = Credentials::of(call)?;
    if call.path_aid.as_ref().is_some_and(|aid| **aid != *credentials.aid) {
        return Err(unauthorized("the signer is not the agent that the path names"));
    }
    let held = hub.lock().agents.get(&credentials.aid).map(|it| (it.aid.clone(), it.kel.clone()));
    let (aid, kel) = held.ok_or_else(|| unregistered(&credentials.aid))?;
    let signed = Signed { aid, kel, body: call.read_body().await? };
    credentials.verify(hub, call, &signed.body, &signed.kel)?;
    let mut state = signed.lock(hub)?;
    state.replay.admit(&signed.aid, credentials.ts, Policy::AGENT)?;
    state.pay_trial(&signed.aid, call.client);
    Ok(signed)
}

pub(crate) fn unauthorized(fault: &str) -> Refusal {
    let sentence = format!("The request is not authorised: {fault}; correct it and sign again.");
    Refusal::new(Reason::Unauthorized, sentence)
}

impl Credentials {
    /// Step 2.
    pub(crate) fn of(call: &Call<'_>) -> Result<Self, Refusal> {
        let text = |name| call.header(name).text();
        let parse = || {
            Some(Self {
                aid: text(header::AID).filter(|aid| cid::is_aid(aid))?.into(),
                ts: decimal::parse(text(header::TS)?)?,
                seq: decimal::parse(text(header::SEQ)?)?,
                signature: b64::decode_array(text(header::SIG)?).ok()?,
            })
        };
        parse().ok_or_else(|| {
            unauthorized("X-ANet-AID, -TS, -Seq or -Sig is missing, repeated or malformed")
        })
    }

    /// Step 5.
    pub(crate) fn check_time(&self, hub: &Hub) -> Result<(), Refusal> {
        if self.ts.abs_diff(hub.clock().now_ms()) > CLOCK_SKEW {
            return Err(unauthorized("its time is too far from the hub's clock"));
        }
        Ok(())
    }

    /// Steps 5 to 7, against the signer's history. Call it without the lock.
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
            return Err(unauthorized("the signature does not verify under the key of X-ANet-Seq"));
        }
        if self.seq != kel.tip().seq {
            return Err(key_retired());
        }
        Ok(())
    }
}

impl Signed {
    /// The hub's state, unless the signer has rotated or left since the signature was verified.
    pub(crate) fn lock<'h>(&self, hub: &'h Hub) -> Result<MutexGuard<'h, State>, Refusal> {
        let state = hub.lock();
        let agent = state.agents.get(&self.aid).ok_or_else(not_registered)?;
        if agent.kel.head() != self.kel.head() {
            return Err(key_retired());
        }
        Ok(state)
    }
}

fn not_registered() -> Refusal {
    Refusal::new(Reason::Unauthorized, "The signer is not registered here; register first.")
}

fn key_retired() -> Refusal {
    Refusal::new(Reason::KeyRetired, "The signing key has been rotated away; use the current one.")
}
