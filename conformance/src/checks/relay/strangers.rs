//! The share of a mailbox that sessions and stranger capabilities may fill.

use hubcheck_wire::registry::Limit;
use hubcheck_wire::time::SECOND;

use super::steps::*;
use crate::checks::prelude::*;

const FEW: u64 = 3;

pub(super) fn checks() -> Vec<Check> {
    let count = Check::new("relay/strangers/count-is-limited", count)
        .proves(&["BOX-15.a", "BOX-02.a", "BOX-06.a", "BOX-07.a", "BOX-04", "BOX-07.b"])
        .agents(1)
        .leaves_traces()
        .prefers(Limit::StrangerEnvelopes, FEW);
    let bytes = Check::new("relay/strangers/bytes-are-limited", bytes)
        .proves(&["BOX-15.a", "BOX-06.a", "BOX-03", "BOX-04"])
        .doomed_agents(1)
        .sets(Limit::StrangerBytes, 20_000);
    let rows = Check::new("relay/strangers/one-capability-is-limited", one_capability)
        .proves(&["BOX-05"])
        .agents(1)
        .frozen_clock()
        .prefers(Limit::StrangerCapEnvelopes, FEW);
    vec![
        count.at_full_size(),
        count,
        bytes.at_full_size(),
        bytes,
        rows.at_full_size(),
        rows,
        Check::new("relay/strangers/capability-gets-its-last-place-back", last_place_back)
            .proves(&["BOX-05"])
            .agents(1)
            .sets(Limit::StrangerCapEnvelopes, 1),
        Check::new("relay/strangers/share-is-part-of-the-mailbox", part_of_mailbox)
            .proves(&["BOX-02.b", "BOX-06.b", "SEND-25"])
            .agents(1)
            .sets(Limit::MailboxEnvelopes, FEW)
            .sets(Limit::StrangerEnvelopes, 1),
    ]
}

/// A send that must find the strangers' room taken.
async fn finds_no_room(rule: &Judge, request: Request) -> Step {
    let refusal = rule.refuses(request.once(), Reason::StrangersBusy).await?;
    rule.detail().equal("Retry-After", refusal.retry_after(), USUAL_WAIT_SECONDS)
}

async fn count(t: Trial) -> Step {
    let bob = t.agent().await?;
    let session = Session::proven(&t, &bob).await?;
    let (rule, room) = (t.rule("BOX-15.a"), t.limit(Limit::StrangerEnvelopes));
    let mut held = vec![letter(&bob, Class::Contact), Parcel::first_contact(&bob.envelope())];
    t.call(held[0].send()).await?;
    t.call(session.carry(&held[1])).await?;
    held.extend(fill(&rule, &bob, Class::Stranger, room.saturating_sub(2)).await?);
    held.extend(fill(&t.rule("BOX-04"), &bob, Class::Stranger, 1).await?);

    let surplus = [
        ("a stranger capability", letter(&bob, Class::Stranger).send().once()),
        ("a session", session.write_to(&bob)),
    ];
    refuses_each(&rule.and("BOX-02.a"), Reason::StrangersBusy, surplus).await?;
    held.extend(fill(&t.rule("BOX-06.a"), &bob, Class::Contact, 1).await?);
    finds_no_room(&t.rule("BOX-04"), letter(&bob, Class::Stranger).send()).await?;
    delivers(&t.rule("BOX-07.a"), &bob, &held).await?;
    fill(&t.rule("BOX-07.b"), &bob, Class::Stranger, room.min(FEW)).await.map(drop)
}

