//! A finished task, with all that its requester needs to review it.

use hubcheck_wire::identity::Identity;
use hubcheck_wire::review::{Review, SignedReview, TaskReceipt, requester_commitment};
use hubcheck_wire::sign::SigningKey;
use hubcheck_wire::signed::{Signed, Statement};
use hubcheck_wire::{b64, cid};
use serde_json::{Value, json};

use crate::Entropy;

/// A provider's receipt and the requester's secrets. No task has to have been relayed (REV-03).
#[derive(Clone, Debug)]
pub struct Task {
    /// What the provider signed.
    pub receipt: Signed<TaskReceipt>,
    /// The one-time key that signs the review.
    pub review_key: SigningKey,
    /// Opens the commitment to the requester.
    pub salt: [u8; 32],
}

impl Task {
    /// A task that `provider` completed for `requester` on the UTC day `day`.
    pub fn new(provider: &Identity, requester: &str, day: u64, entropy: &Entropy) -> Self {
        let (review_key, salt) = (SigningKey::from_seed(entropy.array()), entropy.array());
        let receipt = TaskReceipt {
            ix_commit: entropy.array(),
            requester_commit: requester_commitment(requester, &salt),
            review_key: review_key.public(),
            provider: provider.aid().to_owned(),
            request_cid: cid::of(&entropy.array::<16>()),
            result_cid: cid::of(&entropy.array::<16>()),
            completed_day: day,
        };
        Self { receipt: receipt.sign(provider), review_key, salt }
    }

    /// A review without a comment, written on the day of completion.
    pub fn review(&self, rating: u64) -> Review {
        let receipt = &self.receipt.body;
        Review {
            receipt_cid: receipt.id(),
            subject: receipt.provider.clone(),
            rating,
            comment: String::new(),
            created_day: receipt.completed_day,
        }
    }

    /// The body of `POST /reviews`, with `review` signed by the task's key.
    pub fn upload(&self, review: Review) -> Value {
        self.upload_signed(&review.sign_with(&self.review_key))
    }

    /// The body of `POST /reviews`, with a review signed by whichever key.
    pub fn upload_signed(&self, review: &SignedReview) -> Value {
        json!({
            "receipt": b64::encode(self.receipt.encode()),
            "review": b64::encode(review.encode()),
            "rsalt": b64::encode(self.salt),
        })
    }
}
