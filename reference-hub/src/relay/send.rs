//! `POST /relay/send`, in the order of SEND-01.

use std::slice;

use hubcheck_wire::access::{Access, Cap, CapBody};
use hubcheck_wire::registry::{Bucket, Reason};
use hubcheck_wire::session::Covered;
use hubcheck_wire::time::CLOCK_SKEW;
use hubcheck_wire::{b64, cid, decimal, header};

use super::capability::{Denial, Permit};
use super::delivery::{Receipt, deliver};
use super::intake;
use super::mailboxes::Lane;
use super::sessions::{Session, Sid};
use crate::Hub;
use crate::exchange::{Answer, Call, Header, Refusal, json_reply};
use crate::federation::{Link, find_home, remote_permit, send_home};
use crate::state::State;
use crate::tables::{Holder, Meter};

type Outcome = Result<Receipt, Refusal>;

/// The three headers of a session send.
struct SessionHeaders {
    sid: Sid,
    mac: [u8; 32],
    ts: u64,
}

pub(crate) async fn send(hub: &Hub, call: &mut Call<'_>) -> Answer {
    intake::check_content_type(call)?;
    call.require_anonymous()?;
    let (access, encoded) = intake::access(call)?;
    let receipt = match access {
        Access::Session => send_in_session(hub, call, &encoded).await,
        Access::Capability { cap, proof } => {
            let outcome = send_under_capability(hub, call, &encoded, &cap, &proof).await;
            outcome.inspect_err(|refusal| count_refusal(hub, call, refusal))
        }
    };
    Ok(json_reply(&receipt?.to_json()))
}

pub(crate) fn recipient_unknown() -> Refusal {
    Refusal::new(
        Reason::RecipientUnknown,
        "The recipient was found neither here nor at a peer hub; check its AID.",
    )
}

async fn send_in_session(hub: &Hub, call: &mut Call<'_>, access: &[u8]) -> Outcome {
    let SessionHeaders { sid, mac, ts } = SessionHeaders::of(call).ok_or_else(session_invalid)?;
    let home = home_hint(call)?;
    let key = {
        let state = hub.lock();
        let (session, meter) = live_session(&state, &sid)?;
        if ts.abs_diff(state.now) > CLOCK_SKEW {
            return Err(session_invalid());
        }
        state.buckets.require(&meter, 1, state.now)?;
        session.key.clone()
    };
    let letter = intake::read_letter(hub, call, access).await?;
    let send = Covered {
        ts,
        method: call.head.method.as_str(),
        target: call.target(),
        home: &home,
        body: &letter.envelope,
    };
    key.verify(&send, &mac).map_err(|_| session_invalid())?;
    let meter = {
        let state = &mut *hub.lock();
        // The session may have ended during the upload.
        let (_, meter) = live_session(state, &sid)?;
        if let Some(receipt) = deliver(state, &letter, Lane::FirstContact, slice::from_ref(&meter))?
        {
            return Ok(receipt);
        }
        meter
    };
    let home = find_home(hub, &letter.to, &home).await.ok_or_else(recipient_unknown)?;
    take_token(hub, |_| meter)?;
    send_home(hub, &home, &letter, access, None).await
}

async fn send_under_capability(
    hub: &Hub,
    call: &mut Call<'_>,
    access: &[u8],
    cap: &Cap,
    proof: &[u8; 64],
) -> Outcome {
    if call.has_any_header(&[header::SESSION, header::MAC]) {
        return Err(Refusal::bad_request("a capability send has X-ANet-Session or X-ANet-MAC"));
    }
    let hint = home_hint(call)?;
    require_token(hub, |state| refusals_meter(state, call))?;
    let (permit, home) = admit(hub, cap, &hint).await?;
    require_token(hub, |state| permit.meter(state))?;
    let letter = intake::read_letter(hub, call, access).await?;
    permit.check_proof(&letter, proof)?;
    if let Some(home) = home {
        take_token(hub, |state| permit.meter(state))?;
        return send_home(hub, &home, &letter, access, Some(&permit)).await;
    }
    let state = &mut *hub.lock();
    permit.check_standing(state)?;
    deliver(state, &letter, permit.lane(), &[permit.meter(state)])?.ok_or_else(recipient_unknown)
}

/// Step 7, with the owner's home unless that is this hub (FWD-11).
async fn admit(hub: &Hub, cap: &Cap, hint: &str) -> Result<(Permit, Option<Link>), Denial> {
    let denial = match Permit::verify(hub, cap) {
        Ok(permit) => return Ok((permit, None)),
        Err(denial) => denial,
    };
    let is_remote = |body: &CapBody| hub.lock().agents.get(&body.owner).is_none();
    let body = CapBody::decode(&cap.body).ok().filter(is_remote).ok_or(denial)?;
    let (permit, home) = remote_permit(hub, cap, &body, hint).await?;
    Ok((permit, Some(home)))
}

/// SEND-08: the value of `X-ANet-Home`, empty without one.
fn home_hint(call: &Call<'_>) -> Result<String, Refusal> {
    match call.header(header::HOME) {
        Header::Absent => Ok(String::new()),
        Header::Once(aid) if cid::is_aid(aid) => Ok(aid.to_owned()),
        _ => Err(Refusal::bad_request("X-ANet-Home is repeated or not a complete AID")),
    }
}

/// The session, and its holder's send bucket (REG-35).
fn live_session<'s>(state: &'s State, sid: &Sid) -> Result<(&'s Session, Meter), Refusal> {
    let session = state.relay.sessions.get(sid).ok_or_else(session_invalid)?;
    let holder = state.agents.get(&session.holder).ok_or_else(session_invalid)?;
    let bucket =
        if holder.is_on_probation(state.now) { Bucket::ProbationSend } else { Bucket::SessionSend };
    Ok((session, state.meter(bucket, Holder::Signer(holder.aid.clone()))))
}

fn require_token(hub: &Hub, meter: impl FnOnce(&State) -> Meter) -> Result<(), Refusal> {
    let state = hub.lock();
    state.buckets.require(&meter(&state), 1, state.now)
}

/// FWD-19: a forward costs its token whatever the home answers.
fn take_token(hub: &Hub, meter: impl FnOnce(&State) -> Meter) -> Result<(), Refusal> {
    let state = &mut *hub.lock();
    state.buckets.take(&meter(state), 1, state.now)
}

fn refusals_meter(state: &State, call: &Call<'_>) -> Meter {
    state.meter(Bucket::RefusedCapability, Holder::client(call.client))
}

/// SEND-11.
fn count_refusal(hub: &Hub, call: &Call<'_>, refusal: &Refusal) {
    if refusal.reason == Reason::AccessInvalid {
        let state = &mut *hub.lock();
        state.buckets.spend(&refusals_meter(state, call), 1, state.now);
    }
}

/// One answer for every cause (SEND-07).
fn session_invalid() -> Refusal {
    Refusal::new(
        Reason::SessionInvalid,
        "The session, its time or its MAC was not accepted; open a new session and send again.",
    )
}

impl SessionHeaders {
    /// SEND-06.
    fn of(call: &Call<'_>) -> Option<Self> {
        Some(Self {
            sid: b64::decode_array(call.header(header::SESSION).text()?).ok()?,
            mac: b64::decode_array(call.header(header::MAC).text()?).ok()?,
            ts: decimal::parse(call.header(header::TS).text()?)?,
        })
    }
}
