//! Leaving a hub, and coming back.

use hubcheck_client::operator::{ActionKind, Admission};
use hubcheck_wire::hpke::KemKey;
use hubcheck_wire::time::{DAY, HOUR};

use super::steps::*;
use crate::checks::identity::{deactivated, holds_history, push_of, rotated};
use crate::checks::prelude::*;
use crate::checks::transport::stake::still_passes;

const EARLIEST_SWEEP: u64 = 7 * DAY;

pub(super) fn checks() -> Vec<Check> {
    let ending = |claim: &str, end: fn(&Trial, &Agent) -> Request| {
        let check =
            Check::new(format!("registration/leave/{claim}"), move |t| ends_its_own(t, end));
        check.proves(&["REG-33.e", "LEAVE-05"]).newcomers()
    };
    vec![
        Check::new("registration/leave/leaves-a-tombstone", leaves_a_tombstone)
            .proves(&["LEAVE-09", "LEAVE-04.a", "PUSH-20.a", "LEAVE-02", "LEAVE-05", "LEAVE-01"])
            .proves(&["KEYS-25.b"])
            .doomed_agents(1),
        Check::new("registration/leave/needs-own-signature", needs_own_signature)
            .proves(&["LEAVE-09"])
            .agents(2),
        Check::new("registration/leave/returning-starts-afresh", starts_afresh)
            .proves(&["LEAVE-03", "LEAVE-06", "LEAVE-01", "LEAVE-02", "REG-13.b"])
            .newcomers(),
        ending("leaving-ends-only-its-own", |_, agent| agent.departure()),
        ending("deactivation-ends-only-its-own", |t, agent| {
            push_of(agent.aid(), &deactivated(agent, t.now()).kel_bytes())
        }),
        Check::new("registration/leave/returning-revives-nothing", revives_nothing)
            .proves(&["LEAVE-03.b", "LEAVE-05", "REG-13.b"])
            .newcomers(),
        Check::new("registration/leave/tombstone-and-admission-last", tombstone_lasts)
            .proves(&["LEAVE-08", "LEAVE-04.b", "LEAVE-06"])
            .admission(Admission::Closed)
            .operates(ActionKind::Admit)
            .frozen_clock()
            .newcomers(),
    ]
}

async fn leaves_a_tombstone(t: Trial) -> Step {
    let alice = t.doomed_agent().await?;
    fill_mailbox(&t, &alice).await?;
    let waiting = fill_mailbox(&t, &alice).await?;
    let rule = t.rule("LEAVE-09");
    let reply = rule.accepts(alice.departure()).await?;
    holds_history(&rule.and("LEAVE-04.a").and("PUSH-20.a"), &alice.identity, false).await?;

    let rule = t.rule("LEAVE-02").on(&reply);
    rule.equal("aid", &reply["aid"], alice.aid())?;
    rule.equal("status", &reply["status"], "deregistered")?;
    rule.equal("undelivered", &reply["undelivered"], waiting.len())?;
    rule.holds(reply["warning"].is_string(), "a warning", &reply["warning"])?;

    let rule = t.rule("LEAVE-05");
    rule.refuses(alice.poll(json!({})), Reason::Unauthorized).await?;
    rule.refuses(alice.publication(alice.key_set()), Reason::Unauthorized).await?;
    let session = alice.session_request(&t.entropy().with(KemKey::generate));
    rule.refuses(session, Reason::AdmissionRequired).await?;
    t.rule("KEYS-25.b").refuses(keys_of(alice.aid()), Reason::UnknownAid).await?;
    let rule = t.rule("LEAVE-01");
    rule.case("a second time").refuses(alice.departure(), Reason::NotFound).await?;
    let nobody = unsigned(&t.stranger().departure());
    rule.case("a stranger, unsigned").refuses(nobody, Reason::NotFound).await.map(drop)
}

async fn needs_own_signature(t: Trial) -> Step {
    let (mut alice, mut mallory) = (t.agent().await?, t.agent().await?);
    let rule = t.rule("LEAVE-09");
    // On wire 1, one signature served both for the profile and for leaving.
    let for_profile = altered_signer(&alice, |it| it.action = Some("profile".to_owned()));
    let outdated = ("the action `profile`", alice.departure().signed_by(for_profile));
    let forgeries = not_signed_by(&alice, &mallory, &alice.departure());
    for (case, request) in forgeries.into_iter().chain([outdated]) {
        let reply = t.send(request).await?;
        if reply.is_ok() {
            alice.spoil();
            mallory.spoil();
        }
        rule.case(case).answered(&reply, &[Reason::Unauthorized.into()])?;
    }
    holds_history(&rule, &alice.identity, true).await
}

