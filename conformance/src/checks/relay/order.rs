//! Which of two faults decides the answer to a send (SEND-01).

use hubcheck_client::operator::ActionKind;
use hubcheck_wire::envelope::Envelope;
use hubcheck_wire::header;
use hubcheck_wire::registry::{Bucket, Limit};
use hubcheck_wire::time::HOUR;

use super::duplicates::{wear_out, withdraw_key};
use super::steps::*;
use crate::checks::prelude::*;

const JUNK: &str = "not CBOR";
const ENVELOPE_BYTES: u64 = 20_000;
const STRANGER_BYTES: u64 = 5_000;

pub(super) fn checks() -> Vec<Check> {
    vec![
        Check::new("relay/order/envelope-then-access-then-kid", documented)
            .proves(&["SEND-01.a"])
            .agents(1)
            .costs(Bucket::RefusedCapability, 1),
        Check::new("relay/order/headers-then-body", headers_then_body)
            .proves(&["SEND-01.b"])
            .agents(1),
        Check::new("relay/order/credential-then-size", credential_then_size)
            .proves(&["SEND-13", "SEND-01.b"])
            .agents(1)
            .operates(ActionKind::Admit)
            .frozen_clock()
            .sets(Limit::EnvelopeBytes, ENVELOPE_BYTES)
            .sets(Limit::SessionSendBurst, 1)
            .sets(Limit::ContactCapBurst, 1),
        Check::new("relay/order/tokens-then-kid-then-room", late_steps)
            .proves(&["SEND-01.b"])
            .agents(1)
            .frozen_clock()
            .sets(Limit::FirstContactsPerMinute, 1)
            .sets(Limit::StrangerBytes, STRANGER_BYTES)
            .sets(Limit::MailboxEnvelopes, 2),
    ]
}

/// Each request has the two faults that its name gives, and the first has to decide.
async fn first_decides<const N: usize>(rule: &Judge, cases: [(&str, Request, Reason); N]) -> Step {
    for (faults, request, reason) in cases {
        rule.case(faults).refuses(request, reason).await?;
    }
    Ok(())
}

async fn documented(t: Trial) -> Step {
    let bob = t.agent().await?;
    let session = Session::proven(&t, &bob).await?;
    let bad_mac = |envelope| session.send(envelope).header(header::MAC, random_text(&t, 32));
    let bad_proof = |envelope: &Envelope| {
        Parcel::new(envelope.to_map(), letter(&bob, Class::Contact).access).send()
    };
    let short = Envelope { ct: Vec::new(), ..bob.envelope() };
    let expired = Envelope { exp: Some(t.now() - HOUR), ..bob.envelope() };
    let stale = Envelope { kid: t.entropy().array(), ..bob.envelope() };
    let cases = [
        ("envelope, MAC", bad_mac(&short), Reason::BadEnvelope),
        ("expiry, MAC", bad_mac(&expired), Reason::Expired),
        ("expiry, proof", bad_proof(&expired), Reason::Expired),
        ("MAC, kid", bad_mac(&stale), Reason::SessionInvalid),
        ("proof, kid", bad_proof(&stale), Reason::AccessInvalid),
    ];
    first_decides(&t.rule("SEND-01.a"), cases).await
}

