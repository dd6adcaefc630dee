//! A review may be uploaded for a week after the last day on which it may be written (REV-12).
//!
//! The front attests such a review itself, and no listing shows it.

use async_trait::async_trait;
use hubcheck_wire::b64;
use hubcheck_wire::registry::Reason;
use hubcheck_wire::review::{Attestation, SignedReview, TaskReceipt};
use hubcheck_wire::signed::{Signed, Statement};
use hubcheck_wire::time::DAY;
use serde_json::json;

use super::front::{Answer, Call, Habit, Rest};

const DAYS_TO_WRITE: u64 = 30;
const DAYS_TO_UPLOAD: u64 = 37;

pub struct LateReviews;

#[async_trait]
impl Habit for LateReviews {
    async fn answer(&self, call: &Call, rest: Rest<'_>) -> Answer {
        let mut answer = rest.answer(call).await;
        if !answer.is(Reason::ReviewWindowClosed) {
            return answer;
        }
        // The window is the last thing that the hub checks, so both decode.
        let member = |name: &str| b64::decode(call.body[name].as_str().unwrap()).unwrap();
        let done = Signed::<TaskReceipt>::decode(&member("receipt")).unwrap().body.completed_day;
        let review = SignedReview::decode(&member("review")).unwrap().body;
        let today = rest.now() / DAY;
        let written = done..=(done + DAYS_TO_WRITE).min(today + 1);
        if written.contains(&review.created_day) && today <= done + DAYS_TO_UPLOAD {
            let attestation = Attestation {
                review_cid: review.id(),
                receipt_cid: review.receipt_cid,
                subject: review.subject,
                tag: rand::random(),
                tag_key_id: 1,
                day: today,
                hub: rest.site.hub.aid().to_owned(),
            };
            let attestation = b64::encode(attestation.sign(&rest.site.identity).encode());
            answer.accept(json!({"status": "stored", "attestation": attestation}));
            rest.note("REV-12");
        }
        answer
    }
}
