//! Payments that arrive at once.

use std::collections::BTreeSet;

use hubcheck_wire::payment::{RECEIPT_EXTENSION, REPLAYED_EXTENSION};

use super::steps::*;
use crate::checks::prelude::*;

const RACERS: usize = 16;
/// A race is a matter of chance, so each is run several times.
const ROUNDS: u64 = 4;

pub(super) fn checks() -> Vec<Check> {
    [
        Check::new("payments/race/copies-charge-once", copies).proves(&["PAY-36.a", "PAY-36.b"]),
        Check::new("payments/race/crossing-payments-keep-the-sum", crossing).proves(&["SUP-16"]),
    ]
    .map(funded)
    .into()
}

/// Sends all requests at once, and returns the answers that say that credit has moved.
async fn winners(t: &Trial, requests: impl Iterator<Item = Request>) -> Step<Vec<Reply>> {
    let mut replies = t.race(requests.collect()).await?;
    replies.retain(|reply| reply.is_ok() && reply["success"] != false);
    if replies.is_empty() {
        return Err(Stop::blocked("none of several valid payments succeeded"));
    }
    Ok(replies)
}

/// What the settlements among `replies` have paid, at [`PRICE`] each.
fn paid_by<'a>(replies: impl IntoIterator<Item = &'a Reply>) -> u64 {
    replies.into_iter().filter(|it| it["success"] == true).count() as u64 * PRICE
}

async fn copies(t: Trial) -> Step {
    let (alice, bob) = (account(&t, ROUNDS * FUNDS).await?, account(&t, 0).await?);
    for round in 1..=ROUNDS {
        let settle = alice.payment(bob.aid(), PRICE).settle();
        let replies = winners(&t, std::iter::repeat_n(settle, RACERS)).await?;
        has(&t.rule("PAY-36.a"), &alice, ROUNDS * FUNDS - round * PRICE).await?;
        has(&t.rule("PAY-36.a"), &bob, round * PRICE).await?;

        let rule = t.rule("PAY-36.b");
        let extension = |name| replies.iter().map(move |it| &it["extensions"][name]);
        let receipts: BTreeSet<_> = extension(RECEIPT_EXTENSION).map(Value::as_str).collect();
        let firsts = extension(REPLAYED_EXTENSION).filter(|&it| it != true);
        rule.equal("copies that succeed", replies.len(), RACERS)?;
        rule.equal("different receipts", receipts.len(), 1)?;
        rule.equal("answers without `anet.replayed`", firsts.count(), 1)?;
    }
    Ok(())
}

async fn crossing(t: Trial) -> Step {
    let (alice, bob) = (account(&t, FUNDS).await?, account(&t, FUNDS).await?);
    let both_ways = |_| {
        [(&alice, &bob), (&bob, &alice)].map(|(from, to)| from.payment(to.aid(), PRICE).settle())
    };
    let replies = winners(&t, (0..RACERS).flat_map(both_ways)).await?;
    let spent = |agent: &Agent| paid_by(replies.iter().filter(|it| it["payer"] == agent.aid()));
    let rule = t.rule("SUP-16");
    for (agent, other) in [(&alice, &bob), (&bob, &alice)] {
        let income = FUNDS + spent(other);
        rule.within("the credits spent", spent(agent), ..=income)?;
        has(&rule, agent, income.saturating_sub(spent(agent))).await?;
    }
    Ok(())
}
