//! `POST /fed/v3/forward`: the home's side of a send (FWD-01 to FWD-10).

use hubcheck_wire::access::{Access, CapBody};
use hubcheck_wire::registry::{Bucket, Reason};

use super::authenticate_peer;
use crate::Hub;
use crate::exchange::{Answer, Call, Refusal};
use crate::relay::{CapDenial, VerifiedCap, deliver, intake};
use crate::state::mailboxes::SenderKind;
use crate::tables::BucketOwner;

/// FWD-08: what a peer pays for passing on a forgery that it could have seen.
const FORGERY_TOKENS: u64 = 10;

pub(crate) async fn forward(hub: &Hub, call: &mut Call<'_>) -> Answer {
    let from = authenticate_peer(hub, call).await?;
    intake::check_content_type(call)?;
    let (access, encoded) = intake::access(call)?;
    intake::refuse_session_headers(call)?;
    let source = hub.lock().bucket(Bucket::Source, BucketOwner::Signer(from.peer.aid.clone()));
    let refuse = |denial| {
        if denial == CapDenial::Forged {
            let state = &mut *hub.lock();
            state.buckets.spend(&source, FORGERY_TOKENS, state.now);
        }
        Refusal::from(denial)
    };
    let accepted = match access {
        Access::Session => {
            let envelope = intake::parse(hub, from.body, &encoded)?;
            deliver(&mut hub.lock(), &envelope, SenderKind::FirstContact, vec![source])?
        }
        Access::Capability { cap, proof } => {
            let body = CapBody::decode(&cap.body).map_err(|_| refuse(CapDenial::Forged))?;
            let cap = VerifiedCap::of_local_owner(hub, &cap, body).map_err(refuse)?;
            let envelope = intake::parse(hub, from.body, &encoded)?;
            cap.check_proof(&envelope, &proof).map_err(refuse)?;
            let state = &mut *hub.lock();
            cap.check_still_in_force(state)?;
            let buckets = vec![source, cap.bucket(state)];
            deliver(state, &envelope, cap.sender(), buckets)?
        }
    };
    // FWD-06: one hop only.
    Ok(accepted.ok_or(Reason::UnknownDestination)?.reply())
}
