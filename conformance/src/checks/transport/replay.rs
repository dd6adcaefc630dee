//! A signing time against the signer's earlier ones.

use hubcheck_wire::registry::constant::SIGNATURE_SKEW_MS;
use hubcheck_wire::time::{MINUTE, SECOND};

use super::freshness::poll_at;
use super::stake::still_passes;
use crate::checks::identity::holds_history;
use crate::checks::prelude::*;

const RACING_REQUESTS: usize = 8;
/// More than the 64 times that upstream remembers of an agent (AUTH-25).
const MANY_REQUESTS: usize = 70;
/// The API page's wording allows either for a time that was just accepted.
const USED: [Answer; 2] = [Answer::Refusal(Reason::Replayed), Answer::Refusal(Reason::TsStale)];

pub(super) fn checks() -> Vec<Check> {
    let of_one_agent = [
        Check::new("transport/replay/a-time-serves-once", used_time)
            .proves(&["AUTH-19.a", "AUTH-19.b"]),
        Check::new("transport/replay/earlier-time-is-stale", earlier).proves(&[
            "AUTH-23.a",
            "AUTH-20.a",
            "AUTH-23.b",
        ]),
        Check::new("transport/replay/time-stays-used-while-it-is-near", stays_used)
            .proves(&["AUTH-19.a", "AUTH-19.b", "AUTH-23.a"])
            .frozen_clock(),
        Check::new("transport/replay/undoes-nothing", undoes_nothing).proves(&["AUTH-19.a"]),
        Check::new("transport/replay/time-outlasts-many-others", outlasts_many)
            .proves(&["AUTH-19.a"])
            .leaves_traces(),
        Check::new("transport/replay/time-outlasts-a-registration", outlasts_registration)
            .proves(&["AUTH-19.a"])
            .newcomers(),
        Check::new("transport/replay/signature-comes-first", forged).proves(&["AUTH-21"]),
        Check::new("transport/replay/authentication-spends-the-time", spending)
            .proves(&["AUTH-26"]),
        Check::new("transport/replay/one-of-a-race-wins", race).proves(&["AUTH-28"]),
    ];
    let independent =
        Check::new("transport/replay/signers-are-independent", independent).proves(&["AUTH-28.b"]);
    of_one_agent.map(|check| check.agents(1)).into_iter().chain([independent.agents(2)]).collect()
}

/// Polls, and returns the signing time that the hub accepted.
async fn accepted_time(t: &Trial, agent: &Agent) -> Step<u64> {
    let ts = agent.signer().next_ts();
    t.call(poll_at(agent, ts)).await.map(|_| ts)
}

async fn used_time(t: Trial) -> Step {
    let alice = t.agent().await?;
    let ts = accepted_time(&t, &alice).await?;
    for (case, request) in [
        ("another body", alice.poll(json!({"limit": 1}))),
        ("another route", alice.ack(json!([{"id": 1}]))),
    ] {
        let again = alice.signer().sign_at(request, ts);
        let refusal = t.rule("AUTH-19.a").case(case).answers(again, &USED).await?;
        t.rule("AUTH-19.b").case(case).answered(&refusal, &[Reason::Replayed.into()])?;
    }
    Ok(())
}

async fn stays_used(t: Trial) -> Step {
    let mut alice = t.agent().await?;
    let (rule, code) = (t.rule("AUTH-19.a"), t.rule("AUTH-19.b"));
    t.advance(MINUTE).await?;
    let first = accepted_time(&t, &alice).await?;
    t.advance(SECOND).await?;
    accepted_time(&t, &alice).await?;
    let refusal = rule.case("the last but one").answers(poll_at(&alice, first), &USED).await?;
    code.case("the last but one").answered(&refusal, &[Reason::Replayed.into()])?;

    t.advance(MINUTE).await?;
    let latest = accepted_time(&t, &alice).await?;
    let old = t.rule("AUTH-23.a").case("a used time");
    old.refuses(poll_at(&alice, first), Reason::TsStale).await?;
    alice.rotate().await?;
    rule.case("under the next key").answers(poll_at(&alice, latest), &USED).await?;

    // A hub may have a narrower clock window, so any refusal will do from here on.
    t.advance(MINUTE).await?;
    let last = accepted_time(&t, &alice).await?;
    t.advance_to(last.saturating_add(SIGNATURE_SKEW_MS)).await?;
    let refused = [Answer::AnyRefusal];
    rule.case("at the edge of the clock window").answers(poll_at(&alice, last), &refused).await?;
    for wait in [1, SECOND, SIGNATURE_SKEW_MS] {
        t.advance(wait).await?;
        rule.case("past the clock window").answers(poll_at(&alice, last), &refused).await?;
    }

    // Such a time stays near for longer than the clock window is wide.
    let ahead = poll_at(&alice, t.now() + SIGNATURE_SKEW_MS - MINUTE);
    if t.send(ahead.clone()).await?.is_ok() {
        for _ in 0..2 * SIGNATURE_SKEW_MS / MINUTE {
            t.advance(MINUTE).await?;
            rule.case("a time that was ahead").answers(ahead.clone(), &refused).await?;
        }
    }
    Ok(())
}

