//! One envelope sent more than once.

use futures_util::future::try_join_all;
use hubcheck_client::Reply;
use hubcheck_wire::header;
use hubcheck_wire::hpke::KemKey;
use hubcheck_wire::keyset::{EncKey, KeySet};
use hubcheck_wire::registry::{Bucket, Limit, constant};
use hubcheck_wire::time::{DAY, HOUR, SECOND};

use super::steps::*;
use crate::checks::prelude::*;

const DELIVERIES_A_DAY: usize = constant::DELIVERIES_PER_DAY as usize;
/// Far beyond what any hub could call "not too often".
pub(super) const ENDLESS_DELIVERIES: usize = 50;
const RACERS: usize = 8;

pub(super) fn checks() -> Vec<Check> {
    vec![
        Check::new("relay/send/duplicate-keeps-rid", keeps_rid).proves(&["SEND-24"]).agents(1),
        Check::new("relay/send/duplicate-ignores-the-credential", other_credential)
            .proves(&["SEND-25"])
            .agents(1),
        Check::new("relay/send/duplicate-needs-a-valid-credential", needs_credential)
            .proves(&["SEND-26"])
            .agents(1)
            .costs(Bucket::RefusedCapability, 2),
        Check::new("relay/send/duplicate-needs-no-room", needs_no_room)
            .proves(&["SEND-26"])
            .agents(1)
            .sets(Limit::MailboxEnvelopes, 1),
        Check::new("relay/send/concurrent-copies-queue-once", race).proves(&["SEND-29"]).agents(1),
        Check::new("relay/send/collected-envelope-is-queued-anew", queued_anew)
            .proves(&["SEND-27"])
            .agents(1),
        Check::new("relay/send/redelivery-is-limited", redelivery_limited)
            .proves(&["SEND-28.a", "SEND-28.b", "SEND-30"])
            .agents(1),
        Check::new("relay/send/redelivery-is-limited-all-day", limited_all_day)
            .proves(&["SEND-28.a", "SEND-30"])
            .agents(1)
            .frozen_clock(),
        Check::new("relay/send/redelivery-count-lasts-a-day", redelivery_window)
            .proves(&["SEND-28.b"])
            .agents(1)
            .frozen_clock(),
    ]
}

/// Has `parcel` queued and collected as often as a day allows.
pub(super) async fn wear_out(rule: &Judge, owner: &Agent, parcel: &Parcel) -> Step {
    for _ in 0..DELIVERIES_A_DAY {
        queues(rule, parcel.send()).await?;
        owner.collect().await?;
    }
    Ok(())
}

/// Publishes a key set without the key that [`Agent::envelope`] has named so far.
pub async fn withdraw_key(t: &Trial, owner: &mut Agent) -> Step {
    let public = t.entropy().with(KemKey::generate).public();
    let keys = vec![EncKey::x25519(public, t.now() - HOUR, t.now() + DAY)];
    owner.publish(KeySet { keys, ..owner.next_key_set() }).await?;
    Ok(())
}

async fn keeps_rid(t: Trial) -> Step {
    let bob = t.agent().await?;
    let parcel = letter(&bob, Class::Contact);
    let first = t.call(parcel.send()).await?;

    let rule = t.rule("SEND-24");
    repeats(&rule, parcel.send(), &first).await?;
    bob.mail().await?;
    repeats(&rule.case("after a poll"), parcel.send(), &first).await?;
    delivers(&rule, &bob, &[parcel]).await
}

async fn other_credential(t: Trial) -> Step {
    let bob = t.agent().await?;
    let (session, envelope) = (Session::proven(&t, &bob).await?, bob.envelope());
    let under = |class| Parcel::under(&bob.grant(class), &envelope);
    let original = under(Class::Contact);
    let first = t.call(original.send()).await?;

    let rule = t.rule("SEND-25");
    repeats(&rule.case("another contact"), under(Class::Contact).send(), &first).await?;
    repeats(&rule.case("a stranger"), under(Class::Stranger).send(), &first).await?;
    repeats(&rule.case("a session"), session.send(&envelope), &first).await?;
    delivers(&rule, &bob, &[original]).await
}

async fn needs_credential(t: Trial) -> Step {
    let bob = t.agent().await?;
    let (session, envelope) = (Session::proven(&t, &bob).await?, bob.envelope());
    let capability = bob.grant(Class::Contact);
    let parcel = Parcel::under(&capability, &envelope);
    t.call(parcel.send()).await?;
    t.call(bob.revocation(&[capability.id])).await?;

    let rule = t.rule("SEND-26");
    let unproven = Parcel::new(envelope.to_map(), letter(&bob, Class::Contact).access);
    let faults = [("revoked", parcel.send()), ("a wrong proof", unproven.send())];
    refuses_each(&rule, Reason::AccessInvalid, faults).await?;
    let forged = session.send(&envelope).header(header::MAC, random_text(&t, 32));
    rule.case("a wrong MAC").refuses(forged, Reason::SessionInvalid).await?;
    delivers(&rule, &bob, &[parcel]).await
}

async fn needs_no_room(t: Trial) -> Step {
    let mut bob = t.agent().await?;
    let request = letter(&bob, Class::Contact).send();
    let (rule, first) = (t.rule("SEND-26").detail(), t.call(request.clone()).await?);
    repeats(&rule.case("a full mailbox"), request.clone(), &first).await?;
    withdraw_key(&t, &mut bob).await?;
    repeats(&rule.case("a stale kid"), request, &first).await
}