async fn starts_afresh(t: Trial) -> Step {
    let mut alice = t.newcomer().await?;
    let (first_set, first_history) = (alice.key_set().clone(), alice.identity.clone());
    alice.rotate().await?;
    alice.start_mailbox_epoch().await?;
    t.call(alice.revocation(&[t.entropy().array()])).await?;
    alice.leave().await?;

    let mut alice = t.vouch_for(alice).await?;
    let latest = std::mem::replace(&mut alice.identity, first_history);
    t.rule("REG-13.b").refuses(plain(&alice), Reason::KelRollback).await?;
    alice.identity = latest;
    let returns = t.rule("LEAVE-06");
    let reply = returns.accepts(plain(&alice)).await?;
    let rule = t.rule("LEAVE-03");
    rule.equal("revocations", &reply["revocations"], 0)?;
    rule.refuses(keys_of(alice.aid()), Reason::NotFound).await?;
    let earlier_set = publication(&alice, &alice.signed_keys(&first_set), 0);
    returns.case("an earlier key set").accepts(earlier_set).await?;

    let garbled = alice.departure().json_text("[");
    let reply = t.rule("LEAVE-01").case("a body that is no JSON").accepts(garbled).await?;
    let rule = t.rule("LEAVE-02");
    rule.equal("undelivered", &reply["undelivered"], 0)?;
    rule.equal("warning", &reply["warning"], ())
}

async fn ends_its_own(t: Trial, end: fn(&Trial, &Agent) -> Request) -> Step {
    let ((alice, _), (bob, _)) = (victim(&t).await?, victim(&t).await?);
    let revoked = bob.grant(Class::Contact);
    t.call(bob.revocation(&[revoked.id])).await?;
    t.call(alice.first_contact(&bob.envelope()).await?).await?;
    let in_her_session = alice.first_contact(&bob.envelope()).await?;
    let in_his_session = bob.first_contact(&bob.envelope()).await?;
    let held = Holdings::of(&t, &bob).await?;

    t.call(end(&t, &alice)).await?;
    t.rule("LEAVE-05").case("her session").refuses(in_her_session, Reason::SessionInvalid).await?;
    let rule = t.rule("REG-33.e");
    let send = Parcel::under(&revoked, &bob.envelope()).send();
    rule.case("his revocation").refuses(send, Reason::AccessInvalid).await?;
    held.untouched(&t, &bob, &rule).await?;
    still_passes(&t, &rule.case("his session"), in_his_session).await
}

async fn revives_nothing(t: Trial) -> Step {
    let mut alice = t.newcomer().await?;
    let first_history = alice.identity.clone();
    alice.rotate().await?;
    fill_mailbox(&t, &alice).await?;
    let in_her_session = alice.first_contact(&alice.envelope()).await?;
    alice.leave().await?;

    let mut alice = t.vouch_for(alice).await?;
    t.call(plain(&alice)).await?;
    alice.renew_keys().await?;
    t.rule("LEAVE-05").case("her session").refuses(in_her_session, Reason::SessionInvalid).await?;
    keeps_mail(&t.rule("LEAVE-03.b"), &alice, &[]).await?;
    alice.identity = first_history;
    t.rule("REG-13.b").refuses(plain(&alice), Reason::KelRollback).await.map(drop)
}

async fn tombstone_lasts(t: Trial) -> Step {
    let (mut alice, idler) = (t.newcomer().await?, t.newcomer().await?);
    alice.leave().await?;
    t.advance(EARLIEST_SWEEP - HOUR).await?;
    holds_history(&t.rule("LEAVE-08"), &idler.identity, true).await?;

    t.advance(400 * DAY).await?;
    let rule = t.rule("LEAVE-04.b");
    holds_history(&rule, &alice.identity, false).await?;
    enquires(&rule.detail(), &alice, "admitted").await?;
    alice.identity = rotated(&alice, t.now());
    let rule = t.rule("LEAVE-06");
    rule.accepts(plain(&alice)).await?;
    holds_history(&rule, &alice.identity, true).await
}
