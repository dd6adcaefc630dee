//! The signatures and commitments that tie a review to a task and its requester.

use hubcheck_client::Task;
use hubcheck_wire::b64;
use hubcheck_wire::sign::SigningKey;
use hubcheck_wire::signed::Statement;
use hubcheck_wire::time::{DAY, HOUR};

use super::steps::*;
use crate::checks::directory::steps::advance_to_tomorrow;
use crate::checks::prelude::*;

pub(super) fn checks() -> Vec<Check> {
    let checks = [
        Check::new("reviews/review/is-signed-for-its-receipt", review).proves(&["REV-08"]),
        Check::new("reviews/receipt/is-signed-by-a-known-provider", receipt).proves(&["REV-08"]),
        Check::new("reviews/receipt/commits-to-the-uploader", requester)
            .proves(&["REV-10", "REV-02"]),
        Check::new("reviews/receipt/outlives-a-key-for-a-day", retired_key)
            .proves(&["REV-09"])
            .frozen_clock(),
        Check::new("reviews/receipt/follows-a-departed-providers-keys", absent_provider)
            .proves(&["REV-09"])
            .frozen_clock(),
    ];
    checks.map(reviewing).into()
}

async fn review(t: Trial) -> Step {
    let reviewable = Reviewable::set(&t).await?;
    let Reviewable { alice, bob, task } = &reviewable;
    let genuine = task.review(RATING).sign_with(&task.review_key);
    let by_another = task.review(RATING).sign_with(&SigningKey::from_seed(t.entropy().array()));
    let (mut mislabelled, mut altered) = (by_another.clone(), genuine.clone());
    mislabelled.public = genuine.public;
    altered.body.rating = 1;
    let other_receipt = alice.task_done_by(&bob.identity).receipt.body.id();
    let sent = |review| upload(alice, task.upload_signed(review));
    let uploads = [
        ("another key", sent(&by_another)),
        ("another key's signature", sent(&mislabelled)),
        ("an altered rating", sent(&altered)),
        ("another receipt_cid", reviewable.with_review(|it| it.receipt_cid = other_receipt)),
        ("another subject", reviewable.with_review(|it| it.subject = alice.aid().to_owned())),
    ];
    reviewable.refuses(&t, t.rule("REV-08"), NOT_REVIEWABLE, uploads).await?;
    reviewable.is_still_open(&t, &t.rule("REV-08")).await
}

async fn receipt(t: Trial) -> Step {
    let (mut reviewable, rule) = (Reviewable::set(&t).await?, t.rule("REV-08"));
    // First for a provider without reviews, then for one with a review, then for one that has left.
    for _ in 0..2 {
        reviewable
            .refuses(&t, rule.clone(), NOT_REVIEWABLE, forged_receipts(&t, &reviewable))
            .await?;
        reviewable.is_still_open(&t, &rule).await?;
        reviewable.task = reviewable.alice.task_done_by(&reviewable.bob.identity);
    }
    reviewable.bob.leave().await?;
    reviewable.refuses(&t, rule, NOT_REVIEWABLE, forged_receipts(&t, &reviewable)).await
}

fn forged_receipts(t: &Trial, reviewable: &Reviewable) -> [(&'static str, Request); 6] {
    let Reviewable { alice, bob, task } = reviewable;
    let changed = |change: &dyn Fn(&mut Task)| {
        let mut task = task.clone();
        change(&mut task);
        alice.review(&task, RATING)
    };
    let by_alice = task.receipt.body.clone().sign(&alice.identity);
    [
        ("an unknown provider", alice.review(&alice.task_done_by(&t.stranger().identity), RATING)),
        ("another signer", changed(&|it| it.receipt = by_alice.clone())),
        (
            "another signer's name",
            changed(&|it| it.receipt.attribution.signer = alice.aid().into()),
        ),
        (
            "another key",
            changed(&|it| it.receipt.attribution.sig = by_alice.attribution.sig.clone()),
        ),
        (
            "a future key",
            changed(&|it| it.receipt.attribution.key_state_seq = bob.identity.seq() + 1),
        ),
        ("an altered body", changed(&|it| it.receipt.body.result_cid.push('a'))),
    ]
}

async fn requester(t: Trial) -> Step {
    let (reviewable, carol) = (Reviewable::set(&t).await?, t.newcomer().await?);
    let uploads = [
        ("another agent", upload(&carol, reviewable.body())),
        ("the provider", upload(&reviewable.bob, reviewable.body())),
        ("another salt", reviewable.with("rsalt", b64::encode(t.entropy().array::<32>()))),
    ];
    reviewable.refuses(&t, t.rule("REV-10"), Reason::RequesterCommitMismatch, uploads).await?;
    t.rule("REV-02").accepts(reviewable.valid()).await.map(drop)
}

async fn retired_key(t: Trial) -> Step {
    let (Reviewable { alice, mut bob, .. }, rule) = (Reviewable::set(&t).await?, t.rule("REV-09"));
    let before = bob.identity.clone();
    rate(&alice, &bob, &[RATING]).await?;
    advance_to_tomorrow(&t, 12 * HOUR).await?;
    bob.rotate().await?;
    let on_that_day = alice.task_done_by(&before);
    t.advance(DAY).await?;
    let too_late = alice.review(&alice.task_done_by(&before), RATING);
    let reviews = standing(&t, &bob).await?;
    rule.case("a key retired the day before").refuses(too_late.clone(), NOT_REVIEWABLE).await?;
    rule.equal("the reviews after that refusal", standing(&t, &bob).await?, reviews)?;
    rule.case("a key retired that day").accepts(alice.review(&on_that_day, RATING)).await?;

    bob.leave().await?;
    rule.case("a departed provider's retired key").refuses(too_late, NOT_REVIEWABLE).await?;
    let task = alice.task_done_by(&bob.identity);
    rule.case("a departed provider").accepts(alice.review(&task, RATING)).await?;

    let mut carol = t.newcomer().await?;
    let last = carol.identity.clone();
    carol.identity.deactivate(t.now());
    t.call(carol.push()).await?;
    t.advance(DAY).await?;
    let posthumous = alice.review(&alice.task_done_by(&last), RATING);
    rule.case("a deactivated provider").refuses(posthumous, NOT_REVIEWABLE).await.map(drop)
}

/// Bob's key is retired while he is away, and stays so when he is back.
async fn absent_provider(t: Trial) -> Step {
    let (Reviewable { alice, mut bob, .. }, rule) = (Reviewable::set(&t).await?, t.rule("REV-09"));
    let former = bob.identity.clone();
    rate(&alice, &bob, &[RATING]).await?;
    bob.leave().await?;
    bob.identity.rotate_urgently(Some(t.hub().aid()), t.now());
    t.call(bob.push()).await?;
    t.advance(2 * DAY).await?;
    let stolen = alice.review(&alice.task_done_by(&former), RATING);
    rule.case("while he is away").refuses(stolen.clone(), NOT_REVIEWABLE).await?;
    t.vouch_for(bob).await?.register(json!({})).await?;
    rule.case("once he is back").refuses(stolen, NOT_REVIEWABLE).await.map(drop)
}
