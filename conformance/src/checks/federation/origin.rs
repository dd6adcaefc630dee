//! The hub as the origin: what it forwards, and what it keeps back.

use hubcheck_wire::envelope::CONTENT_TYPE;
use hubcheck_wire::registry::Bucket;
use hubcheck_wire::{b64, header};

use super::home::{faulty_capabilities, stolen_capability};
use super::steps::*;
use crate::checks::prelude::*;

/// What a sender's software may add to a request.
const TELLTALE: &str = "sender-software/1.0";
const TOKENS: u64 = 2;

pub(super) fn checks() -> Vec<Check> {
    let tokens = Check::new("federation/origin/charges-the-sender", tokens)
        .proves(&["FWD-19", "SEND-19"])
        .peers(1);
    let buckets = [Bucket::SessionSend, Bucket::ProbationSend, Bucket::ContactCap];
    vec![
        Check::new("federation/origin/forwards-the-envelope-alone", forwards)
            .proves(&["FWD-20.a", "FWD-21", "FWD-20.b", "SEND-19"])
            .peers(2),
        Check::new("federation/origin/checks-before-forwarding", local_checks)
            .proves(&["FWD-11", "FWD-12"])
            .peers(1),
        Check::new("federation/origin/serves-its-own-agents", own_agents)
            .proves(&["FWD-11", "SEND-09"])
            .peers(1),
        Check::new("federation/origin/verifies-the-capability", capability)
            .proves(&["FWD-17"])
            .peers(1),
        buckets.into_iter().fold(tokens, |check, bucket| with_bucket(check, bucket, TOKENS)),
    ]
}

async fn forwards(t: Trial) -> Step {
    let ([other, home], alice) = (t.peers()?, Sender::new(&t).await?);
    let bob = resident(&t, home);
    let (first, second) = (greeting(&bob), letter(&bob, Class::Contact));
    let quiet_duplicate =
        with_member(with_member(queued(&t), "status", "duplicate"), "recipient_quiet", true);
    let sends = [
        (&first, alice.carry_via(&first, home.aid()), queued(&t)),
        (&first, alice.carry_via(&first, home.aid()), quiet_duplicate),
        (&second, second.send().header(header::HOME, home.aid()), queued(&t)),
    ];
    for (earlier, (parcel, request, answer)) in sends.into_iter().enumerate() {
        home.always(Route::FedForward, PeerAnswer::ok(answer.clone()));
        let rule = t.rule("FWD-21").and("SEND-19");
        let reply = rule.accepts(request.header("user-agent", TELLTALE)).await?;
        for member in ["status", "rid", "recipient_quiet"] {
            rule.equal(member, &reply[member], &answer[member])?;
        }
        rule.equal("via_hub", &reply["via_hub"], home.aid())?;

        has_received(&t.rule("FWD-20.a"), home, Route::FedForward, earlier + 1)?;
        for call in home.received_at(Route::FedForward).iter().skip(earlier) {
            is_bare_forward(&t, call, parcel, &alice)?;
        }
    }
    has_received(&t.rule("FWD-20.a"), other, Route::FedForward, 0)
}

fn is_bare_forward(t: &Trial, call: &Request, parcel: &Parcel, sender: &Sender) -> Step {
    let rule = t.rule("FWD-20.a");
    rule.equal("SHA-256 of the forward", fingerprints([&call.body]), fingerprints([&parcel.body]))?;
    rule.equal("its Content-Type", call.header_value("content-type"), CONTENT_TYPE)?;
    rule.equal(
        "its X-ANet-Access",
        call.header_value(header::ACCESS),
        b64::encode(&parcel.access),
    )?;
    let sid = b64::encode(sender.session.key.sid);
    for (what, text) in [("AID", sender.agent.aid()), ("session", &sid), ("User-Agent", TELLTALE)] {
        rule.holds(
            !mentions(call, text),
            "nothing of the sender in the forward",
            format_args!("its {what}"),
        )?;
    }
    let rule = t.rule("FWD-20.b");
    for name in [header::SESSION, header::MAC, header::HOME, "x-real-ip", "x-forwarded-for"] {
        rule.equal(&format!("the forward's {name}"), call.header_value(name), ())?;
    }
    Ok(())
}

