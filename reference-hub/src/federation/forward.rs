//! `POST /fed/v3/forward`: the home's side of a send (FWD-01 to FWD-10).

use hubcheck_wire::access::Access;
use hubcheck_wire::header;
use hubcheck_wire::registry::{Bucket, Reason};

use super::authenticate_peer;
use crate::Hub;
use crate::exchange::{Answer, Call, Refusal, json_reply};
use crate::relay::{Denial, Lane, Permit, deliver, intake};
use crate::state::State;
use crate::tables::Holder;

/// FWD-08: what a peer pays for passing on a forgery that it could have seen.
const FORGERY_TOKENS: u64 = 10;

pub(crate) async fn forward(hub: &Hub, call: &mut Call<'_>) -> Answer {
    let request = authenticate_peer(hub, call).await?;
    intake::check_content_type(call)?;
    let (access, encoded) = intake::access(call)?;
    if call.has_any_header(&[header::SESSION, header::MAC]) {
        return Err(Refusal::bad_request("a forward has X-ANet-Session or X-ANet-MAC"));
    }
    let source =
        |state: &State| state.meter(Bucket::Source, Holder::Signer(request.peer.aid.clone()));
    let refuse = |denial| {
        if denial == Denial::Forged {
            let state = &mut *hub.lock();
            state.buckets.spend(&source(state), FORGERY_TOKENS, state.now);
        }
        Refusal::from(denial)
    };
    let letter = || intake::parse_letter(hub, request.body.clone(), &encoded);
    let receipt = match access {
        Access::Session => {
            let letter = letter()?;
            let state = &mut *hub.lock();
            deliver(state, &letter, Lane::FirstContact, &[source(state)])?
        }
        Access::Capability { cap, proof } => {
            let permit = Permit::verify(hub, &cap).map_err(refuse)?;
            let letter = letter()?;
            permit.check_proof(&letter, &proof).map_err(refuse)?;
            let state = &mut *hub.lock();
            permit.check_standing(state)?;
            let tolls = [source(state), permit.meter(state)];
            deliver(state, &letter, permit.lane(), &tolls)?
        }
    };
    // FWD-06: one hop only.
    let receipt = receipt.ok_or_else(|| {
        Refusal::new(
            Reason::UnknownDestination,
            "The recipient is not registered here; look up its hub again.",
        )
    })?;
    Ok(json_reply(&receipt.to_json()))
}
