//! New key events against the hub's clock.

use hubcheck_wire::identity::Identity;
use hubcheck_wire::registry::Bucket;
use hubcheck_wire::time::{CLOCK_SKEW, DAY, HOUR, MINUTE};

use super::{dated_stranger, deactivated, holds_history, offer, push_of, rotated, unused_aid};
use crate::checks::prelude::*;

/// Inside and outside the window by more than any honest difference between clocks.
const INSIDE: u64 = CLOCK_SKEW - MINUTE;
const OUTSIDE: u64 = CLOCK_SKEW + MINUTE;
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
            ("KEL-24.b", now + CLOCK_SKEW, now + CLOCK_SKEW + 1),
            ("KEL-25.b", now - CLOCK_SKEW, now - CLOCK_SKEW - 1),
        ] {
            let agent = t.newcomer().await?;
            cases.push((t.rule(rule).case(kind), extend(&agent, bound), extend(&agent, beyond)));
        }
    }
    let (stayer, mut mover) = (t.newcomer().await?, t.newcomer().await?);
    mover.identity.rotate(Some(&unused_aid(&t)), t.now());
    mover.identity.deactivate(t.now());
    t.advance(HOUR).await?;

    let push = |identity: &Identity| push_of(identity.aid(), &identity.kel_bytes());
    for (rule, at_bound, beyond) in cases {
        rule.answers(push(&beyond), &UNTIMELY).await?;
        rule.accepts(push(&at_bound)).await?;
    }
    t.rule("KEL-23").accepts(stayer.registration(json!({}))).await?;
    let rule = t.rule("REG-14.b").case("an old dip that another hub witnesses");
    rule.accepts(mover.push()).await.map(drop)
}
