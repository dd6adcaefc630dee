//! Task receipts, anonymous reviews and a hub's attestation of them (REV-01, REV-02).

use crate::cbor::{self, Fields, FromCbor, Map, Node};
use crate::error::{Invalid, ensure};
use crate::hash::{hmac_sha256, sha256, truncated};
use crate::registry::{constant, label};
use crate::sign::{SigningKey, VerifyingKey};
use crate::signed::Statement;

const RECEIPT_TAG: &str = label::L29;
const REVIEW_TAG: &str = label::L30;
const ATTESTATION_TAG: &str = label::L32;
/// The most code points of a comment.
pub const LONGEST_COMMENT: usize = constant::REVIEW_COMMENT_CHARS as usize;

/// A provider's statement that it completed a task.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TaskReceipt {
    /// See [`interaction_commitment`]; each can be reviewed once.
    pub ix_commit: [u8; 32],
    /// See [`requester_commitment`].
    pub requester_commit: [u8; 32],
    /// The one-time key that may sign the review.
    pub review_key: [u8; 32],
    /// Who did the task and signs.
    pub provider: String,
    /// The request's CID.
    pub request_cid: String,
    /// The result's CID.
    pub result_cid: String,
    /// The UTC day of completion.
    pub completed_day: u64,
}

/// A requester's judgment of a task.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Review {
    /// The id of the receipt.
    pub receipt_cid: String,
    /// The provider.
    pub subject: String,
    /// 1 to 5.
    pub rating: u64,
    /// Empty for none.
    pub comment: String,
    /// The UTC day of writing.
    pub created_day: u64,
}

/// A review under its one-time key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SignedReview {
    /// The review.
    pub body: Review,
    /// The one-time key.
    pub public: [u8; 32],
    /// Ed25519 over the encoded review.
    pub sig: [u8; 64],
}

/// A hub's statement that it took a review from the task's requester.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attestation {
    /// The id of the review.
    pub review_cid: String,
    /// The id of the receipt.
    pub receipt_cid: String,
    /// The provider.
    pub subject: String,
    /// See [`reviewer_tag`].
    pub tag: [u8; 16],
    /// Which of the hub's secrets made the tag.
    pub tag_key_id: u64,
    /// The UTC day of upload.
    pub day: u64,
    /// The hub.
    pub hub: String,
}

/// Hides an interaction's id.
pub fn interaction_commitment(interaction: &str, nonce: &str) -> [u8; 32] {
    sha256(&[label::L27.as_bytes(), &[0], interaction.as_bytes(), &[0], nonce.as_bytes()])
}

/// Hides who asked for a task, until the salt is shown.
pub fn requester_commitment(requester: &str, salt: &[u8; 32]) -> [u8; 32] {
    sha256(&[label::L28.as_bytes(), &[0], requester.as_bytes(), &[0], salt])
}

/// Lets readers count distinct reviewers of one subject without learning who they are.
pub fn reviewer_tag(secret: &[u8; 32], reviewer: &str, subject: &str) -> [u8; 16] {
    let parts = [label::L31.as_bytes(), &[0], reviewer.as_bytes(), &[0], subject.as_bytes()];
    truncated(hmac_sha256(secret, &parts))
}

impl Review {
    /// Signs with the receipt's one-time key.
    pub fn sign_with(self, key: &SigningKey) -> SignedReview {
        SignedReview { public: key.public(), sig: key.sign(&self.to_map().encode()), body: self }
    }

    /// The bounds that a review of the right shape may still break (REV-07).
    pub fn validate(&self) -> Result<(), Invalid> {
        ensure(!self.subject.contains('\0'), "the subject holds U+0000")?;
        ensure((1..=5).contains(&self.rating), "the rating is not 1 to 5")?;
        ensure(self.comment.chars().count() <= LONGEST_COMMENT, "the comment is too long")
    }
}

impl SignedReview {
    /// The map of the wire form.
    pub fn to_map(&self) -> Map {
        Map::new().with(1, self.body.to_map().encode()).with(2, self.public).with(3, self.sig)
    }

    /// The wire form.
    pub fn encode(&self) -> Vec<u8> {
        self.to_map().encode()
    }

