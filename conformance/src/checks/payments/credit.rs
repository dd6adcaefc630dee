//! Credit that the operator issues.

use hubcheck_client::operator::{Action, ActionKind};

use super::steps::*;
use crate::checks::prelude::*;

pub(super) fn checks() -> Vec<Check> {
    vec![
        Check::new("payments/credit/registering-pays-nothing", starts_empty)
            .proves(&["PAY-45", "REG-36.a", "LEDG-02.a"])
            .newcomers(),
        funded(Check::new("payments/credit/grant-adds-to-the-balance", grants))
            .proves(&["PAY-46.a", "PAY-46.b"]),
        Check::new("payments/credit/admission-grant-is-paid-once", on_admission)
            .proves(&["PAY-47.a", "REG-36.a", "PAY-47.b"])
            .operates(ActionKind::Admit)
            .newcomers(),
        funded(Check::new("payments/credit/outlasts-a-departure", departure)).proves(&[
            "LEAVE-04.c",
            "LEDG-01",
            "LEAVE-04.d",
        ]),
        timed(Check::new("payments/credit/outlasts-a-long-absence", long_absence))
            .proves(&["LEAVE-04.c", "PAY-47.a"]),
        funded(Check::new("payments/credit/total-never-overflows", ceiling))
            .proves(&["PAY-51.a", "PAY-04", "PAY-51.b"])
            .own_hub(),
        funded(Check::new("payments/credit/admission-grant-may-be-the-last", last_credit))
            .proves(&["PAY-47.a", "PAY-51.a"])
            .own_hub(),
    ]
}

/// An operator's command may succeed and the hub still decline it, so the balance decides.
async fn grant_is_refused(t: &Trial, rule: &Judge, agent: &Agent, amount: u64) -> Step {
    let before = agent.balance().await?;
    let _refusal = grant(t, agent, amount).await;
    has(rule, agent, before).await
}

async fn starts_empty(t: Trial) -> Step {
    let (alice, rule) = (t.newcomer().await?, t.rule("PAY-45").and("REG-36.a"));
    let reply = t.call(alice.signed(Route::Balance)).await?;
    has(&rule, &alice, 0).await?;
    t.call(alice.registration(json!({}))).await?;
    has(&rule.case("registered again"), &alice, 0).await?;
    let due = json!({"aid": alice.aid(), "credits": 0});
    has_members(&t.rule("LEDG-02.a").on(&reply), reply.json(), due)
}

async fn grants(t: Trial) -> Step {
    let ((alice, bob), rule) = (parties(&t).await?, t.rule("PAY-46.a"));
    has(&rule, &alice, FUNDS).await?;
    grant(&t, &alice, 1).await?;
    has(&rule, &alice, FUNDS + 1).await?;
    has(&rule.case("another agent"), &bob, 0).await?;

    let rule = t.rule("PAY-46.b");
    let _refusal = grant(&t, &alice, 0).await;
    let due = [FUNDS.cast_signed(), 1].map(|delta| (delta, "operator grant"));
    has_entries(&rule, &alice, &due).await?;
    let mut carol = t.applicant().await?;
    let _refusal = grant(&t, &carol, FUNDS).await;
    carol.join().await?;
    has(&rule.case("granted before registering"), &carol, 0).await
}

async fn on_admission(t: Trial) -> Step {
    let (mut alice, rule) = (t.stranger(), t.rule("PAY-47.a").and("REG-36.a"));
    admit(&t, &alice, FUNDS).await?;
    t.call(alice.registration(json!({"check_only": true}))).await?;
    alice.join().await?;
    has(&rule, &alice, FUNDS).await?;
    t.call(alice.registration(json!({}))).await?;
    has(&rule.case("registered again"), &alice, FUNDS).await?;
    alice.leave().await?;
    admit(&t, &alice, FUNDS).await?;
    alice.join().await?;
    has(&rule.case("admitted again, and back"), &alice, FUNDS).await?;
    if t.offers(ActionKind::RevokeAdmission) {
        t.operate(Action::RevokeAdmission { aid: alice.aid().to_owned() }).await?;
        admit(&t, &alice, FUNDS).await?;
        alice.join().await?;
        has(&rule.case("revoked, admitted again, and back"), &alice, FUNDS).await?;
    }

    let bob = t.newcomer().await?;
    admit(&t, &bob, FUNDS).await?;
    let _refusal = admit(&t, &bob, FUNDS).await;
    t.call(bob.registration(json!({}))).await?;
    rule.case("admitted twice while registered").within(
        "credits",
        bob.balance().await?,
        ..=FUNDS,
    )?;
    let rule = t.rule("PAY-47.b");
    for agent in [&alice, &bob] {
        has_entries(&rule, agent, &[(FUNDS.cast_signed(), "admission grant")]).await?;
    }
    Ok(())
}

