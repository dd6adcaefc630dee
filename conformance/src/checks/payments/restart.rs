//! The books across a restart.

use hubcheck_wire::registry::constant;

use super::chain::next_epoch;
use super::steps::*;
use crate::checks::prelude::*;

const KEPT: &str = "LIFE-01.d";

pub(super) fn checks() -> Vec<Check> {
    let id = |name| format!("payments/restart/{name}");
    let checks = [
        funded(Check::new(id("keeps-ledgers-and-receipts"), ledgers)).proves(&[KEPT]),
        funded(Check::new(id("keeps-admission-grants"), grants)).proves(&[KEPT]),
        timed(Check::new(id("keeps-epochs"), epochs)).proves(&[KEPT]),
        Check::new(id("pays-no-trial-twice"), trial)
            .proves(&["PAY-49.b"])
            .proves_work()
            .frozen_clock(),
    ];
    checks.map(Check::restarts).into()
}

/// Restarts the hub, and holds that each of `requests` is answered as before.
async fn answers_alike(t: &Trial, requests: &[Request]) -> Step {
    let mut before = Vec::new();
    for request in requests {
        before.push(registered(&t.call(request.clone()).await?));
    }
    t.kill_and_restart().await?;
    for (request, before) in requests.iter().zip(before) {
        let after = registered(&t.send(request.clone()).await?);
        t.rule(KEPT).equal(&format!("the answer to {}", request.path()), after, before)?;
    }
    Ok(())
}

async fn ledgers(t: Trial) -> Step {
    let (alice, bob) = parties(&t).await?;
    let (payment, redemption) = (alice.payment(bob.aid(), PRICE), alice.payment(t.hub().aid(), 1));
    pay(&t, &payment).await?;
    let redeemed = t.call(redemption.redeem("before")).await?.uint("/seq")?;
    let own = [Route::Balance, Route::Ledger, Route::Redemptions].map(|route| alice.signed(route));
    let others = [bob.signed(Route::Ledger), payment.settle(), redemption.redeem("again")];
    answers_alike(&t, &[own, others].concat()).await?;

    let rule = t.rule(KEPT);
    let next = redeem(&t, &alice, 1).await?.uint("/seq")?;
    rule.within("the next redemption's seq", next, redeemed.saturating_add(1)..)?;
    let ledger = alice.call(alice.signed(Route::Ledger)).await?;
    let numbers: Vec<_> = column(&ledger["entries"], "seq").iter().map(Value::as_u64).collect();
    let is_new = |(at, seq)| !numbers[..at].contains(seq);
    let expected = "a new `seq` for each entry of the ledger";
    rule.holds(numbers.iter().enumerate().all(is_new), expected, json!(numbers))
}

/// One grant has been paid, and one is only promised (PAY-47).
async fn grants(t: Trial) -> Step {
    let (paid, mut promised) = (t.newcomer().await?, t.stranger());
    admit(&t, &promised, FUNDS).await?;
    let readmitted = async || {
        admit(&t, &paid, FUNDS).await?;
        Step::Ok(paid.balance().await?)
    };
    let (first, second) = (readmitted().await?, readmitted().await?);
    t.kill_and_restart().await?;
    let rule = t.rule(KEPT);
    if first == second {
        rule.equal("the credits of an agent that is admitted again", readmitted().await?, first)?;
    }
    promised.join().await?;
    rule.equal("the credits of one that was admitted before", promised.balance().await?, FUNDS)
}

async fn epochs(t: Trial) -> Step {
    let alice = account(&t, FUNDS).await?;
    next_epoch(&t).await?;
    let public = [Route::Supply, Route::Issuance, Route::IssuanceHead].map(Request::to);
    answers_alike(&t, &[&public[..], &[alice.signed(Route::LiabilityProof)]].concat()).await
}

async fn trial(t: Trial) -> Step {
    let (mut alice, mut bob) = (t.stranger(), t.stranger());
    for agent in [&mut alice, &mut bob] {
        agent.join().await?;
    }
    t.advance(constant::PROBATION_MS + MINUTE).await?;
    let credits = async |agent: &Agent| {
        agent.mail().await?;
        Step::Ok(agent.balance().await?)
    };
    let earned = credits(&alice).await?;
    t.kill_and_restart().await?;
    let rule = t.rule("PAY-49.b");
    rule.equal("the credits of a trial that was paid", credits(&alice).await?, earned)?;
    rule.equal("the credits of a trial that was due", credits(&bob).await?, earned)
}
