//! The hub as the home: the buckets and the room that a forward needs.

use hubcheck_wire::registry::{Bucket, constant};

use super::home_access::{faulty_capabilities, stolen_capability};
use super::steps::*;
use crate::checks::prelude::*;

const FEW: u64 = 3;
/// More than any reading of a limit of one or two lets through.
const TOO_MANY: u64 = 12;
const PENALTY: u64 = 10;
const SMALL_SHARE: u64 = 2_000;
const DELIVERIES_A_DAY: u64 = constant::DELIVERIES_PER_DAY;

pub(super) fn checks() -> Vec<Check> {
    let with_source =
        |check: Check, peers, size| with_bucket(check.peers(peers), Bucket::Source, size);
    let shared = Check::new("federation/home/shares-the-local-buckets", shared_buckets)
        .proves(&["FWD-08.b", "FWD-10.c"])
        .sets(Limit::FirstContactsPerMinute, 1);
    let shared = with_bucket(with_bucket(shared, Bucket::ContactCap, 2), Bucket::StrangerCap, 2);
    let room = Check::new("federation/home/needs-room", room)
        .proves(&["FWD-09.b", "FWD-07.c", "FWD-10.c"])
        .sets(Limit::MailboxEnvelopes, 2)
        .sets(Limit::StrangerEnvelopes, 1)
        .sets(Limit::StrangerBytes, SMALL_SHARE);
    vec![
        with_source(
            Check::new("federation/home/limits-each-peer", source)
                .proves(&["FWD-08.a", "FWD-07.b", "PEER-09", "AUTH-18", "FWD-10.c"]),
            4,
            FEW,
        ),
        with_source(
            Check::new("federation/home/charges-for-forgeries", penalty).proves(&["FWD-08.c"]),
            1,
            FEW * PENALTY + 2,
        ),
        with_source(shared, 2, TOO_MANY),
        with_source(room, 1, TOO_MANY),
        Check::new("federation/home/limits-each-stranger", one_stranger)
            .proves(&["FWD-09.b", "FWD-10.c"])
            .peers(1)
            .sets(Limit::StrangerCapEnvelopes, 1),
        Check::new("federation/home/limits-redelivery", redelivery).proves(&["FWD-09.b"]).peers(1),
    ]
}

/// The peer's bucket holds exactly `tokens`. Empties it.
async fn has_tokens(t: &Trial, rule: &Judge, peer: &PeerHub, owner: &Agent, tokens: u64) -> Step {
    let next = || forward(t, peer, &letter(owner, Class::Contact));
    for number in 1..=tokens {
        queues(&rule.case(format!("token {number} of {tokens}")), next()).await?;
        owner.collect().await?;
    }
    rule.case("no token left").refuses(next(), Reason::SourceRate).await.map(drop)
}

/// Sends `next` until the hub refuses it, and counts the successes.
async fn exhaust(t: &Trial, next: impl Fn() -> Request) -> Step<u64> {
    let mut taken = 0;
    while taken < TOO_MANY && t.send(next().once()).await?.is_ok() {
        taken += 1;
    }
    Ok(taken)
}

async fn source(t: Trial) -> Step {
    let ([peer, greeter, repeater, framed], bob) = (t.peers()?, t.newcomer().await?);
    let rule = t.rule("FWD-08.a");
    has_tokens(&t, &rule, peer, &bob, FEW).await?;
    let first_contact = || forward(&t, greeter, &greeting(&bob));
    for _ in 0..FEW {
        queues(&rule.case("another peer"), first_contact()).await?;
    }
    turns_away(&t, &rule.case("first contacts"), &bob, first_contact(), Reason::SourceRate).await?;

    let parcel = letter(&bob, Class::Contact);
    let first = t.call(forward(&t, repeater, &parcel)).await?;
    for _ in 0..FEW {
        repeats(&t.rule("FWD-07.b"), forward(&t, repeater, &parcel), &first).await?;
    }
    has_tokens(&t, &t.rule("FWD-07.b"), repeater, &bob, FEW - 1).await?;

    let next = |peer| forward(&t, peer, &letter(&bob, Class::Contact));
    let forged = |peer: &PeerHub, request| peer.signer(t.hub()).sign(request).query("unsigned");
    let order = t.rule("PEER-09").and("AUTH-18");
    order.case("an empty bucket").refuses(forged(peer, next(peer)), Reason::SourceRate).await?;
    for _ in 0..FEW {
        order.refuses(forged(framed, next(framed)), Reason::Unauthorized).await?;
    }
    is_served(&t, &t.rule("PEER-09").case("after forgeries"), next(framed)).await.map(drop)
}

