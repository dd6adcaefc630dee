//! What a pushed key history changes.

use hubcheck_client::Reply;
use hubcheck_wire::registry::Bucket;

use super::steps::*;
use crate::checks::identity::{deactivated, holds_history, offer, rotated, unused_aid};
use crate::checks::prelude::*;
use crate::checks::transport::stake::Stake;

const PUSH_CAP: usize = Route::KelPush.body_cap().unwrap();

pub(super) fn checks() -> Vec<Check> {
    vec![
        Check::new("registration/push/rotation-retires-the-key", rotation)
            .proves(&["PUSH-10", "PUSH-12.a", "PUSH-20.a", "KEL-20", "KEL-22", "KEL-33.b"])
            .agents(1)
            .costs(Bucket::KelPush, 2),
        Check::new("registration/push/equal-history-changes-nothing", equal_history)
            .proves(&["PUSH-10", "PUSH-10.b", "PUSH-15"])
            .agents(1)
            .costs(Bucket::KelPush, 2),
        Check::new("registration/push/rotation-drops-keys-and-sessions", drops_keys_and_sessions)
            .proves(&["PUSH-12.b"])
            .newcomers(),
        Check::new("registration/push/moving-to-another-hub", moving)
            .proves(&["PUSH-11.a", "KSN-11.b"])
            .agents(1)
            .costs(Bucket::KelPush, 2),
        Check::new("registration/push/moved-agent-cannot-register", moved_cannot_register)
            .proves(&["PUSH-11.b"])
            .newcomers(),
        Check::new("registration/push/deactivation-deregisters", deactivation)
            .proves(&["PUSH-13", "PUSH-10", "LEAVE-05"])
            .doomed_agents(1)
            .deactivates()
            .costs(Bucket::KelPush, 1),
        Check::new("registration/push/extends-a-tombstone", extends_a_tombstone)
            .proves(&["PUSH-14"])
            .newcomers(),
        Check::new("registration/push/body-cap", body_cap)
            .proves(&["PUSH-02"])
            .agents(1)
            .costs(Bucket::KelPush, 2),
    ]
}

async fn rotation(t: Trial) -> Step {
    let mut alice = t.agent().await?;
    let (retired, longer) = (alice.signer(), rotated(&alice, t.now()));
    let reply = offer(&t, &mut alice, &longer).await?;
    let rule = t.rule("PUSH-10").and("KEL-22");
    states_tip(&rule, &reply, &alice, false)?;
    states_tip(&rule.case("pushed again"), &t.send(alice.push()).await?, &alice, true)?;
    holds_history(&t.rule("PUSH-20.a"), &alice.identity, true).await?;

    t.rule("KEL-20").accepts(alice.poll(json!({}))).await?;
    let rule = t.rule("PUSH-12.a").and("KEL-33.b");
    rule.refuses(alice.poll(json!({})).signed_by(retired), Reason::KeyRetired).await.map(drop)
}

async fn equal_history(t: Trial) -> Step {
    let alice = t.agent().await?;
    let stake = Stake::of(&t, Route::RelaySession, &alice).await?;
    states_tip(&t.rule("PUSH-10"), &t.send(alice.push()).await?, &alice, true)?;
    stake.stays_intact(&t, &alice, &t.rule("PUSH-10.b")).await?;
    t.rule("PUSH-15").accepts(naming(&t.stranger(), alice.push())).await.map(drop)
}

async fn drops_keys_and_sessions(t: Trial) -> Step {
    let (mut alice, bob) = (t.newcomer().await?, t.newcomer().await?);
    let first_set = alice.key_set().clone();
    alice.start_mailbox_epoch().await?;
    let send = alice.first_contact(&bob.envelope()).await?;
    let rule = t.rule("PUSH-12.b");
    for (case, set) in [("the same set", alice.key_set().clone()), ("an earlier set", first_set)] {
        alice.identity.rotate_urgently(Some(t.hub().aid()), t.now());
        t.call(alice.push()).await?;
        let rule = rule.detail().case(case);
        rule.refuses(keys_of(alice.aid()), Reason::NotFound).await?;
        let reply = rule.accepts(publication(&alice, &alice.signed_keys(&set), 0)).await?;
        rule.equal("keys_status", &reply["keys_status"], "ok")?;
    }
    rule.refuses(send, Reason::SessionInvalid).await.map(drop)
}

