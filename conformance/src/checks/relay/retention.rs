//! How long mail stays in a mailbox.

use hubcheck_wire::registry::Limit;
use hubcheck_wire::time::{DAY, MINUTE};

use super::duplicates::withdraw_key;
use super::steps::*;
use crate::checks::prelude::*;

pub(super) fn checks() -> Vec<Check> {
    vec![
        Check::new("relay/mailbox/keeps-mail-for-its-time", keeps_for_its_time)
            .proves(&["BOX-14.a", "BOX-14.b", "BOX-08", "STAT-09.b", "BOX-07.b"])
            .agents(1)
            .frozen_clock()
            .prefers(Limit::MailboxEnvelopes, 2),
        Check::new("relay/mailbox/keeps-mail-through-key-changes", keeps_through_changes)
            .proves(&["BOX-13"])
            .agents(1),
        Check::new("relay/mailbox/goes-with-its-owner", goes_with_owner)
            .proves(&["BOX-11", "STAT-09.b", "SEND-27.b"])
            .newcomers(),
    ]
}

async fn keeps_for_its_time(t: Trial) -> Step {
    let mut bob = t.agent().await?;
    let kept = t.limit(Limit::MailboxTtlMs);
    let gap = DAY.min(kept / 2);
    let old = Waiting::in_mailbox_of(&t, &bob).await?;
    live_through(&t, &mut bob, gap).await?;
    let young = Waiting::in_mailbox_of(&t, &bob).await?;
    let ids = |mail: Vec<hubcheck_client::Mail>| mail.iter().map(|it| it.id).collect::<Vec<_>>();

    live_through(&t, &mut bob, (kept - gap).saturating_sub(MINUTE)).await?;
    let rule = t.rule("BOX-14.a").case("a minute before the time is up");
    rule.equal("envelopes waiting", bob.mail().await?.len(), 2)?;

    t.advance(MINUTE).await?;
    let rule = t.rule("BOX-08").detail().case("exactly as old as the time kept");
    rule.equal("ids", ids(bob.mail().await?), [old.id, young.id])?;

    t.advance(SWEEP_INTERVAL + 1).await?;
    let left = ids(bob.mail().await?);
    let is_kept = left.contains(&young.id) || gap <= SWEEP_INTERVAL;
    t.rule("BOX-08").holds(is_kept, "the younger envelope kept", "it is gone")?;
    t.rule("BOX-14.b").detail().equal("ids", left, [young.id])?;
    old.is(&t.rule("STAT-09.b"), "unknown").await?;
    // How soon a hub sweeps is its own affair.
    live_through(&t, &mut bob, gap / 2).await?;
    fill(&t.rule("BOX-07.b"), &bob, Class::Contact, 1).await.map(drop)
}

async fn keeps_through_changes(t: Trial) -> Step {
    let mut bob = t.agent().await?;
    let capability = bob.grant(Class::Contact);
    let parcel = Parcel::under(&capability, &bob.envelope());
    t.call(parcel.send()).await?;
    t.call(bob.revocation(&[capability.id])).await?;
    withdraw_key(&t, &mut bob).await?;
    bob.start_mailbox_epoch().await?;
    delivers(&t.rule("BOX-13"), &bob, &[parcel]).await
}

async fn goes_with_owner(t: Trial) -> Step {
    let mut bob = t.newcomer().await?;
    let (dropped, capability) =
        (Waiting::in_mailbox_of(&t, &bob).await?, bob.grant(Class::Contact));
    t.call(bob.revocation(&[capability.id])).await?;
    bob.leave().await?;
    dropped.is(&t.rule("STAT-09.b"), "unknown").await?;

    bob.join().await?;
    let (rule, kept) = (t.rule("BOX-11"), bob.mail().await?.len());
    rule.equal("envelopes waiting", kept, 0)?;
    let again = t.rule("SEND-27.b").case("dropped with its owner");
    arrives_if_accepted(&again, &bob, dropped.parcel).await?;
    queues(&rule.case("once revoked"), write_under(&capability, &bob)).await.map(drop)
}
