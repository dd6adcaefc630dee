//! Whom a send reaches, under which key, and what the sender is told.

use hubcheck_wire::envelope::Envelope;
use hubcheck_wire::hpke::KemKey;
use hubcheck_wire::keyset::{EncKey, KeySet};
use hubcheck_wire::registry::{Bucket, constant};
use hubcheck_wire::time::{DAY, HOUR, MINUTE};

use super::steps::*;
use crate::checks::prelude::*;

pub(super) fn checks() -> Vec<Check> {
    let grace = Check::new("relay/send/expired-key-has-an-hour", key_grace)
        .proves(&["SEND-32.a", "SEND-31.a", "SEND-32.b"])
        .agents(1);
    vec![
        Check::new("relay/send/answer-has-a-rid-and-no-id", answer).proves(&["SEND-33"]).agents(1),
        Check::new("relay/send/unknown-recipient-is-404", unknown_recipient)
            .proves(&["SEND-17.a"])
            .agents(1),
        Check::new("relay/send/unknown-owner-is-403", unknown_owner)
            .proves(&["SEND-10.b", "CAP-21.a"])
            .costs(Bucket::RefusedCapability, 1),
        Check::new("relay/send/departed-recipient-gets-nothing", departed)
            .proves(&["SEND-17.b", "CAP-21.a"])
            .newcomers(),
        Check::new("relay/send/recipient-needs-a-key-set", without_keys)
            .proves(&["SEND-31.b", "SEND-10.c"])
            .newcomers(),
        Check::new("relay/send/unpublished-kid-is-stale", unpublished_kid)
            .proves(&["SEND-31.a", "ENV-26", "SEND-30"])
            .agents(2),
        exactly(&grace),
        grace,
        Check::new("relay/send/new-recipient-is-not-quiet", new_recipient)
            .proves(&["SEND-34.b"])
            .newcomers(),
        Check::new("relay/send/recipient-is-quiet-after-an-hour", quiet)
            .proves(&["SEND-34.a", "POLL-12"])
            .agents(1)
            .frozen_clock(),
    ]
}

async fn answer(t: Trial) -> Step {
    let bob = t.agent().await?;
    let session = Session::proven(&t, &bob).await?;
    let (rule, mut rids) = (t.rule("SEND-33"), Vec::<[u8; 16]>::new());
    for request in [session.write_to(&bob), letter(&bob, Class::Contact).send()] {
        let reply = queues(&rule, request).await?;
        let (rid, quiet) = (rule.completes(reply.array("/rid"))?, &reply["recipient_quiet"]);
        rule.holds(!rids.contains(&rid), "a rid of its own", &reply["rid"])?;
        rule.holds(quiet.is_boolean(), "a boolean recipient_quiet", quiet)?;
        for member in ["id", "warning", "via_hub"] {
            rule.equal(member, &reply[member], ())?;
        }
        rids.push(rid);
    }
    Ok(())
}

async fn unknown_recipient(t: Trial) -> Step {
    let alice = t.agent().await?;
    let request = Session::proven(&t, &alice).await?.write_to(&t.stranger());
    t.rule("SEND-17.a").refuses(request, Reason::RecipientUnknown).await.map(drop)
}

async fn unknown_owner(t: Trial) -> Step {
    let request = letter(&t.stranger(), Class::Contact).send();
    t.rule("SEND-10.b").and("CAP-21.a").refuses(request, Reason::AccessInvalid).await.map(drop)
}

async fn departed(t: Trial) -> Step {
    let (alice, bob) = (t.newcomer().await?, t.newcomer().await?);
    let (session, capability) = (Session::open(&t, &alice).await?, bob.grant(Class::Contact));
    t.call(session.write_to(&bob)).await?;
    t.call(write_under(&capability, &bob)).await?;
    bob.leave().await?;
    t.rule("SEND-17.b").refuses(session.write_to(&bob), Reason::RecipientUnknown).await?;
    t.rule("CAP-21.a")
        .refuses(write_under(&capability, &bob), Reason::AccessInvalid)
        .await
        .map(drop)
}

async fn without_keys(t: Trial) -> Step {
    let mut bob = t.applicant().await?;
    bob.register(json!({})).await?;
    let (session, parcel) = (Session::open(&t, &bob).await?, letter(&bob, Class::Contact));
    t.rule("SEND-31.b").refuses(session.write_to(&bob), Reason::KidStale).await?;
    t.rule("SEND-10.c").refuses(parcel.send(), Reason::AccessInvalid).await?;
    bob.renew_keys().await?;
    t.call(parcel.send()).await.map(drop)
}