async fn moving(t: Trial) -> Step {
    let mut alice = t.agent().await?;
    let waiting = fill_mailbox(&t, &alice).await?;
    let mut moved = alice.identity.clone();
    moved.rotate(Some(&unused_aid(&t)), t.now());
    let pushed = offer(&t, &mut alice, &moved).await?;
    let away = t.send(alice.poll(json!({}))).await?;
    // She returns before anything is judged, so that other checks can use her.
    let returned = alice.rotate().await;

    let rule = t.rule("PUSH-11.a");
    rule.answered(&pushed, &[Answer::Ok])?;
    rule.answered(&away, &[Answer::Ok])?;
    let error = &away["key_state_notice_error"];
    rule.detail().on(&away).equal("key_state_notice_error", error, "not_witness")?;
    rule.completes(returned)?;
    keeps_mail(&rule, &alice, &waiting).await?;
    t.rule("KSN-11.b").on(&away).equal("key_state_notice", &away["key_state_notice"], ())
}

async fn moved_cannot_register(t: Trial) -> Step {
    let mut alice = t.newcomer().await?;
    alice.identity.rotate(Some(&unused_aid(&t)), t.now());
    t.call(alice.push()).await?;
    let rule = t.rule("PUSH-11.b");
    rule.refuses(plain(&alice), Reason::WitnessNotThisHub).await?;
    alice.identity = rotated(&alice, t.now());
    rule.case("after moving back").accepts(plain(&alice)).await.map(drop)
}

async fn deactivation(t: Trial) -> Step {
    let mut alice = t.doomed_agent().await?;
    let (poll, ended) = (alice.poll(json!({})), deactivated(&alice, t.now()));
    let reply = offer(&t, &mut alice, &ended).await?;
    let rule = t.rule("PUSH-13");
    states_tip(&rule.clone().and("PUSH-10"), &reply, &alice, false)?;
    holds_history(&rule, &ended, false).await?;
    rule.answers(alice.poll(json!({})), &[Answer::AnyRefusal]).await?;
    let refused = rule.answers(poll, &[Answer::AnyRefusal]).await?;
    t.rule("LEAVE-05").answered(&refused, &[Reason::Unauthorized.into()])
}

async fn extends_a_tombstone(t: Trial) -> Step {
    let mut alice = t.newcomer().await?;
    let before = alice.push();
    alice.leave().await?;
    let rule = t.rule("PUSH-14");
    states_tip(&rule.detail(), &t.send(before.clone()).await?, &alice, true)?;
    alice.identity = rotated(&alice, t.now());
    states_tip(&rule, &t.send(alice.push()).await?, &alice, false)?;
    holds_history(&rule, &alice.identity, false).await?;
    rule.refuses(before, Reason::KelRollback).await?;
    alice.identity.deactivate(t.now());
    states_tip(&rule.case("a dip"), &t.send(alice.push()).await?, &alice, false)?;
    holds_history(&rule, &alice.identity, false).await
}

async fn body_cap(t: Trial) -> Step {
    let alice = t.agent().await?;
    has_body_cap(&t, &t.rule("PUSH-02"), alice.push(), PUSH_CAP).await
}

/// A push is answered with the agent's last key event.
fn states_tip(rule: &Judge, reply: &Reply, agent: &Agent, unchanged: bool) -> Step {
    let rule = rule.on(reply);
    rule.answered(reply, &[Answer::Ok])?;
    let rule = rule.detail();
    rule.equal("aid", &reply["aid"], agent.aid())?;
    rule.equal("seq", &reply["seq"], agent.identity.seq())?;
    rule.equal("head", &reply["head"], agent.identity.kel().head())?;
    rule.equal("unchanged", &reply["unchanged"], unchanged)
}
