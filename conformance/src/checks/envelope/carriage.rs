//! What a hub must carry untouched, and how it tells one envelope from another.

use hubcheck_wire::access::Access;
use hubcheck_wire::cbor::{Item, Map};
use hubcheck_wire::envelope::Envelope;
use hubcheck_wire::hash::{sha256, truncated};
use hubcheck_wire::keyset::KeySet;
use hubcheck_wire::registry::{Bucket, label};
use hubcheck_wire::time::MINUTE;

use super::head::{LONG_BYTES, LONG_UINT};
use super::key::{CT, ENC, EXP, EXTENSION, V};
use crate::checks::prelude::*;
use crate::checks::relay::steps::*;

/// Long enough to arrive in several pieces.
const LARGE_CIPHERTEXT_BYTES: usize = 100_000;
const ONE_AND_A_HALF: [u8; 3] = [0xf9, 0x3e, 0x00];

pub(super) fn checks() -> Vec<Check> {
    vec![
        Check::new("envelope/carriage/arrives-byte-for-byte", byte_for_byte)
            .proves(&["ENV-17", "ENV-16.a", "CAP-01", "ENV-10", "ENV-16.b"])
            .agents(2),
        Check::new("envelope/carriage/extensions-are-kept", extensions)
            .proves(&["ENV-15.a"])
            .agents(1),
        Check::new("envelope/carriage/any-change-is-a-new-envelope", digest_covers_all)
            .proves(&["ENV-23", "ENV-24", "CAP-05"])
            .agents(1),
        Check::new("envelope/carriage/a-copy-for-another-is-no-duplicate", copy_for_another)
            .proves(&["ENV-23"])
            .agents(2),
        Check::new("envelope/carriage/kid-names-a-published-key", kid_formula)
            .proves(&["ENV-25"])
            .agents(1),
        Check::new("envelope/outer/values-are-deterministic", loose_values)
            .proves(&["ENV-19.a", "ENV-19.b"])
            .agents(1),
        Check::new("envelope/outer/access-equals-the-header", access_equals_header)
            .proves(&["ENV-12"])
            .agents(1),
        Check::new("envelope/outer/to-is-any-text-without-nul", odd_recipients)
            .proves(&["ENV-13", "ENV-14"])
            .agents(1)
            .costs(Bucket::RefusedCapability, 1),
    ]
}

async fn byte_for_byte(t: Trial) -> Step {
    let (alice, bob) = (t.agent().await?, t.agent().await?);
    let session = Session::proven(&t, &alice).await?;
    let capability = bob.grant(Class::Contact);
    let large = Parcel::under(&capability, &bob.envelope_holding(LARGE_CIPHERTEXT_BYTES));
    let first_contact =
        Parcel { access: vec![0xa1, 1, 0], ..Parcel::first_contact(&bob.envelope()) };
    let stranger = letter(&bob, Class::Stranger);

    let rule = t.rule("ENV-16.a");
    queues(&rule.case("100 kB"), large.send()).await?;
    queues(&rule.case("a stranger"), stranger.send()).await?;
    queues(&rule.and("CAP-01").case("a session"), session.carry(&first_contact)).await?;
    let rule = t.rule("ENV-17");
    delivers(&rule.case("the sender's mailbox"), &alice, &[]).await?;
    delivers(&rule, &bob, &[large, stranger, first_contact]).await?;

    let send = |envelope| Parcel::under(&capability, &envelope).send();
    queues(&t.rule("ENV-10").case("one byte"), send(bob.envelope_holding(1))).await?;
    queues(&t.rule("ENV-16.b"), send(Envelope { enc: [0; 32], ..bob.envelope() })).await.map(drop)
}

async fn extensions(t: Trial) -> Step {
    let bob = t.agent().await?;
    let (rule, outer) = (t.rule("ENV-15.a"), bob.envelope().to_map());
    let values = [
        (EXTENSION, Item::from(0)),
        (EXTENSION, Item::from(-1)),
        (EXTENSION, Item::from("text")),
        (EXTENSION, Item::from(true)),
        (EXTENSION, Item::raw(ONE_AND_A_HALF)),
        (EXTENSION + 1, Item::array([1, 2])),
        (1 << 8, Item::from([1, 2])),
        (1 << 16, Map::new().with(1, 2).with("a", "b").into()),
    ];
    // Only the extensions differ, so a hub that leaves them out of the digest finds duplicates.
    let mut sent = Vec::new();
    for (key, value) in values {
        let name = format!("key {key} holding {:02x?}", value.clone().encode());
        let parcel = Parcel::map_under(&bob.grant(Class::Contact), outer.clone().with(key, value));
        queues(&rule.case(name), parcel.send()).await?;
        sent.push(parcel);
    }
    delivers(&rule, &bob, &sent).await
}

