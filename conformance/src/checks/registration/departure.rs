//! Leaving a hub, and coming back.

use hubcheck_client::operator::{ActionKind, Admission};
use hubcheck_wire::hpke::KemKey;
use hubcheck_wire::time::{DAY, HOUR};

use super::steps::*;
use crate::checks::identity::{holds_history, rotated};
use crate::checks::prelude::*;

const EARLIEST_SWEEP: u64 = 7 * DAY;

pub(super) fn checks() -> Vec<Check> {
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
    let (mut alice, bob) = (t.newcomer().await?, t.newcomer().await?);
    let (first_set, first_history) = (alice.key_set().clone(), alice.identity.clone());
    alice.rotate().await?;
    alice.start_mailbox_epoch().await?;
    let bobs_mail = fill_mailbox(&t, &bob).await?;
    fill_mailbox(&t, &alice).await?;
    t.call(alice.revocation(&[t.entropy().array()])).await?;
    let send = alice.first_contact(&bob.envelope()).await?;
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
    keeps_mail(&rule.case("after returning"), &alice, &[]).await?;
    rule.refuses(send, Reason::SessionInvalid).await?;
    keeps_mail(&rule.case("another agent"), &bob, &bobs_mail).await?;
    let earlier_set = publication(&alice, &alice.signed_keys(&first_set), 0);
    returns.case("an earlier key set").accepts(earlier_set).await?;

    let garbled = alice.departure().json_text("[");
    let reply = t.rule("LEAVE-01").case("a body that is no JSON").accepts(garbled).await?;
    let rule = t.rule("LEAVE-02");
    rule.equal("undelivered", &reply["undelivered"], 0)?;
    rule.equal("warning", &reply["warning"], ())
}

async fn tombstone_lasts(t: Trial) -> Step {
    let (mut alice, idler) = (t.newcomer().await?, t.newcomer().await?);
    alice.leave().await?;
    t.advance(EARLIEST_SWEEP - HOUR).await?;
    holds_history(&t.rule("LEAVE-08"), &idler.identity, true).await?;

    t.advance(400 * DAY).await?;
    let rule = t.rule("LEAVE-04.b");
    holds_history(&rule, &alice.identity, false).await?;
    enquires(&rule, &alice, "admitted").await?;
    alice.identity = rotated(&alice, t.now());
    let rule = t.rule("LEAVE-06");
    rule.accepts(plain(&alice)).await?;
    holds_history(&rule, &alice.identity, true).await
}
