//! How much a mailbox holds.

use hubcheck_wire::registry::Limit;

use super::steps::*;
use crate::checks::prelude::*;

const SMALL_BYTES: u64 = 20_000;

pub(super) fn checks() -> Vec<Check> {
    let count = Check::new("relay/mailbox/count-is-limited", count)
        .proves(&["BOX-01.a", "BOX-14.a", "BOX-07.a", "BOX-01.b", "BOX-07.b"])
        .agents(1)
        .sets(Limit::MailboxEnvelopes, 3);
    let size = Check::new("relay/send/envelope-size-is-limited", envelope_size)
        .proves(&["SEND-12"])
        .doomed_agents(1)
        .sets(Limit::EnvelopeBytes, SMALL_BYTES);
    vec![
        count.at_full_size(),
        count,
        Check::new("relay/mailbox/bytes-are-limited", bytes)
            .proves(&["BOX-01.a", "BOX-07.a", "BOX-01.b", "BOX-07.b"])
            .agents(2)
            .sets(Limit::MailboxBytes, SMALL_BYTES),
        size.at_full_size(),
        size,
    ]
}

async fn count(t: Trial) -> Step {
    let bob = t.agent().await?;
    let (edge, room) = (t.rule("BOX-01.b"), t.limit(Limit::MailboxEnvelopes));
    let first = Waiting::in_mailbox_of(&t, &bob).await?;
    let mut held = fill(&t.rule("BOX-14.a"), &bob, Class::Contact, room.saturating_sub(2)).await?;
    held.extend(fill(&edge, &bob, Class::Contact, 1).await?);

    let surplus = letter(&bob, Class::Contact);
    let refusal = t.rule("BOX-01.a").refuses(surplus.send(), Reason::MailboxFull).await?;
    edge.detail().equal("Retry-After", refusal.retry_after(), USUAL_WAIT_SECONDS)?;

    let kept = t.rule("BOX-07.a");
    let acked = t.call(bob.ack(json!([first.bare()]))).await?;
    kept.case("the oldest envelope").equal("acked", &acked["acked"], 1)?;
    held.extend(fill(&t.rule("BOX-07.b"), &bob, Class::Contact, 1).await?);
    delivers(&kept, &bob, &held).await
}

async fn bytes(t: Trial) -> Step {
    let (bob, carol) = (t.agent().await?, t.agent().await?);
    let (room, sized) = (SMALL_BYTES, |bytes| letter_of_size(&bob, Class::Contact, bytes));
    let first = sized(room / 2)?;
    t.call(first.send()).await?;
    let rule = t.rule("BOX-01.a");
    rule.refuses(sized(room * 3 / 4)?.send(), Reason::MailboxFull).await?;
    let elsewhere = letter_of_size(&carol, Class::Contact, room * 3 / 4)?;
    queues(&rule.case("another mailbox"), elsewhere.send()).await?;
    delivers(&t.rule("BOX-07.a"), &bob, &[first]).await?;

    queues(&t.rule("BOX-07.b"), sized(room * 3 / 4)?.send()).await?;
    let edge = t.rule("BOX-01.b");
    let refusal = edge.refuses(sized(room / 4 + 1)?.send(), Reason::MailboxFull).await?;
    edge.detail().equal("Retry-After", refusal.retry_after(), USUAL_WAIT_SECONDS)?;
    queues(&edge.case("to the last byte"), sized(room / 4)?.send()).await.map(drop)
}

async fn envelope_size(t: Trial) -> Step {
    let bob = t.doomed_agent().await?;
    let (rule, most) = (t.rule("SEND-12"), t.limit(Limit::EnvelopeBytes));
    let oversized = letter_of_size(&bob, Class::Contact, most + 1)?.send();
    for (case, request) in [("declared", oversized.clone()), ("in chunks", oversized.chunked())] {
        rule.case(case).answered(&t.send_oversized(request).await?, &[Reason::TooLarge.into()])?;
    }
    delivers(&rule, &bob, &[]).await?;
    let largest = letter_of_size(&bob, Class::Contact, most)?;
    queues(&rule.case("exactly the limit"), largest.send()).await.map(drop)
}
