//! The buckets that a send draws on.

use hubcheck_client::operator::ActionKind;
use hubcheck_wire::envelope::Envelope;
use hubcheck_wire::header;
use hubcheck_wire::registry::{Bucket, Limit};
use hubcheck_wire::time::MINUTE;

use super::expected_bucket::{ExpectedBucket, meets_limit};
use super::steps::*;
use crate::checks::prelude::*;

/// Enough senders on probation to empty one recipient's first-contact bucket.
const SENDERS: usize = 4;
/// Minutes of first contacts that no hub takes at once.
const FLOOD_MINUTES: u64 = 6;
const FEW_TOKENS: u64 = 4;
/// Room for the usual letters of a story, and not for one envelope of this size.
const SMALL_MAILBOX_BYTES: u64 = 50_000;

pub(super) fn checks() -> Vec<Check> {
    let admitted = |check: Check| check.operates(ActionKind::Admit).frozen_clock();
    let stranger = Check::new("relay/rates/stranger-capability", |t| {
        capability(t, Class::Stranger, Bucket::StrangerCap)
    });
    let stranger = stranger.proves(&["SEND-15"]).agents(2);
    let contact = Check::new("relay/rates/contact-capability", |t| {
        capability(t, Class::Contact, Bucket::ContactCap)
    });
    let contact = contact.proves(&["SEND-15"]).agents(2).frozen_clock();
    let contact = contact.prefers(Limit::ContactCapBurst, FEW_TOKENS);
    let sender =
        admitted(Check::new("relay/rates/sender", sender).proves(&["SEND-14"]).newcomers());
    let sender = sender.prefers(Limit::SessionSendBurst, FEW_TOKENS);
    let first_contacts = Check::new("relay/rates/first-contacts", first_contacts)
        .proves(&["SEND-14", "BOX-15.b"])
        .newcomers();
    let refused = Check::new("relay/rates/refused-capabilities", refused_capabilities)
        .proves(&["SEND-11"])
        .agents(1)
        .drains_address();
    vec![
        exactly(&stranger),
        stranger,
        contact.at_full_size(),
        contact,
        sender.at_full_size(),
        sender,
        exactly(&first_contacts),
        first_contacts,
        admitted(Check::new("relay/rates/first-contacts-a-minute", first_contacts_a_minute))
            .proves(&["BOX-15.a", "SEND-30"])
            .agents(2),
        exactly(&refused),
        refused,
        Check::new("relay/rates/only-403-drains-the-address", only_403_drains)
            .proves(&["SEND-11", "SEND-01.b", "SEND-16.b"])
            .agents(1)
            .frozen_clock()
            .sets(Limit::RefusedCapabilityBurst, 2),
        admitted(Check::new("relay/rates/only-queueing-costs-the-sender", session_costs))
            .proves(&["SEND-16", "SEND-14", "SEND-15", "SEND-26"])
            .agents(2)
            .sets(Limit::FirstContactsPerMinute, 1)
            .sets(Limit::SessionSendBurst, FEW_TOKENS)
            .sets(Limit::MailboxBytes, SMALL_MAILBOX_BYTES),
        admitted(Check::new("relay/rates/forgeries-cost-the-holder-nothing", forgeries_cost))
            .proves(&["SEND-16.b"])
            .agents(2)
            .sets(Limit::FirstContactsPerMinute, 1)
            .sets(Limit::SessionSendBurst, FEW_TOKENS)
            .sets(Limit::ContactCapBurst, FEW_TOKENS)
            .sets(Limit::StrangerCapBurst, FEW_TOKENS),
        Check::new("relay/rates/only-queueing-costs-a-capability", capability_costs)
            .proves(&["SEND-16", "SEND-26"])
            .agents(1)
            .frozen_clock()
            .sets(Limit::MailboxBytes, SMALL_MAILBOX_BYTES),
    ]
}

/// Envelopes that a hub refuses only after it has looked at the sender's bucket.
fn hopeless(t: &Trial, owner: &Agent) -> [Envelope; 3] {
    [
        Envelope { ct: Vec::new(), ..owner.envelope() },
        Envelope { kid: t.entropy().array(), ..owner.envelope() },
        owner.envelope_holding(SMALL_MAILBOX_BYTES as usize),
    ]
}

async fn capability(t: Trial, class: Class, bucket: Bucket) -> Step {
    let (bob, carol) = (t.agent().await?, t.agent().await?);
    let (rule, capability) = (if_declared(&t, "SEND-15", &bucket.limits()), bob.grant(class));
    ExpectedBucket::of(&t, bucket).measure(&rule, || write_under(&capability, &bob)).await?;
    // Whatever its size, a bucket is one capability's alone.
    let namesake = write_under(&grant_as(&carol, class, capability.id), &carol);
    queues(&t.rule("SEND-15").case("another owner's, with the same id"), namesake.once()).await?;
    queues(&rule.case("another capability"), letter(&bob, class).send().once()).await.map(drop)
}