    /// Reads the wire form; see also [`Review::validate`].
    pub fn decode(bytes: &[u8]) -> Result<Self, Invalid> {
        let wire = cbor::parse(bytes)?.fields(&[1, 2, 3])?;
        let body = Review::decode(wire.required(1)?)?;
        Ok(Self { body, public: wire.required(2)?, sig: wire.required(3)? })
    }

    /// Whether the review is of this receipt and signed by its key (REV-08).
    pub fn verify(&self, receipt: &TaskReceipt) -> Result<(), Invalid> {
        ensure(self.public == receipt.review_key, "the review is not under the receipt's key")?;
        let signed =
            VerifyingKey::from_bytes(&self.public)?.verify(&self.body.to_map().encode(), &self.sig);
        ensure(signed, "the review's signature does not verify")?;
        ensure(self.body.receipt_cid == receipt.id(), "the review is of another receipt")?;
        ensure(self.body.subject == receipt.provider, "the subject is not the provider")
    }
}

impl Statement for TaskReceipt {
    const WRAPPED: bool = true;

    fn to_map(&self) -> Map {
        Map::new()
            .with(0, RECEIPT_TAG)
            .with(1, self.ix_commit)
            .with(2, self.requester_commit)
            .with(3, self.review_key)
            .with(4, &self.provider)
            .with(5, &self.request_cid)
            .with(6, &self.result_cid)
            .with(7, self.completed_day)
    }
}

impl FromCbor<'_> for TaskReceipt {
    fn from_cbor(node: Node) -> Result<Self, Invalid> {
        let fields = node.fields(&[0, 1, 2, 3, 4, 5, 6, 7])?.tagged(RECEIPT_TAG)?;
        Ok(Self {
            ix_commit: fields.required(1)?,
            requester_commit: fields.required(2)?,
            review_key: fields.required(3)?,
            provider: identifier(&fields, 4)?,
            request_cid: identifier(&fields, 5)?,
            result_cid: identifier(&fields, 6)?,
            completed_day: fields.required(7)?,
        })
    }
}

impl Statement for Review {
    const WRAPPED: bool = true;

    fn to_map(&self) -> Map {
        Map::new()
            .with(0, REVIEW_TAG)
            .with(1, &self.receipt_cid)
            .with(2, &self.subject)
            .with(3, self.rating)
            .with_optional(4, Some(&self.comment).filter(|comment| !comment.is_empty()))
            .with(5, self.created_day)
    }
}

impl FromCbor<'_> for Review {
    fn from_cbor(node: Node) -> Result<Self, Invalid> {
        let fields = node.fields(&[0, 1, 2, 3, 4, 5])?.tagged(REVIEW_TAG)?;
        let subject: String = fields.required(2)?;
        ensure(!subject.is_empty(), "the subject is empty")?;
        Ok(Self {
            receipt_cid: identifier(&fields, 1)?,
            subject,
            rating: fields.required(3)?,
            comment: fields.optional(4)?.unwrap_or_default(),
            created_day: fields.required(5)?,
        })
    }
}

impl Statement for Attestation {
    const WRAPPED: bool = true;

    fn to_map(&self) -> Map {
        Map::new()
            .with(0, ATTESTATION_TAG)
            .with(1, &self.review_cid)
            .with(2, &self.receipt_cid)
            .with(3, &self.subject)
            .with(4, self.tag)
            .with(5, self.tag_key_id)
            .with(6, self.day)
            .with(7, &self.hub)
    }
}

impl FromCbor<'_> for Attestation {
    fn from_cbor(node: Node) -> Result<Self, Invalid> {
        let fields = node.fields(&[0, 1, 2, 3, 4, 5, 6, 7])?.tagged(ATTESTATION_TAG)?;
        Ok(Self {
            review_cid: identifier(&fields, 1)?,
            receipt_cid: identifier(&fields, 2)?,
            subject: identifier(&fields, 3)?,
            tag: fields.required(4)?,
            tag_key_id: fields.required(5)?,
            day: fields.required(6)?,
            hub: identifier(&fields, 7)?,
        })
    }
}

fn identifier(fields: &Fields, key: u64) -> Result<String, Invalid> {
    let text: String = fields.required(key)?;
    ensure(!text.is_empty() && !text.contains('\0'), "an identifier is empty or holds U+0000")?;
    Ok(text)
}
