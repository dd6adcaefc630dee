//! Who may upload a review, how often, and what the hub attests.

use futures_util::future::try_join_all;
use hubcheck_client::{Reply, Task};
use hubcheck_wire::review::{Attestation, Review};
use hubcheck_wire::signed::{Signed, Statement};
use hubcheck_wire::time::{DAY, HOUR, MINUTE};

use super::steps::*;
use crate::checks::prelude::*;

const BODY_CAP: usize = 16_384;
const PROBATION: u64 = 72 * HOUR;
const RACERS: usize = 4;

pub(super) fn checks() -> Vec<Check> {
    let uploading = [
        Check::new("reviews/upload/is-attested", is_attested)
            .proves(&["REV-14.a", "REV-01.a", "REV-02", "REV-14.b"]),
        Check::new("reviews/upload/tag-is-of-reviewer-and-subject", tags).proves(&["REV-14.b"]),
        Check::new("reviews/upload/happens-once", once).proves(&["REV-13.a", "REV-13.b"]),
        Check::new("reviews/upload/race-has-one-winner", race).proves(&["REV-13.b"]),
        Check::new("reviews/upload/stops-at-16-kib", body_cap).proves(&["REV-04.b"]),
        Check::new("reviews/upload/needs-no-real-task", unchecked).proves(&["REV-03"]),
    ];
    let others = [
        Check::new("reviews/upload/needs-a-registered-signer", signer)
            .proves(&["REV-04.a"])
            .agents(1),
        Check::new("reviews/upload/is-refused-on-probation", on_probation)
            .proves(&["REV-05.a", "REG-35.b", "REV-05.b"])
            .proves_work(),
        Check::new("reviews/upload/is-allowed-after-72-hours", after_probation)
            .proves(&["REV-05.a", "REG-35.b"])
            .proves_work()
            .frozen_clock(),
    ];
    uploading.map(reviewing).into_iter().chain(others).collect()
}

fn attestation_in(t: &Trial, reply: &Reply) -> Step<Attestation> {
    let rule = t.rule("REV-14.b").on(reply);
    let bytes = rule.completes(reply.binary("/attestation"))?;
    let signed = rule.verifies("an attestation", Signed::<Attestation>::decode(&bytes))?;
    let hub = t.hub_kel()?;
    rule.verifies("an attestation that the hub signed", signed.verify(&hub, t.now()))?;
    Ok(signed.body)
}

async fn is_attested(t: Trial) -> Step {
    let (scene, earliest) = (Scene::set(&t).await?, t.now().saturating_sub(MINUTE));
    let rule = t.rule("REV-14.a");
    let reply = rule.clone().and("REV-01.a").and("REV-02").accepts(scene.valid()).await?;
    rule.equal("status", &reply["status"], "stored")?;
    rule.completes(reply.binary("/attestation"))?;

    let (attested, rule) = (attestation_in(&t, &reply)?, t.rule("REV-14.b"));
    rule.equal("review_cid", &attested.review_cid, scene.task.review(RATING).id())?;
    rule.equal("receipt_cid", &attested.receipt_cid, scene.task.receipt.body.id())?;
    rule.equal("subject", &attested.subject, scene.bob.aid())?;
    rule.equal("hub", &attested.hub, t.hub().aid())?;
    rule.within("tag_key_id", attested.tag_key_id, 1..)?;

    let older = Task::new(&scene.bob.identity, scene.alice.aid(), today(&t) - 3, t.entropy());
    let review = Review { created_day: today(&t) - 2, ..older.review(RATING) };
    let delayed = attestation_in(&t, &t.call(upload(&scene.alice, older.upload(review))).await?)?;
    let days = earliest / DAY..=(t.now() + MINUTE) / DAY;
    rule.within("day", attested.day, days.clone())?;
    rule.case("a review written earlier").within("day", delayed.day, days)
}

async fn tags(t: Trial) -> Step {
    let (alice, bob, carol) = (t.newcomer().await?, t.newcomer().await?, t.newcomer().await?);
    let tag = async |reviewer: &Agent, subject: &Agent| {
        let task = reviewer.task_done_by(&subject.identity);
        let attested = attestation_in(&t, &t.call(reviewer.review(&task, RATING)).await?)?;
        Step::Ok((attested.tag_key_id, attested.tag))
    };
    let first = tag(&alice, &bob).await?;
    for (case, reviewer, subject, same) in [
        ("the same pair", &alice, &bob, true),
        ("another reviewer", &carol, &bob, false),
        ("another subject", &alice, &carol, false),
        ("the roles swapped", &bob, &alice, false),
    ] {
        let is_same = tag(reviewer, subject).await? == first;
        t.rule("REV-14.b").case(case).equal("has the same tag", is_same, same)?;
    }
    Ok(())
}

/// A task of the same interaction as `first`, between any two agents.
fn sharing_interaction(first: &Task, requester: &Agent, provider: &Agent) -> Task {
    let mut task = requester.task_done_by(&provider.identity);
    task.receipt.body.ix_commit = first.receipt.body.ix_commit;
    task.receipt = task.receipt.body.sign(&provider.identity);
    task
}

