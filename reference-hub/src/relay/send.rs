//! `POST /relay/send`, in the order of SEND-01.

use hubcheck_wire::access::{Access, Cap, CapBody};
use hubcheck_wire::header::{self, spelt};
use hubcheck_wire::registry::constant::SIGNATURE_SKEW_MS;
use hubcheck_wire::registry::{Bucket, Reason};
use hubcheck_wire::session::{Covered, SessionKey};
use hubcheck_wire::{b64, cid, decimal};

use super::{Accepted, CapDenial, VerifiedCap, deliver, intake};
use crate::Hub;
use crate::exchange::{Answer, Call, Refusal, ensure};
use crate::federation::{find_home, send_home, verify_remote_cap};
use crate::ids::Sid;
use crate::state::State;
use crate::state::mailboxes::SenderKind;
use crate::state::peers::PeerAddress;
use crate::tables::{BucketOwner, TokenBucket};

type Sent = Result<Accepted, Refusal>;

pub(crate) async fn send(hub: &Hub, call: &mut Call<'_>) -> Answer {
    intake::check_content_type(call)?;
    call.require_anonymous()?;
    let (access, encoded) = intake::access(call)?;
    let Access::Capability { cap, proof } = access else {
        return send_in_session(hub, call, &encoded).await.map(Accepted::reply);
    };
    let refusals = hub.lock().bucket(Bucket::RefusedCapability, BucketOwner::client(call.client));
    let sent = send_under_capability(hub, call, &encoded, &cap, &proof, &refusals).await;
    // SEND-11.
    if sent.as_ref().is_err_and(|refusal| refusal.reason == Reason::AccessInvalid) {
        let state = &mut *hub.lock();
        state.buckets.spend(&refusals, 1, state.now);
    }
    sent.map(Accepted::reply)
}

/// Whatever is wrong with the session, its time or its MAC, the answer is the same (SEND-07).
async fn send_in_session(hub: &Hub, call: &mut Call<'_>, access: &[u8]) -> Sent {
    let (sid, mac, ts) = session_headers(call).ok_or(Reason::SessionInvalid)?;
    let hint = home_hint(call)?;
    let (key, bucket) = live_session(&hub.lock(), &sid).ok_or(Reason::SessionInvalid)?;
    ensure(ts.abs_diff(hub.clock().now_ms()) <= SIGNATURE_SKEW_MS, Reason::SessionInvalid)?;
    hub.lock().require_token(&bucket)?;
    let envelope = intake::parse(hub, call.read_body().await?, access)?;
    let (method, target) = (call.head.method.as_str(), call.target());
    let covered = Covered { ts, method, target, home: &hint, body: &envelope.bytes };
    ensure(key.verify(&covered, &mac).is_ok(), Reason::SessionInvalid)?;
    {
        let state = &mut *hub.lock();
        // The session may have ended during the upload.
        let (_, bucket) = live_session(state, &sid).ok_or(Reason::SessionInvalid)?;
        if let Some(accepted) = deliver(state, &envelope, SenderKind::FirstContact, vec![bucket])? {
            return Ok(accepted);
        }
    }
    let home = find_home(hub, &envelope.to, &hint).await.ok_or(Reason::RecipientUnknown)?;
    // FWD-19: a forward costs its token whatever the home answers.
    hub.lock().take_token(&bucket)?;
    send_home(hub, &home, &envelope, access, None).await
}

async fn send_under_capability(
    hub: &Hub,
    call: &mut Call<'_>,
    access: &[u8],
    cap: &Cap,
    proof: &[u8; 64],
    refusals: &TokenBucket,
) -> Sent {
    intake::refuse_session_headers(call)?;
    let hint = home_hint(call)?;
    hub.lock().require_token(refusals)?;
    let (cap, home) = verify_cap(hub, cap, &hint).await?;
    let bucket = cap.bucket(&hub.lock());
    hub.lock().require_token(&bucket)?;
    let envelope = intake::parse(hub, call.read_body().await?, access)?;
    cap.check_proof(&envelope, proof)?;
    if let Some(home) = home {
        hub.lock().take_token(&bucket)?;
        return send_home(hub, &home, &envelope, access, Some(&cap.body)).await;
    }
    let state = &mut *hub.lock();
    cap.check_still_in_force(state)?;
    Ok(deliver(state, &envelope, cap.sender(), vec![bucket])?.ok_or(Reason::RecipientUnknown)?)
}

/// The verified capability, with its owner's home unless that is this hub (FWD-11).
async fn verify_cap(
    hub: &Hub,
    cap: &Cap,
    hint: &str,
) -> Result<(VerifiedCap, Option<PeerAddress>), CapDenial> {
    let body = CapBody::decode(&cap.body).map_err(|_| CapDenial::Forged)?;
    if hub.lock().agents.get(&body.owner).is_some() {
        return Ok((VerifiedCap::of_local_owner(hub, cap, body)?, None));
    }
    let (cap, home) = verify_remote_cap(hub, cap, &body, hint).await.ok_or(CapDenial::Lapsed)?;
    Ok((cap, Some(home)))
}

/// SEND-06: the session's id, the MAC and the time.
fn session_headers(call: &Call<'_>) -> Option<(Sid, [u8; 32], u64)> {
    let sid = b64::decode_array(call.header(header::SESSION)?).ok()?;
    let mac = b64::decode_array(call.header(header::MAC)?).ok()?;
    Some((sid, mac, decimal::parse(call.header(header::TS)?)?))
}

/// SEND-08: the sender's guess at the recipient's hub, empty without one.
fn home_hint(call: &Call<'_>) -> Result<String, Refusal> {
    match call.header(header::HOME) {
        Some(aid) if cid::is_aid(aid) => Ok(aid.to_owned()),
        _ if !call.has_any_header(&[header::HOME]) => Ok(String::new()),
        _ => Err(Refusal::bad_request(format!("{} is repeated or no complete AID", spelt::HOME))),
    }
}

/// The session's key, and its agent's send bucket (REG-35).
fn live_session(state: &State, sid: &Sid) -> Option<(SessionKey, TokenBucket)> {
    let (aid, key) = state.relay.sessions.get(sid)?;
    let is_on_probation = state.agents.get(aid)?.is_on_probation(state.now);
    let kind = if is_on_probation { Bucket::ProbationSend } else { Bucket::SessionSend };
    Some((key.clone(), state.bucket(kind, BucketOwner::Signer(aid.clone()))))
}
