//! Uploads that are not a receipt, a review and a salt.

use hubcheck_wire::cbor::{Item, Map};
use hubcheck_wire::review::{LONGEST_COMMENT, TaskReceipt};
use hubcheck_wire::signed::{Signed, Statement};
use hubcheck_wire::{b64, cid};

use super::steps::*;
use crate::checks::prelude::*;

/// A key that neither object has.
const UNKNOWN_KEY: u64 = 9;
/// The head of a CBOR map whose length follows in one byte.
const LONG_MAP_HEAD: u8 = 0xb8;

pub(super) fn checks() -> Vec<Check> {
    let checks = [
        Check::new("reviews/body/has-three-binary-members", members).proves(&["REV-06"]),
        Check::new("reviews/receipt/is-a-closed-map", receipts)
            .proves(&["REV-07", "REV-01.a", "REV-01.b"]),
        Check::new("reviews/review/is-a-closed-map", reviews).proves(&["REV-07", "REV-01.a"]),
        Check::new("reviews/review/has-bounds", bounds).proves(&["REV-07"]),
    ];
    checks.map(reviewing).into()
}

async fn members(t: Trial) -> Step {
    let (reviewable, rule) = (Reviewable::set(&t).await?, t.rule("REV-06"));
    let valid = reviewable.body();
    for member in ["receipt", "review", "rsalt"] {
        let text = valid[member].as_str().unwrap_or_default();
        let longer = [b64::decode(text).unwrap_or_default(), vec![0]].concat();
        let mut without = valid.clone();
        without.as_object_mut().map(|members| members.remove(member));
        for (case, request) in [
            ("missing", upload(&reviewable.alice, without)),
            ("empty", reviewable.with(member, "")),
            ("padded", reviewable.with(member, format!("{text}="))),
            ("three zero bytes", reviewable.with(member, "AAAA")),
            ("a byte longer", reviewable.with(member, b64::encode(longer))),
        ] {
            rule.case(format!("{member} is {case}")).refuses(request, Reason::BadRequest).await?;
        }
    }
    let with_content = reviewable.with("deliverable", "AAAA");
    rule.case("an unknown member").refuses(with_content, Reason::BadRequest).await?;
    reviewable.succeeds(&t).await
}

/// The map with its length written in two bytes, where one would do.
fn long_winded(map: &Map) -> Vec<u8> {
    let head = [LONG_MAP_HEAD, map.entries().count() as u8];
    head.into_iter().chain(map.encode().into_iter().skip(1)).collect()
}

/// An upload that is valid, but for these bytes as the receipt's body.
fn with_receipt_body(reviewable: &Reviewable, bytes: Vec<u8>) -> Request {
    let mut review = reviewable.task.review(RATING);
    review.receipt_cid = cid::of(&bytes);
    let mut body = reviewable.task.upload(review);
    let wire = Signed::<TaskReceipt>::sign_bytes(bytes, &reviewable.bob.identity);
    body["receipt"] = json!(b64::encode(wire.encode()));
    upload(&reviewable.alice, body)
}

/// An upload that is valid, but for these bytes as the review's body.
fn with_review_body(reviewable: &Reviewable, bytes: Vec<u8>) -> Request {
    let key = &reviewable.task.review_key;
    let wire = Map::new().with(3, key.sign(&bytes)).with(2, key.public()).with(1, bytes);
    reviewable.with_map("review", &wire)
}

