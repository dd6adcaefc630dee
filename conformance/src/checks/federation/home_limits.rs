//! The hub as the home: the buckets and the room that a forward needs.

use hubcheck_wire::registry::Bucket;

use super::home::{faulty_capabilities, stolen_capability};
use super::steps::*;
use crate::checks::prelude::*;

const FEW: u64 = 3;
const PENALTY: u64 = 10;
const SMALL_SHARE: u64 = 2_000;
const DELIVERIES_A_DAY: u64 = 3;

pub(super) fn checks() -> Vec<Check> {
    let with_source =
        |check: Check, peers, size| with_bucket(check.peers(peers), Bucket::Source, size);
    let shared = Check::new("federation/home/shares-the-local-buckets", shared_buckets)
        .proves(&["FWD-08.b"])
        .sets(Limit::FirstContactsPerMinute, 1);
    let room = Check::new("federation/home/needs-room", room)
        .proves(&["FWD-09.b", "FWD-07.c"])
        .sets(Limit::MailboxEnvelopes, 2)
        .sets(Limit::StrangerEnvelopes, 1)
        .sets(Limit::StrangerBytes, SMALL_SHARE);
    vec![
        with_source(
            Check::new("federation/home/limits-each-peer", source)
                .proves(&["FWD-08.a", "FWD-07.b", "PEER-09", "AUTH-18"]),
            2,
            FEW,
        ),
        with_source(
            Check::new("federation/home/charges-for-forgeries", penalty).proves(&["FWD-08.c"]),
            1,
            FEW * PENALTY + 2,
        ),
        with_source(with_bucket(shared, Bucket::ContactCap, 2), 1, FEW),
        with_source(room, 1, DELIVERIES_A_DAY + FEW),
    ]
}

/// The peer's bucket holds exactly `tokens`. Empties it.
async fn has_tokens(t: &Trial, rule: &Judge, peer: &PeerHub, owner: &Agent, tokens: u64) -> Step {
    let next = || forward(t, peer, &letter(owner, Class::Contact));
    for number in 1..=tokens {
        queues(&rule.case(format!("token {number} of {tokens}")), next()).await?;
    }
    rule.case("no token left").refuses(next(), Reason::SourceRate).await.map(drop)
}

async fn source(t: Trial) -> Step {
    let ([peer, other], bob) = (t.peers()?, t.newcomer().await?);
    let parcel = letter(&bob, Class::Contact);
    let forged = || peer.signer(t.hub()).sign(forward(&t, peer, &parcel)).query("unsigned");
    let first = t.call(forward(&t, peer, &parcel)).await?;
    let order = t.rule("PEER-09").and("AUTH-18");
    for _ in 0..FEW {
        repeats(&t.rule("FWD-07.b"), forward(&t, peer, &parcel), &first).await?;
        order.refuses(forged(), Reason::Unauthorized).await?;
    }
    let rule = t.rule("FWD-08.a");
    has_tokens(&t, &rule, peer, &bob, FEW - 1).await?;
    order.case("a bad signature").refuses(forged(), Reason::SourceRate).await?;
    has_tokens(&t, &rule, other, &bob, FEW).await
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

async fn shared_buckets(t: Trial) -> Step {
    let (peer, alice, bob) = (t.peer()?, Sender::new(&t).await?, t.newcomer().await?);
    let (rule, capability) = (t.rule("FWD-08.b"), bob.grant(Class::Contact));
    let under = || forward(&t, peer, &Parcel::under(&capability, &bob.envelope()));
    t.call(write_under(&capability, &bob)).await?;
    queues(&rule, under()).await?;
    rule.case("the capability's bucket").refuses(under(), Reason::RateLimited).await?;

    let first_contact = || forward(&t, peer, &greeting(&bob));
    t.call(alice.session.write_to(&bob)).await?;
    queues(&rule, first_contact()).await?;
    rule.case("first contacts").refuses(first_contact(), Reason::StrangersBusy).await?;
    has_tokens(&t, &rule, peer, &bob, FEW - 2).await
}

async fn room(t: Trial) -> Step {
    let (peer, bob) = (t.peer()?, t.newcomer().await?);
    let large = letter_of_size(&bob, Class::Stranger, SMALL_SHARE + 1)?;
    t.rule("FWD-07.c").refuses(forward(&t, peer, &large), Reason::TooLargeForStranger).await?;

    let (rule, worn) = (t.rule("FWD-09.b"), forward(&t, peer, &letter(&bob, Class::Contact)));
    for _ in 0..DELIVERIES_A_DAY {
        queues(&rule, worn.clone()).await?;
        bob.collect().await?;
    }
    rule.refuses(worn, Reason::RedeliveryLimited).await?;
    for (class, reason) in
        [(Class::Stranger, Reason::StrangersBusy), (Class::Contact, Reason::MailboxFull)]
    {
        queues(&rule, forward(&t, peer, &letter(&bob, class))).await?;
        rule.refuses(forward(&t, peer, &letter(&bob, class)), reason).await?;
    }
    bob.collect().await?;
    has_tokens(&t, &rule, peer, &bob, FEW - 2).await
}
