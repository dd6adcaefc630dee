//! Mailboxes and sessions across a restart.

use hubcheck_client::operator::ActionKind;
use hubcheck_wire::registry::{Limit, constant};

use super::quota::quota;
use super::steps::*;
use crate::checks::prelude::*;

const KEPT: &str = "BOX-12";
const STRANGERS: u64 = 2;

pub(super) fn checks() -> Vec<Check> {
    let id = |name| format!("relay/restart/{name}");
    let checks = [
        Check::new(id("keeps-mail-and-confirmations"), mail).proves(&[KEPT]),
        Check::new(id("keeps-redelivery-counts"), redeliveries).proves(&[KEPT]),
        Check::new(id("keeps-quotas"), quotas)
            .proves(&[KEPT])
            .operates(ActionKind::SetQuota)
            .sets(Limit::StrangerEnvelopes, STRANGERS),
        Check::new(id("ids-go-on-rising"), ids).proves(&["LIFE-03"]),
        Check::new(id("may-end-sessions"), sessions).proves(&["SESS-09.b"]),
    ];
    checks.map(|check| check.newcomers().restarts()).into()
}

async fn mail(t: Trial) -> Step {
    let bob = t.newcomer().await?;
    let (done, waiting) =
        (Waiting::in_mailbox_of(&t, &bob).await?, Waiting::in_mailbox_of(&t, &bob).await?);
    bob.call(bob.ack(json!([done.confirmed()]))).await?;
    let view = async || {
        let page = bob.call(bob.poll(json!({}))).await?;
        let statuses = t.call(status_query(json!([waiting.query(), done.query()]))).await?;
        let repeat = t.call(waiting.parcel.send()).await?;
        Step::Ok([
            ("the mailbox", registered(&page)["messages"].take()),
            ("the state of a waiting and of a confirmed envelope", registered(&statuses)),
            ("the answer to a duplicate", json!([repeat["status"], repeat["rid"]])),
        ])
    };
    let before = view().await?;
    t.kill_and_restart().await?;
    for ((what, before), (_, after)) in before.into_iter().zip(view().await?) {
        t.rule(KEPT).equal(what, after, before)?;
    }
    Ok(())
}

/// Another envelope shows how often the hub queues one, if it counts at all (SEND-28).
async fn redeliveries(t: Trial) -> Step {
    let bob = t.newcomer().await?;
    let deliveries = async |parcel: &Parcel, tries| {
        let mut count = 0;
        for _ in 0..tries {
            t.send(parcel.send().once()).await?;
            count += bob.collect().await?.len();
        }
        Step::Ok(count)
    };
    let (usual, interrupted) = (letter(&bob, Class::Contact), letter(&bob, Class::Contact));
    let most = deliveries(&usual, constant::DELIVERIES_PER_DAY + 1).await?;
    let before = deliveries(&interrupted, 1).await?;
    t.kill_and_restart().await?;
    let after = deliveries(&interrupted, constant::DELIVERIES_PER_DAY).await?;
    t.rule(KEPT).equal("deliveries of one envelope around a restart", before + after, most)
}

/// A running hub may take a minute to apply a quota, but one that starts reads it.
async fn quotas(t: Trial) -> Step {
    let bob = t.newcomer().await?;
    let usual = [Limit::FirstContactsPerMinute, Limit::StrangerEnvelopes, Limit::StrangerBytes];
    t.operate(quota(&bob, usual.map(|limit| 2 * t.limit(limit)))).await?;
    t.kill_and_restart().await?;
    let mut taken = 0;
    for _ in 0..2 * STRANGERS {
        taken += u64::from(t.send(letter(&bob, Class::Stranger).send().once()).await?.is_ok());
    }
    t.rule(KEPT).equal("envelopes taken from strangers under a quota", taken, 2 * STRANGERS)
}

/// An empty mailbox leaves a table nothing to take the next id from.
async fn ids(t: Trial) -> Step {
    let (bob, mut highest) = (t.newcomer().await?, 0);
    for _ in 0..3 {
        highest = highest.max(Waiting::in_mailbox_of(&t, &bob).await?.id);
    }
    bob.collect().await?;
    t.kill_and_restart().await?;
    t.rule("LIFE-03").within(
        "the next id",
        Waiting::in_mailbox_of(&t, &bob).await?.id,
        highest.saturating_add(1)..,
    )
}

async fn sessions(t: Trial) -> Step {
    let (alice, rule) = (t.newcomer().await?, t.rule("SESS-09.b"));
    let old = Session::proven(&t, &alice).await?;
    t.kill_and_restart().await?;
    rule.answers(old.write_to(&alice), &[Answer::Ok, Reason::SessionInvalid.into()]).await?;
    rule.case("a new session")
        .accepts(Session::open(&t, &alice).await?.write_to(&alice))
        .await
        .map(drop)
}
