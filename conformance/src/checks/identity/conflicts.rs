//! A history against the one that the hub holds.

use hubcheck_wire::identity::Identity;
use hubcheck_wire::registry::Bucket;
use hubcheck_wire::time::HOUR;

use super::{holds_history, offer, push_of, rotated};
use crate::checks::prelude::*;

pub(super) fn checks() -> Vec<Check> {
    vec![
        Check::new("identity/conflicts/push-refuses-rollback-and-fork", by_push)
            .proves(&["PUSH-06", "KEL-21.a", "KEL-22", "KEL-21.b"])
            .agents(1)
            .costs(Bucket::KelPush, 7),
        Check::new("identity/conflicts/register-refuses-rollback-and-fork", by_registration)
            .proves(&["REG-13.a"])
            .newcomers(),
        Check::new("identity/conflicts/register-refuses-a-fork", fork_by_registration)
            .proves(&["REG-13.a"])
            .agents(1)
            .costs(Bucket::Register, 1)
            .costs(Bucket::KelPush, 1),
        Check::new("identity/conflicts/history-of-another", history_of_another)
            .proves(&["KEL-18", "PUSH-05"])
            .agents(1)
            .costs(Bucket::KelPush, 2),
    ]
}

async fn by_push(t: Trial) -> Step {
    let mut alice = t.agent().await?;
    let (older, sibling) = (alice.identity.clone(), sibling_of_next(&t, &alice));
    let untimely = rotated(&alice, t.now() + HOUR);
    let mut longer = sibling.clone();
    longer.rotate(Some(t.hub().aid()), t.now());
    alice.rotate().await?;

    let (rollback, fork) = ([Reason::KelRollback.into()], [Reason::KelFork.into()]);
    let rule = t.rule("PUSH-06");
    rule.clone().and("KEL-22").answered(&offer(&t, &mut alice, &older).await?, &rollback)?;
    let rule = rule.and("KEL-21.a");
    rule.case("as long").answered(&offer(&t, &mut alice, &sibling).await?, &fork)?;
    rule.case("longer").answered(&offer(&t, &mut alice, &longer).await?, &fork)?;
    holds_history(&rule, &alice.identity, true).await?;

    let rule = t.rule("KEL-21.b");
    rule.case("off the clock").answered(&offer(&t, &mut alice, &untimely).await?, &fork)?;
    alice.rotate().await?;
    rule.case("shorter").answered(&offer(&t, &mut alice, &sibling).await?, &fork)?;
    holds_history(&rule, &alice.identity, true).await
}

async fn by_registration(t: Trial) -> Step {
    let mut alice = t.newcomer().await?;
    let (older, sibling) = (alice.identity.clone(), sibling_of_next(&t, &alice));
    let newer = rotated(&alice, t.now());
    let rule = t.rule("REG-13.a");
    for (case, identity, answer) in [
        ("longer", &newer, Answer::Ok),
        ("a prefix", &older, Reason::KelRollback.into()),
        ("another last event", &sibling, Reason::KelFork.into()),
        ("equal", &newer, Answer::Ok),
    ] {
        alice.identity = identity.clone();
        rule.case(case).answers(alice.registration(json!({})), &[answer]).await?;
        holds_history(&rule.case(case), &newer, true).await?;
    }
    Ok(())
}

/// The gravest case of [`by_registration`], for the one token that a live hub can spare.
async fn fork_by_registration(t: Trial) -> Step {
    let (mut alice, rule) = (t.agent().await?, t.rule("REG-13.a"));
    let sibling = sibling_of_next(&t, &alice);
    alice.rotate().await?;
    let held = std::mem::replace(&mut alice.identity, sibling);
    let fork = alice.registration(json!({}));
    alice.identity = held;
    let reply = t.send(fork).await?;
    if reply.is_ok() {
        alice.spoil();
    }
    rule.answered(&reply, &[Reason::KelFork.into()])?;
    holds_history(&rule, &alice.identity, true).await
}

async fn history_of_another(t: Trial) -> Step {
    let alice = t.agent().await?;
    let rule = t.rule("KEL-18").and("PUSH-05");
    let push = push_of(alice.aid(), &t.stranger().identity.kel_bytes());
    rule.refuses(push, Reason::KelInvalid).await?;
    holds_history(&rule, &alice.identity, true).await?;
    t.call(alice.push()).await.map(drop)
}

/// A rotation that differs from a planned one whatever the time.
fn sibling_of_next(t: &Trial, agent: &Agent) -> Identity {
    let mut sibling = agent.identity.clone();
    sibling.rotate_urgently(Some(t.hub().aid()), t.now());
    sibling
}
