//! The status of an envelope follows its own queueing and its own confirmation.

use hubcheck_wire::registry::Limit;
use hubcheck_wire::time::{DAY, MINUTE};

use super::post::*;
use crate::checks::prelude::*;
use crate::checks::relay::confirmations::KEPT;
use crate::checks::relay::steps::*;

pub(super) fn checks(via: Via) -> Vec<Check> {
    let check = via.check("status-follows-old-mail", story);
    vec![check.proves(&["STAT-07", "STAT-08", "STAT-10.a"])]
}

async fn story(t: Trial, via: Via) -> Step {
    let mut bob = t.newcomer().await?;
    let (post, mut waiting) = (Post::open(&t, via, &bob).await?, Vec::new());
    let letters: Vec<_> = ALL.repeat(2).into_iter().map(|it| Letter::to(&t, &bob, it)).collect();
    for letter in &letters {
        let reply = post.deliver(letter).await?;
        waiting.push(with_member(idle_query(&t), "rid", reply.text("/rid")?));
    }
    t.call(bob.revocation(&letters.iter().map(|it| it.cap_id).collect::<Vec<_>>())).await?;
    live_through(&t, &mut bob, t.limit(Limit::MailboxTtlMs).saturating_sub(MINUTE)).await?;
    post.finds(&t.rule("STAT-07").case("old mail"), &waiting, "queued").await?;

    let confirmed = confirm(&t, &bob, &waiting_ids(&bob).await?).await?;
    let post = Post::open(&t, via, &bob).await?;
    for letter in &letters {
        post.offer(&letter.copy(&t, &bob)).await?;
    }
    bob.collect().await?;
    let (fetched, forgotten) = confirmed.split_at(ALL.len().min(confirmed.len()));
    t.advance(KEPT - MINUTE).await?;
    let rule = t.rule("STAT-08").and("STAT-10.a");
    post.finds(&rule.case("confirmed when old, and queued again since"), fetched, "done").await?;
    t.advance(DAY).await?;
    post.finds(&t.rule("STAT-10.a").case("8 days old"), forgotten, "unknown").await
}
