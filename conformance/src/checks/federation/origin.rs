//! The hub as the origin: what it forwards, and what it keeps back.

use hubcheck_wire::envelope::CONTENT_TYPE;
use hubcheck_wire::registry::Bucket;
use hubcheck_wire::time::HOUR;
use hubcheck_wire::{b64, header};

use super::home_access::{abuses, faulty_capabilities, stolen_capability};
use super::privacy::{hides_sender, telltale};
use super::steps::*;
use crate::checks::prelude::*;
use crate::header_values::says;

const TOKENS: u64 = 2;

pub(super) fn checks() -> Vec<Check> {
    let tokens = Check::new("federation/origin/charges-the-sender", tokens)
        .proves(&["FWD-19", "SEND-19"])
        .peers(1);
    let buckets =
        [Bucket::SessionSend, Bucket::ProbationSend, Bucket::ContactCap, Bucket::StrangerCap];
    vec![
        Check::new("federation/origin/forwards-the-envelope-alone", forwards)
            .proves(&["FWD-20.a", "FWD-21", "FWD-20.b", "SEND-19"])
            .peers(2),
        Check::new("federation/origin/checks-before-forwarding", local_checks)
            .proves(&["FWD-11", "FWD-12"])
            .peers(1),
        Check::new("federation/origin/serves-its-own-agents", own_agents)
            .proves(&["FWD-11.b", "SEND-09"])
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
        let reply = rule.accepts(telltale(request)).await?;
        for member in ["status", "rid", "recipient_quiet"] {
            rule.detail().equal(member, &reply[member], &answer[member])?;
        }
        rule.detail().equal("via_hub", &reply["via_hub"], home.aid())?;

        has_received(&t.rule("FWD-21"), home, Route::FedForward, earlier + 1)?;
        for call in home.received_at(Route::FedForward).iter().skip(earlier) {
            is_bare_forward(&t, call, parcel)?;
            hides_sender(&t.rule("FWD-20.a"), call, &alice, &reply)?;
        }
    }
    has_received(&t.rule("FWD-20.a"), other, Route::FedForward, 0)
}

fn is_bare_forward(t: &Trial, call: &Request, parcel: &Parcel) -> Step {
    let (forwarded, sent) = (fingerprints([&call.body]), fingerprints([&parcel.body]));
    t.rule("FWD-21").equal("SHA-256 of the forward", forwarded, sent)?;
    let rule = t.rule("FWD-20.a").detail();
    let media_type = call.header_value("content-type").unwrap_or("no such header");
    let is_envelope = says("content-type", media_type, CONTENT_TYPE) && !media_type.contains(';');
    rule.holds(is_envelope, format_args!("Content-Type: {CONTENT_TYPE}"), media_type)?;
    rule.equal(
        "its access header",
        call.header_value(header::ACCESS),
        b64::encode(&parcel.access),
    )?;
    let rule = t.rule("FWD-20.b");
    let lacks = |rule: &Judge, name| {
        rule.equal(&format!("the forward's {name}"), call.header_value(name), ())
    };
    [header::SESSION, header::MAC].into_iter().try_for_each(|name| lacks(&rule, name))?;
    // These need not be about the sender; what they hold is judged apart.
    [header::HOME, "x-real-ip", "x-forwarded-for"]
        .into_iter()
        .try_for_each(|name| lacks(&rule.detail(), name))
}

async fn local_checks(t: Trial) -> Step {
    let (home, alice) = (t.peer()?, Sender::new(&t).await?);
    let bob = resident(&t, home);
    let (valid, parcel) = (|| alice.write_to(&bob), greeting(&bob));
    let cut = Parcel { body: parcel.body.slice(..parcel.body.len() / 2), ..parcel.clone() };
    let old = parcel.send_in(&alice.session.key, t.now().saturating_sub(HOUR), Some(home.aid()));
    let (checks, hints) = (t.rule("FWD-11"), t.rule("FWD-12"));
    let forgeries = [
        (checks.case("a wrong MAC"), valid().header(header::MAC, random_text(&t, 32))),
        (checks.case("no MAC"), valid().without_header(header::MAC)),
        (checks.case("an unknown session"), valid().header(header::SESSION, random_text(&t, 16))),
        (checks.case("another envelope"), valid().body(parcel.body.clone())),
        (checks.case("an hour old"), old),
        (
            checks.case("no hint"),
            alice.session.carry(&parcel).header(header::MAC, random_text(&t, 32)),
        ),
        (
            hints.case("a hint outside the MAC"),
            alice.session.carry(&parcel).header(header::HOME, home.aid()),
        ),
    ];
    for (rule, request) in forgeries {
        keeps_back(&rule, home, request, Reason::SessionInvalid).await?;
    }
    let malformed = [
        (checks.case("half an envelope"), alice.carry_via(&cut, home.aid()), Reason::BadEnvelope),
        (
            hints.case("two hints"),
            valid().another_header(header::HOME, home.aid()),
            Reason::BadRequest,
        ),
        (hints.case("a URL as hint"), alice.carry_via(&parcel, home.url()), Reason::BadRequest),
    ];
    for (rule, request, reason) in malformed {
        keeps_back(&rule.detail(), home, request, reason).await?;
    }
    for (name, hint) in
        [("this hub as hint", t.hub().aid()), ("no peer as hint", alice.agent.aid())]
    {
        goes_to(&hints.detail().case(name), alice.carry_via(&greeting(&bob), hint), home).await?;
    }

    alice.agent.leave().await?;
    let rule = checks.case("a sender that has left");
    keeps_back(&rule, home, alice.write_to(&bob), Reason::SessionInvalid).await
}

