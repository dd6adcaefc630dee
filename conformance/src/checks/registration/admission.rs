//! The gate: closed and open hubs, and the admission list.

use hubcheck_client::operator::{Action, ActionKind, Admission};
use hubcheck_wire::registry::{Bucket, Limit};

use super::steps::*;
use crate::checks::identity::holds_history;
use crate::checks::prelude::*;

pub(super) fn checks() -> Vec<Check> {
    let order = |id, mode, refusal| {
        let check = Check::new(id, move |t| order_of_the_gate(t, refusal));
        check.proves(&["REG-08.a", "REG-09.b"]).admission(mode).costs(Bucket::Register, 3)
    };
    vec![
        Check::new("registration/admission/closed-refuses-strangers", closed)
            .proves(&["REG-24", "REG-09.a"])
            .admission(Admission::Closed)
            .costs(Bucket::Register, 3),
        Check::new("registration/admission/open-answers-check-only", open_enquiry)
            .proves(&["REG-26.a"])
            .admission(Admission::Open)
            .costs(Bucket::Register, 1),
        order(
            "registration/admission/order-when-closed",
            Admission::Closed,
            Reason::AdmissionRequired,
        ),
        order("registration/admission/order-when-open", Admission::Open, Reason::PowRequired),
        listed("registration/admission/listed-when-closed", Admission::Closed),
        listed("registration/admission/listed-when-open", Admission::Open),
        Check::new("registration/admission/mode-changes-at-once", mode_changes)
            .proves(&["REG-20.a", "REG-20.b", "REG-24", "REG-26.a"])
            .proves_work()
            .operates(ActionKind::SetAdmission),
        Check::new("registration/admission/revoking-deregisters", revoking)
            .proves(&["LEAVE-07.a", "LEAVE-07.b"])
            .admission(Admission::Closed)
            .operates(ActionKind::Admit)
            .operates(ActionKind::RevokeAdmission)
            .newcomers(),
        Check::new("registration/admission/revoking-reaches-the-absent", revoking_the_absent)
            .proves(&["LEAVE-07.a", "REG-21.a"])
            .admission(Admission::Closed)
            .operates(ActionKind::Admit)
            .operates(ActionKind::RevokeAdmission)
            .newcomers(),
        Check::new("registration/admission/revoked-may-prove-work", revoked_returns)
            .proves(&["LEAVE-07.a"])
            .proves_work()
            .operates(ActionKind::Admit)
            .operates(ActionKind::RevokeAdmission),
    ]
}

fn listed(id: &str, mode: Admission) -> Check {
    let check = Check::new(id, listed_passes).admission(mode).operates(ActionKind::Admit);
    let rules = ["REG-21.a", "REG-26.a", "REG-34.a", "REG-21.b"];
    check.proves(&rules).newcomers().prefers(Limit::SignupsPerAddress, 1)
}

async fn closed(t: Trial) -> Step {
    let mallory = t.stranger();
    for (case, members) in [
        ("plain", json!({})),
        ("check_only", json!({"check_only": true})),
        ("with a proof", json!({"pow": worthless_proof()})),
    ] {
        let reply = knock(&t, &mallory, mallory.registration(members)).await?;
        let rule = t.rule("REG-24").and("REG-09.a").case(case);
        rule.answered(&reply, &[Reason::AdmissionRequired.into()])?;
        rule.detail().equal("aid", &reply["aid"], mallory.aid())?;
    }
    is_unknown(&t.rule("REG-09.a"), &mallory).await
}

async fn open_enquiry(t: Trial) -> Step {
    let (alice, rule) = (t.stranger(), t.rule("REG-26.a"));
    let reply = knock(&t, &alice, enquiry(&alice)).await?;
    rule.answered(&reply, &[Answer::Ok])?;
    rule.on(&reply).equal("status", &reply["status"], "open")?;
    is_unknown(&rule, &alice).await
}

async fn order_of_the_gate(t: Trial, refusal: Reason) -> Step {
    let mallory = t.stranger();
    let misshapen = mallory.registration(json!({"pow": proof_sized(3, 1)}));
    for (rule, case, request, reason) in [
        ("REG-08.a", "a short seed", misshapen, Reason::BadRequest),
        ("REG-09.b", "no history", mallory.registration(json!({"kel": "AAAA"})), refusal),
        ("REG-09.b", "another key", plain(&mallory).signed_by(impostor(&mallory)), refusal),
    ] {
        t.rule(rule).case(case).answered(&knock(&t, &mallory, request).await?, &[reason.into()])?;
    }
    Ok(())
}

