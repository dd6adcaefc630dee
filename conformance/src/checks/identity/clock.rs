//! New key events against the hub's clock.

use hubcheck_wire::identity::Identity;
use hubcheck_wire::registry::Bucket;
use hubcheck_wire::registry::constant::KEY_EVENT_SKEW_MS;
use hubcheck_wire::time::{DAY, HOUR, MINUTE};

use super::{dated_stranger, deactivated, holds_history, offer, push_of, rotated, unused_aid};
use crate::checks::prelude::*;

/// Inside and outside the window by more than any honest difference between clocks.
const INSIDE: u64 = KEY_EVENT_SKEW_MS - MINUTE;
const OUTSIDE: u64 = KEY_EVENT_SKEW_MS + MINUTE;
const UNTIMELY: [Answer; 1] = [Answer::Refusal(Reason::KelTsOutOfWindow)];

pub(super) fn checks() -> Vec<Check> {
    vec![
        Check::new("identity/clock/push-from-the-future", push_from_the_future)
            .proves(&["KEL-24.a", "PUSH-07"])
            .agents(1)
            .costs(Bucket::KelPush, 2),
        Check::new("identity/clock/first-registration", first_registration)
            .proves(&["REG-14.a", "KEL-24.a", "KEL-25.a", "KEL-27"])
            .newcomers(),
        Check::new("identity/clock/later-events-of-an-old-agent", later_events)
            .proves(&["KEL-23", "KEL-24.a", "KEL-25.a", "KEL-27"])
            .frozen_clock()
            .newcomers(),
        Check::new("identity/clock/later-events-of-a-departed-agent", after_departure)
            .proves(&["KEL-23"])
            .frozen_clock()
            .newcomers(),
        Check::new("identity/clock/old-events-of-others", old_events)
            .proves(&["KEL-26", "REG-14.b"])
            .newcomers(),
        Check::new("identity/clock/exact-bounds", exact_bounds)
            .proves(&["KEL-24.b", "KEL-25.b", "KEL-23", "REG-14.b"])
            .frozen_clock()
            .newcomers(),
    ]
}

async fn push_from_the_future(t: Trial) -> Step {
    let mut alice = t.agent().await?;
    let early = rotated(&alice, t.now() + OUTSIDE);
    let reply = offer(&t, &mut alice, &early).await?;
    if reply.is_ok() {
        alice.spoil();
    }
    let rule = t.rule("KEL-24.a").and("PUSH-07");
    rule.answered(&reply, &UNTIMELY)?;
    holds_history(&rule, &alice.identity, true).await?;
    Ok(alice.rotate().await?)
}

async fn first_registration(t: Trial) -> Step {
    let now = t.now();
    for (rule, case, named, answer) in [
        ("KEL-24.a", "4 minutes ahead", now + INSIDE, [Answer::Ok]),
        ("KEL-24.a", "6 minutes ahead", now + OUTSIDE, UNTIMELY),
        ("KEL-25.a", "4 minutes behind", now - INSIDE, [Answer::Ok]),
        ("KEL-25.a", "6 minutes behind", now - OUTSIDE, UNTIMELY),
    ] {
        let alice = t.vouch_for(dated_stranger(&t, named.min(now) - 1, named)).await?;
        let rule = t.rule("REG-14.a").and(rule).case(case);
        rule.answers(alice.registration(json!({})), &answer).await?;
    }

    let mut late = t.vouch_for(dated_stranger(&t, now - HOUR, now - OUTSIDE)).await?;
    late.identity = rotated(&late, t.now());
    t.rule("KEL-27").answers(late.registration(json!({})), &UNTIMELY).await.map(drop)
}