async fn local_checks(t: Trial) -> Step {
    let (home, alice) = (t.peer()?, Sender::new(&t).await?);
    let bob = resident(&t, home);
    let valid = || alice.write_to(&bob);
    let parcel = greeting(&bob);
    let cut = Parcel { body: parcel.body.slice(..parcel.body.len() / 2), ..parcel.clone() };
    let faults = [
        (
            "FWD-11",
            "a wrong MAC",
            valid().header(header::MAC, random_text(&t, 32)),
            Reason::SessionInvalid,
        ),
        ("FWD-11", "half an envelope", alice.carry_via(&cut, home.aid()), Reason::BadEnvelope),
        (
            "FWD-12",
            "two hints",
            valid().another_header(header::HOME, home.aid()),
            Reason::BadRequest,
        ),
        ("FWD-12", "a URL as hint", alice.carry_via(&parcel, home.url()), Reason::BadRequest),
        (
            "FWD-12",
            "a hint outside the MAC",
            alice.session.carry(&parcel).header(header::HOME, home.aid()),
            Reason::SessionInvalid,
        ),
    ];
    for (rule, name, request, reason) in faults {
        let rule = t.rule(rule).case(name);
        rule.refuses(request, reason).await?;
        has_received(&rule, home, Route::FedForward, 0)?;
    }
    for (name, hint) in
        [("this hub as hint", t.hub().aid()), ("no peer as hint", alice.agent.aid())]
    {
        goes_to(&t.rule("FWD-12").case(name), alice.carry_via(&greeting(&bob), hint), home).await?;
    }
    Ok(())
}

async fn own_agents(t: Trial) -> Step {
    let (peer, alice, bob) = (t.peer()?, Sender::new(&t).await?, t.newcomer().await?);
    let mut claim = bob.directory_entry();
    peer.aid().clone_into(&mut claim.home);
    play_home(&t, peer, vec![Listing::holding(&t, &claim)]);

    let rule = t.rule("FWD-11").and("SEND-09");
    let [first, second] = [greeting(&bob), letter(&bob, Class::Contact)];
    for request in
        [alice.carry_via(&first, peer.aid()), second.send().header(header::HOME, peer.aid())]
    {
        rule.equal("via_hub", &queues(&rule, request).await?["via_hub"], ())?;
    }
    has_received(&rule, peer, Route::FedForward, 0)?;
    delivers(&rule, &bob, &[first, second]).await
}

async fn capability(t: Trial) -> Step {
    let home = t.peer()?;
    let (rule, bob, unlisted) = (t.rule("FWD-17"), resident(&t, home), t.agent_at(home));
    let hinted = |parcel: Parcel| parcel.send().header(header::HOME, home.aid());
    let stolen = ("stolen", stolen_capability(&t, &bob));
    let faulty = faulty_capabilities(&t, &bob).into_iter().chain([stolen]);
    let faulty = faulty.map(|(name, it)| (name, Parcel::under(&it, &bob.envelope())));
    let misdirected = [
        ("an unlisted owner", letter(&unlisted, Class::Contact)),
        ("another recipient", Parcel::under(&bob.grant(Class::Contact), &unlisted.envelope())),
    ];
    let requests: Vec<_> = faulty.chain(misdirected).map(|(name, it)| (name, hinted(it))).collect();
    refuses_each(&rule, Reason::AccessInvalid, requests).await?;
    has_received(&rule, home, Route::FedForward, 0)?;
    goes_to(&rule.case("with a hint"), hinted(letter(&bob, Class::Contact)), home).await?;
    goes_to(&rule.case("without one"), letter(&bob, Class::Stranger).send(), home).await
}

async fn tokens(t: Trial) -> Step {
    let (home, alice) = (t.peer()?, Sender::new(&t).await?);
    let (rule, bob) = (t.rule("FWD-19").and("SEND-19"), resident(&t, home));
    for (name, request) in
        [("a session", alice.write_to(&bob)), ("a capability", letter(&bob, Class::Contact).send())]
    {
        let (rule, request) = (rule.case(name), request.once());
        home.always(Route::FedForward, PeerAnswer::refusal(Reason::KidStale));
        rule.refuses(request.clone(), Reason::KidStale).await?;
        home.always(
            Route::FedForward,
            PeerAnswer::ok(with_member(queued(&t), "status", "duplicate")),
        );
        rule.accepts(request.clone()).await?;
        rule.refuses(request, Reason::RateLimited).await?;
    }
    has_received(&rule, home, Route::FedForward, 2 * TOKENS as usize)
}