async fn race(t: Trial) -> Step {
    let bob = t.agent().await?;
    let (rule, parcel) = (t.rule("SEND-29"), letter(&bob, Class::Contact));
    let replies = try_join_all([(); RACERS].map(|()| rule.accepts(parcel.send()))).await?;
    let count = |status| replies.iter().filter(|reply| reply["status"] == status).count();
    rule.detail().equal(
        "queued and duplicate",
        [count("queued"), count("duplicate")],
        [1, RACERS - 1],
    )?;
    let mut rids: Vec<_> = replies.iter().map(|reply| &reply["rid"]).collect();
    rids.dedup();
    rule.detail().equal("different rids", rids.len(), 1)?;
    delivers(&rule, &bob, &[parcel]).await
}

async fn queued_anew(t: Trial) -> Step {
    let bob = t.agent().await?;
    let first = Waiting::in_mailbox_of(&t, &bob).await?;
    bob.collect().await?;

    let rule = t.rule("SEND-27");
    let again = queues(&rule, first.parcel.send()).await?;
    rule.holds(again["rid"] != first.rid, "a new rid", &again["rid"])?;
    let ids: Vec<_> = bob.mail().await?.iter().map(|mail| mail.id).collect();
    rule.holds(matches!(ids[..], [id] if id != first.id), "one new id", format!("{ids:?}"))
}

/// Sends and collects copies of one envelope until the hub stops that, and counts the deliveries.
pub(super) async fn is_cut_off(
    t: &Trial,
    rule: &Judge,
    owner: &Agent,
    mut copy: impl FnMut() -> Request,
) -> Step<usize> {
    let is_queued = |reply: &Reply| reply.is_ok() && reply["status"] == "queued";
    let (mut reply, mut deliveries) = (t.call(copy()).await?, 0);
    while is_queued(&reply) && deliveries < ENDLESS_DELIVERIES {
        deliveries += 1;
        owner.collect().await?;
        reply = t.send(copy()).await?;
    }
    // A hub that goes on answering `duplicate` never queues the envelope too often.
    if reply["status"] == "duplicate" {
        keeps(rule, owner, &[]).await?;
    } else {
        rule.answered(&reply, &[Reason::RedeliveryLimited.into()])?;
        // The refusal must not have started the count anew.
        rule.refuses(copy(), Reason::RedeliveryLimited).await?;
    }
    delivers(&t.rule("SEND-30"), owner, &[]).await?;
    Ok(deliveries)
}

async fn redelivery_limited(t: Trial) -> Step {
    let bob = t.agent().await?;
    let (rule, parcel) = (t.rule("SEND-28.a"), letter(&bob, Class::Contact));
    let deliveries = is_cut_off(&t, &rule, &bob, || parcel.send()).await?;
    fill(&rule.case("another envelope"), &bob, Class::Contact, 1).await?;
    if deliveries > 1 {
        let retried = letter(&bob, Class::Contact);
        for _ in 0..=deliveries.min(DELIVERIES_A_DAY) {
            t.call(retried.send()).await?;
        }
        bob.collect().await?;
        rule.case("queued once, and retried while it waited").accepts(retried.send()).await?;
    }
    t.rule("SEND-28.b").equal("deliveries", deliveries, DELIVERIES_A_DAY)
}

async fn limited_all_day(t: Trial) -> Step {
    let mut bob = t.agent().await?;
    let (rule, envelope) = (t.rule("SEND-28.a"), bob.envelope());
    let copy = |owner: &Agent| Parcel::under(&owner.grant(Class::Contact), &envelope).send().once();
    // From the start of a UTC day, so that a hub may count by the calendar.
    live_through(&t, &mut bob, DAY - t.now() % DAY).await?;
    is_cut_off(&t, &rule, &bob, || copy(&bob)).await?;
    t.advance(DAY - HOUR).await?;
    t.send(copy(&bob)).await?;
    keeps(&rule.case("23 hours later"), &bob, &[]).await?;
    live_through(&t, &mut bob, DAY + HOUR).await?;
    rule.case("two days later").accepts(copy(&bob)).await.map(drop)
}

async fn redelivery_window(t: Trial) -> Step {
    let bob = t.agent().await?;
    let (rule, envelope) = (t.rule("SEND-28.b"), bob.envelope());
    // A new capability each time, since the count belongs to the envelope.
    let parcel = || Parcel::under(&bob.grant(Class::Contact), &envelope);
    let waits = async |name: &str, ms: u64| {
        let rule = rule.case(name);
        let refusal = rule.refuses(parcel().send().once(), Reason::RedeliveryLimited).await?;
        rule.equal("Retry-After", refusal.retry_after(), ms.div_ceil(SECOND))
    };
    let mut rest = DAY;
    for _ in 0..DELIVERIES_A_DAY {
        let first = queues(&rule, parcel().send()).await?;
        repeats(&rule, parcel().send(), &first).await?;
        bob.collect().await?;
        t.advance(HOUR).await?;
        rest -= HOUR;
    }
    waits("the fourth", rest).await?;
    t.advance(rest - 1).await?;
    waits("1 ms before the day is over", 1).await?;
    t.advance(1).await?;
    wear_out(&rule.case("the next day"), &bob, &parcel()).await?;
    waits("the fourth of the next day", DAY).await
}