async fn listed_passes(t: Trial) -> Step {
    let [alice, bob, carol] = [(); 3].map(|()| t.stranger());
    for agent in [&alice, &bob] {
        admit(&t, agent).await?;
        enquires(&t.rule("REG-26.a"), agent, "admitted").await?;
        is_unknown(&t.rule("REG-26.a"), agent).await?;
        let rule = t.rule("REG-21.a");
        let reply = rule.accepts(plain(agent)).await?;
        has_no_probation(&rule.and("REG-34.a"), &reply)?;
    }
    admit(&t, &carol).await?;
    let registration = carol.registration(json!({"pow": worthless_proof()}));
    t.rule("REG-21.b").accepts(registration).await.map(drop)
}

async fn mode_changes(t: Trial) -> Step {
    let challenge = challenge(&t).await?;
    let (mut alice, mut bob) = (proven(&t, &challenge).await, proven(&t, &challenge).await);
    alice.join().await?;
    let carol = proven(&t, &challenge).await;
    t.call(plain(&carol)).await?;

    set_mode(&t, Admission::Closed).await?;
    let rule = t.rule("REG-20.a");
    rule.clone().and("REG-24").refuses(plain(&bob), Reason::AdmissionRequired).await?;
    carol.leave().await?;
    let returning = t.rule("REG-24").case("an agent that has left");
    returning.refuses(plain(&carol), Reason::AdmissionRequired).await?;
    rule.accepts(alice.poll(json!({}))).await?;
    t.rule("REG-20.b").accepts(plain(&alice)).await?;
    enquires(&t.rule("REG-26.a"), &alice, "admitted").await?;

    set_mode(&t, Admission::Open).await?;
    rule.completes(bob.join().await).map(drop)
}

async fn revoking(t: Trial) -> Step {
    let (alice, bob) = (t.newcomer().await?, t.newcomer().await?);
    let send = alice.first_contact(&bob.envelope()).await?;
    t.call(send.clone()).await?;
    t.operate(Action::RevokeAdmission { aid: alice.aid().to_owned() }).await?;

    let rule = t.rule("LEAVE-07.a");
    holds_history(&rule, &alice.identity, false).await?;
    rule.answers(alice.poll(json!({})), &[Answer::AnyRefusal]).await?;
    rule.refuses(plain(&alice), Reason::AdmissionRequired).await?;
    rule.case("another agent").accepts(bob.poll(json!({}))).await?;

    // Only upstream's code says how soon, so a slower hub still keeps the promise.
    let rule = t.rule("LEAVE-07.b");
    for (rule, seconds) in [(rule.detail(), 2), (rule, 10)] {
        let patience = std::time::Duration::from_secs(seconds);
        let reply = t.send_until(patience, send.clone(), |reply| !reply.is_ok()).await?;
        rule.answered(&reply, &[Reason::SessionInvalid.into()])?;
    }
    Ok(())
}

async fn revoking_the_absent(t: Trial) -> Step {
    let (departed, enquirer) = (t.newcomer().await?, t.applicant().await?);
    let neighbour = t.applicant().await?;
    departed.leave().await?;
    t.call(enquiry(&enquirer)).await?;
    for (case, agent) in [("an agent that has left", departed), ("one yet to come", enquirer)] {
        admit(&t, &agent).await?;
        t.operate(Action::RevokeAdmission { aid: agent.aid().to_owned() }).await?;
        t.rule("LEAVE-07.a").case(case).refuses(plain(&agent), Reason::AdmissionRequired).await?;
    }
    t.rule("REG-21.a").case("another listed agent").accepts(plain(&neighbour)).await.map(drop)
}

async fn revoked_returns(t: Trial) -> Step {
    let mut alice = t.newcomer().await?;
    t.operate(Action::RevokeAdmission { aid: alice.aid().to_owned() }).await?;
    let rule = t.rule("LEAVE-07.a");
    rule.refuses(plain(&alice), Reason::PowRequired).await?;
    rule.completes(alice.join().await).map(drop)
}