async fn sender(t: Trial) -> Step {
    let (alice, expected) = (t.newcomer().await?, ExpectedBucket::of(&t, Bucket::SessionSend));
    let mut recipients = Vec::new();
    // A measurement sends under three bucketfuls, which the recipients must be able to take.
    for _ in 0..=3 * expected.size / ExpectedBucket::first_contacts(&t).size {
        recipients.push(t.newcomer().await?);
    }
    let sessions = [Session::open(&t, &alice).await?, Session::open(&t, &alice).await?];
    let mut turns = sessions.iter().cycle().zip(recipients.iter().cycle());
    let mut next = || turns.next().map(|(session, recipient)| session.write_to(recipient));
    let rule = if_declared(&t, "SEND-14", &Bucket::SessionSend.limits());
    expected.measure(&rule, || next().expect("a cycle has no end")).await?;
    let anew = Session::open(&t, &alice).await?.write_to(&alice).once();
    rule.case("a new session").refuses(anew, Reason::RateLimited).await?;

    let other = Session::open(&t, &t.newcomer().await?).await?;
    queues(&rule.case("another sender"), other.write_to(&alice).once()).await.map(drop)
}

async fn first_contacts(t: Trial) -> Step {
    let (bob, carol) = (t.newcomer().await?, t.newcomer().await?);
    let mut sessions = Vec::new();
    for _ in 0..SENDERS {
        sessions.push(Session::open(&t, &t.newcomer().await?).await?);
    }
    let mut turns = sessions.iter().cycle();
    let mut write_to = |recipient| turns.next().expect("a cycle has no end").write_to(recipient);
    let rule = t.rule("SEND-14").and("BOX-15.b").detail();
    ExpectedBucket::first_contacts(&t).measure(&rule, || write_to(&bob)).await?;
    queues(&rule.case("another recipient"), write_to(&carol).once()).await.map(drop)
}

async fn first_contacts_a_minute(t: Trial) -> Step {
    let (alice, bob) = (t.agent().await?, t.agent().await?);
    let session = Session::open(&t, &alice).await?;
    let (rule, rate) = (t.rule("BOX-15.a"), t.limit(Limit::FirstContactsPerMinute).max(1));
    for _ in 0..rate {
        queues(&rule.case("at the allowed pace"), session.write_to(&bob).once()).await?;
        t.advance(MINUTE.div_ceil(rate)).await?;
    }
    // Each sender stays within the smallest bucket that is documented (REG-35).
    let (most, share) = (FLOOD_MINUTES * rate, t.limit(Limit::ProbationSendBurst).max(1));
    let mut flood = Vec::new();
    for _ in 0..most.div_ceil(share) {
        let session = Session::open(&t, &t.newcomer().await?).await?;
        flood.extend((0..share).map(|_| session.write_to(&bob)));
    }
    let accepted = rate + meets_limit(&t, &rule, Reason::StrangersBusy, flood).await?;
    t.rule("SEND-30").equal("envelopes waiting", bob.collect().await?.len(), accepted)?;
    // The limit is on what arrives, so collecting the mail does not lift it.
    if accepted < t.limit(Limit::StrangerEnvelopes) {
        rule.case("collected")
            .refuses(session.write_to(&bob).once(), Reason::StrangersBusy)
            .await?;
    }
    fill(&rule.case("a contact"), &bob, Class::Contact, 1).await?;
    queues(&rule.case("another recipient"), session.write_to(&alice).once()).await.map(drop)
}

async fn refused_capabilities(t: Trial) -> Step {
    let bob = t.agent().await?;
    let rule = if_declared(&t, "SEND-11", &Bucket::RefusedCapability.limits());
    ExpectedBucket::of(&t, Bucket::RefusedCapability).measure(&rule, || forgery(&bob)).await
}

