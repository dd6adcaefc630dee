//! REVIEW-2: a review under its one-time key, the reviewer's tag and a hub's attestation.

use hubcheck_wire::hash::{hmac_sha256, truncated};
use hubcheck_wire::kel::Kel;
use hubcheck_wire::review::{self, Attestation, SignedReview, TaskReceipt};
use hubcheck_wire::sign::{Attribution, SigningKey};
use hubcheck_wire::signed::{Signed, Statement};
use hubcheck_wire::time::DAY;

use super::kel::witness;
use super::object::{Checked, Object};
use super::seeds::Seeds;

const SEEDS: Seeds = Seeds("REVIEW-2");

pub(super) fn verify(file: &Object) -> Checked {
    file.is("id", SEEDS.0);
    let receipt = receipt(&file.at("receipt")?)?;
    let review = review(&file.at("review")?, &receipt)?;
    let tag = tag(&file.at("tag")?, &file.at("labels")?)?;
    let hub = witness(&file.at("hub")?)?;

    let given = file.at("attestation")?;
    let at = given.get("verify_at")?;
    let theirs = given.works("wire", Signed::<Attestation>::decode(&given.bytes("wire")?))?;
    given.works("wire", theirs.verify(&hub, at))?;
    let body = Attestation {
        review_cid: review.body.id(),
        receipt_cid: receipt.id(),
        subject: receipt.provider.clone(),
        tag,
        hub: hub.aid().to_owned(),
        ..theirs.body
    };
    let encoded = body.to_map().encode();
    let sig = SEEDS.signing_key("hub-k0").sign(&encoded);
    let attribution = Attribution::new(hub.aid(), 0, sig);
    given.is_bytes("body", encoded);
    given.is_bytes("sig", sig);
    given.is_bytes("wire", Signed { body, attribution }.encode());

    file.each("negatives", |case| {
        let verdict = if case.has("review_wire") {
            judge_review(&case.bytes("review_wire")?, &receipt)
        } else {
            judge_attestation(&case.bytes("attestation_wire")?, &hub, at)
        };
        case.is_verdict("refused", verdict, "");
        Ok(())
    })
}

fn receipt(given: &Object) -> Checked<TaskReceipt> {
    let signed = given.works("wire", Signed::<TaskReceipt>::decode(&given.bytes("wire")?))?;
    let provider = Kel::decode_for(&signed.body.provider, &given.bytes("provider_kel")?);
    let provider = given.works("provider_kel", provider)?;
    let completed_at = signed.body.completed_day.saturating_mul(DAY);
    given.works("wire", signed.verify(&provider, completed_at))?;
    given.is_bytes("wire", signed.encode());
    given.is("body_cid", signed.body.id());
    Ok(signed.body)
}

fn review(given: &Object, receipt: &TaskReceipt) -> Checked<SignedReview> {
    let theirs = given.works("wire", SignedReview::decode(&given.bytes("wire")?))?;
    given.works("wire", theirs.body.validate().and(theirs.verify(receipt)))?;
    let key = SigningKey::from_seed(given.array("key_seed")?);
    let ours = theirs.body.sign_with(&key);
    given.is_bytes("pub", ours.public);
    given.is_bytes("body", ours.body.to_map().encode());
    given.is("review_cid", ours.body.id());
    given.is_bytes("sig", ours.sig);
    given.is_bytes("wire", ours.encode());
    Ok(ours)
}

/// The file's label and message have to lead to the tag that we compute without them.
fn tag(given: &Object, labels: &Object) -> Checked<[u8; 16]> {
    let key = given.array("key")?;
    let (reviewer, subject) = (given.get("reviewer_aid")?, given.get("subject_aid")?);
    let message = [labels.get("tag")?, reviewer, subject].join("\0");
    given.is_bytes("message", &message);
    given.is_bytes("tag", truncated(hmac_sha256(&key, &[message.as_bytes()])));
    let tag = review::reviewer_tag(&key, reviewer, subject);
    given.is_bytes("tag", tag);
    Ok(tag)
}

/// The file's name for the first fault, or nothing.
fn judge_review(wire: &[u8], receipt: &TaskReceipt) -> &'static str {
    let Ok(review) = SignedReview::decode(wire) else {
        return "decode";
    };
    let body = &review.body;
    match (body.validate(), review.verify(receipt)) {
        (Err(_), _) if body.subject.contains('\0') => "nul",
        (Err(_), _) if body.comment.chars().count() > review::LONGEST_COMMENT => "comment",
        (Err(_), _) => "rating",
        (_, Err(_)) if review.public != receipt.review_key => "signer",
        (_, Err(_)) => "signature",
        _ => "",
    }
}

fn judge_attestation(wire: &[u8], hub: &Kel, at: u64) -> &'static str {
    Signed::<Attestation>::decode(wire)
        .map_or("decode", |signed| signed.verify(hub, at).map_or("signature", |_| ""))
}
