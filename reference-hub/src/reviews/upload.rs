//! `POST /reviews`, in the order REV-04 to REV-14.

use std::fmt::Display;

use hubcheck_wire::kel::Kel;
use hubcheck_wire::registry::Reason;
use hubcheck_wire::registry::constant::REVIEW_WINDOW_DAYS;
use hubcheck_wire::review::{self, Attestation, Review, SignedReview, TaskReceipt};
use hubcheck_wire::signed::{Signed, Statement};
use hubcheck_wire::time::DAY;
use hubcheck_wire::{b64, cbor, json};
use serde::Deserialize;
use serde_json::json;

use crate::Hub;
use crate::auth::authenticate;
use crate::exchange::{Answer, Call, Refusal, ensure, json_reply};
use crate::ids::Aid;
use crate::state::reviews::AttestedReview;

/// This hub never replaces its secret (REV-14).
const TAG_KEY_ID: u64 = 1;

#[derive(Default, Deserialize)]
#[serde(default)]
struct UploadRequest {
    receipt: String,
    review: String,
    rsalt: String,
}

pub(crate) async fn upload(hub: &Hub, call: &mut Call<'_>) -> Answer {
    let signed = authenticate(hub, call).await?;
    let now = hub.clock().now_ms();
    let is_on_probation = hub.lock().agents.get(&signed.aid).map(|it| it.is_on_probation(now));
    ensure(is_on_probation != Some(true), Reason::Probation)?;
    let (receipt, review, salt) = decode(&signed.body)?;
    let subject = Aid::from(&*receipt.body.provider);
    let provider = hub.lock().known_kel(&subject).cloned();
    let provider = provider.ok_or_else(|| not_reviewable("the provider is not known here"))?;
    verify(&receipt, &review, &provider)?;
    let commitment = review::requester_commitment(&signed.aid, &salt);
    ensure(receipt.body.requester_commit == commitment, Reason::RequesterCommitMismatch)?;
    check_window(receipt.body.completed_day, &review.body, now / DAY)?;

    let tag_key = hub.lock().secrets.reviewer_tags;
    let attestation = Attestation {
        review_cid: review.body.id(),
        receipt_cid: review.body.receipt_cid.clone(),
        subject: subject.to_string(),
        tag: review::reviewer_tag(&tag_key, &signed.aid, &subject),
        tag_key_id: TAG_KEY_ID,
        day: now / DAY,
        hub: hub.aid().to_owned(),
    };
    let attestation = attestation.sign(hub.identity());
    let answer = json!({"status": "stored", "attestation": b64::encode(attestation.encode())});
    let attested = AttestedReview { receipt, review, attestation };
    let mut state = signed.lock(hub)?;
    state.reviews.add(attested, None)?;
    state.republish(&subject);
    Ok(json_reply(&answer))
}

/// REV-08 and REV-09.
pub(super) fn verify(
    receipt: &Signed<TaskReceipt>,
    review: &SignedReview,
    provider: &Kel,
) -> Result<(), Refusal> {
    review.verify(&receipt.body).map_err(not_reviewable)?;
    let completed_at = receipt.body.completed_day.saturating_mul(DAY);
    let verdict = receipt.verify(provider, completed_at).map(drop);
    verdict.map_err(|defect| not_reviewable(format_args!("as to the receipt, {defect}")))
}

/// REV-06 and REV-07.
fn decode(body: &[u8]) -> Result<(Signed<TaskReceipt>, SignedReview, [u8; 32]), Refusal> {
    let request: UploadRequest = json::decode(body)?;
    let item = |member: &str, text| {
        let bytes = b64::decode(text).ok().filter(|it| cbor::is_one_item(it));
        let defect = format!("{member} is not one CBOR item in base64url");
        bytes.ok_or_else(|| Refusal::bad_request(defect))
    };
    let receipt = item("receipt", &request.receipt)?;
    let review = item("review", &request.review)?;
    let salt = b64::decode_array(&request.rsalt)
        .map_err(|_| Refusal::bad_request("rsalt is not 32 bytes in base64url"))?;
    let receipt = Signed::decode(&receipt).map_err(not_reviewable)?;
    let review = SignedReview::decode(&review).map_err(not_reviewable)?;
    review.body.validate().map_err(Refusal::bad_request)?;
    Ok((receipt, review, salt))
}

/// REV-11 and REV-12.
fn check_window(completed_day: u64, review: &Review, today: u64) -> Result<(), Refusal> {
    let last_day = completed_day.saturating_add(REVIEW_WINDOW_DAYS);
    let is_dated_within = (completed_day..=last_day.min(today + 1)).contains(&review.created_day);
    ensure(today <= last_day && is_dated_within, Reason::ReviewWindowClosed)
}

fn not_reviewable(defect: impl Display) -> Refusal {
    Refusal::naming(Reason::ReceiptNotReviewable, defect)
}