async fn later_events(t: Trial) -> Step {
    let mut alice = t.newcomer().await?;
    let registration: fn(&Agent) -> Request = |agent| agent.registration(json!({}));
    for announce in [Agent::push, registration] {
        t.advance(2 * HOUR).await?;
        let (held, fresh) = (alice.identity.clone(), rotated(&alice, t.now()));
        let mut rescued = rotated(&alice, t.now() - HOUR);
        rescued.rotate(Some(t.hub().aid()), t.now());
        for (rule, untimely) in [
            ("KEL-24.a", rotated(&alice, t.now() + OUTSIDE)),
            ("KEL-25.a", rotated(&alice, t.now() - OUTSIDE)),
            ("KEL-27", rescued),
        ] {
            alice.identity = untimely;
            t.rule(rule).answers(announce(&alice), &UNTIMELY).await?;
            holds_history(&t.rule(rule), &held, true).await?;
        }
        alice.identity = fresh;
        t.rule("KEL-23").accepts(announce(&alice)).await?;
        holds_history(&t.rule("KEL-23"), &alice.identity, true).await?;
    }
    Ok(())
}

async fn after_departure(t: Trial) -> Step {
    let (mut alice, rule) = (t.newcomer().await?, t.rule("KEL-23"));
    alice.leave().await?;
    t.advance(2 * HOUR).await?;
    alice.identity = rotated(&alice, t.now());
    rule.case("a push").accepts(alice.push()).await?;
    holds_history(&rule, &alice.identity, false).await?;

    t.advance(2 * HOUR).await?;
    alice.identity = rotated(&alice, t.now());
    let alice = t.vouch_for(alice).await?;
    rule.case("a return").accepts(alice.registration(json!({}))).await?;
    holds_history(&rule, &alice.identity, true).await
}

async fn old_events(t: Trial) -> Step {
    let mut identity = Identity::agent(t.entropy().array(), t.now() - 2 * DAY);
    identity.rotate(Some(&unused_aid(&t)), t.now() - DAY);
    identity.rotate(Some(t.hub().aid()), t.now());
    let alice = t.vouch_for(Agent::with_identity(t.hub(), identity, t.entropy().fork())).await?;

    let either = [Answer::Ok, Reason::KelTsOutOfWindow.into()];
    let reply = t.rule("KEL-26").answers(alice.registration(json!({})), &either).await?;
    t.rule("REG-14.b").answered(&reply, &[Answer::Ok])
}

async fn exact_bounds(t: Trial) -> Step {
    type Extend = fn(&Agent, u64) -> Identity;
    let now = t.now() + HOUR;
    let mut cases = Vec::new();
    for (kind, extend) in [("rot", rotated as Extend), ("dip", deactivated)] {
        for (rule, bound, beyond) in [
            ("KEL-24.b", now + KEY_EVENT_SKEW_MS, now + KEY_EVENT_SKEW_MS + 1),
            ("KEL-25.b", now - KEY_EVENT_SKEW_MS, now - KEY_EVENT_SKEW_MS - 1),
        ] {
            let agent = t.newcomer().await?;
            let rule = t.rule(rule).case(kind);
            // Only upstream's code holds a `dip` to the past bound.
            let refusal = if kind == "dip" && beyond < now { rule.detail() } else { rule.clone() };
            cases.push((rule, refusal, extend(&agent, bound), extend(&agent, beyond)));
        }
    }
    let (stayer, mut mover) = (t.newcomer().await?, t.newcomer().await?);
    mover.identity.rotate(Some(&unused_aid(&t)), t.now());
    mover.identity.deactivate(t.now());
    t.advance(HOUR).await?;

    let push = |identity: &Identity| push_of(identity.aid(), &identity.kel_bytes());
    for (rule, refusal, at_bound, beyond) in cases {
        if !refusal.answers(push(&beyond), &UNTIMELY).await?.is_ok() {
            rule.accepts(push(&at_bound)).await?;
        }
    }
    t.rule("KEL-23").accepts(stayer.registration(json!({}))).await?;
    let rule = t.rule("REG-14.b").case("an old dip that another hub witnesses");
    rule.accepts(mover.push()).await.map(drop)
}