async fn digest_covers_all(t: Trial) -> Step {
    let bob = t.agent().await?;
    let outer = bob.envelope().to_map();
    let send = |outer| Parcel::map_under(&bob.grant(Class::Contact), outer).send();
    let first = t.call(send(outer.clone())).await?;
    let rule = t.rule("ENV-23").and("ENV-24");
    repeats(&rule.clone().and("CAP-05").case("another key 7"), send(outer.clone()), &first).await?;

    let changes = [
        (ENC, Item::from(bob.envelope().enc)),
        (CT, Item::from(bob.envelope().ct)),
        (EXP, Item::from(t.now() + MINUTE - clock_doubt(&t))),
        (EXTENSION, Item::from(0)),
    ];
    let count = changes.len();
    for (key, value) in changes {
        queues(&rule.case(format!("key {key} set")), send(outer.clone().with(key, value))).await?;
    }
    let mut large = bob.envelope_holding(LARGE_CIPHERTEXT_BYTES);
    t.call(send(large.to_map())).await?;
    large.ct.last_mut().into_iter().for_each(|byte| *byte ^= 1);
    queues(&rule.case("the last byte of a long ct"), send(large.to_map())).await?;
    rule.equal("envelopes waiting", bob.collect().await?.len(), count + 3)
}

/// Anyone may publish another's key, and so be sent the same sealed bytes first.
async fn copy_for_another(t: Trial) -> Step {
    let (bob, mut mallory) = (t.agent().await?, t.agent().await?);
    let set = mallory.next_key_set();
    let mut keys = [set.keys.clone(), bob.key_set().keys.clone()].concat();
    keys.sort_by_key(|key| key.not_before);
    mallory.publish(KeySet { keys, ..set }).await?;
    let (rule, envelope) = (t.rule("ENV-23"), bob.envelope());
    let copy = Envelope { to: mallory.aid().to_owned(), ..envelope.clone() };
    let copy = Parcel::under(&mallory.grant(Class::Contact), &copy);
    t.call(copy.send()).await?;
    mallory.renew_keys().await?;

    let original = Parcel::under(&bob.grant(Class::Contact), &envelope);
    queues(&rule.case("another `to`"), original.send()).await?;
    delivers(&rule, &bob, &[original]).await?;
    delivers(&rule, &mallory, &[copy]).await
}

async fn kid_formula(t: Trial) -> Step {
    let bob = t.agent().await?;
    let named_under = |label: &str| {
        let kid = truncated(sha256(&[label.as_bytes(), &[1], &bob.encryption_key().public()]));
        Parcel::under(&bob.grant(Class::Contact), &Envelope { kid, ..bob.envelope() }).send()
    };
    let rule = t.rule("ENV-25");
    let (right, wrong) = (named_under(label::L15), named_under(&format!("{}\0", label::L15)));
    rule.case("a zero byte after the label").refuses(wrong, Reason::KidStale).await?;
    queues(&rule, right).await.map(drop)
}

async fn loose_values(t: Trial) -> Step {
    let bob = t.agent().await?;
    let session = Session::proven(&t, &bob).await?;
    let long_ct = [&[LONG_BYTES, 0, 32][..], &t.entropy().array::<32>()].concat();
    for (name, key, value) in [("v", V, vec![LONG_UINT, 2]), ("ct", CT, long_ct)] {
        let outer = bob.envelope().to_map().with(key, Item::raw(value));
        let parcel = Parcel::new(outer, Access::Session.encode());
        let (rule, refusal) = (t.rule("ENV-19.a").case(name), Reason::BadEnvelope.into());
        let reply = rule.answers(session.carry(&parcel), &[refusal, Answer::Ok]).await?;
        delivers(&rule, &bob, reply.is_ok().then_some(parcel).as_slice()).await?;
        t.rule("ENV-19.b").case(name).answered(&reply, &[refusal])?;
    }
    Ok(())
}

async fn access_equals_header(t: Trial) -> Step {
    let bob = t.agent().await?;
    let (session, envelope) = (Session::proven(&t, &bob).await?, bob.envelope());
    let [one, other] = [(); 2].map(|()| Parcel::under(&bob.grant(Class::Contact), &envelope));
    let first_contact = Parcel::first_contact(&envelope);
    let mixed =
        |header: &Parcel, inside: &Parcel| Parcel { body: inside.body.clone(), ..header.clone() };
    let faults = [
        ("two capabilities", mixed(&one, &other).send()),
        ("a capability over a session", mixed(&one, &first_contact).send()),
        ("a session over a capability", session.carry(&mixed(&first_contact, &one))),
    ];
    let rule = t.rule("ENV-12");
    refuses_each(&rule, Reason::BadEnvelope, faults).await?;
    delivers(&rule, &bob, &[]).await?;
    t.call(one.send()).await.map(drop)
}

async fn odd_recipients(t: Trial) -> Step {
    let bob = t.agent().await?;
    let session = Session::proven(&t, &bob).await?;
    let cases = [
        ("ENV-13", format!("{}\0", bob.aid()), Reason::BadRequest, Reason::BadRequest),
        ("ENV-14", "nobody".to_owned(), Reason::RecipientUnknown, Reason::AccessInvalid),
    ];
    in_any_order!(for (rule, to, in_session, as_contact) in cases {
        let (rule, envelope) = (t.rule(rule), Envelope { to, ..bob.envelope() });
        rule.case("in a session").refuses(session.send(&envelope), in_session).await?;
        let parcel = Parcel::under(&bob.grant(Class::Contact), &envelope);
        rule.case("under a capability").refuses(parcel.send(), as_contact).await?;
    });
    Ok(())
}
