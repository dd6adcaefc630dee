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
    ];
    checks.map(reviewing).into()
}

async fn review(t: Trial) -> Step {
    let scene = Scene::set(&t).await?;
    let Scene { alice, bob, task } = &scene;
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
        ("another receipt_cid", scene.with_review(|it| it.receipt_cid = other_receipt)),
        ("another subject", scene.with_review(|it| it.subject = alice.aid().to_owned())),
    ];
    are_refused(t.rule("REV-08"), NOT_REVIEWABLE, uploads).await?;
    scene.succeeds(&t).await
}

async fn receipt(t: Trial) -> Step {
    let scene = Scene::set(&t).await?;
    let Scene { alice, bob, task } = &scene;
    let changed = |change: &dyn Fn(&mut Task)| {
        let mut task = task.clone();
        change(&mut task);
        alice.review(&task, RATING)
    };
    let by_alice = task.receipt.body.clone().sign(&alice.identity);
    let uploads = [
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
    ];
    are_refused(t.rule("REV-08"), NOT_REVIEWABLE, uploads).await?;
    scene.succeeds(&t).await
}

async fn requester(t: Trial) -> Step {
    let (scene, carol) = (Scene::set(&t).await?, t.newcomer().await?);
    let uploads = [
        ("another agent", upload(&carol, scene.body())),
        ("the provider", upload(&scene.bob, scene.body())),
        ("another salt", scene.with("rsalt", b64::encode(t.entropy().array::<32>()))),
    ];
    are_refused(t.rule("REV-10"), Reason::RequesterCommitMismatch, uploads).await?;
    t.rule("REV-02").accepts(scene.valid()).await.map(drop)
}

async fn retired_key(t: Trial) -> Step {
    let (Scene { alice, mut bob, .. }, rule) = (Scene::set(&t).await?, t.rule("REV-09"));
    let before = bob.identity.clone();
    advance_to_tomorrow(&t, 12 * HOUR).await?;
    bob.rotate().await?;
    let on_that_day = alice.task_done_by(&before);
    t.advance(DAY).await?;
    let too_late = alice.review(&alice.task_done_by(&before), RATING);
    rule.case("a key retired the day before").refuses(too_late, NOT_REVIEWABLE).await?;
    rule.case("a key retired that day").accepts(alice.review(&on_that_day, RATING)).await?;

    bob.leave().await?;
    let task = alice.task_done_by(&bob.identity);
    rule.case("a departed provider").accepts(alice.review(&task, RATING)).await.map(drop)
}
