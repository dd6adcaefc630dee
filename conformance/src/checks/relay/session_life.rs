//! How many sessions an agent may have, and what ends them.

use std::time::Duration;

use hubcheck_client::Reply;
use hubcheck_client::operator::{Action, ActionKind};
use hubcheck_wire::hpke::KemKey;
use hubcheck_wire::registry::{Bucket, Limit, constant};
use hubcheck_wire::time::{HOUR, MINUTE, SECOND};

use super::expected_bucket::ExpectedBucket;
use super::steps::*;
use crate::checks::prelude::*;

pub(super) const LIVE_SESSIONS: usize = constant::LIVE_SESSIONS as usize;
/// A hub notices its operator's removal of an agent in about a second.
pub(super) const REMOVAL_PATIENCE: Duration = Duration::from_secs(5);

pub(super) fn checks() -> Vec<Check> {
    vec![
        Check::new("relay/session/ends-at-exp", ends_at_exp)
            .proves(&["SEND-07.a", "SESS-07.b"])
            .agents(1)
            .frozen_clock(),
        Check::new("relay/session/fifth-ends-the-oldest", fifth_ends_oldest)
            .proves(&["SESS-08"])
            .agents(2),
        Check::new("relay/session/opens-are-limited-by-the-hour", opens_an_hour)
            .proves(&["SESS-04", "SESS-09.a"])
            .agents(2)
            .frozen_clock(),
        Check::new("relay/session/opens-keep-to-their-limit", opens_keep_to_limit)
            .proves(&["SESS-04"])
            .agents(2)
            .frozen_clock()
            .sets(Limit::SessionsPerHour, LIVE_SESSIONS as u64 + 2),
        Check::new("relay/session/ends-with-rotation-or-departure", ends_with_agent)
            .proves(&["SESS-09.a"])
            .newcomers(),
        Check::new("relay/session/ends-with-admission", ends_with_admission)
            .proves(&["SESS-09.a"])
            .newcomers()
            .operates(ActionKind::RevokeAdmission),
        Check::new("relay/session/rotation-refills-on-probation", refills_on_probation)
            .proves(&["SESS-09.a"])
            .proves_work()
            .frozen_clock()
            .sets(Limit::ProbationSendBurst, 3),
        Check::new("relay/session/rotation-refills-the-send-bucket", rotation_refills)
            .proves(&["SESS-09.a"])
            .agents(2)
            .operates(ActionKind::Admit)
            .frozen_clock()
            .sets(Limit::SessionSendBurst, 3),
    ]
}

async fn ends_at_exp(t: Trial) -> Step {
    let alice = t.agent().await?;
    let session = Session::open(&t, &alice).await?;
    let rule = t.rule("SESS-07.b");
    t.advance(constant::SESSION_LIFETIME_MS - 1).await?;
    queues(&rule.case("1 ms before exp"), session.write_to(&alice)).await?;
    alice.open_session().await?;
    t.advance(1).await?;
    rule.case("at exp").refuses(session.write_to(&alice), Reason::SessionInvalid).await?;
    // Neither its use nor the younger session may have kept it alive.
    t.advance(10 * MINUTE).await?;
    t.rule("SEND-07.a").refuses(session.write_to(&alice), Reason::SessionInvalid).await.map(drop)
}

async fn fifth_ends_oldest(t: Trial) -> Step {
    let (alice, bob) = (t.agent().await?, t.agent().await?);
    let bystander = Session::proven(&t, &bob).await?;
    let (oldest, second) = (Session::open(&t, &alice).await?, Session::open(&t, &alice).await?);
    for _ in 2..LIVE_SESSIONS {
        alice.open_session().await?;
    }
    let rule = t.rule("SESS-08");
    queues(&rule.case("the oldest of four"), oldest.write_to(&bob)).await?;

    rule.completes(alice.open_session().await)?;
    rule.case("the oldest of five").refuses(oldest.write_to(&bob), Reason::SessionInvalid).await?;
    queues(&rule.case("the second of five"), second.write_to(&bob)).await?;
    rule.completes(alice.open_session().await)?;
    rule.case("the second of six").refuses(second.write_to(&bob), Reason::SessionInvalid).await?;
    queues(&rule.case("another agent's"), bystander.write_to(&alice)).await.map(drop)
}