async fn departure(t: Trial) -> Step {
    let (mut alice, bob) = parties(&t).await?;
    pay(&t, &alice.payment(bob.aid(), PRICE)).await?;
    let before = t.call(alice.signed(Route::Ledger)).await?;
    alice.leave().await?;
    for route in [Route::Balance, Route::Ledger, Route::Redemptions] {
        t.rule("LEDG-01").refuses(alice.signed(route), Reason::Unauthorized).await?;
    }
    admit(&t, &alice, 0).await?;
    alice.join().await?;
    has(&t.rule("LEAVE-04.c"), &alice, FUNDS - PRICE).await?;
    let after = t.call(alice.signed(Route::Ledger)).await?;
    t.rule("LEAVE-04.d").detail().equal(
        "entries",
        &registered(&after)["entries"],
        &registered(&before)["entries"],
    )
}

/// Alice leaves with her grant half spent, Bob with all of it spent, and Carol has yet to come.
async fn long_absence(t: Trial) -> Step {
    let [mut alice, mut bob] = [(); 2].map(|()| t.stranger());
    for (agent, spent) in [(&mut alice, FUNDS / 2), (&mut bob, FUNDS)] {
        admit(&t, agent, FUNDS).await?;
        agent.join().await?;
        redeem(&t, agent, spent).await?;
        agent.leave().await?;
    }
    t.advance(40 * DAY).await?;
    admit(&t, &alice, 0).await?;
    admit(&t, &bob, FUNDS).await?;

    let mut carol = t.stranger();
    admit(&t, &carol, FUNDS).await?;
    let _refusal = admit(&t, &carol, FUNDS).await;
    carol.identity.rotate(Some(t.stranger().aid()), t.now());
    t.send(carol.registration(json!({}))).await?;
    t.advance(MINUTE).await?;
    carol.identity.rotate(Some(t.hub().aid()), t.now());
    for (rule, case, agent, credits) in [
        ("LEAVE-04.c", "back after 40 days", &mut alice, FUNDS / 2),
        ("PAY-47.a", "a spent grant, offered again", &mut bob, 0),
        ("PAY-47.a", "admitted twice, and refused once", &mut carol, FUNDS),
    ] {
        agent.register(json!({})).await?;
        has(&t.rule(rule).case(case), agent, credits).await?;
    }
    Ok(())
}

async fn ceiling(t: Trial) -> Step {
    let (alice, bob) = (account(&t, MOST_CREDITS - 1).await?, account(&t, 0).await?);
    let rule = t.rule("PAY-51.a");
    grant_is_refused(&t, &rule.case("one above the ceiling"), &bob, 2).await?;
    grant(&t, &alice, 1).await?;
    grant_is_refused(&t, &rule.case("at the ceiling"), &alice, 1).await?;
    let mut carol = t.stranger();
    let _refusal = admit(&t, &carol, 1).await;
    if carol.join().await.is_ok() {
        has(&rule.case("an admission grant"), &carol, 0).await?;
    }

    let rule = t.rule("PAY-04").case("2^63-1 credits");
    settles(&t, &rule, &alice.payment(bob.aid(), MOST_CREDITS)).await?;
    has(&rule, &bob, MOST_CREDITS).await?;
    redeem(&t, &bob, PRICE).await?;
    grant_is_refused(&t, &t.rule("PAY-51.b"), &alice, 1).await
}

async fn last_credit(t: Trial) -> Step {
    let (alice, mut bob) = (account(&t, MOST_CREDITS - PRICE).await?, t.stranger());
    if admit(&t, &bob, PRICE).await.is_err() {
        // He gets in all the same, so that his balance can show the refusal.
        admit(&t, &bob, 0).await?;
    }
    bob.join().await?;
    has(&t.rule("PAY-47.a").case("all that can still be issued"), &bob, PRICE).await?;
    grant_is_refused(&t, &t.rule("PAY-51.a"), &alice, 1).await
}