async fn headers_then_body(t: Trial) -> Step {
    let bob = t.agent().await?;
    let session = Session::proven(&t, &bob).await?;
    let valid = || session.write_to(&bob);
    let named = || valid().header(header::AID, bob.aid());
    let without_mac = || valid().without_header(header::MAC);
    let unknown = || valid().header(header::SESSION, random_text(&t, 16));
    let old = valid().header(header::TS, t.now() - HOUR);
    let nul = Envelope { to: "\0".to_owned(), exp: Some(1), ..bob.envelope() };
    let other_access = Parcel::new(nul.to_map(), letter(&bob, Class::Contact).access).body;
    let lost = session.write_to(&t.stranger()).header(header::MAC, random_text(&t, 32));
    let (identity, invalid) = (Reason::IdentityHeadersNotAllowed, Reason::SessionInvalid);
    let cases = [
        ("content type, identity", named().without_header("content-type"), Reason::BadRequest),
        ("identity, access", named().without_header(header::ACCESS), identity),
        ("access, session headers", without_mac().header(header::ACCESS, "!"), Reason::BadEnvelope),
        ("session headers, home hint", without_mac().header(header::HOME, ""), invalid),
        ("home hint, session", unknown().header(header::HOME, ""), Reason::BadRequest),
        ("session, envelope", unknown().body(JUNK), invalid),
        ("time, envelope", old.body(JUNK), invalid),
        ("key 7, U+0000", valid().body(other_access), Reason::BadEnvelope),
        ("U+0000, expiry", session.send(&nul), Reason::BadRequest),
        ("MAC, recipient", lost, invalid),
    ];
    first_decides(&t.rule("SEND-01.b"), cases).await
}

async fn credential_then_size(t: Trial) -> Step {
    let bob = t.agent().await?;
    let (session, capability) = (Session::open(&t, &bob).await?, bob.grant(Class::Contact));
    let oversized = async |rule: Judge, request: Request, reason: Reason| {
        let body = vec![0; ENVELOPE_BYTES as usize + 1];
        rule.answered(&t.send_oversized(request.body(body).once()).await?, &[reason.into()])
    };
    let (in_session, as_contact) = (session.write_to(&bob), write_under(&capability, &bob));
    let order = t.rule("SEND-01.b").case("size, envelope");
    oversized(order.clone(), in_session.clone(), Reason::TooLarge).await?;
    oversized(order, as_contact.clone(), Reason::TooLarge).await?;

    t.call(in_session.clone()).await?;
    t.call(as_contact.clone()).await?;
    let old = in_session.clone().header(header::TS, t.now() - HOUR);
    let cases = [
        ("home hint", as_contact.clone().header(header::HOME, ""), Reason::BadRequest),
        ("time", old, Reason::SessionInvalid),
        ("capability", letter(&t.stranger(), Class::Contact).send(), Reason::AccessInvalid),
        ("sender's bucket", in_session, Reason::RateLimited),
        ("capability's bucket", as_contact, Reason::RateLimited),
    ];
    for (fault, request, reason) in cases {
        oversized(t.rule("SEND-13").case(fault), request, reason).await?;
    }
    Ok(())
}

async fn late_steps(t: Trial) -> Step {
    let mut bob = t.agent().await?;
    let (rule, session) = (t.rule("SEND-01.b"), Session::open(&t, &bob).await?);
    let (worn, stale) = (bob.envelope(), bob.envelope());
    let [worn_contact, stale_contact] =
        [&worn, &stale].map(|envelope| Parcel::under(&bob.grant(Class::Contact), envelope));
    wear_out(&rule, &bob, &worn_contact).await?;
    let large = bob.envelope_holding(STRANGER_BYTES as usize);
    let first = t.call(Parcel::under(&bob.grant(Class::Contact), &large).send()).await?;
    repeats(&rule.case("duplicate, stranger size"), session.send(&large), &first).await?;
    bob.collect().await?;

    // These two empty the first-contact bucket and fill the mailbox.
    queues(&rule, session.write_to(&bob).once()).await?;
    queues(&rule, session.write_to(&bob).once()).await?;
    withdraw_key(&t, &mut bob).await?;
    let cases = [
        ("stranger size, tokens", session.send(&large).once(), Reason::TooLargeForStranger),
        ("tokens, redelivery", session.send(&worn).once(), Reason::StrangersBusy),
        ("redelivery, kid", worn_contact.send(), Reason::RedeliveryLimited),
        ("kid, mailbox", stale_contact.send(), Reason::KidStale),
    ];
    first_decides(&rule, cases).await
}
