//! The first 72 hours of an agent that entered by proof of work.

use hubcheck_client::operator::ActionKind;
use hubcheck_wire::registry::{Limit, constant};
use hubcheck_wire::time::MINUTE;

use super::steps::*;
use crate::checks::prelude::*;

const PROBATION: u64 = constant::PROBATION_MS;
const SMALL_BURST: u64 = 3;

pub(super) fn checks() -> Vec<Check> {
    let limited = |check: Check| {
        check.proves_work().frozen_clock().sets(Limit::ProbationSendBurst, SMALL_BURST)
    };
    vec![
        Check::new("registration/probation/is-announced", is_announced)
            .proves(&["REG-34.a", "REG-34.b"])
            .proves_work(),
        limited(Check::new("registration/probation/slows-sends-for-72-hours", slows_sends))
            .proves(&["REG-35.a", "REG-34.a", "REG-34.c", "LEAVE-03", "LEAVE-06"]),
        limited(Check::new(
            "registration/probation/outlasts-rotating-and-leaving",
            outlasts_updates,
        ))
        .proves(&["REG-35.a"]),
        limited(Check::new("registration/probation/ends-on-admission", ends_on_admission))
            .proves(&["REG-37.a", "REG-37.b"])
            .operates(ActionKind::Admit),
    ]
}

async fn is_announced(t: Trial) -> Step {
    let mut alice = proven(&t, &challenge(&t).await?).await;
    let before = t.now();
    let first = alice.join().await?;
    let rule = t.rule("REG-34.a");
    let until = rule.completes(first.uint("/probation_until"))?;
    let due = before + PROBATION - MINUTE..=t.now() + PROBATION + MINUTE;
    rule.within("probation_until", until, due)?;
    rule.equal("trial", &first["trial"], "pending")?;

    let again = t.call(plain(&alice)).await?;
    let rule = t.rule("REG-34.b");
    rule.equal("probation_until", &again["probation_until"], until)?;
    rule.equal("trial", &again["trial"], "pending")
}

async fn slows_sends(t: Trial) -> Step {
    let (mut alice, until) = (t.stranger(), t.now() + PROBATION);
    let first = alice.join().await?;
    t.rule("REG-34.a").equal("probation_until", &first["probation_until"], until)?;

    t.advance(PROBATION - MINUTE).await?;
    alice.renew_keys().await?;
    let (rule, limited) = (t.rule("REG-35.a"), Reason::RateLimited.into());
    sends(&rule.case("the burst"), &alice, SMALL_BURST, Answer::Ok).await?;
    sends(&rule.case("beyond the burst"), &alice, 1, limited).await?;
    t.call(plain(&alice)).await?;
    sends(&rule.case("after registering again"), &alice, 1, limited).await?;
    alice.open_session().await?;
    sends(&rule.case("in a new session"), &alice, 1, limited).await?;
    t.advance(MINUTE.div_ceil(t.limit(Limit::ProbationSendPerMinute).max(1))).await?;
    sends(&rule.case("one token later"), &alice, 1, Answer::Ok).await?;
    sends(&rule.case("beyond that token"), &alice, 1, limited).await?;

    t.advance(until.saturating_sub(t.now() + 1)).await?;
    let last_moment = rule.case("1 ms before probation ends");
    sends(&last_moment, &alice, SMALL_BURST, Answer::Ok).await?;
    sends(&last_moment, &alice, 1, limited).await?;
    // A hub may keep one bucket and change its size, so give it time to fill.
    t.advance(MINUTE).await?;
    sends(&rule.case("after probation"), &alice, SMALL_BURST + 1, Answer::Ok).await?;
    let again = t.call(plain(&alice)).await?;
    t.rule("REG-34.c").equal("probation_until", &again["probation_until"], until)?;

    alice.leave().await?;
    let rule = t.rule("LEAVE-06").and("LEAVE-03");
    let returned = alice.join().await?;
    rule.equal("probation_until", &returned["probation_until"], t.now() + PROBATION)?;
    rule.equal("trial", &returned["trial"], "pending")
}

async fn outlasts_updates(t: Trial) -> Step {
    let (mut alice, rule) = (t.stranger(), t.rule("REG-35.a"));
    alice.join().await?;
    for (case, leaves) in [("after a rotation", false), ("after leaving and returning", true)] {
        if leaves {
            alice.leave().await?;
            alice.join().await?;
        } else {
            alice.rotate().await?;
        }
        t.advance(MINUTE).await?;
        alice.open_session().await?;
        sends(&rule.case(case), &alice, SMALL_BURST, Answer::Ok).await?;
        sends(&rule.case(case), &alice, 1, Reason::RateLimited.into()).await?;
    }
    Ok(())
}

async fn ends_on_admission(t: Trial) -> Step {
    let mut alice = t.stranger();
    alice.join().await?;
    admit(&t, &alice).await?;
    t.advance(MINUTE).await?;
    sends(&t.rule("REG-37.a"), &alice, SMALL_BURST + 1, Answer::Ok).await?;
    has_no_probation(&t.rule("REG-37.b"), &t.call(plain(&alice)).await?)
}

/// The agent writes to itself in a session `count` times, and gets `answer` each time.
async fn sends(rule: &Judge, agent: &Agent, count: u64, answer: Answer) -> Step {
    for _ in 0..count {
        rule.answers(agent.first_contact(&agent.envelope()).await?.once(), &[answer]).await?;
    }
    Ok(())
}