async fn own_agents(t: Trial) -> Step {
    let (peer, alice, mut bob) = (t.peer()?, Sender::new(&t).await?, t.newcomer().await?);
    let mut claim = bob.directory_entry();
    peer.aid().clone_into(&mut claim.home);
    play_home(&t, peer, vec![Listing::holding(&t, &claim)]);
    let hinted = |parcel: &Parcel| parcel.send().header(header::HOME, peer.aid());

    let rule = t.rule("FWD-11.b").and("SEND-09");
    let parcels = [greeting(&bob), greeting(&bob), letter(&bob, Class::Contact)];
    let [first, second, third] = &parcels;
    for request in [alice.carry_via(first, peer.aid()), alice.session.carry(second), hinted(third)]
    {
        let reply = is_served(&t, &rule, request).await?;
        rule.detail().equal(
            "status, via_hub",
            [&reply["status"], &reply["via_hub"]],
            ("queued", ()),
        )?;
    }
    has_received(&rule, peer, Route::FedForward, 0)?;
    delivers(&rule, &bob, &parcels).await?;

    // The peer's entry still has the key that signed these.
    let (rule, revoked) = (t.rule("FWD-11.b"), bob.grant(Class::Contact));
    t.call(bob.revocation(&[revoked.id])).await?;
    let request = hinted(&Parcel::under(&revoked, &bob.envelope()));
    keeps_back(&rule.case("revoked"), peer, request, Reason::AccessInvalid).await?;
    let outdated = hinted(&letter(&bob, Class::Contact));
    bob.start_mailbox_epoch().await?;
    keeps_back(&rule.case("of the last epoch"), peer, outdated, Reason::AccessInvalid).await?;
    delivers(&rule, &bob, &[]).await
}

async fn capability(t: Trial) -> Step {
    let home = t.peer()?;
    let (rule, bob, unlisted) = (t.rule("FWD-17"), resident(&t, home), t.agent_at(home));
    let hinted = |parcel: &Parcel| parcel.send().header(header::HOME, home.aid());
    let (genuine, stolen) = (bob.grant(Class::Contact), ("stolen", stolen_capability(&t, &bob)));
    let faulty = faulty_capabilities(&t, &bob).into_iter().chain([stolen]);
    let mut faulty: Vec<_> =
        faulty.map(|(name, it)| (name, Parcel::under(&it, &bob.envelope()))).collect();
    faulty.push(("another recipient", Parcel::under(&genuine, &unlisted.envelope())));
    for (name, parcel) in &faulty {
        keeps_back(&rule.case(name), home, hinted(parcel), Reason::AccessInvalid).await?;
    }
    let request = forgery(&unlisted).header(header::HOME, home.aid());
    keeps_back(&rule.case("forged for an unlisted owner"), home, request, Reason::AccessInvalid)
        .await?;

    let detail = rule.detail();
    let request = hinted(&letter(&unlisted, Class::Contact));
    keeps_back(&detail.case("an unlisted owner"), home, request, Reason::AccessInvalid).await?;
    goes_to(&detail.case("with a hint"), hinted(&Parcel::under(&genuine, &bob.envelope())), home)
        .await?;
    goes_to(&detail.case("without one"), letter(&bob, Class::Stranger).send(), home).await?;

    for (name, parcel) in faulty.into_iter().chain(abuses(&t, &bob, &genuine)) {
        let rule = rule.case(format!("{name}, after a true one"));
        keeps_back(&rule, home, parcel.send(), Reason::AccessInvalid).await?;
    }
    Ok(())
}

async fn tokens(t: Trial) -> Step {
    let (home, alice, carol) = (t.peer()?, Sender::new(&t).await?, Sender::new(&t).await?);
    let (rule, bob) = (t.rule("FWD-19"), resident(&t, home));
    let under = |class| {
        let capability = bob.grant(class);
        [(); TOKENS as usize + 1].map(|()| write_under(&capability, &bob))
    };
    for (name, [allowed @ .., excess]) in [
        ("a session", std::array::from_fn(|_| alice.write_to(&bob))),
        ("a contact", under(Class::Contact)),
        ("a stranger", under(Class::Stranger)),
    ] {
        let rule = rule.case(name);
        for request in allowed {
            rule.accepts(request.once()).await?;
        }
        keeps_back(&rule, home, excess.once(), Reason::RateLimited).await?;
    }

    // A hub may well spare the token of a send that queues nothing.
    let duplicate = PeerAnswer::ok(with_member(queued(&t), "status", "duplicate"));
    for (name, request) in
        [("a session", carol.write_to(&bob)), ("a capability", letter(&bob, Class::Contact).send())]
    {
        let (rule, request) = (rule.detail().and("SEND-19").case(name), request.once());
        home.always(Route::FedForward, PeerAnswer::refusal(Reason::KidStale));
        rule.refuses(request.clone(), Reason::KidStale).await?;
        home.always(Route::FedForward, duplicate.clone());
        rule.accepts(request.clone()).await?;
        keeps_back(&rule, home, request, Reason::RateLimited).await?;
    }
    Ok(())
}
