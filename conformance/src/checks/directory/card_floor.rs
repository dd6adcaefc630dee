//! The stored card's `seq` binds, whatever has befallen the agent since.

use serde_json::Value;

use super::steps::*;
use crate::checks::prelude::*;
use crate::checks::registration::turns::Turn;

pub(super) fn checks() -> Vec<Check> {
    vec![
        Turn::needed_by(Check::new("directory/card/seq-binds-for-good", after_each_turn))
            .proves(&["CARD-20"]),
        Check::new("directory/card/seq-binds-without-a-key-set", without_keys)
            .proves(&["CARD-20"])
            .newcomers(),
    ]
}

/// An unsigned card that is like no other.
fn numbered(t: &Trial, agent: &Agent, seq: u64) -> Value {
    let mut card = card_about(t, agent, &unique_word(t));
    params(&mut card)["seq"] = json!(seq.to_string());
    card
}

/// No other card up to the `stored` one's `seq` is listed, and the next one is.
async fn moves_only_forward(t: &Trial, agent: &Agent, stored: u64, state: &str) -> Step {
    let rule = |case| t.rule("CARD-20").case(format!("{case}, {state}"));
    for (case, seq) in [("a lower seq", stored - 1), ("the same seq", stored)] {
        let card = agent.signed_card(numbered(t, agent, seq));
        rule(case).answers(offer(agent, &card), &[Answer::Ok, REFUSED]).await?;
        let is_served = is_card(served_card(t, agent).await?.as_ref(), &card);
        rule(case).holds(!is_served, "a card that is not listed", "that card")?;
    }
    is_listed(&rule("a higher seq"), agent, numbered(t, agent, stored + 1)).await
}

async fn after_each_turn(t: Trial) -> Step {
    let (mut alice, rule) = (t.newcomer().await?, t.rule("CARD-20"));
    is_listed(&rule, &alice, numbered(&t, &alice, 2)).await?;
    for (stored, turn) in (2..).zip(Turn::ALL) {
        turn.befall(&t, &mut alice).await?;
        if turn == Turn::Return {
            is_listed(&rule.case("a return"), &alice, numbered(&t, &alice, stored)).await?;
        }
        moves_only_forward(&t, &alice, stored, &format!("after: {turn:?}")).await?;
    }
    Ok(())
}

async fn without_keys(t: Trial) -> Step {
    let mut alice = t.newcomer().await?;
    alice.publish_card(numbered(&t, &alice, 2)).await?;
    // The first offer brings the rotation, which deletes the key set.
    alice.identity.rotate(Some(t.hub().aid()), t.now());
    moves_only_forward(&t, &alice, 2, "with a rotation").await?;
    for visibility in ["federated", "hub-local"] {
        alice.set_visibility(visibility).await?;
    }
    moves_only_forward(&t, &alice, 3, "after a withdrawal from peers").await?;
    alice.renew_keys().await?;
    moves_only_forward(&t, &alice, 4, "after a key set has come").await
}