async fn unpublished_kid(t: Trial) -> Step {
    let (alice, bob) = (t.agent().await?, t.agent().await?);
    let (session, capability) = (Session::proven(&t, &alice).await?, bob.grant(Class::Contact));
    t.call(write_under(&capability, &bob)).await?;
    bob.collect().await?;
    for (rule, kid) in [("SEND-31.a", t.entropy().array()), ("ENV-26", alice.envelope().kid)] {
        let (rule, envelope) = (t.rule(rule), Envelope { kid, ..bob.envelope() });
        for request in [session.send(&envelope), Parcel::under(&capability, &envelope).send()] {
            let refusal = rule.refuses(request, Reason::KidStale).await?;
            t.rule("SEND-31.a").equal("Retry-After", refusal.header("retry-after"), ())?;
        }
    }
    delivers(&t.rule("SEND-30"), &bob, &[]).await
}

async fn key_grace(t: Trial) -> Step {
    let mut bob = t.agent().await?;
    let (now, doubt, grace) = (t.now(), clock_doubt(&t), constant::KID_GRACE_MS);
    let key = |not_after: u64| {
        EncKey::x25519(t.entropy().with(KemKey::generate).public(), not_after - HOUR, not_after)
    };
    let [past, at_edge, recent, future] =
        [now - grace - doubt - 1, now - grace + doubt, now - grace / 2, now + DAY].map(key);
    let long_past = key(now - 3 * grace);
    // The agent's own key comes first, since that is the one that later checks write to.
    let own = EncKey::x25519(bob.encryption_key().public(), now - DAY, now + DAY);
    let keys = [&own, &long_past, &past, &at_edge, &recent, &future].map(EncKey::clone).to_vec();
    let (set, capability) = (KeySet { keys, ..bob.next_key_set() }, bob.grant(Class::Contact));
    let [long_past, past, at_edge, recent, future, withdrawn] =
        [&long_past, &past, &at_edge, &recent, &future, &recent].map(|key| {
            Parcel::under(&capability, &Envelope { kid: key.kid, ..bob.envelope() }).send()
        });
    bob.publish(set).await?;

    let rule = t.rule("SEND-32.b");
    rule.case("expired 3 hours ago").refuses(long_past, Reason::KidStale).await?;
    let rule = rule.detail();
    queues(&rule.case("expired an hour ago"), at_edge).await?;
    rule.case("expired over an hour ago").refuses(past, Reason::KidStale).await?;
    queues(&rule.case("not valid yet"), future).await?;
    queues(&t.rule("SEND-32.a"), recent).await?;

    bob.renew_keys().await?;
    t.rule("SEND-31.a").case("a withdrawn key").refuses(withdrawn, Reason::KidStale).await.map(drop)
}

async fn new_recipient(t: Trial) -> Step {
    let reply = t.call(letter(&t.newcomer().await?, Class::Contact).send()).await?;
    t.rule("SEND-34.b").equal("recipient_quiet", &reply["recipient_quiet"], false)
}

async fn quiet(t: Trial) -> Step {
    let bob = t.agent().await?;
    let reads = async |rule: Judge, request: Request, quiet: bool| {
        let reply = rule.accepts(request).await?;
        rule.equal("recipient_quiet", &reply["recipient_quiet"], quiet)
    };
    let (rule, news) = (t.rule("SEND-34.a"), || letter(&bob, Class::Contact).send());
    t.advance(2 * HOUR).await?;
    reads(rule.case("it has never polled"), news(), false).await?;
    bob.collect().await?;
    t.advance(MINUTE).await?;
    bob.mail().await?;

    t.advance(HOUR).await?;
    let request = news();
    reads(t.rule("POLL-12").case("an hour after an empty poll"), request.clone(), false).await?;
    t.advance(1).await?;
    reads(rule.case("over an hour after a poll"), news(), true).await?;
    t.send(bob.poll(json!({"limit": -1}))).await?;
    reads(rule.case("a duplicate, after a refused poll"), request, true).await?;
    bob.mail().await?;
    reads(t.rule("POLL-12").case("just after a poll"), news(), false).await
}
