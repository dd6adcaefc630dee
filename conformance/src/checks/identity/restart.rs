//! The hub's own identity across a restart.

use hubcheck_client::Payment;
use hubcheck_client::operator::ActionKind;
use hubcheck_wire::notice::Notice;

use crate::checks::payments::steps::{PRICE, funded, parties, pay};
use crate::checks::prelude::*;
use crate::trial::COMES_BACK;

pub(super) fn checks() -> Vec<Check> {
    vec![
        Check::new("identity/restart/keeps-the-hubs-history", same)
            .proves(&[COMES_BACK])
            .restarts(),
        funded(Check::new("identity/restart/rotates-the-hubs-key", rotates))
            .proves(&["LIFE-06.a", "LIFE-06.b"])
            .operates(ActionKind::RotateKey)
            .restarts(),
    ]
}

async fn same(t: Trial) -> Step {
    let history = async || Step::Ok(t.call(Request::to(Route::HubIdentity)).await?["kel"].clone());
    let before = history().await?;
    t.stop_and_restart().await?;
    t.rule(COMES_BACK).case("after a stop").equal("kel", history().await?, &before)?;
    t.kill_and_restart().await?;
    t.rule(COMES_BACK).case("after a crash").equal("kel", history().await?, &before)
}

async fn rotates(t: Trial) -> Step {
    let (alice, bob) = parties(&t).await?;
    let receipt = Payment::receipt_in(&pay(&t, &alice.payment(bob.aid(), PRICE)).await?)?;
    let (old, credits) = (t.hub_kel()?, bob.balance().await?);
    t.rotate_hub_key().await?;

    let (new, rule) = (t.hub_kel()?, t.rule("LIFE-06.a"));
    let extends = new.events().len() > old.events().len() && new.events().starts_with(old.events());
    rule.holds(extends, "the earlier history and a rotation", "another history, or the same")?;
    rule.equal("the payee's credits", bob.balance().await?, credits)?;

    let rule = t.rule("LIFE-06.b");
    let verified = receipt.verify(&new, receipt.body.settled_at.cast_unsigned());
    rule.verifies("an old receipt that verifies under the new history", verified)?;
    let poll = alice.call(alice.poll(json!({}))).await?;
    if let Ok(notice) = poll.binary("/key_state_notice") {
        let notice = rule.verifies("a notice", Notice::decode(&notice))?;
        rule.equal("the notice's key", notice.attribution.key_state_seq, new.events().len() - 1)?;
    }
    Ok(())
}
