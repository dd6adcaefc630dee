//! Who may upload a review, how often, and what the hub attests.

use hubcheck_client::operator::Action;
use hubcheck_client::{Reply, Task};
use hubcheck_wire::registry::constant;
use hubcheck_wire::review::{Attestation, Review};
use hubcheck_wire::signed::{Signed, Statement};
use hubcheck_wire::time::{DAY, MINUTE};

use super::steps::*;
use crate::checks::prelude::*;
use crate::checks::registration::turns::Turn;

const BODY_CAP: usize = Route::Reviews.body_cap().unwrap();
const PROBATION: u64 = constant::PROBATION_MS;
const RACERS: usize = 4;

pub(super) fn checks() -> Vec<Check> {
    let uploading = [
        Check::new("reviews/upload/is-attested", is_attested)
            .proves(&["REV-14.a", "REV-01.a", "REV-02", "REV-14.b"]),
        Check::new("reviews/upload/tag-is-of-reviewer-and-subject", tags).proves(&["REV-14.b"]),
        Check::new("reviews/upload/happens-once", once).proves(&["REV-13.a", "REV-13.b"]),
        Check::new("reviews/upload/never-happens-again", never_again).proves(&["REV-13.a"]),
        Check::new("reviews/upload/never-happens-again-later", not_later)
            .proves(&["REV-13.a"])
            .frozen_clock(),
        Check::new("reviews/upload/is-kept-for-good", kept).proves(&["REV-15.b"]).frozen_clock(),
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

/// The attestation, unless the hub has broken the `should` that gives its form.
fn attestation_in(t: &Trial, reply: &Reply) -> Step<Option<Attestation>> {
    let signed = reply.binary("/attestation").ok();
    let signed = signed.and_then(|bytes| Signed::<Attestation>::decode(&bytes).ok());
    let hub = t.hub_kel()?;
    let signed = signed.filter(|signed| signed.verify(&hub, t.now()).is_ok());
    let rule = t.rule("REV-14.b").on(reply);
    rule.holds(signed.is_some(), "an attestation that the hub signed", "none")?;
    Ok(signed.map(|signed| signed.body))
}

async fn is_attested(t: Trial) -> Step {
    let (reviewable, earliest) = (Reviewable::set(&t).await?, t.now().saturating_sub(MINUTE));
    let rule = t.rule("REV-14.a");
    let reply = rule.clone().and("REV-01.a").and("REV-02").accepts(reviewable.valid()).await?;
    rule.equal("status", &reply["status"], "stored")?;
    rule.completes(reply.binary("/attestation"))?;

    let (Some(attested), rule) = (attestation_in(&t, &reply)?, t.rule("REV-14.b")) else {
        return Ok(());
    };
    rule.equal("review_cid", &attested.review_cid, reviewable.task.review(RATING).id())?;
    rule.equal("receipt_cid", &attested.receipt_cid, reviewable.task.receipt.body.id())?;
    rule.equal("subject", &attested.subject, reviewable.bob.aid())?;
    rule.equal("hub", &attested.hub, t.hub().aid())?;
    rule.within("tag_key_id", attested.tag_key_id, 1..)?;

    let older =
        Task::new(&reviewable.bob.identity, reviewable.alice.aid(), today(&t) - 3, t.entropy());
    let review = Review { created_day: today(&t) - 2, ..older.review(RATING) };
    let delayed =
        attestation_in(&t, &t.call(upload(&reviewable.alice, older.upload(review))).await?)?;
    let days = earliest / DAY..=(t.now() + MINUTE) / DAY;
    rule.within("day", attested.day, days.clone())?;
    delayed.map_or(Ok(()), |it| rule.case("a review written earlier").within("day", it.day, days))
}

async fn tags(t: Trial) -> Step {
    let (alice, bob, carol) = (t.newcomer().await?, t.newcomer().await?, t.newcomer().await?);
    let tag = async |reviewer: &Agent, subject: &Agent| {
        let task = reviewer.task_done_by(&subject.identity);
        let attested = attestation_in(&t, &t.call(reviewer.review(&task, RATING)).await?)?;
        Step::Ok(attested.map(|it| (it.tag_key_id, it.tag)))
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
    let reviewable = Reviewable::set(&t).await?;
    reviewable.succeeds(&t).await?;
    let repeats = [
        ("the same review", reviewable.valid()),
        ("another rating", reviewable.with_review(|it| it.rating = 1)),
    ];
    reviewable.refuses(&t, t.rule("REV-13.a"), Reason::ReviewExists, repeats).await?;

    let (Reviewable { alice, bob, task }, carol) = (&reviewable, t.newcomer().await?);
    let of = |requester: &Agent, provider| {
        requester.review(&sharing_interaction(task, requester, provider), 1)
    };
    let rule = t.rule("REV-13.b");
    reviewable
        .refuses(&t, rule.clone(), Reason::ReviewExists, [("another receipt", of(alice, bob))])
        .await?;
    // These are other agents' tasks, whose reviews would count nothing twice.
    let others = [("another subject", of(alice, &carol)), ("another reviewer", of(&carol, bob))];
    reviewable.refuses(&t, rule.detail(), Reason::ReviewExists, others).await
}

async fn never_again(t: Trial) -> Step {
    let mut reviewable = Reviewable::set(&t).await?;
    reviewable.succeeds(&t).await?;
    for agent in [&mut reviewable.alice, &mut reviewable.bob] {
        agent.leave().await?;
        t.operate(Action::Admit { aid: agent.aid().to_owned(), grant: 0 }).await?;
        agent.identity.rotate(Some(t.hub().aid()), t.now());
        agent.join().await?;
    }
    reviewable.task = reviewable.task_with(|_| {});
    let repeat = [("signed anew, after both agents have left and returned", reviewable.valid())];
    reviewable.refuses(&t, t.rule("REV-13.a"), Reason::ReviewExists, repeat).await
}

async fn not_later(t: Trial) -> Step {
    let reviewable = Reviewable::set(&t).await?;
    reviewable.bob.mail().await?;
    reviewable.alice.mail().await?;
    reviewable.succeeds(&t).await?;
    t.advance(30 * DAY).await?;
    rate(&reviewable.alice, &reviewable.bob, &[RATING]).await?;
    let repeat = [("on the window's last day", reviewable.with_review(|it| it.created_day += 30))];
    reviewable.refuses(&t, t.rule("REV-13.a"), Reason::ReviewExists, repeat).await
}

async fn kept(t: Trial) -> Step {
    let mut reviewable = Reviewable::set(&t).await?;
    reviewable.succeeds(&t).await?;
    let before = standing(&t, &reviewable.bob).await?;
    for turn in Turn::ALL {
        turn.befall(&t, &mut reviewable.alice).await?;
        turn.befall(&t, &mut reviewable.bob).await?;
        let rule = t.rule("REV-15.b").case(format!("after: {turn:?}"));
        // Only upstream's code says that a review never lapses.
        let rule = if turn == Turn::IdleYear { rule.detail() } else { rule };
        rule.equal("the reviews", standing(&t, &reviewable.bob).await?, &before)?;
    }
    Ok(())
}

async fn race(t: Trial) -> Step {
    let (Reviewable { bob, task, .. }, mut uploads) = (Reviewable::set(&t).await?, Vec::new());
    for _ in 0..RACERS {
        let racer = t.newcomer().await?;
        uploads.push(racer.review(&sharing_interaction(&task, &racer, &bob), RATING));
    }
    let (rule, either) = (t.rule("REV-13.b").detail(), [Answer::Ok, Reason::ReviewExists.into()]);
    let replies = t.race(uploads).await?;
    replies.iter().try_for_each(|reply| rule.answered(reply, &either))?;
    let rule = t.rule("REV-13.b");
    rule.within("reviews stored", replies.iter().filter(|it| it.is_ok()).count() as u64, ..=1)?;
    let rule = rule.detail();
    rule.equal("reviews stored", replies.iter().filter(|it| it.is_ok()).count(), 1)
}

async fn body_cap(t: Trial) -> Step {
    let reviewable = Reviewable::set(&t).await?;
    for (bytes, answer) in [(BODY_CAP + 1, Reason::TooLarge.into()), (BODY_CAP, Answer::Ok)] {
        let mut body = reviewable.valid().body.to_vec();
        body.resize(bytes, b' ');
        let reply = t.send_oversized(reviewable.valid().body(body)).await?;
        t.rule("REV-04.b").case(bytes).answered(&reply, &[answer])?;
    }
    Ok(())
}

async fn unchecked(t: Trial) -> Step {
    let (reviewable, rule) = (Reviewable::set(&t).await?, t.rule("REV-03"));
    let invented =
        reviewable.task_with(|it| (it.request_cid, it.result_cid) = ("x".into(), "é".into()));
    rule.case("no CIDs").accepts(reviewable.alice.review(&invented, RATING)).await?;
    let own = reviewable.bob.task_done_by(&reviewable.bob.identity);
    rule.case("its own task").accepts(reviewable.bob.review(&own, RATING)).await.map(drop)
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
    rule.detail().case("correctly signed").answers(by(&alice), &authenticated).await.map(drop)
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
    let (rule, before) = (t.rule("REV-05.a").and("REG-35.b"), standing(&t, &bob).await?);
    rule.refuses(valid.clone(), Reason::Probation).await?;
    t.call(alice.registration(json!({}))).await?;
    rule.case("registered again").refuses(valid, Reason::Probation).await?;
    rule.equal("the reviews after these refusals", standing(&t, &bob).await?, before)?;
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
