//! The hub as the origin: what it has forwarded once gives no right to the next forward.

use hubcheck_wire::access::CapBody;
use hubcheck_wire::registry::Bucket;
use hubcheck_wire::time::{HOUR, MINUTE};

use super::steps::*;
use crate::checks::prelude::*;

const TOKENS: u64 = 2;

pub(super) fn checks() -> Vec<Check> {
    let buckets =
        [Bucket::SessionSend, Bucket::ProbationSend, Bucket::ContactCap, Bucket::StrangerCap];
    let own = Check::new("federation/origin/keeps-a-bucket-for-each-holder", own_buckets);
    let checks = [
        Check::new("federation/origin/forwards-under-no-ended-credential", ended)
            .proves(&["FWD-11", "FWD-17"]),
        Check::new("federation/origin/serves-an-agent-that-has-returned", returned)
            .proves(&["FWD-11.b"]),
        buckets.into_iter().fold(own.proves(&["FWD-19"]), |it, of| with_bucket(it, of, TOKENS)),
    ];
    checks.map(|check| check.peers(1).frozen_clock()).into()
}

async fn ended(t: Trial) -> Step {
    let (home, mut alice) = (t.peer()?, Sender::new(&t).await?);
    let (bob, exp) = (resident(&t, home), t.now() + MINUTE);
    let brief = [Class::Contact, Class::Stranger].map(|class| {
        let capability = bob.grant_with(class, |it| CapBody { exp, ..it }.to_map().encode());
        (write_under(&capability, &bob), capability)
    });
    let first = alice.write_to(&bob);
    for request in brief.iter().map(|(request, _)| request).chain([&first]) {
        t.call(request.clone()).await?;
    }
    let is_void = async |case: &str, request| {
        keeps_back(&t.rule("FWD-11").case(case), home, request, Reason::SessionInvalid).await
    };

    t.advance(HOUR / 2).await?;
    is_void("the same request, half an hour later", first).await?;
    for (again, capability) in brief {
        for request in [again, write_under(&capability, &bob)] {
            let rule = t.rule("FWD-17").case("used before it expired");
            keeps_back(&rule, home, request, Reason::AccessInvalid).await?;
        }
    }
    t.advance(HOUR).await?;
    is_void("an expired session", alice.write_to(&bob)).await?;
    alice.session = Session::open(&t, &alice.agent).await?;
    t.call(alice.write_to(&bob)).await?;
    alice.agent.rotate().await?;
    is_void("a sender that has rotated", alice.write_to(&bob)).await
}

async fn returned(t: Trial) -> Step {
    let (peer, alice, mut bob) = (t.peer()?, Sender::new(&t).await?, t.newcomer().await?);
    let mut entry = bob.directory_entry();
    peer.aid().clone_into(&mut entry.home);
    play_home(&t, peer, vec![Listing::holding(&t, &entry)]);
    let capability = bob.grant(Class::Contact);
    let write = async |bob: &Agent| {
        for request in [alice.session.write_to(bob), write_under(&capability, bob)] {
            t.send(request).await?;
        }
        Step::Ok(())
    };
    bob.leave().await?;
    write(&bob).await?;
    let (rule, forwards) = (t.rule("FWD-11.b"), peer.received_at(Route::FedForward).len());

    bob.register(json!({})).await?;
    write(&bob).await?;
    has_received(&rule.case("back, without keys"), peer, Route::FedForward, forwards)?;
    bob.renew_keys().await?;
    t.advance(MINUTE).await?;
    bob.collect().await?;
    let (rule, parcels) =
        (rule.case("back, with keys"), [greeting(&bob), letter(&bob, Class::Contact)]);
    let [first, second] = &parcels;
    for request in [alice.session.carry(first), second.send()] {
        is_served(&t, &rule, request).await?;
    }
    has_received(&rule, peer, Route::FedForward, forwards)?;
    delivers(&rule, &bob, &parcels).await
}

async fn own_buckets(t: Trial) -> Step {
    let (home, alice) = (t.peer()?, Sender::new(&t).await?);
    let (rule, bob, carol) = (t.rule("FWD-19"), t.agent_at(home), t.agent_at(home));
    play_home(&t, home, vec![Listing::of(&t, &bob), Listing::of(&t, &carol)]);
    for class in [Class::Contact, Class::Stranger] {
        let (rule, id) = (rule.case(format_args!("{class:?}, one id")), t.entropy().array());
        for (owner, id) in [(&bob, id), (&carol, id), (&bob, t.entropy().array())] {
            let next = || write_under(&grant_as(owner, class, id), owner).once();
            for _ in 0..TOKENS {
                rule.accepts(next()).await?;
            }
            keeps_back(&rule, home, next(), Reason::RateLimited).await?;
        }
    }
    let rule = rule.case("one sender, here and abroad");
    rule.accepts(alice.session.write_to(&alice.agent).once()).await?;
    rule.accepts(alice.write_to(&bob).once()).await?;
    let other = Session::open(&t, &alice.agent).await?.write_to(&carol).once();
    keeps_back(&rule, home, other, Reason::RateLimited).await
}