async fn only_403_drains(t: Trial) -> Step {
    let bob = t.agent().await?;
    let (rule, capability) = (t.rule("SEND-11").detail(), bob.grant(Class::Contact));
    let valid = write_under(&capability, &bob);
    let stale = Envelope { kid: t.entropy().array(), ..bob.envelope() };
    for _ in 0..t.limit(Limit::RefusedCapabilityBurst) {
        t.call(valid.clone()).await?;
        t.send(valid.clone().body("not CBOR")).await?;
        t.send(Parcel::under(&capability, &stale).send()).await?;
    }
    let wrong_proof = Parcel::new(bob.envelope().to_map(), letter(&bob, Class::Contact).access);
    let faults = [("a forged capability", forgery(&bob)), ("a wrong proof", wrong_proof.send())];
    refuses_each(&rule, Reason::AccessInvalid, faults.map(|(name, it)| (name, it.once()))).await?;

    let honest = write_under(&capability, &bob).once();
    let third = t.rule("SEND-11").case("a forgery beyond the limit");
    let reply = t.send(forgery(&bob).once()).await?;
    third.holds(!reply.is(Reason::AccessInvalid), "rate_limited", reply.summary())?;
    rule.case("a valid capability").refuses(honest.clone(), Reason::RateLimited).await?;
    queues(&rule.case("a session"), Session::open(&t, &bob).await?.write_to(&bob).once()).await?;
    let elsewhere = match t.has_own_address() {
        true => t.send_rationed(write_under(&capability, &bob).once(), true).await?,
        false => t.send(Session::open(&t, &bob).await?.write_to(&bob).once()).await?,
    };
    let unblocked = t.rule("SEND-16.b").case("mail that the forger has not sent");
    unblocked.holds(elsewhere.is_ok(), Answer::Ok, elsewhere.summary())?;
    let hinted = honest.header(header::HOME, "");
    let order = t.rule("SEND-01.b").case("the home hint, then the address's bucket");
    order.refuses(hinted, Reason::BadRequest).await.map(drop)
}

async fn session_costs(t: Trial) -> Step {
    let (alice, bob) = (t.agent().await?, t.agent().await?);
    let (session, first_contacts) =
        (Session::open(&t, &alice).await?, ExpectedBucket::first_contacts(&t));
    let (rule, request) = (t.rule("SEND-16"), session.write_to(&bob).once());
    let first = t.call(request.clone()).await?;
    repeats(&rule, request.clone(), &first).await?;
    for envelope in hopeless(&t, &bob) {
        rule.answers(
            session.send(&envelope).once(),
            &[Answer::AnyRefusal, Reason::MailboxFull.into()],
        )
        .await?;
    }
    fill(&t.rule("SEND-15").detail(), &bob, Class::Stranger, first_contacts.size).await?;
    first_contacts.has_tokens(&rule, first_contacts.size - 1, || session.write_to(&bob)).await?;
    let duplicate = t.rule("SEND-26").detail();
    repeats(&duplicate.case("no first contact left"), request.clone(), &first).await?;

    let left = FEW_TOKENS - first_contacts.size;
    ExpectedBucket::of(&t, Bucket::SessionSend)
        .has_tokens(&rule, left, || session.write_to(&alice))
        .await?;
    let both_empty = t.rule("SEND-14").detail().case("both buckets empty");
    both_empty.refuses(session.write_to(&bob).once(), Reason::RateLimited).await?;
    duplicate.case("no send token left").refuses(request, Reason::RateLimited).await.map(drop)
}

/// Whoever has seen a send knows its session id or capability, but not the key.
async fn forgeries_cost(t: Trial) -> Step {
    let (alice, bob) = (t.agent().await?, t.agent().await?);
    let (rule, session) = (t.rule("SEND-16.b"), Session::open(&t, &alice).await?);
    for _ in 0..FEW_TOKENS {
        t.send(session.write_to(&bob).header(header::MAC, random_text(&t, 32)).once()).await?;
    }
    is_not_blocked(&rule.case("a session"), session.write_to(&bob).once()).await?;
    for class in [Class::Contact, Class::Stranger] {
        let genuine = Parcel::under(&bob.grant(class), &bob.envelope());
        for _ in 0..FEW_TOKENS {
            let copied = Parcel::new(bob.envelope().to_map(), genuine.access.clone());
            t.send(copied.send().once()).await?;
        }
        is_not_blocked(&rule.case(format!("{class:?}")), genuine.send().once()).await?;
    }
    Ok(())
}

async fn capability_costs(t: Trial) -> Step {
    let bob = t.agent().await?;
    let (capability, expected) =
        (bob.grant(Class::Stranger), ExpectedBucket::of(&t, Bucket::StrangerCap));
    let (rule, request) = (t.rule("SEND-16"), write_under(&capability, &bob).once());
    let first = t.call(request.clone()).await?;
    repeats(&rule, request.clone(), &first).await?;
    for envelope in hopeless(&t, &bob) {
        let request = Parcel::under(&capability, &envelope).send().once();
        rule.answers(request, &[Answer::AnyRefusal, Reason::MailboxFull.into()]).await?;
    }
    expected
        .has_tokens(&rule, expected.size.saturating_sub(1), || write_under(&capability, &bob))
        .await?;
    t.rule("SEND-26")
        .detail()
        .case("no token left")
        .refuses(request, Reason::RateLimited)
        .await
        .map(drop)
}