async fn once(t: Trial) -> Step {
    let scene = Scene::set(&t).await?;
    scene.succeeds(&t).await?;
    let repeats = [
        ("the same review", scene.valid()),
        ("another rating", scene.with_review(|it| it.rating = 1)),
    ];
    are_refused(t.rule("REV-13.a"), Reason::ReviewExists, repeats).await?;

    let (Scene { alice, bob, task }, carol) = (&scene, t.newcomer().await?);
    let of = |requester: &Agent, provider| {
        requester.review(&sharing_interaction(task, requester, provider), 1)
    };
    let others = [
        ("another receipt", of(alice, bob)),
        ("another subject", of(alice, &carol)),
        ("another reviewer", of(&carol, bob)),
    ];
    let rule = t.rule("REV-13.b");
    are_refused(rule.clone(), Reason::ReviewExists, others).await?;
    let local = &t.call(reputation_of(bob)).await?["local"];
    rule.equal("reviews", &local["reviews"], 1)?;
    rule.equal("avg", local["avg"].as_f64(), RATING as f64)
}

async fn race(t: Trial) -> Step {
    let (Scene { bob, task, .. }, mut uploads) = (Scene::set(&t).await?, Vec::new());
    for _ in 0..RACERS {
        let racer = t.newcomer().await?;
        uploads.push(racer.review(&sharing_interaction(&task, &racer, &bob), RATING));
    }
    let (rule, either) = (t.rule("REV-13.b"), [Answer::Ok, Reason::ReviewExists.into()]);
    let replies = try_join_all(uploads.into_iter().map(|it| rule.answers(it, &either))).await?;
    rule.equal("reviews stored", replies.iter().filter(|it| it.is_ok()).count(), 1)
}

async fn body_cap(t: Trial) -> Step {
    let scene = Scene::set(&t).await?;
    for (bytes, answer) in [(BODY_CAP + 1, Reason::TooLarge.into()), (BODY_CAP, Answer::Ok)] {
        let mut body = scene.valid().body.to_vec();
        body.resize(bytes, b' ');
        let reply = t.send_oversized(scene.valid().body(body)).await?;
        t.rule("REV-04.b").case(bytes).answered(&reply, &[answer])?;
    }
    Ok(())
}

async fn unchecked(t: Trial) -> Step {
    let (scene, rule) = (Scene::set(&t).await?, t.rule("REV-03"));
    let invented = scene.task_with(|it| (it.request_cid, it.result_cid) = ("x".into(), "é".into()));
    rule.case("no CIDs").accepts(scene.alice.review(&invented, RATING)).await?;
    let own = scene.bob.task_done_by(&scene.bob.identity);
    rule.case("its own task").accepts(scene.bob.review(&own, RATING)).await.map(drop)
}

/// The provider is unknown, so a hub that lets these through still stores nothing.
async fn signer(t: Trial) -> Step {
    let (alice, stranger) = (t.agent().await?, t.stranger());
    let by = |agent: &Agent| agent.review(&agent.task_done_by(&t.stranger().identity), RATING);
    let mut for_profile = alice.signer();
    for_profile.action = Route::Profile.action().map(str::to_owned);
    let uploads = [
        ("unsigned", Request::to(Route::Reviews).json_text(by(&alice).body)),
        ("another action", by(&alice).signed_by(for_profile)),
        ("an unregistered signer", by(&stranger)),
    ];
    let rule = t.rule("REV-04.a");
    are_refused(rule.clone(), Reason::Unauthorized, uploads).await?;
    let authenticated = [Reason::Probation.into(), NOT_REVIEWABLE.into()];
    rule.case("correctly signed").answers(by(&alice), &authenticated).await.map(drop)
}

/// An agent that has entered by proof of work, and a registered provider.
async fn novice_and_provider(t: &Trial) -> Step<(Agent, Agent)> {
    let mut alice = t.stranger();
    alice.join().await?;
    Ok((alice, t.newcomer().await?))
}

async fn on_probation(t: Trial) -> Step {
    let (alice, bob) = novice_and_provider(&t).await?;
    let valid = alice.review(&alice.task_done_by(&bob.identity), RATING);
    t.rule("REV-05.a").and("REG-35.b").refuses(valid, Reason::Probation).await?;
    let malformed = upload(&alice, json!({"receipt": "AAAA"}));
    t.rule("REV-05.b").refuses(malformed, Reason::Probation).await.map(drop)
}

async fn after_probation(t: Trial) -> Step {
    let ((alice, bob), end) = (novice_and_provider(&t).await?, t.now() + PROBATION);
    t.advance_to(end - 1).await?;
    let valid = alice.review(&alice.task_done_by(&bob.identity), RATING);
    let rule = t.rule("REV-05.a").and("REG-35.b");
    rule.case("1 ms before its end").refuses(valid.clone(), Reason::Probation).await?;
    t.advance_to(end).await?;
    rule.case("at its end").accepts(valid).await.map(drop)
}