async fn receipts(t: Trial) -> Step {
    let reviewable = Reviewable::set(&t).await?;
    let receipt = &reviewable.task.receipt;
    let (body, wire) = (|| receipt.body.to_map(), || receipt.to_map());
    let signed = |body: Map| with_receipt_body(&reviewable, body.encode());
    let uploads = [
        ("another type tag", signed(body().with(0, "anet.receipt/1"))),
        ("an unknown key", signed(body().with(UNKNOWN_KEY, 1))),
        ("no result_cid", signed(body().without(6))),
        ("an empty request_cid", signed(body().with(5, ""))),
        ("U+0000 in result_cid", signed(body().with(6, "a\0"))),
        ("a short ix_commit", signed(body().with(1, [0; 31]))),
        ("no signature", reviewable.with_map("receipt", &wire().without(2))),
        ("an unknown outer key", reviewable.with_map("receipt", &wire().with(UNKNOWN_KEY, 1))),
        ("an unwrapped body", reviewable.with_map("receipt", &wire().with(1, body()))),
        ("no map", reviewable.with("receipt", b64::encode(Item::from(1).encode()))),
    ];
    are_refused(t.rule("REV-07"), NOT_REVIEWABLE, uploads).await?;
    let respelt = with_receipt_body(&reviewable, long_winded(&body()));
    t.rule("REV-01.a").answers(respelt, &[Answer::AnyRefusal]).await?;

    let referring = wire().with(2, receipt.attribution.to_map().with(5, receipt.body.id()));
    let reply = t.send(reviewable.with_map("receipt", &referring)).await?;
    t.rule("REV-01.b").answered(&reply, &[NOT_REVIEWABLE.into()])?;
    // A hub that overlooks key 5 has stored the review.
    if reply.is_ok() { Ok(()) } else { reviewable.succeeds(&t).await }
}

async fn reviews(t: Trial) -> Step {
    let reviewable = Reviewable::set(&t).await?;
    let review = reviewable.task.review(RATING).sign_with(&reviewable.task.review_key);
    let (body, wire) = (|| review.body.to_map(), || review.to_map());
    let signed = |body: Map| with_review_body(&reviewable, body.encode());
    let uploads = [
        ("another type tag", signed(body().with(0, "anet.review/1"))),
        ("an unknown key", signed(body().with(UNKNOWN_KEY, 1))),
        ("no created_day", signed(body().without(5))),
        ("a rating as text", signed(body().with(3, "4"))),
        ("a short signature", reviewable.with_map("review", &wire().with(3, [0; 63]))),
        ("an unknown outer key", reviewable.with_map("review", &wire().with(UNKNOWN_KEY, 1))),
        ("an unwrapped body", reviewable.with_map("review", &wire().with(1, body()))),
    ];
    are_refused(t.rule("REV-07"), NOT_REVIEWABLE, uploads).await?;
    for (case, request) in [
        ("an empty comment", signed(body().with(4, ""))),
        ("a long map head", with_review_body(&reviewable, long_winded(&body()))),
    ] {
        t.rule("REV-01.a").case(case).answers(request, &[Answer::AnyRefusal]).await?;
    }
    reviewable.succeeds(&t).await
}

async fn bounds(t: Trial) -> Step {
    let (reviewable, rule) = (Reviewable::set(&t).await?, t.rule("REV-07"));
    let uploads = [
        ("rating 0", reviewable.with_review(|it| it.rating = 0)),
        ("rating 6", reviewable.with_review(|it| it.rating = 6)),
        ("rating 257", reviewable.with_review(|it| it.rating = 257)),
        (
            "one letter too many",
            reviewable.with_review(|it| it.comment = "a".repeat(LONGEST_COMMENT + 1)),
        ),
        ("U+0000 in subject", reviewable.with_review(|it| it.subject.push('\0'))),
    ];
    reviewable.refuses(&t, rule.clone(), Reason::BadRequest, uploads).await?;
    let longest = reviewable.with_review(|it| it.comment = "😀".repeat(LONGEST_COMMENT));
    rule.case("the most code points, of four bytes each").accepts(longest).await?;
    for rating in [1, 5] {
        let task = reviewable.alice.task_done_by(&reviewable.bob.identity);
        rule.case(format!("rating {rating}"))
            .accepts(reviewable.alice.review(&task, rating))
            .await?;
    }
    Ok(())
}
