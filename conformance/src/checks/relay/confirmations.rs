//! How long a hub keeps delivery confirmations.

use hubcheck_wire::registry::{Bucket, Limit, constant};
use hubcheck_wire::time::{DAY, MINUTE};

use super::ack::acks;
use super::steps::*;
use crate::checks::prelude::*;

pub(super) const KEPT: u64 = constant::CONFIRMATION_LIFETIME_MS;
const KEPT_ONCE_FETCHED: u64 = constant::FETCHED_CONFIRMATION_MS;

pub(super) fn checks() -> Vec<Check> {
    vec![
        Check::new("relay/confirmations/last-seven-days", last_seven_days)
            .proves(&["STAT-10.a", "STAT-10.b"])
            .agents(1)
            .frozen_clock(),
        Check::new("relay/confirmations/last-ten-minutes-once-fetched", last_ten_minutes)
            .proves(&["STAT-10.b"])
            .agents(1)
            .frozen_clock(),
        Check::new("relay/confirmations/handle-is-hub-wide", hub_wide)
            .proves(&["ACK-08"])
            .agents(2)
            .costs(Bucket::Status, 1),
        Check::new("relay/confirmations/handle-stored-again-starts-anew", starts_anew)
            .proves(&["ACK-08"])
            .agents(1)
            .frozen_clock(),
        Check::new("relay/confirmations/first-to-expire-makes-room", makes_room)
            .proves(&["STAT-11"])
            .agents(1)
            .frozen_clock()
            .sets(Limit::Confirmations, 2),
    ]
}

/// An envelope that `owner` has just acknowledged with a confirmation.
async fn confirmed(t: &Trial, owner: &Agent) -> Step<Waiting> {
    let mail = Waiting::in_mailbox_of(t, owner).await?;
    t.call(owner.ack(json!([mail.confirmed()]))).await?;
    Ok(mail)
}

/// Confirms a new envelope of `owner` under the handle of `earlier`.
async fn confirmed_again(t: &Trial, owner: &Agent, earlier: Waiting) -> Step<Waiting> {
    let mail = Waiting { handle: earlier.handle, ..Waiting::in_mailbox_of(t, owner).await? };
    acks(&t.rule("ACK-08"), owner, json!([mail.confirmed()]), [1, 1]).await?;
    Ok(mail)
}

async fn last_seven_days(t: Trial) -> Step {
    let bob = t.agent().await?;
    let (fetched, kept) = (confirmed(&t, &bob).await?, confirmed(&t, &bob).await?);
    let (at_edge, forgotten) = (confirmed(&t, &bob).await?, confirmed(&t, &bob).await?);
    let (rule, edge) = (t.rule("STAT-10.a"), t.rule("STAT-10.b"));
    fetched.is(&rule, "done").await?;

    t.advance(KEPT - MINUTE).await?;
    kept.is(&rule.case("a minute short of 7 days"), "done").await?;
    fetched.is(&rule.case("fetched 7 days ago"), "unknown").await?;
    t.advance(MINUTE - 1).await?;
    at_edge.is(&edge.case("1 ms short of 7 days"), "done").await?;
    t.advance(1).await?;
    at_edge.is(&edge.case("7 days old, fetched just now"), "unknown").await?;
    t.advance(DAY).await?;
    forgotten.is(&rule.case("8 days old"), "unknown").await
}

async fn last_ten_minutes(t: Trial) -> Step {
    let bob = t.agent().await?;
    let (rule, mail) = (t.rule("STAT-10.b"), confirmed(&t, &bob).await?);
    // An answer of `queued` is no fetch, even with the handle.
    let other = Waiting::in_mailbox_of(&t, &bob).await?;
    t.call(status_query(json!([{"rid": other.rid, "handle": mail.handle}]))).await?;
    t.advance(DAY).await?;
    mail.is(&rule.case("the first fetch"), "done").await?;
    t.advance(KEPT_ONCE_FETCHED - 1).await?;
    mail.is(&rule.case("1 ms short of 10 minutes"), "done").await?;
    t.advance(1).await?;
    mail.is(&rule.case("10 minutes after the first fetch"), "unknown").await
}

async fn hub_wide(t: Trial) -> Step {
    let (bob, carol) = (t.agent().await?, t.agent().await?);
    let later = confirmed_again(&t, &carol, confirmed(&t, &bob).await?).await?;
    later.is(&t.rule("ACK-08"), "done").await
}

async fn starts_anew(t: Trial) -> Step {
    let bob = t.agent().await?;
    let (rule, first) = (t.rule("ACK-08"), confirmed(&t, &bob).await?);
    t.advance(DAY).await?;
    first.is(&rule, "done").await?;
    let second = confirmed_again(&t, &bob, first).await?;
    t.advance(KEPT - 1).await?;
    second.is(&rule.case("7 days after it was stored again"), "done").await
}

async fn makes_room(t: Trial) -> Step {
    let bob = t.agent().await?;
    let next = async || {
        t.advance(MINUTE).await?;
        confirmed(&t, &bob).await
    };
    let rule = t.rule("STAT-11").detail();
    let (oldest, second, third) = (next().await?, next().await?, next().await?);
    oldest.is(&rule.case("the oldest of three"), "unknown").await?;
    third.is(&rule.case("the newest of three"), "done").await?;
    let fourth = next().await?;
    third.is(&rule.case("fetched, so the first to expire"), "unknown").await?;
    second.is(&rule.case("older, but not fetched"), "done").await?;
    fourth.is(&rule.case("the newest"), "done").await?;

    let all = [oldest, second, third, fourth].map(|mail| mail.query());
    let reply = t.call(status_query(json!(all))).await?;
    let kept = reply.list("/items")?.iter().filter(|it| it["state"] == "done").count();
    t.rule("STAT-11").within("confirmations kept", kept as u64, 1..=t.limit(Limit::Confirmations))
}