async fn undoes_nothing(t: Trial) -> Step {
    let (alice, rule) = (t.agent().await?, t.rule("AUTH-19.a"));
    let earlier = t.call(alice.signed(Route::Profile).json(json!({"summary": "Earlier"}))).await?;
    let held = furnish(&t, &alice).await?;
    // A hub that forgets a time as it refuses it takes the request on the second try.
    for _ in 0..2 {
        rule.answers(earlier.request().clone(), &USED).await?;
    }
    held.untouched(&t, &alice, &rule).await
}

async fn outlasts_many(t: Trial) -> Step {
    let (alice, mut used) = (t.agent().await?, Vec::new());
    for _ in 0..MANY_REQUESTS {
        used.push(accepted_time(&t, &alice).await?);
    }
    for ts in used.into_iter().rev() {
        t.rule("AUTH-19.a").answers(poll_at(&alice, ts), &USED).await?;
    }
    Ok(())
}

/// Each replay comes before the agent signs anything else, which would raise its floor again.
async fn outlasts_registration(t: Trial) -> Step {
    let (alice, rule, refused) = (t.agent().await?, t.rule("AUTH-19.a"), [Answer::AnyRefusal]);
    let poll = poll_at(&alice, accepted_time(&t, &alice).await?);
    t.call(alice.push()).await?;
    rule.case("after a push").answers(poll.clone(), &USED).await?;
    t.call(alice.registration(json!({}))).await?;
    rule.case("after registering again").answers(poll, &USED).await?;

    let bob = t.applicant().await?;
    let joining = t.call(bob.registration(json!({}))).await?.request().clone();
    rule.case("a first registration").answers(joining.clone(), &USED).await?;
    let leaving = bob.leave().await?.request().clone();
    rule.case("a registration, after leaving").answers(joining, &refused).await?;
    holds_history(&rule, &bob.identity, false).await?;
    t.call(bob.registration(json!({}))).await?;
    rule.case("a departure, after returning").answers(leaving, &refused).await?;
    holds_history(&rule, &bob.identity, true).await
}

async fn earlier(t: Trial) -> Step {
    let alice = t.agent().await?;
    let unused = alice.signer().next_ts();
    let latest = accepted_time(&t, &alice).await?;
    let (rule, stale) = (t.rule("AUTH-23.a"), latest.saturating_sub(MINUTE));
    let refusal = rule.refuses(poll_at(&alice, stale), Reason::TsStale).await?;
    let floor = t.rule("AUTH-20.a");
    floor.within("floor", floor.completes(refusal.uint("/floor"))?, stale..)?;

    let either = [Answer::Ok, Reason::TsStale.into()];
    let reply = rule.case("just behind").answers(poll_at(&alice, unused), &either).await?;
    t.rule("AUTH-23.b").answered(&reply, &[Reason::TsStale.into()])
}

/// A poll at `ts` in the agent's name, signed by another key.
fn forgery_at(t: &Trial, agent: &Agent, ts: u64) -> Request {
    let mut signer = agent.signer();
    signer.key = t.stranger().signer().key;
    signer.sign_at(agent.poll(json!({})), ts)
}

async fn forged(t: Trial) -> Step {
    let alice = t.agent().await?;
    let used = accepted_time(&t, &alice).await?;
    for (case, ts) in [("a stale time", used.saturating_sub(MINUTE)), ("a used time", used)] {
        let rule = t.rule("AUTH-21").case(case);
        rule.refuses(forgery_at(&t, &alice, ts), Reason::Unauthorized).await?;
    }
    Ok(())
}

async fn spending(t: Trial) -> Step {
    let (alice, rule) = (t.agent().await?, t.rule("AUTH-26"));
    let ts = alice.signer().next_ts();
    rule.detail().refuses(forgery_at(&t, &alice, ts), Reason::Unauthorized).await?;
    still_passes(&t, &rule.case("the time of a forgery"), poll_at(&alice, ts)).await?;

    let (ts, rule) = (alice.signer().next_ts(), rule.detail());
    let malformed = alice.signer().sign_at(alice.poll(json!({"zz_not_registered": 1})), ts);
    rule.refuses(malformed, Reason::BadRequest).await?;
    rule.case("after a malformed body").answers(poll_at(&alice, ts), &USED).await.map(drop)
}

async fn race(t: Trial) -> Step {
    let (alice, rule) = (t.agent().await?, t.rule("AUTH-28"));
    let poll = poll_at(&alice, alice.signer().next_ts());
    let replies = t.race((0..RACING_REQUESTS).map(|_| poll.clone()).collect()).await?;
    let (accepted, refused): (Vec<_>, Vec<_>) = replies.iter().partition(|reply| reply.is_ok());
    refused.iter().try_for_each(|reply| rule.answered(reply, &USED))?;
    rule.within("requests accepted", accepted.len() as u64, ..=1)?;
    rule.detail().equal("requests accepted", accepted.len(), 1)
}

async fn independent(t: Trial) -> Step {
    let (alice, bob) = (t.agent().await?, t.agent().await?);
    let ts = alice.signer().next_ts().max(bob.signer().next_ts());
    for agent in [&alice, &bob] {
        agent.signer().stay_above(ts);
        still_passes(&t, &t.rule("AUTH-28.b"), poll_at(agent, ts)).await?;
    }
    Ok(())
}