async fn penalty(t: Trial) -> Step {
    let (peer, bob) = (t.peer()?, t.newcomer().await?);
    let (rule, stolen) = (t.rule("FWD-08.c"), ("stolen", stolen_capability(&t, &bob)));
    // Three of these are forgeries; an old epoch or an expiry can happen to an honest peer.
    for (name, capability) in faulty_capabilities(&t, &bob).into_iter().chain([stolen]) {
        let request = forward(&t, peer, &Parcel::under(&capability, &bob.envelope()));
        rule.case(name).refuses(request, Reason::AccessInvalid).await?;
    }
    has_tokens(&t, &rule, peer, &bob, 2).await
}

/// A forward gets as far as a local send, and no further once local sends have had their share.
async fn shared_buckets(t: Trial) -> Step {
    let ([peer, refused], alice) = (t.peers()?, Sender::new(&t).await?);
    for (name, class, reason) in [
        ("a contact", Some(Class::Contact), Reason::RateLimited),
        ("a stranger", Some(Class::Stranger), Reason::RateLimited),
        ("first contacts", None, Reason::StrangersBusy),
    ] {
        let (rule, bob, carol) =
            (t.rule("FWD-08.b").case(name), t.newcomer().await?, t.newcomer().await?);
        let [to_bob, to_carol] = [&bob, &carol].map(|owner| {
            let capability = class.map(|class| owner.grant(class));
            move || {
                capability
                    .as_ref()
                    .map_or_else(|| greeting(owner), |it| Parcel::under(it, &owner.envelope()))
            }
        });
        let local =
            || if class.is_some() { to_bob().send() } else { alice.session.carry(&to_bob()) };
        let sent = exhaust(&t, local).await?;
        turns_away(&t, &rule, &bob, forward(&t, refused, &to_bob()), reason).await?;
        let forwarded = exhaust(&t, || forward(&t, peer, &to_carol())).await?;
        rule.equal("forwards taken, against local sends", forwarded, sent)?;
    }
    let rule = t.rule("FWD-08.b").detail().case("after refusals");
    has_tokens(&t, &rule, refused, &t.newcomer().await?, TOO_MANY).await
}

async fn room(t: Trial) -> Step {
    let (peer, bob, rule) = (t.peer()?, t.newcomer().await?, t.rule("FWD-09.b"));
    let lacks_room = async |rule: &Judge, parcel: Parcel, reason| {
        let request = forward(&t, peer, &parcel);
        turns_away(&t, rule, &bob, request, reason).await
    };
    let large = letter_of_size(&bob, Class::Stranger, SMALL_SHARE + 1)?;
    lacks_room(&t.rule("FWD-07.c"), large, Reason::TooLargeForStranger).await?;

    queues(&rule, forward(&t, peer, &letter(&bob, Class::Stranger))).await?;
    for (name, parcel) in
        [("a stranger", letter(&bob, Class::Stranger)), ("a first contact", greeting(&bob))]
    {
        lacks_room(&rule.case(name), parcel, Reason::StrangersBusy).await?;
    }
    queues(&rule, forward(&t, peer, &letter(&bob, Class::Contact))).await?;
    lacks_room(&rule, letter(&bob, Class::Contact), Reason::MailboxFull).await?;
    bob.collect().await?;
    has_tokens(&t, &rule.detail(), peer, &bob, TOO_MANY - 2).await
}

async fn one_stranger(t: Trial) -> Step {
    let (peer, bob, rule) = (t.peer()?, t.newcomer().await?, t.rule("FWD-09.b"));
    let capability = bob.grant(Class::Stranger);
    let next = || forward(&t, peer, &Parcel::under(&capability, &bob.envelope()));
    queues(&rule, next()).await?;
    turns_away(&t, &rule, &bob, next(), Reason::StrangersBusy).await?;
    queues(&rule.case("another stranger"), forward(&t, peer, &letter(&bob, Class::Stranger)))
        .await
        .map(drop)
}

/// The count is known from upstream's code alone, so the hub's own local sends are the measure.
async fn redelivery(t: Trial) -> Step {
    let (peer, bob, rule) = (t.peer()?, t.newcomer().await?, t.rule("FWD-09.b"));
    let wear_out = async |request: Request| {
        for deliveries in 0..TOO_MANY {
            let reply = t.send(request.clone()).await?;
            if bob.collect().await?.is_empty() {
                return Ok((deliveries, Some(reply)));
            }
        }
        Ok::<_, Stop>((TOO_MANY, None))
    };
    let (local, _) = wear_out(letter(&bob, Class::Contact).send().once()).await?;
    let (forwarded, refusal) = wear_out(forward(&t, peer, &letter(&bob, Class::Contact))).await?;
    rule.equal("deliveries of one forward, against one send", forwarded, local)?;
    rule.detail().equal("deliveries of one forward", forwarded, DELIVERIES_A_DAY)?;
    refusal.map_or(Ok(()), |it| rule.answered(&it, &[Reason::RedeliveryLimited.into()]))
}
