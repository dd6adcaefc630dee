//! The origin's side of a send: passing an envelope to its home (FWD-20 to FWD-29).

use http::header::CONTENT_TYPE;
use hubcheck_wire::access::CapBody;
use hubcheck_wire::registry::{Limit, Reason, Route};
use hubcheck_wire::time::CLOCK_SKEW;
use hubcheck_wire::{b64, envelope, header};
use serde::Deserialize;

use super::homes::refused_cap;
use super::outbound::stated_wait;
use super::{PeerRequest, PeerResponse, call_peer, home_unreachable};
use crate::Hub;
use crate::exchange::Refusal;
use crate::relay::Accepted;
use crate::relay::intake::Envelope;
use crate::state::peers::PeerAddress;

/// FWD-28.
const DEFAULT_WAIT_SECONDS: u64 = 60;
/// FWD-24: the refusals that are about the envelope or its recipient.
const PASSED_ON: [Reason; 11] = [
    Reason::KidStale,
    Reason::BadEnvelope,
    Reason::Expired,
    Reason::BadExp,
    Reason::BadRequest,
    Reason::TooLarge,
    Reason::TooLargeForStranger,
    Reason::RateLimited,
    Reason::StrangersBusy,
    Reason::RedeliveryLimited,
    Reason::MailboxFull,
];

#[derive(Deserialize)]
struct ForwardAnswer {
    status: String,
    rid: String,
    recipient_quiet: bool,
}

/// Passes an envelope with its credential `access` to `home`. `cap` is the capability in that.
pub(crate) async fn send_home(
    hub: &Hub,
    home: &PeerAddress,
    envelope: &Envelope,
    access: &[u8],
    cap: Option<&CapBody>,
) -> Result<Accepted, Refusal> {
    let headers = vec![
        (CONTENT_TYPE.as_str(), envelope::CONTENT_TYPE.to_owned()),
        (header::ACCESS, b64::encode(access)),
    ];
    let body = envelope.bytes.clone();
    let request = PeerRequest { headers, body, ..PeerRequest::to(Route::FedForward) };
    let Some(answer) = call_peer(hub, home, request, hub.patience(Limit::ForwardTimeoutMs)).await
    else {
        return Err(home_unreachable(None, DEFAULT_WAIT_SECONDS));
    };
    if let Some(accepted) = read_acceptance(&answer, home) {
        return Ok(accepted);
    }
    // FWD-18 and FWD-23: what the home denies, the origin stops believing.
    let federation = &mut hub.lock().federation;
    Err(match (reason_of(&answer), cap) {
        (Some(Reason::UnknownDestination), _) => {
            federation.homes.remove(&*envelope.to);
            Reason::RecipientUnknown.into()
        }
        (Some(Reason::AccessInvalid), Some(cap)) => {
            federation.homes.remove(&*envelope.to);
            let expired = cap.exp.saturating_add(CLOCK_SKEW + 1);
            federation.refused_caps.insert(refused_cap(home, cap), (), expired);
            Reason::AccessInvalid.into()
        }
        (Some(reason), _) if PASSED_ON.contains(&reason) => {
            Refusal::from(reason).retry_in(stated_wait(Some(&answer), DEFAULT_WAIT_SECONDS))
        }
        _ => home_unreachable(Some(&answer), DEFAULT_WAIT_SECONDS),
    })
}

/// FWD-21.
fn read_acceptance(answer: &PeerResponse, home: &PeerAddress) -> Option<Accepted> {
    let accepted: ForwardAnswer = answer.decode()?;
    Some(Accepted {
        duplicate: match &*accepted.status {
            "queued" => false,
            "duplicate" => true,
            _ => return None,
        },
        rid: b64::decode_array(&accepted.rid).ok()?,
        recipient_quiet: accepted.recipient_quiet,
        via_hub: Some(home.aid.clone()),
    })
}

/// A reason counts only with its proper status. A bare 413 is a proxy's (FWD-25).
fn reason_of(answer: &PeerResponse) -> Option<Reason> {
    let reason = answer.reason().unwrap_or(Reason::TooLarge);
    (reason.status() == answer.status()).then_some(reason)
}