async fn bytes(t: Trial) -> Step {
    let bob = t.doomed_agent().await?;
    let room = t.limit(Limit::StrangerBytes);
    let (quarter, rule) = (room / 4, t.rule("BOX-15.a"));
    if room + quarter > t.limit(Limit::EnvelopeBytes) {
        return Err(Stop::skipped("needs an envelope limit well above the strangers' bytes"));
    }
    let send = |class, bytes| Step::Ok(letter_of_size(&bob, class, bytes)?.send().once());
    let refusal = t.send_oversized(send(Class::Stranger, room + quarter)?).await?;
    rule.answered(&refusal, &[Reason::TooLargeForStranger.into()])?;
    let alone = t.rule("BOX-03");
    let refusal = t.send_oversized(send(Class::Stranger, room + 1)?).await?;
    alone.answered(&refusal, &[Reason::TooLargeForStranger.into()])?;
    alone.detail().equal("Retry-After", refusal.header("retry-after"), ())?;

    queues(&rule, send(Class::Stranger, room - quarter)?).await?;
    rule.refuses(send(Class::Stranger, 2 * quarter)?, Reason::StrangersBusy).await?;
    queues(&t.rule("BOX-06.a"), send(Class::Contact, 2 * quarter)?).await?;
    queues(&alone.case("a contact"), send(Class::Contact, room + 1)?).await?;
    finds_no_room(&alone.case("as large as the share"), send(Class::Stranger, room)?).await?;

    let edge = t.rule("BOX-04");
    finds_no_room(&edge.case("one byte over"), send(Class::Stranger, quarter + 1)?).await?;
    queues(&edge.case("to the last byte"), send(Class::Stranger, quarter)?).await.map(drop)
}

async fn one_capability(t: Trial) -> Step {
    let bob = t.agent().await?;
    let (stranger, contact) = (bob.grant(Class::Stranger), bob.grant(Class::Contact));
    let rule = if_declared(&t, "BOX-05", &[Limit::StrangerCapEnvelopes]);
    let first = Waiting::holding(&t, &bob, Parcel::under(&stranger, &bob.envelope())).await?;
    t.call(write_under(&contact, &bob)).await?;
    for _ in 1..t.limit(Limit::StrangerCapEnvelopes) {
        queues(&rule, write_under(&stranger, &bob).once()).await?;
        t.call(write_under(&contact, &bob)).await?;
        t.advance(SECOND).await?;
    }
    finds_no_room(&rule, write_under(&stranger, &bob)).await?;
    queues(&rule.case("a contact capability"), write_under(&contact, &bob)).await?;
    queues(&rule.case("another capability"), letter(&bob, Class::Stranger).send()).await?;
    t.call(bob.ack(json!([first.bare()]))).await?;
    queues(&rule.case("after an acknowledgement"), write_under(&stranger, &bob)).await?;
    t.advance(SECOND).await?;
    finds_no_room(&rule.case("its place is taken again"), write_under(&stranger, &bob)).await
}

async fn last_place_back(t: Trial) -> Step {
    let bob = t.agent().await?;
    let (rule, capability) = (t.rule("BOX-05"), bob.grant(Class::Stranger));
    // Other mail stays throughout, so that the mailbox is never empty.
    t.call(letter(&bob, Class::Stranger).send()).await?;
    let other = Waiting::holding(&t, &bob, letter(&bob, Class::Stranger)).await?;
    let own = Waiting::holding(&t, &bob, Parcel::under(&capability, &bob.envelope())).await?;
    t.call(bob.ack(json!([other.bare()]))).await?;
    finds_no_room(&rule.case("another's has left"), write_under(&capability, &bob)).await?;
    t.call(bob.ack(json!([own.bare()]))).await?;
    queues(&rule.case("its own has left"), write_under(&capability, &bob).once()).await.map(drop)
}

async fn part_of_mailbox(t: Trial) -> Step {
    let bob = t.agent().await?;
    let (rule, surplus) = (t.rule("BOX-02.b"), || letter(&bob, Class::Stranger).send());
    fill(&rule, &bob, Class::Contact, FEW).await?;
    rule.case("full of contacts' mail").refuses(surplus(), Reason::MailboxFull).await?;
    bob.collect().await?;

    let envelope = bob.envelope();
    for class in [Class::Stranger, Class::Contact] {
        t.call(Parcel::under(&bob.grant(class), &envelope).send()).await?;
    }
    finds_no_room(&t.rule("SEND-25").detail().case("the first copy's share"), surplus()).await?;
    fill(&rule, &bob, Class::Contact, FEW - 1).await?;
    let contact = letter(&bob, Class::Contact).send();
    rule.case("a stranger's mail counts").refuses(contact, Reason::MailboxFull).await?;
    t.rule("BOX-06.b").refuses(surplus(), Reason::MailboxFull).await.map(drop)
}
