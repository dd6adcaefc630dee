//! A review with its receipt, and the hub's attestation of it.

use hubcheck_wire::cbor::Map;
use hubcheck_wire::cid;
use hubcheck_wire::review::{Attestation, Review, TaskReceipt};
use hubcheck_wire::sign::SigningKey;
use hubcheck_wire::signed::Statement;

use super::{Build, Cast, Change, Message, Refusal, Signature, Signer, never_shown};
use crate::generate::bytes::cast::{TODAY, bytes};
use crate::generate::bytes::labels::requester_commitment;

pub(super) const REVIEW: Message = Message {
    name: "review",
    description: "The provider's receipt, and the agent's review of it.",
    signatures: &[
        Signature::attributed(RECEIPT_BODY, Signer::Provider),
        Signature::new(("ReviewWire", 3), REVIEW_BODY, Signer::OneTime("review")),
    ],
    constants: &["review_comment_chars", "review_window_days"],
    build: review,
    changes,
    refusal: |_, _| Some(not_reviewable("REV-07, REV-08")),
};

pub(super) const ATTESTATION: Message = Message {
    name: "review-attestation",
    description: "The hub's statement that it stored a review.",
    signatures: &[Signature::attributed("ReviewAttBody", Signer::Hub)],
    constants: &[],
    build: attestation,
    changes: |_| Vec::new(),
    refusal: never_shown,
};

const RECEIPT_BODY: &str = "ReceiptBody";
const REVIEW_BODY: &str = "ReviewBody";
const ROUTE: &str = "POST /reviews";

fn review(build: &mut Build, cast: &Cast) {
    let key = SigningKey::from_seed(build.input("review_seed", bytes("review")));
    let salt = build.input("rsalt", bytes("salt"));
    let receipt = TaskReceipt {
        ix_commit: bytes("interaction"),
        requester_commit: requester_commitment(build.label("L28"), cast.agent.aid(), &salt).1,
        review_key: key.public(),
        provider: cast.provider.aid().to_owned(),
        request_cid: cid::of(b"request"),
        result_cid: cid::of(b"result"),
        completed_day: TODAY,
    };
    let names = [RECEIPT_BODY, "ReceiptWire"];
    let (wire, receipt_cid) = build.statement(names, &receipt, &cast.provider);
    build.output("receipt", wire);
    let review = Review {
        receipt_cid,
        subject: receipt.provider,
        rating: 5,
        comment: "Très bien".chars().take(cast.constant("review_comment_chars") as usize).collect(),
        created_day: TODAY,
    };
    let body = build.object(REVIEW_BODY, review.to_map()).encode();
    build.id_of(REVIEW_BODY, &body);
    let wire = Map::new().with(1, &body).with(2, key.public()).with(3, key.sign(&body));
    let wire = build.object("ReviewWire", wire);
    build.output("review", wire.encode());
}

fn changes(cast: &Cast) -> Vec<Change> {
    let out_of_bounds = Refusal::new(ROUTE, "bad_request", "REV-07");
    let longest = cast.constant("review_comment_chars") as usize;
    let unbound = not_reviewable("REV-08");
    let stranger = SigningKey::from_seed(bytes("stranger"));
    vec![
        Change::set(REVIEW_BODY, "lowest-rating", 3, 1),
        Change::set(REVIEW_BODY, "rating-too-low", 3, 0).refused(out_of_bounds),
        Change::set(REVIEW_BODY, "rating-too-high", 3, 6).refused(out_of_bounds),
        Change::set(REVIEW_BODY, "longest-comment", 4, "é".repeat(longest)),
        Change::set(REVIEW_BODY, "comment-too-long", 4, "a".repeat(longest + 1))
            .refused(out_of_bounds),
        Change::set(REVIEW_BODY, "empty-comment", 4, "").refused(not_reviewable("REV-01")),
        Change::set(REVIEW_BODY, "other-receipt", 1, cid::of(b"other")).refused(unbound),
        Change::set(REVIEW_BODY, "other-subject", 2, cast.agent.aid()).refused(unbound),
        Change::set(RECEIPT_BODY, "other-review-key", 3, stranger.public()).refused(unbound),
        Change::set(RECEIPT_BODY, "other-requester", 2, bytes::<32>("other"))
            .refused(Refusal::new(ROUTE, "requester_commit_mismatch", "REV-10")),
    ]
}

fn not_reviewable(rule: &'static str) -> Refusal {
    Refusal::new(ROUTE, "receipt_not_reviewable", rule)
}

fn attestation(build: &mut Build, cast: &Cast) {
    let attestation = Attestation {
        review_cid: cid::of(b"review"),
        receipt_cid: cid::of(b"receipt"),
        subject: cast.provider.aid().to_owned(),
        tag: bytes("tag"),
        tag_key_id: 1,
        day: TODAY,
        hub: cast.hub.aid().to_owned(),
    };
    let (wire, _) = build.statement(["ReviewAttBody", "ReviewAttWire"], &attestation, &cast.hub);
    build.output("attestation", wire);
}