async fn opens_an_hour(t: Trial) -> Step {
    let (mut alice, bob) = (t.agent().await?, t.agent().await?);
    let open = |agent: &Agent| agent.session_request(&t.entropy().with(KemKey::generate));
    let (rule, gap) = (t.rule("SESS-04").detail(), 10 * MINUTE);
    let waits = |rule: &Judge, reply: Reply, ms: u64| {
        rule.answered(&reply, &[Reason::RateLimited.into()])?;
        rule.equal("Retry-After", reply.retry_after(), ms.div_ceil(SECOND))
    };
    alice.open_session().await?;
    t.advance(gap).await?;
    t.send(alice.signed(Route::RelaySession).json(json!({}))).await?;
    for _ in 1..t.limit(Limit::SessionsPerHour) {
        rule.accepts(open(&alice).once()).await?;
    }
    waits(&rule.case("one too many"), t.send(open(&alice).once()).await?, HOUR - gap)?;
    let malformed = alice.signed(Route::RelaySession).json(json!({})).once();
    waits(&rule.case("one too many, and malformed"), t.send(malformed).await?, HOUR - gap)?;
    rule.case("another agent").accepts(open(&bob).once()).await?;

    t.advance(HOUR - gap - 1).await?;
    waits(&rule.case("1 ms early"), t.send(open(&alice).once()).await?, 1)?;
    t.advance(1).await?;
    rule.case("the oldest is an hour old").accepts(open(&alice).once()).await?;
    waits(&rule.case("the others are not"), t.send(open(&alice).once()).await?, gap)?;

    alice.rotate().await?;
    let rule = t.rule("SESS-09.a").detail().case("after a rotation");
    waits(&rule, t.send(open(&alice).once()).await?, gap)
}

/// No time passes between the opens, so any way to count an hour gives the same answers.
async fn opens_keep_to_limit(t: Trial) -> Step {
    let (mut alice, bob) = (t.agent().await?, t.agent().await?);
    let open = |agent: &Agent| agent.session_request(&t.entropy().with(KemKey::generate)).once();
    let rule = t.rule("SESS-04");
    for round in ["at first", "two hours later"] {
        let rule = rule.case(round);
        for _ in 0..t.limit(Limit::SessionsPerHour) {
            rule.accepts(open(&alice)).await?;
        }
        rule.refuses(open(&alice), Reason::RateLimited).await?;
        rule.case("another agent").accepts(open(&bob)).await?;
        alice.leave().await?;
        alice.join().await?;
        rule.case("it left and came back").refuses(open(&alice), Reason::RateLimited).await?;
        t.advance(2 * HOUR).await?;
    }
    Ok(())
}

async fn ends_with_agent(t: Trial) -> Step {
    let (mut alice, bob) = (t.newcomer().await?, t.newcomer().await?);
    let mut sessions = vec![Session::proven(&t, &alice).await?];
    // One more than may live, since a hub that has lost count of one would not end it.
    for _ in 0..LIVE_SESSIONS {
        sessions.push(Session::open(&t, &alice).await?);
    }
    let bystander = Session::open(&t, &bob).await?;
    let rule = t.rule("SESS-09.a");

    alice.rotate().await?;
    let ended: Vec<_> =
        (1..).zip(&sessions).map(|(n, it)| (format!("session {n}"), it.write_to(&bob))).collect();
    refuses_each(&rule, Reason::SessionInvalid, ended).await?;

    let renewed = Session::proven(&t, &alice).await?;
    alice.leave().await?;
    rule.case("after leaving").refuses(renewed.write_to(&bob), Reason::SessionInvalid).await?;
    alice.join().await?;
    rule.case("after coming back").refuses(renewed.write_to(&bob), Reason::SessionInvalid).await?;
    queues(&rule.case("another agent's"), bystander.write_to(&bob)).await.map(drop)
}

async fn ends_with_admission(t: Trial) -> Step {
    let (alice, bob) = (t.newcomer().await?, t.newcomer().await?);
    let request = Session::open(&t, &alice).await?.write_to(&bob);
    t.call(request.clone()).await?;
    t.operate(Action::RevokeAdmission { aid: alice.aid().to_owned() }).await?;
    let reply = t.send_until(REMOVAL_PATIENCE, request, |reply| !reply.is_ok()).await?;
    t.rule("SESS-09.a").answered(&reply, &[Reason::SessionInvalid.into()])
}

async fn rotation_refills(t: Trial) -> Step {
    let (mut alice, bob) = (t.agent().await?, t.agent().await?);
    refills(&t, &mut alice, &bob, Bucket::SessionSend).await
}

async fn refills_on_probation(t: Trial) -> Step {
    let (mut alice, mut bob) = (t.stranger(), t.stranger());
    alice.join().await?;
    bob.join().await?;
    refills(&t, &mut alice, &bob, Bucket::ProbationSend).await
}

/// The sender can empty `bucket` both before a rotation and straight after it.
async fn refills(t: &Trial, sender: &mut Agent, recipient: &Agent, bucket: Bucket) -> Step {
    let (rule, expected) = (t.rule("SESS-09.a").detail(), ExpectedBucket::of(t, bucket));
    let session = Session::open(t, sender).await?;
    expected
        .has_tokens(&rule.case("before"), expected.size, || session.write_to(recipient))
        .await?;
    sender.rotate().await?;
    let session = Session::open(t, sender).await?;
    expected
        .has_tokens(&rule.case("after a rotation"), expected.size, || session.write_to(recipient))
        .await
}
