//! The origin's side of a send: passing an envelope to its home (FWD-20 to FWD-29).

use http::header::CONTENT_TYPE;
use hubcheck_client::{Reply, Request};
use hubcheck_wire::registry::{Limit, Reason, Route};
use hubcheck_wire::{b64, envelope, header, json};
use serde::Deserialize;

use super::outbound::stated_wait;
use super::{Link, call_peer, home_unreachable};
use crate::Hub;
use crate::exchange::Refusal;
use crate::relay::{Denial, Letter, Permit, Receipt, recipient_unknown};

/// FWD-28.
const DEFAULT_WAIT_SECONDS: u64 = 60;
/// Room for a proxy's error page.
const ANSWER_BYTES: usize = 64 << 10;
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
struct Accepted {
    status: String,
    rid: String,
    recipient_quiet: bool,
}

/// Sends a letter, whose key 7 is `access`, to `home`. A capability send comes with its permit.
pub(crate) async fn send_home(
    hub: &Hub,
    home: &Link,
    letter: &Letter,
    access: &[u8],
    permit: Option<&Permit>,
) -> Result<Receipt, Refusal> {
    let request = Request::to(Route::FedForward)
        .header(CONTENT_TYPE.as_str(), envelope::CONTENT_TYPE)
        .header(header::ACCESS, b64::encode(access))
        .body(letter.envelope.clone())
        .answer_up_to(ANSWER_BYTES);
    let Some(answer) = call_peer(hub, home, request, hub.patience(Limit::ForwardTimeoutMs)).await
    else {
        return Err(home_unreachable(None, DEFAULT_WAIT_SECONDS));
    };
    if let Some(receipt) = read_receipt(&answer, home) {
        return Ok(receipt);
    }
    let homes = &mut hub.lock().federation.homes;
    Err(match (reason_of(&answer), permit) {
        (Some(Reason::UnknownDestination), _) => {
            homes.forget(&letter.to);
            recipient_unknown()
        }
        (Some(Reason::AccessInvalid), Some(permit)) => {
            homes.forget(&letter.to);
            homes.note_refusal(home, permit.body());
            Denial::Lapsed.into()
        }
        (Some(reason), _) if PASSED_ON.contains(&reason) => {
            let sentence = "The recipient's hub refused the envelope; act on the reason it gave.";
            Refusal::new(reason, sentence)
                .retry_in(stated_wait(Some(&answer), DEFAULT_WAIT_SECONDS))
        }
        _ => home_unreachable(Some(&answer), DEFAULT_WAIT_SECONDS),
    })
}

/// FWD-21.
fn read_receipt(answer: &Reply, home: &Link) -> Option<Receipt> {
    let accepted: Accepted = json::decode(answer.is_ok().then(|| answer.body())?).ok()?;
    Some(Receipt {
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
fn reason_of(answer: &Reply) -> Option<Reason> {
    let reason = answer.reason().unwrap_or(Reason::TooLarge);
    (reason.status() == answer.status()).then_some(reason)
}
